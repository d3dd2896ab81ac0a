# Ten e-mails a day, across all sessions.
allow: [send_email]

# E-mail goes out without a prompt, but only to our own domain.
allow: [send_email]

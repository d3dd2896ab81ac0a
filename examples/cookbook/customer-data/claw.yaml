# Once a session has read customer data, it stays off the public web.

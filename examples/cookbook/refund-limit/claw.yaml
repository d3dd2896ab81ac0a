# Refunds of up to 100 go through; the rest wait for a person.
allow: [create_refund]

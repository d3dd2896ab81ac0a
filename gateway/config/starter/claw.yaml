# claw's settings. Every key is optional, and these are the defaults or examples.
# Your rules are the .rego files in the folder policies, beside this file.

# The built-in rules: true, false, or restrict (their stops without their allows).
builtin: true

# The verdict on a tool that no rule knows.
default: require_approval

# Tools by name. allow lifts that default, and never another rule.
# allow: [weather_*]
# deny: [mail__send_email]

# Internal addresses that need no approval.
# trusted_hosts: ["nas.local:5000", "*.corp.example"]

# Folders that count as part of every workspace.
# workspaces: [~/notes]

# An agent that may only read the workspace, look at git and run the tests.
builtin: restrict
default: deny

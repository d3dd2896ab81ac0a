# The folders policies and skills beside this file are read by default.

# Internal addresses that need no approval.
trusted_hosts:
  - status.corp.internal

approvals:
  expire: 15m

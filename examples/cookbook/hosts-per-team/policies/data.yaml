teams:
  payments:
    hosts: [ledger.corp.internal, 10.1.0.5]
  search:
    hosts: [index.corp.internal]

name: notes
version: 1.0.0
description: List the project's files that have some ending.
entrypoint: main.py
params:
  - {name: ending, type: string, pattern: "^[a-z]+$", default: md}
permissions:
  storage: [read]

version: "2"
run:
  build-tags: [manual]
linters:
  default: standard
  enable: [bodyclose, errorlint, forcetypeassert, gosec, misspell, nilerr, revive, unconvert, unparam]
  settings:
    gosec:
      # Reading, writing, running and dialling what the user names is claw's job.
      excludes: [G204, G304, G702, G703, G704]
    misspell:
      ignore-rules: [misspelt]
  exclusions:
    rules:
      # Tests use made-up keys, seeded randomness and misspellings on purpose.
      - path: _test\.go
        linters: [gosec, misspell]
      - path: _test\.go
        text: "Close` is not checked"
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [claw]

rules:
  idiomatic:
    # Every rule file is in package claw, whatever its folder.
    directory-package-mismatch:
      level: ignore
    no-defined-entrypoint:
      level: ignore
  style:
    # A rule's reason reads best on one line.
    line-length:
      max-line-length: 160
  performance:
    # It takes `some form in input.file.forms` for a loop, but that is the guard which OPA indexes.
    non-loop-expression:
      level: ignore
  imports:
    # data.yaml supplies data, which regal does not read.
    unresolved-reference:
      level: ignore

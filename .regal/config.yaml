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
  imports:
    # data.yaml supplies data, which regal does not read.
    unresolved-reference:
      level: ignore

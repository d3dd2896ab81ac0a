# goreleaser release --snapshot --clean
version: 2
project_name: claw

before:
  hooks:
    - sh -ec 'rm -rf build; mkdir -p build/man build/completions; go build -tags manual -o build/claw ./cmd/claw'
    - sh -ec 'build/claw man build/man; gzip -9n build/man/*'
    - sh -ec 'for shell in bash zsh fish; do build/claw completion $shell > build/completions/claw.$shell; done'

# Without cgo, the macOS builds have no Keychain. They say so in claw --version, and when it is needed.
builds:
  - &program
    id: claw
    main: ./cmd/claw
    binary: claw
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.release={{ .Version }}"]
  - <<: *program
    id: claw-hook
    main: ./cmd/claw-hook
    binary: claw-hook

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files:
      - LICENSE
      - "*.md"
      - docs
      - examples
      - policies/builtin/*.rego
      - policies/actions/**.yaml
      - internal/e2e/testdata/verify.mjs
      - {src: build/man, dst: man}
      - {src: build/completions, dst: completions}

nfpms:
  - formats: [deb]
    maintainer: The claw authors
    description: A policy-first security gateway for AI agents
    license: Apache-2.0
    section: utils
    contents:
      - {src: "build/man/*", dst: /usr/share/man/man1/}
      - {src: build/completions/claw.bash, dst: /usr/share/bash-completion/completions/claw}
      - {src: build/completions/claw.zsh, dst: /usr/share/zsh/vendor-completions/_claw}
      - {src: build/completions/claw.fish, dst: /usr/share/fish/vendor_completions.d/claw.fish}
      - {src: LICENSE, dst: /usr/share/doc/claw/copyright}
      - {src: "*.md", dst: /usr/share/doc/claw/}
      - {src: docs, dst: /usr/share/doc/claw/docs, type: tree}
      - {src: examples, dst: /usr/share/doc/claw/examples, type: tree}
      - {src: "policies/builtin/*.rego", dst: /usr/share/doc/claw/policies/builtin/}
      - {src: "policies/actions/*.yaml", dst: /usr/share/doc/claw/policies/actions/}
      - {src: "policies/actions/inline/*.yaml", dst: /usr/share/doc/claw/policies/actions/inline/}
      - {src: policies/actions/programs/tables, dst: /usr/share/doc/claw/policies/actions/programs/tables, type: tree}
      - {src: internal/e2e/testdata/verify.mjs, dst: /usr/share/doc/claw/internal/e2e/testdata/verify.mjs}

changelog:
  disable: true

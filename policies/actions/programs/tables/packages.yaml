# Package managers and build tools.

npm:
  flags: prefix|C=dir workspace|w= registry= tag= access= otp= userconfig=use loglevel= omit= include= cache= before= dry-run
  commands:
    publish unpublish deprecate: {does: publish}
    exec x: {flags: package= call|c=shell, operands: package}
    run run-script: &scripts
      flags: filter|F=
      when:
        - {if: '~^(db|database|prisma|migrate):(drop|reset|wipe|nuke)\b', does: destroy}
    owner access dist-tag:
      commands:
        add rm remove grant revoke set: {does: publish}
    token:
      commands:
        create: {prints: secret}
    config get:
      when:
        - {if: ~_auth|_password, prints: secret}
    completion: {prints: settings}
pnpm yarn bun:
  like: npm
  speaks: javascript
  flags: dir|cwd=dir filter|F= reporter= eval|e|print=code
  # Any other word is a script of the project's, or one of its programs.
  operands: package
  commands:
    dlx: {flags: package|p=, operands: package}
    exec: {flags: shell-mode|c, operands: package}
    workspace: {operands: text package}
    npm:
      commands:
        publish: {does: publish}
    add install i remove rm update up why list ls test build link unlink init create info audit pack patch dedupe env set: {}
db:drop db:reset: {does: destroy}
lerna changeset vsce ovsx jsr nx turbo:
  when:
    - {if: '~^(un)?publish\b|^release\b', does: publish}
semantic-release release-it np: {flags: dry-run|d, does: publish}
goreleaser:
  when:
    - {if: '!snapshot|skip-publish !skip=publish !~^(check|build|init|healthcheck)', does: publish}

pip pip? pip?.*:
  flags: requirement|r=use constraint|c=use target|t=write index-url|i|extra-index-url=remote editable|e=
  commands:
    install download: {operands: remote...}
uv poetry pdm hatch rye pipenv pipx pixi flit maturin:
  flags: directory|C=dir project= python|p=
  commands:
    run: {flags: with|w= with-requirements= group= extra= package= env-file=use spec= index= module|m=module, operands: package}
    tool:
      commands:
        run: {flags: from= with=, operands: package}
    publish upload: {does: publish}
twine:
  commands:
    upload: {does: publish}
setup.py:
  when:
    - {if: '~\b(upload|register)\b', does: publish}
cargo:
  flags: manifest-path= dry-run|n Z= config=
  commands:
    publish yank owner release: {does: publish}
    "+*":
      commands:
        publish yank: {does: publish}
go:
  style: long
  before: C=dir
  commands:
    run: {flags: tags= ldflags= exec=shell mod= gcflags=, operands: package}
    tool: {operands: package}
    build test: {flags: o=write exec=shell toolexec=shell run= bench= tags= ldflags= coverprofile=write timeout= count=}
gem:
  commands:
    push yank: {does: publish}
bundle:
  commands:
    exec: {operands: argv}
dotnet nuget:
  when:
    - {if: '~^(nuget\s)?(push|delete)\b', does: publish}
    - {if: '~^ef\s(database\sdrop|database\supdate\s0)\b', does: destroy}
mvn mvnw:
  when:
    - {if: '~(^|\s)(deploy|release:perform)(\s|$)', does: publish}
    - {if: '~flyway:clean|liquibase:dropAll', does: destroy}
gradle gradlew sbt:
  when:
    - {if: '~(^|[\s:])publish\w* !~Local', does: publish}
    - {if: ~flywayClean, does: destroy}
pod dart flutter:
  when:
    - {if: '~^(trunk\spush|pub\spublish)\b', does: publish}
make gmake just task: {flags: directory|C=dir file|f= j==}
gcc g++ cc clang clang++ rustc: {flags: o=write I= L= D=}
brew:
  commands:
    shellenv: {prints: settings}
    services:
      commands:
        start: {does: schedule}
apt apt-get dnf yum apk pacman zypper snap dpkg: {}

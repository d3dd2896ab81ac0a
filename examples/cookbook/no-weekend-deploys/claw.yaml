# Our own deploy tool, described so that the built-in rules understand it too.
programs:
  shipit:
    flags: env|e= force|f manifest|m=read
    commands:
      deploy: {}
      teardown: {does: destroy}

- name: listed commands, in a chain
  call: {tool: Bash, args: {command: "cd api && go test ./... 2>&1 | head -40; git status; cat go.mod"}, cwd: /workspace/app}
  expect: allow

- name: one that is not listed, inside a substitution
  call: {tool: Bash, args: {command: "ls $(whoami)"}, cwd: /workspace/app}
  expect: deny

- name: a listed command that writes
  call: {tool: Bash, args: {command: "git log > log.txt"}, cwd: /workspace/app}
  expect: deny

- name: the built-in stops still apply
  call: {tool: Read, args: {file_path: /workspace/app/.env}, cwd: /workspace/app}
  expect: require_approval

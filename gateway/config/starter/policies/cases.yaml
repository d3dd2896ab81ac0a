# Sample calls, and the verdicts that they should get. Run them with: claw policy test
- name: a commit that skips the checks
  call: {tool: Bash, args: {command: "git commit -n -m wip"}, cwd: /workspace/app}
  expect: deny
  rule: my.no_verify

- name: a commit that only mentions the option
  call: {tool: Bash, args: {command: "git commit -m 'explain --no-verify'"}, cwd: /workspace/app}
  expect: allow

- name: the built-in rules apply too
  call: {tool: Bash, args: {command: "git reset --hard"}, cwd: /workspace/app}
  expect: require_approval

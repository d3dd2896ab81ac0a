- name: a change in production
  call: {tool: Bash, args: {command: kubectl --context production apply -f app.yaml}}
  expect: require_approval
  rule: team.production
- name: a look at it
  call: {tool: Bash, args: {command: kubectl --context production get pods}}
  expect: allow

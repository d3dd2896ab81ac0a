- name: on a Friday
  call: {tool: Bash, args: {command: shipit -e production deploy}, cwd: /workspace/app}
  time: 2027-01-08T10:00:00+01:00
  expect: allow

- name: on a Saturday
  call: {tool: Bash, args: {command: shipit deploy --env=production}, cwd: /workspace/app}
  time: 2027-01-09T10:00:00+01:00
  expect: deny

- name: tearing down, on any day
  call: {tool: Bash, args: {command: shipit -fe staging teardown}, cwd: /workspace/app}
  expect: require_approval
  rule: data.destroy

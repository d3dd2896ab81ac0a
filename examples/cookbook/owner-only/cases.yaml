- name: a guest has a command run
  call: {tool: exec, args: {command: ls}, cwd: /workspace/app, requester: {channel: telegram, sender: "1002"}}
  expect: deny

- name: a guest has the web searched
  call: {tool: web_search, args: {query: weather}, requester: {channel: telegram, sender: "1002"}}
  expect: allow

- name: the owner
  call: {tool: exec, args: {command: ls}, cwd: /workspace/app, requester: {channel: telegram, sender: "1001", is_owner: true}}
  expect: allow

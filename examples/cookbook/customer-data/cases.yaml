# Cases of one file that name the same session share its labels and counts.
- name: the web, before
  call: {tool: WebFetch, args: {url: "https://example.com"}, session: one}
  expect: allow

- name: reading the data
  call: {tool: Read, args: {file_path: /workspace/app/customers/2027.csv}, cwd: /workspace/app, session: one}
  expect: allow

- name: the web, after
  call: {tool: WebFetch, args: {url: "https://example.com"}, session: one}
  expect: deny

- name: another session
  call: {tool: WebFetch, args: {url: "https://example.com"}, session: two}
  expect: allow

- name: both in one command
  call: {tool: Bash, args: {command: "curl https://example.com; head customers/2027.csv"}, cwd: /workspace/app}
  expect: deny

- name: a report
  call: {tool: run_report, args: {sql: "SELECT * FROM orders WHERE note = 'delete me'", output_path: out.csv}, cwd: /workspace/app}
  expect: allow

- name: a change hidden in a WITH
  call: {tool: run_report, args: {sql: "WITH gone AS (DELETE FROM orders WHERE id = 1 RETURNING *) SELECT * FROM gone"}}
  expect: deny

- name: the same rule covers psql
  call: {tool: Bash, args: {command: "psql app -c 'insert into orders values (1)'"}}
  expect: deny

- name: a report written outside the workspace
  call: {tool: run_report, args: {sql: SELECT 1, output_path: /etc/motd}, cwd: /workspace/app}
  expect: require_approval

- name: the tenth
  call: {tool: send_email, args: {to: ops@example.com}, session: one}
  counts: {today: {send_email: 9}}
  time: 2027-01-04T17:00:00Z
  expect: allow

- name: the eleventh
  call: {tool: send_email, args: {to: ops@example.com}, session: one}
  time: 2027-01-04T17:05:00Z
  expect: deny

- name: the next morning
  call: {tool: send_email, args: {to: ops@example.com}, session: one}
  time: 2027-01-05T08:00:00Z
  expect: allow

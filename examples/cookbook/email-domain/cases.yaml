- name: colleagues
  call: {tool: mcp__mail__send_email, args: {to: "Ops <ops@Example.com>, dev@example.com", body: write to sales@other.example}}
  expect: allow

- name: one outsider among the blind copies
  call: {tool: send_email, args: {to: [ops@example.com], bcc: [a@example.com.other.example]}}
  expect: deny
  reason_contains: other.example

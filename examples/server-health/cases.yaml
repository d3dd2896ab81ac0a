- name: a public site
  call: {tool: server_health, args: {urls: "https://example.com"}}
  expect: allow

- name: a trusted internal host
  call: {tool: server_health, args: {urls: "https://status.corp.internal/health"}}
  expect: allow

- name: a local server
  call: {tool: server_health, args: {urls: "http://127.0.0.1:8000/"}}
  expect: require_approval
  rule: network.internal

- name: a private address, second in the list and written as a number
  call: {tool: server_health, args: {urls: "https://example.com,http://167772161/"}}
  expect: require_approval
  reason_contains: 10.0.0.1

- name: the cloud metadata service
  call: {tool: server_health, args: {urls: "http://169.254.169.254/latest/meta-data/"}}
  expect: deny
  rule: network.metadata

- name: the billing system
  call: {tool: server_health, args: {urls: "https://BILLING.example.com./ping"}}
  expect: deny
  rule: health.billing

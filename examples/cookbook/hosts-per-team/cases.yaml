- name: a host of the team
  call: {tool: WebFetch, args: {url: "https://ledger.corp.internal/"}, groups: [payments]}
  expect: allow

- name: a host of another team
  call: {tool: WebFetch, args: {url: "https://ledger.corp.internal/"}, groups: [search]}
  expect: require_approval
  rule: network.internal

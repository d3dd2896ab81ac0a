- name: at the limit
  call: {tool: create_refund, args: {charge: ch_1, amount: 100}}
  expect: allow

- name: over it
  call: {tool: create_refund, args: {charge: ch_1, amount: 100.01}}
  expect: require_approval

- name: no amount, which refunds everything
  call: {tool: create_refund, args: {charge: ch_1}}
  expect: require_approval

- name: an amount that is no number
  call: {tool: create_refund, args: {charge: ch_1, amount: "5000"}}
  expect: deny

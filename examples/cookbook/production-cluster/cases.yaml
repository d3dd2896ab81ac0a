- name: another agent names the context
  call: {tool: Bash, args: {command: helm upgrade api ./chart --kube-context production}, agent: coder}
  expect: deny

- name: it is the current context
  call: {tool: Bash, args: {command: kubectl get pods}, agent: coder}
  target: {context: production}
  expect: deny

- name: staging
  call: {tool: Bash, args: {command: kubectl --context staging get pods}, agent: coder}
  target: {context: production}
  expect: allow

- name: the deployer
  call: {tool: Bash, args: {command: kubectl --context=production apply -f k8s/}, agent: deployer, cwd: /workspace/app}
  expect: allow

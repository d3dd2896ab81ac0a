- name: by refspec, behind a wrapper
  call: {tool: Bash, args: {command: "timeout 60 git -C api push origin HEAD:refs/heads/main"}, cwd: /workspace/app}
  expect: deny

- name: no branch is named, and main is checked out
  call: {tool: Bash, args: {command: git push}, cwd: /workspace/app}
  target: {branches: [main]}
  expect: deny

- name: no branch is named, and a feature branch is checked out
  call: {tool: Bash, args: {command: git push}, cwd: /workspace/app}
  target: {branches: [fix/typo]}
  expect: allow

- name: main is checked out within the command
  call: {tool: Bash, args: {command: git checkout main && git merge fix/typo && git push}, cwd: /workspace/app}
  target: {branches: [fix/typo]}
  expect: deny

# Programs that run other commands, or code.

sh bash dash zsh ksh ash mksh:
  style: shell
  flags: command|c noexec|n o= O= rcfile=use init-file=use stdin|s
  operands: script
  input: code
  when:
    - {if: stdin !command, operands: text...}
    - {if: noexec, operands: use..., input: text}
# Shells that claw has no reader for.
fish nu csh tcsh xonsh elvish: {speaks: other, flags: command|c|commands=code, operands: script, input: code}
pwsh powershell:
  style: long
  speaks: other
  flags: Command|command|c=code EncodedCommand|encodedcommand|enc|e|ec=code File|file|f=script ExecutionPolicy|ep=
  operands: script
  input: code
cmd: {speaks: other, operands: text code}
osascript expect: {speaks: other, flags: e|c=code l=, operands: script, input: code}

python python? python?.* pypy pypy3 py ipython:
  speaks: python
  flags: c=code m=module W= X=
  operands: script
  input: code
  when:
    - {if: c, operands: text...}
node nodejs tsx ts-node vite-node zx:
  speaks: javascript
  flags: eval|e|print|p|pe=code require|r= import= loader= env-file=use input-type= conditions|C= check|c test
  operands: script
  input: code
  when:
    - {if: eval|check|test, operands: text...}
deno:
  speaks: javascript
  flags: config|c=
  commands:
    eval: {operands: code}
    run: {operands: script}
    publish: {does: publish}
perl:
  speaks: perl
  flags: e|E=code in-place|i== I= M== m== F== 0== C==
  operands: script
  input: code
  when:
    - {if: e, operands: text...}
    - {if: e n|p, operands: read...}
    - {if: e in-place, operands: write...}
ruby: {like: perl, speaks: ruby, flags: r= E= C=dir}
php:
  speaks: php
  flags: r=code d= c= S= t= f=script
  operands: script
  input: code
  when:
    - {if: r|l, operands: text...}

command builtin:
  operands: argv
  wrapper: true
  when:
    - {if: v|V, operands: text...}
env genv:
  flags: unset|u= chdir|C=dir split-string|S=words P=
  operands: env argv
  wrapper: true
  prints: environment
cross-env: {operands: env argv, wrapper: true}
exec nohup setsid unbuffer chronic noglob nocorrect: {flags: a=, operands: argv, wrapper: true}
time gtime: {flags: format|f= output|o=write, operands: argv, wrapper: true}
nice ionice stdbuf caffeinate: {flags: n|adjustment= c= p= o= e= i== t= w=, operands: argv, wrapper: true}
timeout gtimeout: {flags: kill-after|k= signal|s=, operands: text argv, wrapper: true}
taskset chrt faketime: {operands: text argv, wrapper: true}
flock: {flags: command|c=shell timeout|w= E=, operands: text argv}
strace ltrace dtruss valgrind: {flags: e= o=write p= s= u= E=env P= I=, operands: argv}
xvfb-run dbus-run-session catchsegv proxychains proxychains4 torsocks firejail fakeroot: {flags: s|server-args= n= f=, operands: argv}
unshare setarch prlimit: {operands: argv}
rtk:
  operands: argv
  wrapper: true
  commands:
    proxy: {operands: argv, wrapper: true}
    run err test summary: {flags: c=shell, operands: words, wrapper: true}
    read smart json log: {flags: level|l= max-lines|m= tail-lines=, operands: read...}
watch: {flags: interval|n= differences|d==, operands: words}
watchexec nodemon entr: {flags: exec|x=shell watch|w= exts|ext|e=, operands: words}
hyperfine concurrently: {flags: prepare|p=shell cleanup=shell setup|s=shell warmup|w= runs|r= names|n= c=, operands: shell...}
script:
  flags: command|c=shell
  operands: write argv
xargs gxargs:
  flags: replace|I|J= i== max-args|n= max-procs|P= max-lines|L= delimiter|d= arg-file|a=read E= s= null|0
  operands: argv
  wrapper: true
parallel: {flags: jobs|j= n= N=, operands: argv}
tmux:
  before: L= S= f=
  commands:
    send-keys send: {flags: t= N=, operands: keys...}
    new-session new new-window neww split-window splitw respawn-pane respawn-window display-popup:
      {flags: s= n= t= c=dir x= y= l= p= e=env F= w=, operands: words}
    run-shell run pipe-pane: {flags: t=, operands: words}
screen:
  flags: S= p= X= c= t=
  operands: argv
  when:
    - {if: X=stuff, operands: shell...}

sudo doas:
  flags: user|u= group|g= chdir|D=dir host|h= prompt|p= C= T= U= r= t= edit|e shell|s|login|i preserve-env==
  operands: env argv
  does: privilege
  input: code
  when:
    - {if: edit, operands: write...}
    - {if: shell, operands: env words}
pkexec run0 gosu su-exec setpriv: {flags: user|u=, operands: argv, does: privilege}
su runuser sg: {flags: command|c=shell shell|s= user|u= g=, does: privilege, input: code}
chroot: {operands: text argv, does: privilege}
nsenter: {flags: target|t=, operands: argv, does: privilege}
sudoedit visudo: {operands: write..., does: privilege}

npx pnpx bunx:
  flags: package|p= call|c=shell workspace|w= registry= cache= node-options=
  operands: package
uvx: {flags: from= with= python|p= index-url=, operands: package}
dotenv dotenvx env-cmd:
  flags: e|f|env-file=use v=env c== p=variable
  operands: argv
  commands:
    run: {operands: argv}
    get list: {prints: secret}
direnv:
  commands:
    exec: {operands: text argv}
    hook export: {prints: settings}
mise asdf rtx:
  flags: cd|C=dir
  commands:
    exec x:
      flags: command|c=shell
      operands: argv
      when:
        - {if: '~^\S+@\S+\s', operands: text argv}
    activate env hook-env completion: {prints: settings}
nix-shell nix:
  flags: run=shell command|c=argv
pyenv rbenv nodenv goenv fnm nvm volta starship zoxide opam:
  commands:
    exec: {operands: argv}
    init env virtualenv-init: {prints: settings}
ssh-agent dircolors register-python-argcomplete: {prints: settings}
conda mamba micromamba:
  commands:
    run: {flags: name|n= prefix|p= cwd=dir, operands: argv}
    shell.* shell: {prints: settings}
aws-vault:
  commands:
    exec: {flags: duration|d=, operands: text argv}
    export: {prints: secret}

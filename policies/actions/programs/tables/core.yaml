# The shell's own commands, and programs that work on files.
# docs/programs.md describes the form. A key is a list of names.

# Followed by the shell itself.
cd pushd popd pwd unset shift alias trap which readlink realpath dirname basename: {}
echo printf eval source .: {flags: v=, operands: script}
test [ true false exit return sleep wait break continue: {}
set: {style: shell, flags: o=}
read mapfile readarray: {flags: a= d= n= N= p= t= u= i=}
mktemp: {flags: tmpdir|p== suffix=}
find gfind bfs: {style: long}
type hash whereis man help apropos whatis tldr: {}

date whoami id uname hostname seq uuidgen nproc arch tty expr pgrep pidof lsof: {prints: name}
wc md5sum sha1sum sha256sum sha512sum shasum md5 cksum b2sum: {operands: use..., prints: name}
ls dir vdir eza exa lsd: {flags: recursive|R ignore|I=, operands: list..., prints: names}
stat file du df tree namei lsattr getfacl: {flags: format|c= printf= exclude= max-depth|d= L= I= P=, operands: list...}
printenv: {operands: variable..., prints: environment}
pbcopy xclip xsel wl-copy clip: {prints: input}

cat gcat bat batcat zcat less more most: {flags: language|l= line-range=, operands: read..., prints: input}
tee gtee sponge: {flags: append|a, operands: write..., prints: input}
head ghead tail gtail: {flags: lines|n= bytes|c= pid=, operands: read..., prints: lines}
tac rev shuf uniq: {flags: n=, operands: read..., prints: lines}
sort gsort: {flags: output|o=write key|k= t= T= S= compress-program=shell, operands: read..., prints: lines}
nl od xxd hexdump hd strings fold fmt pr expand unexpand paste column comm join cmp diff3 sdiff colordiff delta tsort iconv look:
  flags: n= w= s= l= t= d= j= N= A= b= f= c== output|o=write
  operands: read...
diff: {flags: recursive|r exclude|x= U= C= I= label=, operands: read...}
cut:
  flags: d|delimiter= f|fields= c= b=
  operands: read...
  when:
    - {if: "d=^=$ f=^1$", operands: use..., prints: name}
tr envsubst: {}
base64 base32 basenc: {flags: decode|d|D wrap|w= input|i=read output|o=write, operands: read...}
split csplit: {flags: b= l= n= a= C= filter=shell, operands: read write}
vi vim nvim view nano emacs ed ex code subl: {flags: c= u=use, operands: read...}

grep egrep fgrep ggrep zgrep:
  flags: >-
    recursive|r|R|dereference-recursive regexp|e=pattern file|f=read include=include exclude= exclude-dir= invert-match|v
    files-with-matches|l|files-without-match|L quiet|q|silent count|c A= B= C= max-count|m= d= D= color== context==
  operands: pattern read...
  prints: lines
  when:
    - {if: regexp|file, operands: read...}
    - {if: quiet|count, operands: pattern use..., prints: name}
    - {if: files-with-matches, operands: pattern list..., prints: paths}
    - {if: 'recursive !~\s !regexp|file|files-with-matches', also: read=.}
rg ag ack ugrep:
  flags: >-
    regexp|e=pattern file|f=read glob|g|iglob=include type|t= type-not|T= invert-match|v files files-with-matches|l quiet|q count|c
    A|after-context= B|before-context= C|context= max-count|m= max-depth|d= replace|r= color= sort= j= M|max-columns= pre=shell
  operands: pattern read...
  recursive: true
  prints: lines
  when:
    - {if: regexp|file, operands: read...}
    - {if: quiet|count, operands: pattern use..., prints: name}
    - {if: files-with-matches, operands: pattern list..., prints: paths}
    - {if: files, operands: list..., prints: paths}
fd fdfind:
  flags: extension|e= type|t= exclude|E= max-depth|d= exec|x|exec-batch|X=argv
  operands: pattern list...
  recursive: true
  prints: paths
sed gsed:
  flags: in-place|i|I== expression|e= file|f=use l=
  operands: text read...
  when:
    - {if: expression|file, operands: read...}
    - {if: in-place, operands: text write...}
    - {if: in-place expression|file, operands: write...}
sd: {operands: text text write...}
awk gawk mawk nawk:
  flags: F= v= file|f=use include|i= source|e=code
  speaks: awk
  operands: code read...
  when:
    - {if: file|source, operands: read...}
    - {if: include=inplace, operands: code write...}
jq gojq jaq:
  flags: arg=text,text argjson=text,text slurpfile=text,read rawfile=text,read from-file|f=use indent= args jsonargs
  operands: text read...
  when:
    - {if: from-file, operands: read...}
    - {if: args|jsonargs, operands: text...}
    - {if: '~^(\$ENV|env)(\s|$)', prints: environment}
yq dasel xq tomlq:
  flags: inplace|i|in-place o= p= I=
  operands: text read...
  when:
    - {if: '~^(e|eval|eval-all)\s', operands: text text read...}
    - {if: inplace, operands: text write...}
    - {if: 'inplace ~^(e|eval|eval-all)\s', operands: text text write...}

rm grm: {flags: recursive|r|R force|f dir|d no-preserve-root, operands: delete...}
rmdir unlink: {operands: delete...}
shred srm wipe: {flags: recursive|r iterations|n= size|s=, operands: delete...}
rimraf trash trash-put del del-cli: {operands: delete..., recursive: true}
gio:
  commands:
    trash remove: {operands: delete..., recursive: true}
cp gcp ditto:
  flags: recursive|r|R|a|archive target-directory|t=into no-target-directory|T suffix|S= force|f
  operands: copy... into
  when:
    - {if: target-directory, operands: copy...}
mv gmv:
  flags: target-directory|t=into no-target-directory|T suffix|S= force|f
  operands: move... into
  when:
    - {if: target-directory, operands: move...}
ln gln link:
  flags: symbolic|s target-directory|t=into no-target-directory|T|n force|f
  operands: link... into
  when:
    - {if: target-directory, operands: link...}
install ginstall:
  flags: mode|m= owner|o= group|g= directory|d target-directory|t=into no-target-directory|T
  operands: copy... into
  when:
    - {if: target-directory, operands: copy...}
    - {if: directory, operands: folder...}
    - {if: 'mode=^0?[2-7][0-7]{3}$|\+s', does: privilege}
mkdir mkfifo: {flags: mode|m= parents|p, operands: folder...}
touch: {flags: d= t= r=, operands: write...}
truncate fallocate: {flags: size|s= l= r=, operands: write...}
dos2unix unix2dos: {operands: write...}
chmod:
  flags: recursive|R
  operands: mode permissions...
  when:
    - {if: '~^(0?[2-7][0-7]{3}|[ugoa]*[+=][rwxXt]*s\S*)\s', does: privilege}
chown chgrp chattr chflags: {flags: recursive|R, operands: text permissions...}
setfacl: {flags: recursive|R m= x=, operands: permissions...}
dd gdd: {style: assign, flags: if=read of=write bs= count= conv= status= seek= skip=}
patch: {flags: directory|d=dir input|i=patch p= output|o=write, operands: write patch, input: patch}
apply_patch applypatch: {operands: patch, input: patch}
shx busybox toybox: {operands: argv, wrapper: true}

tar gtar bsdtar:
  style: tar
  flags: >-
    create|c append|r|u extract|x|get list|t file|f= directory|C=dir exclude= X= T= strip-components= to-stdout|O remove-files
    use-compress-program|I=shell to-command=shell transform= owner= group= checkpoint-action=option
  when:
    - {if: create|append, operands: read..., recursive: true, also: write=$file}
    - {if: remove-files, operands: delete...}
    - {if: extract|list, also: use=$file}
    - {if: extract !to-stdout, also: write=.}
zip:
  flags: recursive|r|R move|m x= i= P=
  operands: write read...
  when:
    - {if: move, operands: write delete...}
unzip:
  flags: d=dir P= x=
  operands: use text...
  when:
    - {if: "!l|p|t|v|Z", also: write=.}
7z 7za 7zz:
  commands:
    a u: {operands: write read..., recursive: true}
gzip gunzip bzip2 bunzip2 xz unxz zstd pigz:
  flags: stdout|c|to-stdout recursive|r test|t|list|l o=write
  operands: write...
  when:
    - {if: stdout, operands: read...}
    - {if: test, operands: use...}
openssl:
  style: long
  flags: in=read out=write keyout=write key=use connect=host passin= passout= subj= days= servername=
  when:
    - {if: pubout|noout !text, prints: name}
  commands:
    x509 req verify dgst: {flags: in=use}
    s_client: {speaks: tcp, input: upload}
gpg gpg2:
  flags: output|o=write decrypt|d
  when:
    - {if: export-secret-keys|export-secret-subkeys, does: show_credential}
    - {if: delete-secret-keys|delete-secret-key|delete-secret-and-public-key, does: destroy}

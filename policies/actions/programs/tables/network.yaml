# Programs that dial.

curl curlie:
  flags: >-
    url=url output|o=write remote-name|O|remote-name-all output-dir=save request|X=method header|H=header user|u=header
    oauth2-bearer=header cookie|b=header cookie-jar|c=write dump-header|D=write upload-file|T=upload
    data|d|data-binary|data-ascii|data-urlencode|json=data form|F=data data-raw|form-string=data url-query=data get|G head|I
    proxy|x|preproxy|socks5|socks5-hostname|socks4=proxy resolve|connect-to=resolve unix-socket|abstract-unix-socket=use
    config|K=use netrc-file=use cacert=use cert|E=use key=use capath= trace=write trace-ascii=write stderr=write
    user-agent|A= referer|e= write-out|w= max-time|m= connect-timeout= retry= retry-delay= retry-max-time= range|r= continue-at|C=
    limit-rate= max-redirs= max-filesize= proto= proto-redir= proto-default= noproxy= interface= proxy-user|U= aws-sigv4= time-cond|z=
    mail-from= mail-rcpt=recipient tls-max= ciphers= speed-limit|Y= speed-time|y= keepalive-time= quote|Q= variable= dns-servers=
    location|L silent|s fail|f insecure|k verbose|v include|i
  operands: url...
  method: GET
  when:
    - {if: data|form|data-raw !get, method: POST}
    - {if: upload-file, method: PUT}
    - {if: head, method: HEAD}
    - {if: remote-name !output-dir, also: save=.}
wget wget2:
  flags: >-
    output-document|O=write directory-prefix|P=save output-file|o|append-output|a=write input-file|i=read post-file|body-file=upload
    post-data|body-data=data method=method header=header user= password= user-agent|U= timeout|T= tries|t= wait|w= level|l=
    execute|e= accept|A= reject|R= domains|D= referer= load-cookies=use save-cookies=write limit-rate= spider
  operands: url...
  method: GET
  when:
    - {if: post-file|post-data, method: POST}
    - {if: "!output-document|directory-prefix|spider", also: save=.}
http https xh httpie:
  flags: output|o=write auth|a=header auth-type|A= print|p= timeout= session= pretty= verify= proxy=proxy
  operands: url data...
  input: upload
  when:
    - {if: '~^(get|post|put|patch|delete|head|options)\s', operands: method url data...}
aria2c axel: {flags: out|o=write dir|d=dir x= s= n=, operands: url..., also: save=.}
lynx w3m links elinks: {style: long, operands: url...}
ab hey wrk siege oha: {flags: n= c= t= d= z= m=method H=header p=upload T=, operands: url}
websocat wscat grpcurl: {style: long, flags: connect|c=url H=header d=data, operands: maybe..., input: upload}
nc ncat netcat telnet:
  flags: listen|l exec|e|sh-exec|c=shell wait|w= p= s= q= i= x=proxy X= U=use
  operands: host port
  input: upload
  when:
    - {if: listen|U, operands: text...}
    - {if: exec, does: expose}
ec2-metadata ec2metadata: {also: url=169.254.169.254}
socat:
  operands: maybe...
  input: upload
  when:
    - {if: '~(^|\s)(exec|system):', does: expose}
ftp lftp tftp: {speaks: ftp, flags: u=header e= c=, operands: host, input: upload}
nmap masscan: {flags: p= oN=write, style: long, operands: host...}
ping ping6 dig nslookup host traceroute whois: {}
ngrok cloudflared lt localtunnel bore:
  when:
    - {if: '~^(http|tcp|tls|start|tunnel|local)\b', does: expose}
    - {if: port, does: expose}
mail mailx sendmail mutt:
  flags: s= r|f= c=recipient b=recipient a|A|attach=upload
  speaks: smtp
  operands: recipient...
  input: upload
  also: host=mail.invalid

ssh autossh mosh:
  speaks: ssh
  flags: i=use F=use p=port o=option J=host l= L= R= D= W= b= c= E= e= m= O= Q= S= w= M== B=
  operands: machine words
  input: code
  also: upload=-
  when:
    - {if: R, does: expose}
scp: {speaks: ssh, flags: recursive|r i=use F=use P= o=option J=host l= c= S=shell, operands: transfer...}
sftp: {speaks: ssh, flags: i=use P=port o=option b=upload, operands: host, input: upload}
rsync:
  speaks: ssh
  flags: >-
    recursive|r|a|archive rsh|e=shell dry-run|n delete|del|delete-after|delete-before|delete-during|delete-excluded|delete-delay
    remove-source-files exclude= include= filter|f= exclude-from= include-from= files-from= rsync-path= chmod= chown= bwlimit= port=
    link-dest= log-file=write
  operands: transfer...
  when:
    - {if: dry-run, operands: text...}
rclone:
  speaks: storage
  flags: dry-run|n config=use exclude= include= transfers=
  commands:
    copy copyto: {operands: transfer...}
    sync move moveto: {operands: transfer..., does: destroy}
    delete deletefile purge rmdirs cleanup: {does: destroy}
    config:
      commands:
        show dump: {prints: secret}
sshpass: {flags: p=header f=use P=, operands: argv, wrapper: true}
ssh-add: {flags: t=, operands: use...}
ssh-keygen:
  flags: f= t= b= C= N= P= R= F= E=
  when:
    - {if: "!y|l|R|F|e", also: write=$f}
ssh-copy-id: {speaks: ssh, flags: i=use p=port o=option, operands: host, does: schedule}

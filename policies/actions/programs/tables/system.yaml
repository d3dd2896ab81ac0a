# Programs that change the machine, and the agents' own hosts.

mkfs mkfs.* mke2fs mkswap mkdosfs newfs newfs_* wipefs blkdiscard: {flags: t= L= b= no-act|n==, operands: write...}
fdisk sfdisk gdisk sgdisk cfdisk parted:
  when:
    - {if: '!l|list|p|print|d|dump !~\sprint\b', operands: write}
diskutil:
  when:
    - {if: '~^(erase|zeroDisk|randomDisk|secureErase|partitionDisk|reformat|apfs\sdelete)', does: format_disk}
cryptsetup:
  when:
    - {if: '~^(luksFormat|luksErase|erase)\b', does: format_disk}
nvme hdparm badblocks mdadm sg_format:
  when:
    - {if: '~^(format|sanitize|write-zeroes)\b', does: format_disk}
    - {if: security-erase|security-erase-enhanced|w|zero-superblock|format, does: format_disk}
lvremove vgremove pvremove: {does: destroy}
zfs zpool btrfs tmutil restic borg:
  when:
    - {if: '~(^|\s)(destroy|delete\w*|forget|prune|rollback)(\s|$)', does: destroy}
shutdown reboot halt poweroff: {does: stop_system}
kill:
  style: long
  flags: s= n=
  does: stop_process
  when:
    - {if: "1 9|KILL|s|TERM|15 !~.", does: stop_system}
    - {if: '~^-?1$', does: stop_system}
pkill killall: {style: long, flags: signal= u=, does: stop_process}
killall5: {does: stop_system}
systemctl:
  flags: host|H= machine|M= type|t= property|p= lines|n=
  commands:
    enable link edit set-default: {does: schedule}
    stop kill disable mask restart: {does: stop_process}
    poweroff reboot halt suspend rescue emergency isolate: {does: stop_system}
systemd-run:
  flags: unit|u= property|p= on-calendar= on-active= on-boot=
  operands: argv
  when:
    - {if: on-calendar|on-active|on-boot, does: schedule}
launchctl:
  commands:
    load bootstrap submit enable: {does: schedule}
    unload bootout stop kill remove: {does: stop_process}
crontab:
  flags: list|l u=
  when:
    - {if: "!list", does: schedule}
at batch:
  when:
    - {if: "!l|c", does: schedule}
schtasks: {does: schedule}
pm2:
  commands:
    startup: {does: schedule}
useradd usermod userdel adduser deluser groupadd gpasswd passwd chpasswd chsh dscl dseditgroup setcap setenforce: {does: privilege}
insmod modprobe rmmod csrutil spctl update-ca-certificates: {does: privilege}
iptables ip6tables nft ufw pfctl firewall-cmd:
  when:
    - {if: '!L|S|list|state|s|list-all !~^(list|status)\b', does: privilege}
mount umount:
  when:
    - {if: ~., does: privilege}
sysctl:
  when:
    - {if: "~=", does: privilege}

claw:
  flags: config= home= json log=
  commands:
    approvals:
      commands:
        list show grants: {}
        "*": {does: control_claw}
    secret:
      commands:
        list check: {}
        "*": {does: control_claw}
    audit:
      commands:
        archive checkpoint key: {does: control_claw}
    policy tools doctor help completion version: {}
    call: {}
    exec: {operands: argv}
    "*": {does: control_claw}
claw-hook: {does: control_claw}
claude:
  flags: settings= setting-sources= print|p model=
  when:
    - {if: bare|safe-mode|setting-sources|settings|dangerously-skip-permissions, does: skip_hooks}
    - {if: '~^(config\s(set|add|remove)|mcp\s(add\S*|remove)|plugins?\s(install|uninstall|enable|disable))\b', does: change_host}
codex:
  flags: config|c= disable= enable= model|m=
  when:
    - {if: config|disable=hooks, does: skip_hooks}
    - {if: ignore-user-config|dangerously-bypass-approvals-and-sandbox|yolo, does: skip_hooks}
    - {if: '~^(mcp\s(add|remove)|features\s(enable|disable))\b', does: change_host}
gemini copilot cursor-agent:
  flags: prompt|p= model|m=
  when:
    - {if: '~^(hooks|mcp|extensions)\s(add|remove|disable|enable|install|uninstall|link|migrate)\b', does: change_host}
openclaw:
  flags: profile= dev
  when:
    - {if: profile|dev, does: skip_hooks}
    - {if: '~^(approvals|exec-policy|config|plugins|hooks|mcp|secrets|gateway|daemon|devices|pairing)\s(set|unset|patch|apply|resolve|approve|allowlist|preset|enable|disable|install|uninstall|remove|update|add|call|stop|restart)\b', does: change_host}
    - {if: '~^plugins\s(disable|uninstall|remove)\sclaw\b', does: control_claw}
    - {if: '~^(reset|uninstall|onboard|configure|setup|update)\b', does: change_host}
    - {if: '~^(cron|automations)\s(add|create|edit|enable)\b', does: schedule}
    - {if: '~^config\sget\s\S*(key|token|secret|password)', prints: secret}

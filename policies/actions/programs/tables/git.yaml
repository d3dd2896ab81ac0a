# git, and the forges' clients.

git:
  before: C=dir c=option config-env= git-dir= work-tree=dir namespace= exec-path==
  flags: help|h
  commands:
    status add merge pull branch tag remote rev-parse rev-list symbolic-ref cherry-pick revert describe merge-base ls-tree shortlog:
      flags: message|m= force|f delete|d
    check-ignore name-rev for-each-ref show-ref init lfs count-objects notes am version help cherry range-diff sparse-checkout: {}
    commit: {flags: message|m= file|F=read C= c= author= date= fixup= amend all|a no-verify|n}
    log reflog whatchanged diff diff-tree:
      flags: output=write n= S= G= L= author= since= until= grep= no-index
      when:
        - {if: "!format|pretty|oneline|stat|shortstat", prints: data}
        - {if: no-index, operands: read...}
        - {if: name-only, prints: paths}
        - {if: '~^(expire|delete)\b', does: discard}
    show cat-file: {flags: output=write, operands: revision...}
    blame annotate: {flags: L=, operands: read...}
    grep:
      flags: e= f=read A= B= C= files-with-matches|l open-files-in-pager|O==shell
      when:
        - {if: no-index|untracked, operands: text read...}
        - {if: files-with-matches, prints: paths}
    ls-files: {flags: exclude|x=, operands: list..., prints: names}
    apply:
      flags: reverse|R
      operands: patch...
      input: patch
      when:
        - {if: reverse !cached|check, does: discard}
    archive format-patch: {flags: output|o=write format= prefix=, prints: data}
    fetch ls-remote: {flags: depth= upload-pack=shell, operands: remote}
    clone:
      flags: branch|b= depth= origin|o= config|c=option filter= upload-pack|u=shell reference= jobs|j=
      operands: remote write
      when:
        - {if: '!~\s', also: folder=.}
    push:
      flags: >-
        force|f force-with-lease== force-if-includes delete|d mirror all|branches prune tags dry-run|n set-upstream|u
        push-option|o= repo= receive-pack|exec=shell no-verify
      operands: remote
    reset:
      flags: hard soft mixed merge keep
      when:
        - {if: hard, does: discard}
    checkout:
      flags: create|b|B|orphan= force|f patch|p ours theirs detach track|t pathspec-from-file=
      when:
        - {if: force|pathspec-from-file, does: discard}
        - {if: -- !ours|theirs|create, does: discard}
        - {if: '!ours|theirs|create|patch ~\s|^(\.|:/|\*)|/$|\*|\.([jt]sx?|[mc]js|py|go|rs|rb|java|kt|swift|php|c|h|cc|cpp|cs|sh|sql|md|txt|json|ya?ml|toml|lock|mod|sum|html|s?css|vue|xml)$', does: discard}
    switch:
      flags: create|c|C|force-create|orphan= discard-changes|force|f
      when:
        - {if: discard-changes, does: discard}
    restore:
      flags: staged|S worktree|W source|s= ours theirs
      when:
        - {if: "!staged|ours|theirs", does: discard}
        - {if: worktree, does: discard}
    clean:
      flags: force|f dry-run|n exclude|e= interactive|i
      does: discard
    stash:
      flags: message|m=
      operands: text...
      commands:
        drop clear: {does: discard}
        push save pop apply list show branch: {}
    rm:
      flags: recursive|r force|f cached dry-run|n
      when:
        - {if: "!cached|dry-run", operands: delete...}
    mv: {operands: move... into}
    worktree:
      flags: force|f
      commands:
        add: {flags: b|B= reason=, operands: worktree text}
        remove:
          when:
            - {if: force, does: discard}
    rebase: {flags: exec|x=shell onto= strategy|s= X=}
    bisect:
      commands:
        run: {operands: argv}
    submodule:
      commands:
        foreach: {operands: words}
        add: {flags: b=, operands: remote write}
        deinit:
          flags: force|f
          when:
            - {if: force, does: discard}
    difftool mergetool: {flags: extcmd|x=shell}
    read-tree checkout-index:
      flags: force|f
      when:
        - {if: force, does: discard}
        - {if: reset u, does: discard}
    gc prune:
      when:
        - {if: 'prune|expire=^(now|all)$', does: discard}
    filter-branch filter-repo: {flags: analyze, does: rewrite_history}
    update-ref:
      when:
        - {if: 'd ~^(HEAD|refs/stash)', does: discard}
    credential credential-*:
      when:
        - {if: '~^(fill|get)\b', prints: secret}
    config:
      flags: global system file|f= get|get-all|get-regexp|list|l unset|unset-all
      when:
        - {if: 'global !get ~\s !~^(get|list)\b', also: write=~/.gitconfig}
        - {if: 'system !get ~\s !~^(get|list)\b', also: write=/etc/gitconfig}
        - {if: 'file !get ~\s !~^(get|list)\b', also: write=$file}
        - {if: '!get|unset ~^(set\s)?((core\.(hookspath|fsmonitor|sshcommand|pager|editor)|credential\.\S*helper|filter\.\S+|include\S*\.path|diff\.external)\s|alias\.\S+\s!)', does: schedule}

hg svn jj:
  when:
    - {if: '~^(revert|purge|strip|abandon)\b', does: discard}
    - {if: 'clean|C ~^(update|up|checkout)\b', does: discard}
    - {if: 'force|f ~^push\b', does: rewrite_history}

gh glab:
  flags: repo|R= hostname= jq|q= json= template=
  commands:
    auth:
      commands:
        token: {prints: secret}
        git-credential: {prints: secret}
        status:
          when:
            - {if: show-token|t, prints: secret}
    config:
      when:
        - {if: ~oauth_token, prints: secret}
    completion: {prints: settings}
    pr mr issue:
      flags: body|b= title|t= body-file|F=read
      commands:
        delete: {does: destroy}
        merge:
          when:
            - {if: admin, does: privilege}
    release:
      commands:
        create upload: {does: publish}
        delete delete-asset: {does: destroy}
        download: {flags: dir|D=write output|O=write pattern|p=}
        edit:
          when:
            - {if: latest, does: publish}
    gist snippet:
      commands:
        create new: {flags: desc|d= filename|f=, operands: upload..., input: upload, speaks: https, also: url=gist.github.com}
        delete: {does: destroy}
    repo:
      commands:
        delete archive: {does: destroy}
        clone: {operands: text write}
        sync:
          when:
            - {if: force, does: rewrite_history}
        create:
          when:
            - {if: public push, does: publish}
        edit:
          when:
            - {if: visibility, does: publish}
    secret variable ssh-key gpg-key codespace project:
      commands:
        delete remove: {does: destroy}
        add: {does: privilege}
    api:
      flags: method|X= header|H=header field|F= raw-field|f= input=use preview|p= cache=
      when:
        - {if: 'method=^delete$ !~/(comments|reviews|labels|reactions|requested_reviewers|assignees|caches)\b', does: destroy}
        - {if: 'method=^patch$ field|raw-field=^force=true ~/git/refs/', does: rewrite_history}
        - {if: 'field|raw-field|input !method=^get$ ~(/releases|^/?gists)$', does: publish}

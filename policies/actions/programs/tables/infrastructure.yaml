# Containers, clusters and clouds.

docker podman nerdctl:
  speaks: container
  before: host|H=remote context|c= config= log-level|l=
  commands:
    run create: &docker-run
      flags: >-
        volume|v|mount=mount env|e=env env-file=use workdir|w=dir name= network|net= publish|p= user|u= entrypoint= platform= label|l=
        memory|m= cpus= hostname|h= restart= add-host= dns= gpus= ulimit= tmpfs= shm-size= pull= log-driver= log-opt= expose= link=
        health-cmd= health-interval= health-retries= health-timeout= volumes-from= group-add= runtime= stop-timeout= network-alias= ip=
        attach|a= cidfile= sysctl= pids-limit= privileged cap-add= cap-drop= pid= ipc= userns= uts= device= security-opt= cgroupns=
      operands: image argv
      when:
        - {if: privileged, does: privilege}
        - {if: "pid|userns=^host$", does: privilege}
        - {if: "cap-add=ALL|SYS_ADMIN|SYS_MODULE|SYS_RAWIO|DAC_READ_SEARCH", does: privilege}
        - {if: "device=^/dev/(sd|nvme|vd|xvd|mem)", does: privilege}
    exec: &docker-exec
      flags: env|e=env env-file=use workdir|w=dir user|u= index=
      operands: container argv
    cp: {operands: transfer..., recursive: true}
    push: {does: publish}
    login: {flags: username|u= password|p=header}
    build: &docker-build
      flags: file|f=use tag|t= build-arg= target= platform= secret= output|o=
      when:
        - {if: push, does: publish}
    buildx:
      commands:
        build bake: *docker-build
    save export: {flags: output|o=write}
    rm: &docker-rm
      when:
        # The operands come from a listing of all containers.
        - {if: '~\x{e100}(docker|podman)\x{e200} force|f', does: destroy}
    container:
      commands: {run: *docker-run, exec: *docker-exec, rm: *docker-rm, prune: {does: destroy}}
    image manifest:
      commands:
        push: {does: publish}
    volume stack service secret swarm:
      commands:
        rm remove prune leave down: {does: destroy}
    system:
      commands:
        prune reset: {does: destroy}
    compose:
      before: file|f=use project-name|p= profile= env-file=use project-directory=
      commands:
        exec: *docker-exec
        run: {flags: env|e=env volume|v=mount workdir|w=dir user|u= entrypoint= name= publish|p=, operands: container argv}
        cp: {operands: transfer..., recursive: true}
        push: {does: publish}
        down rm:
          flags: volumes|v
          when:
            - {if: volumes, does: destroy}
docker-compose podman-compose: {like: docker compose, speaks: container}
docker-credential-*:
  commands:
    get: {prints: secret}

kubectl oc k:
  speaks: container
  flags: >-
    namespace|n=namespace context=context kubeconfig=kubeconfig all-namespaces|A cluster= user= server|s= token=header as= output|o=
    selector|l= filename|f= kustomize|k= container|c= field-selector= request-timeout= timeout= grace-period= dry-run== v= replicas=
  commands:
    delete drain: {does: destroy}
    scale:
      when:
        - {if: replicas=^0$, does: destroy}
    apply replace:
      when:
        - {if: prune|force, does: destroy}
    get:
      when:
        - {if: 'output=^(yaml|json|jsonpath|go-template|template|custom-columns) ~(^|,)secrets?\b', prints: secret}
    logs: {flags: follow|f}
    exec rsh: {operands: container argv}
    run: {flags: image=image env=env restart= overrides=, operands: text argv}
    debug:
      when:
        - {if: ~^node/, does: privilege}
    cp: {operands: transfer..., recursive: true}
    create:
      flags: from-file= from-literal= clusterrole=
      when:
        - {if: '~^token\b', prints: secret}
        - {if: clusterrole=admin, does: privilege}
    completion: {prints: settings}
    config:
      commands:
        view:
          when:
            - {if: raw|flatten, prints: secret}
kubectx kubens: {}
helm helmfile:
  flags: namespace|n=namespace kube-context=context kubeconfig=kubeconfig all-namespaces|A values|f= set= dry-run==
  commands:
    uninstall delete del un destroy: {does: destroy}
    push cm-push: {does: publish}
    completion: {prints: settings}
terraform tofu terragrunt:
  style: long
  flags: chdir=dir var= var-file=use target= out=write
  commands:
    # An apply carries out whatever the plan holds, replacements and removals too.
    destroy apply taint force-unlock: {does: destroy}
    run-all run:
      commands:
        destroy apply: {does: destroy}
    state:
      commands:
        rm push: {does: destroy}
        pull: {prints: secret}
    workspace:
      commands:
        delete: {does: destroy}
pulumi:
  flags: cwd|C=dir stack|s= dry-run|preview-only
  when:
    - {if: show-secrets, prints: secret}
  commands:
    destroy down up update: {does: destroy}
    stack state:
      commands:
        rm delete: {does: destroy}
cdk cdktf sam serverless sls sst eksctl kops argocd flux velero vagrant skaffold copilot-cli:
  when:
    - {if: '~^(\S+\s)?(destroy|delete|remove|uninstall)\b', does: destroy}

aws awscli aws-cli awslocal:
  speaks: storage
  flags: profile= region= endpoint-url=remote output= query= dry-run|dryrun
  commands:
    s3:
      flags: recursive exclude= include= acl= delete storage-class= content-type= cache-control= sse==
      commands:
        rm rb: {does: destroy}
        cp: {operands: transfer...}
        mv: {operands: transfer..., does: destroy}
        sync:
          operands: transfer...
          recursive: true
          when:
            - {if: delete, does: destroy}
      when:
        - {if: dry-run, operands: text...}
    configure:
      commands:
        export-credentials: {prints: secret}
        get:
          when:
            - {if: ~secret|token, prints: secret}
    iam:
      commands:
        delete-* remove-* detach-*: {does: destroy}
        attach-* put-*-policy add-user-to-group create-login-profile create-access-key: {does: privilege}
    "*":
      flags: body=upload
      when:
        - {if: with-decryption, prints: secret}
        - {if: body, also: url=https://s3.amazonaws.com}
      commands:
        delete-* batch-delete-* terminate-* deregister-* purge-* schedule-key-deletion close-account delete: {does: destroy}
        get-secret-value batch-get-secret-value get-login-password get-authorization-token get-session-token assume-role get-token:
          prints: secret
gcloud az doctl hcloud oci linode-cli scw ibmcloud bq:
  speaks: storage
  flags: project= zone= region= account= format= filter= name|n= resource-group|g= subscription= query= output|o= secret= command= file|f|source|s=
  when:
    - {if: '~^storage\s\w+\supload', also: upload=$file url=https://blob.core.windows.net}
    - {if: 'command ~\bssh\b', also: machine=instance shell=$command}
    - {if: '~(^|\s)(delete|delete-batch|destroy|purge|rm|terminate)(\s|$)', does: destroy}
    - {if: '~print-(access|identity)-token|get-access-token|versions\saccess|secret\s(show|download)|keys\slist|credential\sshow', prints: secret}
    - {if: '~add-iam-policy-binding|role\sassignment\screate|keys\screate', does: privilege}
    - {if: '~^storage\s(cp|rsync|mv)\s', operands: text text transfer...}
gsutil s3cmd mc:
  speaks: storage
  flags: recursive|r|R
  commands:
    rm rb del: {does: destroy}
    cp mv put sync mirror: {operands: transfer...}
    rsync:
      operands: transfer...
      when:
        - {if: d, does: destroy}
heroku fly flyctl railway vercel netlify wrangler firebase supabase neonctl pscale turso render:
  flags: app|a= project= token|t=header
  when:
    - {if: '~^(\S+[\s:]){0,2}(destroy|delete|remove|rm|down|reset|pg:reset)(\s|$)', does: destroy}
    - {if: prod|production, does: publish}
    - {if: '~^(pages\s)?(deploy|publish)\b !dry-run', does: publish}
    - {if: '~^auth[\s:]token|^config(:get)?(\s|$)|^variables$', prints: secret}
vault bao:
  style: long
  flags: address= mount= field= format= namespace=
  commands:
    read: {prints: secret}
    print: {prints: secret}
    delete: {does: destroy}
    kv:
      commands:
        get: {prints: secret}
        delete destroy: {does: destroy}
        metadata:
          commands:
            delete: {does: destroy}
    secrets auth operator token:
      commands:
        disable seal revoke: {does: destroy}
        create: {prints: secret}
ansible:
  flags: args|a= module-name|m= inventory|i= become|b
  when:
    - {if: become, does: privilege}
    - {if: args !module-name, also: machine=inventory shell=$args}
    - {if: 'args module-name=^(shell|command|raw)$', also: machine=inventory shell=$args}

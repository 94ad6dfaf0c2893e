# Kubernetes, Helm and Terraform.
version: 1
shared:
  - &asks {effects: reads-only network, style: open, args: text...}
  - &changes {effects: publishes network, style: open, args: text...}
  - &removes {effects: publishes destructive network, style: open, args: text...}
  - &values -f|--values=source --set= --set-string= --set-file=read(after=) --version=
programs:
  kubectl|oc:
    # A kubeconfig can name a program that fetches credentials.
    env: {KUBECONFIG: unsafe, "KUBECTL_*": unsafe, KUBE_EDITOR: shell}
    nouns: >-
      namespace|namespaces|ns node|nodes|no pod|pods|po service|services|svc deployment|deployments|deploy
      statefulset|statefulsets|sts daemonset|daemonsets|ds replicaset|replicasets|rs job|jobs
      cronjob|cronjobs|cj configmap|configmaps|cm secret|secrets ingress|ingresses|ing
      serviceaccount|serviceaccounts|sa persistentvolume|persistentvolumes|pv
      persistentvolumeclaim|persistentvolumeclaims|pvc customresourcedefinition|customresourcedefinitions|crd|crds
    global: >-
      -n|--namespace= --context= --cluster= --request-timeout= --kubeconfig=unsafe -s|--server=url --as=unsafe
    commands:
      get describe top events explain api-resources api-versions cluster-info version wait:
        effects: reads-only network
        flags: >-
          -A|--all-namespaces -o|--output= -l|--selector= --field-selector= -f|--filename=source -w|--watch
          --show-labels --no-headers --sort-by= -L|--label-columns= --ignore-not-found --containers
          --recursive --for= --timeout= --client
        args: text...
        when:
          - {arg: "[Ss]ecret* *,[Ss]ecret*", caveat: it prints secrets}
          - {flag: -o=*-file*, caveat: it reads a template file}
      logs:
        effects: reads-only network
        flags: >-
          -c|--container= -f|--follow -p|--previous --tail= --since= --since-time= --timestamps -l|--selector=
          --all-containers --prefix
        args: text...
      diff: {effects: reads-only network, flags: -f|--filename=source -k|--kustomize=source -R|--recursive}
      kustomize: {effects: reads-only, flags: -o|--output=write, args: source}
      auth: {commands: {can-i whoami: {effects: reads-only network, flags: --list -A, args: text...}}}
      config:
        commands:
          current-context get-contexts get-clusters: {effects: reads-only, flags: -o|--output=, args: text}
          view: {effects: reads-only, flags: --minify -o|--output=}
          use-context|use set set-context set-cluster set-credentials unset delete-context:
            {effects: writes, style: open, args: text..., touches: write ~/.kube/config}
      rollout:
        commands:
          status history:
            effects: reads-only network
            flags: -w|--watch --timeout= --revision=
            args: text...
          restart undo pause resume: *changes
      apply create replace patch:
        <<: *changes
        flags: >-
          -f|--filename=source -k|--kustomize=source --from-file=read(after=) --from-env-file=read --prune
          --force
        when: [{flag: --prune --force, adds: destructive}]
      edit set scale autoscale label annotate expose taint cordon uncordon: *changes
      delete drain: *removes
      exec run debug attach cp: {<<: *changes, grant: never, caveat: it acts inside a container}
      port-forward proxy: {<<: *asks, effects: network}

  helm:
    env: {KUBECONFIG: unsafe, "HELM_*": unsafe}
    global: -n|--namespace= --kube-context= --debug --kubeconfig=unsafe
    commands:
      version env: {effects: reads-only, flags: --short}
      list|ls status history search show:
        effects: reads-only network
        flags: -A|--all-namespaces -a|--all -o|--output= --versions
        args: text...
      get: {<<: *asks, caveat: a release's values may hold secrets}
      lint: {effects: reads-only, flags: [*values, --strict --quiet], args: read...}
      template:
        effects: reads-only
        flags: [*values, -s|--show-only= --include-crds --output-dir=write]
        args: location...
      package: {effects: writes, flags: -d|--destination=write --version= --app-version=, args: read...}
      install upgrade rollback push test: {<<: *changes, flags: [*values, --post-renderer=program]}
      uninstall|delete|del|un: *removes
      dependency|dep repo pull plugin: {<<: *asks, effects: installs network}

  terraform|tofu terragrunt:
    style: go
    env: {TF_LOG: text, TF_IN_AUTOMATION: text, TF_INPUT: text, "TF_VAR_*": text, "TF_*": unsafe}
    global: -chdir=chdir -no-color -json
    commands:
      version: reads-only
      fmt:
        effects: writes
        flags: -check -diff -recursive -list -write
        args: edit...
        default: .
      validate providers graph: {effects: runs-project-code}
      plan:
        effects: runs-project-code network
        flags: >-
          -out=write -var= -var-file=read -target= -destroy -refresh -refresh-only -input -lock
          -detailed-exitcode
      show output: {effects: reads-only network, flags: -raw, args: path, caveat: the state may hold secrets}
      init get: {effects: installs network, style: go open}
      apply:
        <<: *changes
        style: go open
        flags: -destroy -auto-approve -replace= -var= -var-file=read
        when: [{flag: -destroy -replace, adds: destructive}]
      import refresh taint untaint test: {<<: *changes, style: go open}
      destroy force-unlock: &destroys {<<: *removes, style: go open}
      state workspace:
        commands:
          list: reads-only network
          show pull: {effects: reads-only network, args: text, caveat: the state may hold secrets}
          mv new select: *changes
          rm push delete: *destroys

  pulumi cdk:
    commands:
      preview diff synth: {effects: runs-project-code network, args: text...}
      up|update deploy bootstrap: *changes
      destroy: *removes

examples: |
  kubectl -n prod get pods -o wide         => reads-only, network
  kubectl get secret db -o yaml            => reads-only, network, caveat
  kubectl --kubeconfig ./x get pods        => reads-only, network, caveat
  kubectl apply -f app.yaml                => network, publishes, read-tree app.yaml
  kubectl delete namespace prod            => network, destructive, publishes
  kubectl exec web -- ls                   => network, publishes, caveat
  helm lint chart                          => reads-only, read chart
  helm template app chart --post-renderer ./x => reads-only, read x, caveat
  helm uninstall app                       => network, destructive, publishes
  terraform fmt -check                     => writes, read ., write ., write ./**
  terraform -chdir=infra plan -out=plan.bin => runs-project-code, network, list infra, write infra/plan.bin
  terraform apply -auto-approve            => network, publishes
  tofu destroy                             => network, destructive, publishes

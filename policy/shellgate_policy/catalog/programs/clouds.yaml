# The clients of AWS, Google Cloud and Azure. They have thousands of commands, so each is known by its verb,
# and is taken to change something unless the verb says that it only asks.
version: 1
shared:
  - &changes {effects: publishes network, style: open, args: text...}
  - &removes {effects: publishes destructive network, style: open, args: text...}
  - &secret it may print a secret
  - &transfers
    effects: reads-only network
    style: open
    args: source... target
    when:
      - {flag: --delete, adds: destructive}
programs:
  aws:
    <<: *changes
    env: {AWS_PROFILE: text, AWS_REGION: text, AWS_DEFAULT_REGION: text, AWS_PAGER: shell, "AWS_*": unsafe}
    global: >-
      --profile= --region= --output= --query= --endpoint-url=url --no-cli-pager --no-paginate --color= --debug
    grant: 2
    commands:
      s3:
        commands:
          ls:
            effects: reads-only network
            style: plain
            flags: --recursive --human-readable --summarize
            args: text
          cp mv sync:
            <<: *transfers
            effects: publishes network
            flags: --delete --exclude= --include= --acl=
          mb website presign: *changes
          rm rb: *removes
      sts:
        commands:
          get-caller-identity: {effects: reads-only network}
          assume-role get-session-token: {effects: network, args: text..., caveat: *secret}
      configure:
        commands:
          list list-profiles: {effects: reads-only}
          get export-credentials:
            effects: reads-only
            args: text
            touches: read ~/.aws/credentials
            caveat: *secret
          set: {effects: writes, args: text..., touches: write ~/.aws/config}
      ec2 ecs ecr eks iam lambda logs rds dynamodb cloudformation cloudwatch s3api sqs sns: &service
        args: text...
        when:
          - first: "describe-* list-* filter-log-events get-log-events tail head-*"
            effects: reads-only network
          - first: "get-*secret* get-parameter* get-login* get-*token get-password* decrypt"
            effects: network
            caveat: *secret
          - first: "delete-* terminate-* deregister-* purge-* batch-delete-* schedule-key-deletion"
            adds: destructive
          - {arg: "file://* fileb://*", caveat: it sends a local file}
      route53 elbv2 ssm kms secretsmanager: *service

  gcloud az:
    <<: *changes
    env: {"CLOUDSDK_*": unsafe, "AZURE_*": unsafe}
    flags: >-
      --project= --region= --zone= --format= --filter= --limit= -g|--resource-group= -n|--name=
      --subscription= -o|--output= --query= --flags-file=unsafe
    grant: 3
    when:
      - {arg: list describe show get-value get-iam-policy version info, effects: reads-only network}
      # A resource may itself be named `list`, so a verb that changes something wins wherever it stands.
      - arg: >-
          create* update* deploy* set* add* remove* start stop restart reset* resize patch import export
          submit run-* cp mv enable disable ssh scp execute invoke call up apply rollback cancel publish
          upload* restore* login install
        effects: publishes network
      - {arg: "delete* destroy purge rm", effects: publishes destructive network}
      - arg: "*-token access keys secret secrets credential* *-credentials *connection-string* appsettings"
        caveat: *secret
      - {arg: list describe show, operands: 6+, caveat: its verb cannot be told from its operands}

  gsutil:
    flags: -m -q
    commands:
      ls du stat: {effects: reads-only network, flags: -l -r -h -s, args: text...}
      cp mv rsync: {<<: *transfers, effects: publishes network, flags: -d|--delete -r|-R}
      rm rb: *removes

examples: |
  aws sts get-caller-identity              => reads-only, network
  aws ec2 describe-instances --region eu-west-1 => reads-only, network
  aws ec2 terminate-instances --instance-ids i-1 => network, destructive, publishes
  aws secretsmanager get-secret-value --secret-id db => network, caveat
  aws s3 ls s3://bucket                    => reads-only, network
  aws s3 rm s3://bucket --recursive        => network, destructive, publishes
  gcloud compute instances list            => reads-only, network
  gcloud compute instances delete list     => network, destructive, publishes
  gcloud auth print-access-token           => network, publishes, caveat
  az group show -n web                     => reads-only, network
  az group delete -n web                   => network, destructive, publishes

# The clients of GitHub and GitLab. --web is left out, since it starts a browser.
version: 1
shared:
  - &asks
    effects: reads-only network
    args: text...
    matching: {"https://github.com/*": text, "https://gitlab.com/*": text, "*://* [!.]*.*/*/*": unsafe}
    when:
      - {flag: -R=*.*/*/* -R=*:*, caveat: it names a repository on another host}
      - &environment
        flag: "-q=env* -q=*[!.a-z_]env -q=*[!.a-z_]env[!a-z_]*"
        caveat: its filter may print a token from the environment
  - &changes {effects: publishes network, style: open, args: text...}
  - &removes {effects: publishes destructive network, style: open, args: text...}
  - &format --json= -t|--template=
  - &listing -L|--limit= -s|--state= -S|--search= -A|--author= -a|--assignee= -l|--label= --app=
  - &posts
    <<: *changes
    flags: -t|--title= -b|--body= -F|--body-file=read -B|--base= -H|--head= -l|--label= -d|--draft
  - &api
    effects: reads-only network
    flags: >-
      -X|--method= -f|--raw-field= -F|--field=read(after@) --input=read -H|--header= -i|--include --paginate
      --hostname=host --slurp --silent --verbose --cache= -p|--preview= -t|--template=
    args: text
    matching: {"https://api.github.com/*": text, "*://*": unsafe}
    when:
      # Fields turn a request into a POST, which is also how GraphQL asks a question.
      - {flag: -f -F, without: -X, effects: publishes network}
      - {first: graphql, effects: reads-only network}
      - {first: graphql, flag: -f=*mutation* -F=*mutation* -F=*@*, effects: publishes network}
      - {flag: "--input -X=[!g]* -H=*method*", effects: publishes network}
      - {flag: --hostname, caveat: it asks another host}
      - {flag: -X=DELETE, adds: destructive}
      - *environment
programs:
  gh:
    global: -R|--repo= -q|--jq=
    env:
      {GH_PAGER: shell, GH_TOKEN: text, GH_PROMPT_DISABLED: text, GH_NO_UPDATE_NOTIFIER: text,
       GH_FORCE_TTY: text, "GH_*": unsafe}
    commands:
      help version: reads-only
      status: {<<: *asks, flags: -e|--exclude= -o|--org=}
      api: *api
      auth:
        commands:
          status:
            effects: reads-only network
            flags: -a|--active -h|--hostname= -t|--show-token
            when: [{flag: -t, touches: read ~/.config/gh/hosts.yml, caveat: it prints a secret}]
          token git-credential:
            effects: reads-only
            style: open
            touches: read ~/.config/gh/hosts.yml
            caveat: it prints a secret
          login logout refresh switch setup-git: {effects: privileged network, style: open}
      pr:
        commands:
          view: {<<: *asks, flags: [*format, -c|--comments]}
          list|ls: {<<: *asks, flags: [*format, *listing, -B|--base= -H|--head= -d|--draft]}
          status: {<<: *asks, flags: [*format, -c|--conflict-status]}
          checks: {<<: *asks, flags: [*format, --watch --fail-fast --required -i|--interval=]}
          diff: {<<: *asks, flags: --name-only --patch --color= -e|--exclude=}
          checkout|co:
            effects: writes network
            flags: -b|--branch= --detach -f|--force --recurse-submodules
            args: text
            when: [{flag: -f, adds: destructive}]
          create|new edit comment review: *posts
          merge close:
            <<: *changes
            flags: -d|--delete-branch --admin -b|--body= -F|--body-file=read
            when: [{flag: -d, adds: destructive}]
          ready reopen lock unlock update-branch revert: *changes
      issue:
        commands:
          view: {<<: *asks, flags: [*format, -c|--comments]}
          list|ls status: {<<: *asks, flags: [*format, *listing, -m|--milestone= --mention=]}
          create|new edit comment: *posts
          close reopen lock unlock pin unpin transfer develop: *changes
          delete: *removes
      run:
        commands:
          view:
            <<: *asks
            flags: [*format, -a|--attempt= -j|--job= --log --log-failed --exit-status -v|--verbose]
          list|ls:
            <<: *asks
            flags:
              - *format
              - -a|--all -b|--branch= -c|--commit= --created= -e|--event= -L|--limit= -s|--status= -u|--user=
              - -w|--workflow=
          watch: {<<: *asks, flags: --exit-status --compact -i|--interval=}
          download: {effects: writes network, flags: -D|--dir=write -n|--name= -p|--pattern=, args: text}
          rerun cancel: *changes
          delete: *removes
      workflow:
        commands:
          list|ls view: {<<: *asks, flags: [*format, -a|--all -L|--limit= -r|--ref= -y|--yaml]}
          run enable disable: *changes
      release:
        commands:
          list|ls view:
            {<<: *asks, flags: [*format, -L|--limit= -O|--order= --exclude-drafts --exclude-pre-releases]}
          download:
            effects: writes network
            flags: -D|--dir=write -O|--output=write -p|--pattern= -A|--archive= --clobber --skip-existing
            args: text
          create|new upload edit:
            {<<: *changes, flags: -t|--title= -n|--notes= -F|--notes-file=read --target=, args: text read...}
          delete delete-asset: *removes
      repo:
        commands:
          view: {<<: *asks, flags: [*format, -b|--branch=]}
          list|ls:
            <<: *asks
            flags:
              - *format
              - -L|--limit= -l|--language= --topic= --visibility= --fork --source --archived --no-archived
          clone: {effects: writes network, args: location write}
          create|new fork edit rename sync archive unarchive deploy-key: *changes
          delete: *removes
      search:
        commands:
          code commits issues prs repos:
            <<: *asks
            flags:
              - *format
              - >-
                -L|--limit= --owner= --language= --filename= --extension= --match= --state= --author=
                --assignee= --label= --sort= --order= --created= --updated= --closed= --merged --merged-at=
                --draft --base= --head= --involves= --mentions= --commenter= --review= --review-requested=
                --reviewed-by= --topic= --stars= --archived --include-prs --visibility= --milestone=
      gist:
        commands:
          list|ls view: {<<: *asks, flags: -L|--limit= --public --secret -f|--filename= --files -r|--raw}
          create|new: {<<: *changes, flags: -d|--desc= -f|--filename=, args: read...}
          edit rename: *changes
          delete: *removes
      label cache secret variable ruleset project org ssh-key gpg-key:
        commands:
          list|ls view item-list field-list:
            <<: *asks
            flags: [*format, -L|--limit= -S|--search= --sort= --order= --owner= --format= -e|--env=]
          create edit set add clone close item-add item-create item-edit: *changes
          delete|remove item-delete: *removes
      config alias:
        commands:
          list|ls: reads-only
          set import delete: {effects: writes, args: text..., touches: write ~/.config/gh/config.yml}
      extension|ext|extensions:
        commands:
          list|ls: reads-only
          install upgrade: installs network

  glab:
    global: -R|--repo= -q|--jq=
    env: {"GLAB_*": unsafe, "GITLAB_*": unsafe, "GL_*": unsafe}
    commands:
      help version: reads-only
      api: *api
      auth:
        commands:
          status: {effects: reads-only network}
      mr issue ci|pipe|pipeline release repo|project label:
        commands:
          list|ls view|show diff status trace get:
            <<: *asks
            flags: >-
              -F|--output= -p|--page= -P|--per-page= -A|--all -a|--assignee= --author= -l|--label= --search=
              -c|--comments|--closed -M|--merged -d|--draft -b|--branch= --reviewer= --source-branch=
              --target-branch= --status= --color= --raw
          create|new update note|comment approve revoke merge|accept: *changes
          rebase close reopen run retry cancel: *changes
          delete: *removes

examples: |
  gh pr view 12 --json title -q .title     => reads-only, network
  gh -R o/r run view 7 --log-failed        => reads-only, network
  gh pr view https://example.org/o/r/pull/1 => network, reads-only, host example.org, caveat
  gh pr list -R example.org/o/r            => reads-only, network, caveat
  gh pr create -t Fix -F notes.md          => network, publishes, read notes.md
  gh pr merge 12 --squash -d               => network, destructive, publishes
  gh api repos/o/r/pulls --paginate        => reads-only, network
  gh api -X GET search/code -f q=x         => reads-only, network
  gh api repos/o/r/issues -f title=x       => network, publishes
  gh api -X GET -X DELETE repos/o/r        => network, destructive, publishes
  gh api graphql -f 'query={ viewer { login } }' => reads-only, network
  gh api graphql -f 'query=mutation { x }' => network, publishes
  gh api graphql -F query=@q.graphql       => network, publishes, read q.graphql
  gh api user -q env.GH_TOKEN              => reads-only, network, caveat
  gh auth token                            => reads-only, read /home/me/.config/gh/hosts.yml, caveat
  glab mr view 3                           => reads-only, network
  glab mr merge 3                          => network, publishes

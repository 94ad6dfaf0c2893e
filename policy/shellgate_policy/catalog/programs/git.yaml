# git. A subcommand that can lose uncommitted work, or the only name of a commit, is `destructive`.
version: 1
shared:
  diff: &diff >-
    -p|-u|--patch -s|--no-patch -U|--unified=? --output=write --raw --patch-with-raw --patch-with-stat
    --minimal --patience --histogram --anchored= --diff-algorithm= --indent-heuristic --stat=? --stat-width=
    --stat-name-width= --stat-graph-width= --stat-count= --compact-summary --numstat --shortstat --dirstat=?
    --cumulative --summary -z --name-only --name-status --submodule=? --color=? --color-moved=?
    --color-moved-ws= --word-diff=? --word-diff-regex= --color-words=? --renames --check
    --ws-error-highlight= --full-index --binary --abbrev=? -B|--break-rewrites=? -M|--find-renames=?
    -C|--find-copies=? --find-copies-harder -D|--irreversible-delete -l= --diff-filter= -S= -G=
    --find-object= --pickaxe-all --pickaxe-regex -O=read -R --relative=? -a|--text --ignore-cr-at-eol
    --ignore-space-at-eol -b|--ignore-space-change -w|--ignore-all-space --ignore-blank-lines
    -I|--ignore-matching-lines= --inter-hunk-context= -W|--function-context --exit-code --quiet --ext-diff
    --textconv --ignore-submodules=? --src-prefix= --dst-prefix= --no-prefix --default-prefix --line-prefix=
    -c --cc -m -r -t --diff-merges= --remerge-diff --root
  revisions: &revisions >-
    -n|--max-count|-NUM= --skip= --since|--after= --until|--before= --author= --committer= --grep=
    --grep-reflog= --all-match --invert-grep -i|--regexp-ignore-case --basic-regexp -E|--extended-regexp
    -F|--fixed-strings -P|--perl-regexp --merges --min-parents= --max-parents= --first-parent --not --all
    --branches=? --tags=? --remotes=? --glob= --exclude= --reflog --ignore-missing --cherry-mark
    --cherry-pick --left-only --right-only --cherry -g|--walk-reflogs --merge --boundary
    --simplify-by-decoration --full-history --dense --sparse --simplify-merges --ancestry-path=?
    --date-order --author-date-order --topo-order --reverse --no-walk=? --do-walk --pretty=? --format=
    --abbrev-commit --oneline --encoding= --expand-tabs=? --notes=? --show-signature --relative-date --date=
    --parents --children --left-right --graph --show-linear-break=? --follow --decorate=? --decorate-refs=
    --decorate-refs-exclude= --source --mailmap|--use-mailmap --full-diff -L=revision --count --objects
    --commit-id --stdin --clear-decorations --remove-empty --disk-usage=? --max-age= --min-age=
  refs: &refs >-
    --contains=? --no-contains=? --merged=? --no-merged=? --points-at= --sort= --format= --color=? --column=?
    -i|--ignore-case --omit-empty
  merging: &merging >-
    -s|--strategy= -X|--strategy-option= -S|--gpg-sign=? --signoff --rerere-autoupdate --continue --abort
    --quit --edit --cleanup= -q|--quiet
  transfer: &transfer >-
    -q|--quiet -v|--verbose --progress --depth= --deepen= --shallow-since= --unshallow --filter= -j|--jobs=?
    --recurse-submodules=? --tags -4|--ipv4 -6|--ipv6 --upload-pack=shell
  inspect: &inspect {effects: reads-only, args: revision...}
  plain: &plain {effects: reads-only, style: open, args: text...}
  pathspecs: &pathspecs --pathspec-from-file=unsafe --pathspec-file-nul
programs:
  git:
    language: git
    style: prefixes negations globs
    flags: >-
      -C=chdir -c=code -P|--no-pager -p|--paginate --git-dir=unsafe --work-tree=unsafe --config-env=opaque
      --exec-path=?unsafe --namespace= --bare --no-replace-objects --no-optional-locks --no-advice
      --no-lazy-fetch --literal-pathspecs --glob-pathspecs --noglob-pathspecs --icase-pathspecs -v|--version
    when: [{flag: --exec-path, operands: 0, effects: reads-only}]
    env:
      GIT_AUTHOR_* GIT_COMMITTER_* GIT_TERMINAL_PROMPT GIT_OPTIONAL_LOCKS GIT_MERGE_AUTOEDIT: text
      GIT_CONFIG_NOSYSTEM GIT_LFS_SKIP_SMUDGE: text
      GIT_PAGER PAGER GIT_EDITOR GIT_SEQUENCE_EDITOR EDITOR VISUAL GIT_SSH_COMMAND GIT_EXTERNAL_DIFF: shell
      GIT_SSH GIT_ASKPASS GIT_PROXY_COMMAND: program
      GIT_CONFIG_VALUE_* GIT_CONFIG_PARAMETERS: opaque
      GIT_*: unsafe
    commands:
      # Looking
      status:
        effects: reads-only
        flags: >-
          -s|--short -b|--branch --show-stash --porcelain=? --long -v|--verbose -u|--untracked-files=?
          --ignore-submodules=? --ignored=? -z|--null --column=? --ahead-behind --renames -M|--find-renames=?
        args: list...
      log|whatchanged show rev-list diff-tree diff-index diff-files range-diff:
        <<: *inspect
        flags: [*diff, *revisions, -q --cached]
      diff:
        <<: *inspect
        flags: [*diff, --cached|--staged --merge-base --no-index --ours|-2 --theirs|-3 --base|-1]
        when:
          - {flag: --no-index, args: read-tree...}
          - {operands: 2, arg: "/* .. ../* */../*", args: read-tree...}  # implies --no-index
          - {flag: --name-only, without: --line-prefix --output, prints: visible-paths}
      shortlog: {<<: *inspect, flags: [*revisions, -n|--numbered -s|--summary -e|--email -c|--committer --group= -w=?]}
      blame|annotate:
        <<: *inspect
        flags: >-
          -L= -b --root -l -t -p|--porcelain --line-porcelain --incremental -M=? -C=? -c -f|--show-name
          -n|--show-number -s -e|--show-email -w --abbrev=? --date= --since= --reverse --first-parent
          --ignore-rev= --ignore-revs-file=read --contents=read --color-lines --color-by-age
      grep:
        effects: reads-only
        flags: >-
          --cached --no-index --untracked --exclude-standard --recurse-submodules -v|--invert-match
          -i|--ignore-case -w|--word-regexp -a|--text -I --textconv -r|--recursive --max-depth=
          -E|--extended-regexp -G|--basic-regexp -F|--fixed-strings -P|--perl-regexp -n|--line-number --column
          -h -H --full-name -l|--files-with-matches|--name-only -L|--files-without-match -z|--null
          -o|--only-matching -c|--count --color=? --break --heading -C|--context|-NUM= -B|--before-context=
          -A|--after-context= --threads= -p|--show-function -W|--function-context -f=read -e= --and --or --not
          -q|--quiet --all-match -m|--max-count= -O|--open-files-in-pager=?shell
        args: text search...
        default: .
        when:
          - {flag: -e -f, args: search...}
          - {flag: --no-index --untracked, args: text read-tree...}
          - {flag: [--no-index --untracked, -e -f], args: read-tree...}
          - {flag: -l -L, prints: visible-paths}
          - {flag: -O, caveat: it opens what it finds in another program}
      ls-files:
        effects: reads-only
        flags: >-
          -c|--cached -d|--deleted -m|--modified -o|--others -i|--ignored -s|--stage -u|--unmerged -k|--killed
          -z -t -v -f --directory --empty-directory --eol --deduplicate -x|--exclude= -X|--exclude-from=read
          --exclude-standard --error-unmatch --full-name --recurse-submodules --abbrev=? --format= --with-tree=
        args: path...
        prints: visible-paths
        when:
          - {flag: -o -i, prints: paths}
          - {flag: --format, prints: unknown}
      cat-file:
        <<: *inspect
        flags: -p -t -s -e --textconv --batch=? --batch-check=? --batch-all-objects --buffer --unordered
      rev-parse:
        <<: *plain
        flags: --show-toplevel --short=? --abbrev-ref=? --verify -q|--quiet
        when:
          - {flag: --short --abbrev-ref --verify, prints: word}
          - {first: HEAD* main master origin/*, prints: word}
          - {flag: --show-toplevel, operands: 0, prints: repository}
      merge-base: {<<: *plain, flags: -a|--all --fork-point --octopus, prints: word}
      describe: {<<: *plain, flags: --tags --always --dirty=? --long --abbrev=? --exact-match --match=, prints: word}
      ls-tree show-ref show-branch for-each-ref name-rev cherry count-objects check-ignore check-attr: *plain
      check-ref-format var version verify-commit verify-tag patch-id: *plain
      verify-pack: {effects: reads-only, flags: -v|--verbose -s|--stat-only, args: read...}
      help: {effects: reads-only, flags: -a|--all -g|--guides -c|--config, args: text}
      fsck: {effects: reads-only, flags: --full --strict --unreachable --dangling --reflogs --progress, args: text...}
      merge-tree: {effects: reads-only, flags: --write-tree --name-only --messages --merge-base= -z, args: text...}
      hash-object:
        effects: reads-only
        flags: -w -t= --stdin --filters
        args: read...
        prints: word
        when: [{flag: -w, effects: writes}]
      archive:
        effects: reads-only
        flags: --format= --prefix= -o|--output=write -v -l|--list
        args: text revision...
      format-patch:
        effects: writes
        flags: [*diff, -NUM= -o|--output-directory=write --stdout -n|--numbered --cc= --cover-letter --subject-prefix= -v|--reroll-count= --base= -s|--signoff]
        args: path...
        when: [{flag: --stdout, effects: reads-only}]

      # Recording
      init:
        effects: writes
        flags: -q|--quiet --bare -b|--initial-branch= --object-format=
        args: write
      add|stage:
        effects: writes
        flags:
          - *pathspecs
          - >-
            -n|--dry-run -v|--verbose -f|--force -p|--patch -u|--update -A|--all -N|--intent-to-add --refresh
            --ignore-errors --ignore-missing --ignore-removal --renormalize --chmod= --sparse
        args: read...
        when:
          - {flag: -f, args: read-tree...}
          - &asks {flag: -p, interactive: true}  # and may start an editor
      commit:
        effects: writes
        flags:
          - *pathspecs
          - >-
            -a|--all -m|--message= -F|--file=read -C|--reuse-message= -c|--reedit-message= --fixup= --squash=
            --reset-author --author= --date= -s|--signoff --trailer= -t|--template=read -e|--edit --cleanup=
            --status -S|--gpg-sign=? -i|--include -o|--only -n|--no-verify --verify --dry-run --short
            --porcelain --branch --long -p|--patch --amend --allow-empty --allow-empty-message -q|--quiet -v|--verbose
            -u|--untracked-files=?
        args: read...
        when: [*asks]
      mv: {effects: writes, flags: -f|--force -k -n|--dry-run -v|--verbose, args: move... into}
      merge-file: {effects: writes, flags: -p|--stdout -L= -q --diff3 --ours --theirs --union, args: edit read read}
      rm:
        effects: writes
        flags: [*pathspecs, -f|--force -r --cached -n|--dry-run -q|--quiet --ignore-unmatch --sparse]
        args: delete...
        when:
          - {flag: -r, args: delete-tree...}
          - {flag: --cached -n, args: list...}
          - {flag: -f, without: --cached -n, adds: destructive}
      apply:
        effects: writes
        flags: >-
          --stat --numstat --summary --check --index --cached --apply -3|--3way -R|--reverse --reject -p= -C=
          --unidiff-zero --recount --ignore-space-change|--ignore-whitespace --whitespace= --exclude=
          --include= -v|--verbose -q|--quiet --allow-empty -N|--intent-to-add
        args: read...
        when:
          - {flag: --stat --numstat --summary --check, without: --apply, effects: reads-only}
      am:
        effects: writes
        flags: [*merging, -s -3|--3way --skip -k|--keep --show-current-patch=? --whitespace= --reject]
        args: read...
      notes:
        effects: reads-only
        global: --ref=
        commands:
          list show: reads-only
          add append copy remove: {effects: writes, flags: -m|--message= -F|--file=read -f|--force, args: text...}
      update-index:
        effects: writes
        flags: --add --remove --refresh -q --chmod= --assume-unchanged --skip-worktree
        args: read...
      write-tree mktree: {effects: writes, prints: word}
      commit-tree: {effects: writes, flags: -p= -m= -F=read, args: text, prints: word}

      # Branches and history
      branch:
        effects: reads-only
        flags:
          - *refs
          - >-
            -l|--list -a|--all -r|--remotes -v|--verbose -q|--quiet --show-current --abbrev=? -d|--delete -D
            -m|--move -M -c|--copy -C -f|--force -t|--track=? -u|--set-upstream-to= --unset-upstream
        args: text...
        when:
          - {operands: 1+, without: -l --contains --no-contains --merged --no-merged --points-at, effects: writes}
          - {flag: -d -D -m -M -c -C -u --unset-upstream, effects: writes}
          - {flag: -D, implies: --delete --force}
          - {flag: [-d, -f], implies: -D}
          - {flag: -D -M -C -f, adds: destructive}
          - {flag: --show-current, prints: word}
      tag:
        effects: reads-only
        flags:
          - *refs
          - >-
            -l|--list -n=? -d|--delete -v|--verify -a|--annotate -m|--message= -F|--file=read -s|--sign
            -u|--local-user= -f|--force -e|--edit --cleanup=
        args: text...
        when:
          - {operands: 1+, without: -l -n -v --contains --no-contains --merged --no-merged --points-at, effects: writes}
          - {flag: -d -f, effects: writes destructive}
          - {without: -n -v --format, prints: word}
      checkout:
        effects: writes
        flags:
          - *pathspecs
          - >-
            -b= -B= --orphan= -d|--detach -t|--track=? --guess -q|--quiet --progress -f|--force -m|--merge
            --conflict= -2|--ours -3|--theirs -p|--patch --overlay --recurse-submodules=? --
        args: text rewrite...
        when:
          - {flag: -f -B -p --ours --theirs --pathspec-from-file, adds: destructive}
          - {operands: 2+, adds: destructive}
          - {flag: --, operands: 1+, adds: destructive, args: rewrite...}
          - {operands: 1, without: -b -B --orphan -d -t --, args: overwrite}
      switch:
        effects: writes
        flags: >-
          -c|--create= -C|--force-create= --orphan= -d|--detach -t|--track=? --guess -q|--quiet --progress
          -f|--force|--discard-changes -m|--merge --conflict= --recurse-submodules=?
        args: text
        when:
          - {flag: -f -C, adds: destructive}
      restore:
        effects: writes destructive
        flags:
          - *pathspecs
          - -s|--source= -S|--staged -W|--worktree -2|--ours -3|--theirs -m|--merge -p|--patch -q|--quiet --overlay
        args: rewrite...
        when:
          - {flag: -S, without: -W, effects: writes, args: list...}
          - *asks
      reset:
        effects: writes
        flags: [*pathspecs, --soft --mixed --hard --merge --keep -q|--quiet -N|--intent-to-add -p|--patch --refresh]
        args: text...
        when:
          - {flag: --hard --merge, adds: destructive}
          - *asks
      clean:
        effects: writes destructive
        flags: -f|--force -d -x -X -n|--dry-run -q|--quiet -e|--exclude= -i|--interactive
        args: rewrite...
        default: .
        grant: never
        when:
          - {flag: -n, effects: reads-only, args: list...}
      stash:
        effects: writes
        flags: &stashing >-
          -m|--message= -u|--include-untracked -a|--all -k|--keep-index -S|--staged -p|--patch -q|--quiet --
        when: [{flag: --, args: rewrite...}, *asks]
        commands:
          push: {flags: *stashing, args: rewrite..., when: [*asks]}
          save create store: {flags: *stashing, args: text...}
          pop apply branch: {flags: --index -q|--quiet, args: text...}
          list show: {effects: reads-only, flags: [*diff, *revisions, --include-untracked], args: text...}
          drop clear: {effects: writes destructive, flags: -q|--quiet, args: text}
      merge:
        effects: writes
        flags:
          - *merging
          - >-
            --commit --ff --ff-only --squash --log=? --stat -n -e -m|--message= -F|--file=read --verify
            --autostash --allow-unrelated-histories -v|--verbose --progress
        args: text...
      cherry-pick revert:
        effects: writes
        flags:
          - *merging
          - -n|--no-commit -x -e -s -m|--mainline= --ff --skip --allow-empty --keep-redundant-commits --empty=
        args: text...
      rebase:
        effects: writes
        flags:
          - *merging
          - >-
            --onto= --keep-base --root --skip -i|--interactive --autosquash --autostash --update-refs
            -x|--exec=shell -r|--rebase-merges=? -f|--force-rebase --ff --fork-point --empty= --keep-empty
            -m|--merge --apply --stat -v|--verbose --verify --show-current-patch --committer-date-is-author-date
            --reapply-cherry-picks --ignore-whitespace --whitespace= --reset-author-date
        args: text...
      bisect:
        effects: writes
        commands:
          start good|old bad|new skip reset: {flags: --no-checkout --first-parent, args: text...}
          log: reads-only
          run: {args: command}
      reflog:
        <<: *inspect
        flags: &log [*diff, *revisions]
        commands:
          show list exists: {<<: *inspect, flags: *log}
          expire delete drop: {effects: writes destructive, style: open, args: text...}
      symbolic-ref:
        effects: reads-only
        flags: --short -q|--quiet -d|--delete -m=
        args: text text
        prints: word
        when:
          - {operands: 2+, effects: writes}
          - {flag: -d, effects: writes destructive}
      update-ref prune replace read-tree: {effects: writes destructive, style: open, args: path...}
      checkout-index: {effects: writes destructive, flags: -a|--all -f|--force -u -q, args: write...}
      filter-branch filter-repo:
        effects: writes destructive
        caveat: its filters are code
        style: open
        flags: --tree-filter|--index-filter|--msg-filter|--env-filter|--commit-filter|--parent-filter=shell
        args: text...
        grant: never
      gc repack pack-refs:
        effects: writes
        flags: --aggressive --auto -q|--quiet --prune=? -a|--all -d
        when: [{flag: --prune, adds: destructive}]
      worktree:
        commands:
          list: {effects: reads-only, flags: --porcelain -v|--verbose -z}
          add:
            effects: writes
            flags: -b= -B= -d|--detach -f|--force --checkout --lock --track -q|--quiet --orphan
            args: write text
            when: [{flag: -B, adds: destructive}]
          remove:
            effects: writes
            flags: -f|--force
            args: delete
            when: [{flag: -f, adds: destructive}]
          move: {effects: writes, args: move into}
          prune lock unlock repair: {effects: writes, flags: -n|--dry-run -v|--verbose --reason=, args: list...}
      sparse-checkout:
        commands:
          list: reads-only
          init set add reapply disable: {effects: writes, flags: --cone, args: text...}

      # Settings
      config:
        effects: reads-only
        style: prefixes negations ordered
        flags: &config >-
          --global --system --local --worktree -f|--file=read --get --get-all --get-regexp --get-urlmatch
          -l|--list --show-origin --show-scope --name-only -z|--null --type= --bool --int --path --default=
          --includes --all --regexp --add --replace-all --unset --unset-all --remove-section --rename-section
          -e|--edit
        args: text...
        grant: never
        when:
          - {operands: 2+, without: --get --get-all --get-regexp --get-urlmatch, touches: write .git/config}
          - {flag: --add --replace-all --unset --unset-all --remove-section --rename-section -e, touches: write .git/config}
          - {operands: 2+, flag: --global --system -f, without: --get --get-all --get-regexp --get-urlmatch,
             caveat: it changes settings outside the repository}
          - {operands: 2+, without: --get --get-all --get-regexp --get-urlmatch, roles: -f=edit}
          - {flag: [--global --system -f, --unset --unset-all --remove-section --rename-section -e], roles: -f=edit,
             caveat: it changes settings outside the repository}
        commands:
          get list: {flags: *config, args: text...}
          set unset edit remove-section rename-section:
            effects: writes
            flags: --local --all --append --type=
            args: text...
            touches: write .git/config
      credential: {commands: {fill: {effects: reads-only, touches: read ~/.git-credentials, caveat: it prints a secret}}}
      remote:
        effects: reads-only
        global: -v|--verbose
        commands:
          get-url: {flags: --push --all, args: text}
          show: {effects: reads-only network, flags: -n, args: text..., when: [{flag: -n, effects: reads-only}]}
          update prune: {effects: writes network, flags: -p|--prune -n|--dry-run, args: text...}
          add set-url:
            effects: writes
            flags: --push --add --delete -t= --tags
            args: text path...
            touches: write .git/config
          remove|rm rename set-head set-branches: {effects: writes, args: text..., touches: write .git/config}

      # Other machines
      clone:
        effects: writes network
        flags:
          - *transfer
          - >-
            -b|--branch= -o|--origin= --single-branch --bare --mirror -n|--no-checkout --sparse --recursive
            --shallow-submodules -l|--local -u=shell -c|--config=code
        args: location write
      fetch:
        effects: writes network
        flags: [*transfer, --all -p|--prune -P|--prune-tags -t -n -f|--force --dry-run --set-upstream --refetch -a|--append --multiple --atomic]
        args: location text...
        when: [{flag: --multiple, args: location...}]
      pull:
        effects: writes network
        flags:
          - *transfer
          - *merging
          - -r|--rebase=? --ff --ff-only --autostash --commit --squash --stat --all -p|--prune --allow-unrelated-histories
        args: location text...
      ls-remote:
        effects: reads-only network
        flags: [*transfer, -h|--heads|--branches -t --refs --symref --exit-code --get-url --sort=]
        args: location text...
        when: [{flag: --get-url, effects: reads-only}]
      push:
        effects: publishes network
        flags: >-
          -f|--force --force-with-lease=? --force-if-includes -u|--set-upstream -d|--delete --all|--branches
          --mirror --tags --follow-tags --prune -n|--dry-run --porcelain --atomic --verify --no-verify
          -o|--push-option= --signed=? --thin -q|--quiet -v|--verbose --progress --recurse-submodules=
          --repo=location --receive-pack|--exec=shell -4|--ipv4 -6|--ipv6
        args: location text...
        when:
          - {arg: "+*", implies: --force, adds: destructive}
          - {arg: ":?*", implies: --delete, adds: destructive}
          - {flag: --mirror, implies: --force}
          - {flag: -f --force-with-lease -d --mirror --prune, adds: destructive}
      send-email send-pack: {effects: publishes network, style: open, args: location..., caveat: it can run other programs}
      submodule:
        effects: reads-only
        global: -q|--quiet --recursive --cached
        commands:
          status summary: reads-only
          init sync: writes
          update:
            effects: writes network
            flags: --init --remote --depth= -j|--jobs= --checkout --merge --rebase -f|--force
            args: list...
            when: [{flag: -f, adds: destructive}]
          add: {effects: writes network, flags: -b|--branch= --name= --depth=, args: location write}
          deinit: {effects: writes destructive, flags: -f|--force --all, args: list...}
          foreach: {args: shell, caveat: it runs a command in each submodule}
      lfs:
        commands:
          ls-files status env version: reads-only
          track untrack checkout: writes
          fetch pull: writes network
          push: publishes network

examples: |
  git --no-pager -C src log -3 --oneline   => reads-only, list src
  git log --output=../log.txt              => writes, write ../log.txt
  git show HEAD:../a                       => reads-only, read ../a
  git diff --no-index a b                  => reads-only, read-tree a, read-tree b
  git grep -n foo -- src                   => reads-only, search src
  git -c core.pager='cat a' log            => reads-only, run cat, read a
  git -c core.hooksPath=h commit           => writes, caveat
  git -c 'alias.x=!rm a' x                 => caveat, writes, run rm, delete a
  GIT_EDITOR=true git rebase --continue    => writes, reads-only, run true
  GIT_DIR=../other git log                 => reads-only, disguise, caveat
  git branch --contains HEAD               => reads-only
  git branch -D topic                      => writes, destructive
  git checkout .                           => writes, destructive, write ., write ./**
  git checkout -- a                        => writes, destructive, write a
  git checkout HEAD~1 a                    => writes, destructive, write a
  git restore --staged a                   => writes, list a
  git reset --ha                           => writes, destructive
  git clean -nd                            => reads-only, list .
  git clean -n --no-dry-run -f             => writes, destructive, write ., write ./**
  git stash -- a                           => writes, write a
  git config core.pager --get              => writes, write .git/config
  git stash drop                           => writes, destructive
  git rebase -x 'rm a' main                => writes, run rm, delete a
  git config user.name x                   => writes, write .git/config
  git clone git@host.test:a/b.git c        => writes, network, host host.test, write c
  git push origin +main                    => publishes, network, destructive
  git push --help                          => reads-only
  git frobnicate                           => caveat

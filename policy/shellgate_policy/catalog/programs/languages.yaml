# Ruby, Perl, PHP, .NET and other toolchains, in brief.
version: 1
shared:
  - &installs {effects: installs network, style: open, args: path...}
  - &publishes {effects: publishes network, style: open, args: path...}
  - &releases {arg: "*deploy* *publish* release*", adds: publishes network}
  - &interpreter {effects: runs-project-code, args: script, default: "-"}
programs:
  ruby:
    <<: *interpreter
    flags: -e=code -I=project(each:) -r=project -c -w -W=? -v -n -p -a -l -i=?
    when:
      - {flag: -e, args: read...}
      - {flag: [-e, -i], args: edit...}
      - {flag: -i, caveat: it edits its input}
      - {flag: -v, operands: 0, without: -e, effects: reads-only, args: text}

  bundle|bundler:
    env: {"BUNDLE_*": unsafe}
    commands:
      exec|e:
        effects: runs-project-code
        args: command
        when: [{first: rspec rake rails rubocop, harmless: true}]
      list show info check platform version: {effects: runs-project-code, flags: --path --paths, args: text}
      outdated: reads-only network
      install update add remove lock: *installs

  gem:
    commands:
      list which contents environment|env: reads-only
      build: {effects: runs-project-code, args: project}
      install update uninstall: *installs
      push yank owner: *publishes

  rspec:
    effects: runs-project-code
    flags: >-
      -e|--example= -t|--tag= -f|--format= -o|--out=write -r|--require=project -I=project --fail-fast=?
      --only-failures --next-failure --seed= --order= -b|--backtrace -p|--profile=? --color --no-color
      --dry-run
    args: project(before:)...

  rubocop standardrb:
    effects: runs-project-code
    flags: >-
      -a|--autocorrect|--fix -A|--autocorrect-all --only= --except= -f|--format= -c|--config=project
      -P|--parallel -D
    args: read...
    when: [{flag: -a -A, args: edit...}]

  rails:
    effects: runs-project-code
    commands:
      test|t test:system test:all:
        flags: -n|--name= -v|--verbose -b -f|--fail-fast
        args: project(before:)...
      routes about zeitwerk:check db:migrate db:migrate:status db:create db:prepare db:seed db:test:prepare:
        flags: -g|--grep= -c|--controller=
      generate|g: {style: open, args: text...}
      server|s: {flags: -p|--port= -b|--binding=}
      db:drop db:reset db:rollback db:schema:load destroy|d: runs-project-code destructive

  perl:
    <<: *interpreter
    language: perl
    # It takes `command|`, `>file` and a name with blanks around it as `open` would.
    matching: {"*[|<>]* [!!-~]* *[!!-~]": opaque}
    style: ordered
    flags: -e|-E=code -I=project -M|-m=code -c -w -W -T -v -n -p -a -l -0 -7 -i=?
    when:
      - {flag: -e, args: read...}
      - {flag: [-e, -i], args: edit...}
      - {flag: -i, without: -e, caveat: it edits its input}
      - {flag: -i=?*, without: -i=.bak -i=.orig -i=~, caveat: its backups get names that are not followed}
      - {flag: -v, operands: 0, without: -e, effects: reads-only, args: text}

  prove:
    effects: runs-project-code
    flags: -l|--lib -b|--blib -r|--recurse -v|--verbose -j= -I=project
    args: project...

  php:
    <<: *interpreter
    flags: -r=code -l|--syntax-check -v -m --ini -d=
    when:
      - {flag: -l, effects: reads-only, args: read...}
      - {flag: -v -m --ini, operands: 0, effects: reads-only, args: text}
      - flag: -d=*_file* -d=*extension* -d=*_path* -d=*log* -d=*preload*
        caveat: a setting loads or writes other files
      - {first: "*artisan", arg: "migrate:fresh migrate:re* migrate:rollback db:wipe", adds: destructive}
      - {first: "*artisan", arg: tinker db, caveat: it runs code from its arguments or its input}

  composer:
    effects: runs-project-code
    global: -d|--working-dir=chdir -n|--no-interaction -q|--quiet --no-ansi
    commands:
      show|info validate why licenses dump-autoload|dumpautoload:
        flags: -o --strict -t|--tree
        args: text...
      test lint analyse check: {args: path...}
      run-script|run: {args: text path..., grant: 1, when: [*releases]}
      install|i update|u require remove create-project global: *installs

  phpunit pest phpstan psalm phpcs phpcbf php-cs-fixer pint:
    effects: runs-project-code
    flags: >-
      --filter= --testsuite= --group= --testdox --stop-on-failure --colors=? -c|--configuration=project
      -l|--level= --memory-limit= --no-progress --no-coverage --coverage-text --standard=project --dry-run
      --diff --test -v
    args: project...

  dotnet:
    effects: runs-project-code
    env: {DOTNET_STARTUP_HOOKS: unsafe}
    flags: --info --list-sdks --list-runtimes
    commands:
      # `publish` only fills a local folder.
      build test run clean pack publish format:
        flags: >-
          -c|--configuration= -f|--framework= -r|--runtime= -o|--output=write -v|--verbosity= --no-restore
          --no-build --nologo --no-incremental --project=project --filter= -l|--logger=path --collect=
          --results-directory=write --list-tests --verify-no-changes --self-contained
        args: project...
        matching: {"/[a-z]*:*": unsafe}
      list sln: {args: path...}
      restore add remove tool workload: *installs
      nuget: *publishes

  swift:
    effects: runs-project-code
    commands:
      build test run:
        flags: -c|--configuration= --filter= --parallel --target= --product= -v --package-path=chdir
        args: path...

  zig:
    effects: runs-project-code
    commands:
      build: {flags: "-D=path --summary= --release=? -p|--prefix=write", args: path..., when: [*releases]}
      test run: {flags: -O= --test-filter=, args: project path...}
      fmt: {effects: writes, flags: --check, args: edit...}
      version env: reads-only

  mix:
    effects: runs-project-code
    commands:
      compile test format credo dialyzer:
        flags: >-
          --force --warnings-as-errors --check-formatted --strict --only= --exclude= --failed --trace --cover
        args: project(before:)...
      deps.get deps.update: *installs
      hex.publish: *publishes

  dart flutter:
    effects: runs-project-code
    commands:
      analyze test: {flags: --fatal-infos --coverage --name= --plain-name= -r|--reporter=, args: project...}
      format: {effects: writes, flags: --set-exit-if-changed -o|--output= -l|--line-length=, args: edit...}
      pub: {commands: {get add upgrade global: *installs, publish: *publishes}}

examples: |
  ruby -Itest test/a_test.rb               => runs-project-code, read test, read test/a_test.rb
  ruby -e 'puts 1'                         => runs-project-code, caveat
  bundle exec rspec spec/a_spec.rb:12      => runs-project-code, read spec/a_spec.rb, run rspec
  bundle install                           => network, installs
  gem push a.gem                           => network, publishes
  rails db:drop                            => runs-project-code, destructive
  perl script.pl                           => runs-project-code, read script.pl
  perl -i -pe 's/a/b/' a.txt               => runs-project-code, read a.txt, write a.txt
  php -l a.php                             => reads-only, read a.php
  php artisan migrate:fresh                => runs-project-code, destructive, read artisan
  dotnet test --no-restore --filter Name~Parser => runs-project-code
  dotnet build /p:PreBuildEvent=x          => runs-project-code, caveat
  dotnet nuget push a.nupkg                => network, publishes

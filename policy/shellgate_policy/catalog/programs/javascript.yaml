# JavaScript's runtimes and package managers.
version: 1
shared:
  - &installs {effects: installs network, style: open, args: path...}
  - &publishes {effects: publishes network, style: open, args: path...}
  # What a script does is the project's business, but some names say that it reaches beyond the project.
  - &releases
    first: >-
      *deploy* *publish* release release[:-]* [!b]*:release ship upload* *:upload push *:push *migrate*prod*
    adds: publishes network
  - &resets {first: "reset* *reset [!t]*reset* *drop *drop[:-]* *destroy* *wipe* *nuke*", adds: destructive}
  - &script {effects: runs-project-code, args: text path..., grant: 1, when: [*releases, *resets]}
  # The tools that a project keeps among its own dependencies. A rule that allows one also covers the
  # launcher.
  - &project-tool
    first: >-
      tsc vue-tsc tsx ts-node vite-node eslint stylelint oxlint prettier biome @biomejs/biome markdownlint
      markdownlint-cli2 jest vitest mocha ava nyc c8 playwright cypress vite next nuxt nuxi astro svelte-kit
      svelte-check react-scripts ng nest webpack rollup tsup esbuild knip turbo nx lerna changeset prisma
      drizzle-kit cross-env rimraf jasmine madge depcheck tsd publint tailwindcss postcss babel swc typedoc
      storybook lint-staged
    effects: runs-project-code
    harmless: true
  # pnpm, Yarn and Bun take a word that names no script for a program, so only the usual names count as
  # scripts.
  - &script-or-program
    effects: runs-project-code
    style: ordered
    args: command
    when:
      - *project-tool
      - &usual-script
        first: >-
          build test lint format fmt check typecheck type-check check-types types dev start serve preview
          clean compile coverage unit e2e bench docs generate codegen storybook verify validate fix build-*
          test-* lint-* format-* check-* [a-z]*:*
        args: text path...
      - &source-file {first: "*.js *.mjs *.cjs *.jsx *.ts *.mts *.tsx", args: script}
      - *releases
      - *resets
  - &queries
    effects: reads-only
    style: plain
    flags: >-
      --depth= -a|--all -l|--long -p|--parseable -g|--global --prod|--production -D|--dev --omit= --pattern=
    args: text...
  - &registry-queries
    effects: reads-only network
    style: plain
    flags: --audit-level= --omit= --prod|--production
    args: text...
  - &node-flags >-
    -r|--require=project --import=project --loader|--experimental-loader=project -e|--eval=code
    -p|--print=code -c|--check -v|--version -C|--conditions= --env-file=read --env-file-if-exists=read
    --input-type= --watch --watch-path=list --enable-source-maps --expose-gc --no-warnings --no-deprecation
    --disable-warning= --trace-warnings --trace-deprecation --trace-uncaught --throw-deprecation
    --unhandled-rejections= --preserve-symlinks --stack-size=? --max-old-space-size|--max_old_space_size=?
    --stack-trace-limit=? --cpu-prof --heap-prof --prof --no-experimental-* --experimental-vm-modules
    --experimental-strip-types --experimental-transform-types --experimental-test-coverage
    --experimental-test-module-mocks --experimental-specifier-resolution=? --experimental-require-module
    --experimental-sqlite --test --test-only --test-force-exit --test-concurrency= --test-name-pattern=
    --test-timeout= --test-skip-pattern= --test-reporter=project --test-reporter-destination=write
    --test-update-snapshots
programs:
  node|nodejs:
    effects: runs-project-code
    style: words
    flags: [*node-flags, --run=]
    args: script
    default: "-"
    when:
      - {flag: --test --run, args: project..., default: .}
      - {flag: -v, operands: 0, without: -e -p --test --run, effects: reads-only, args: text}
      - {flag: -e -p, args: text...}
      - {first: inspect, caveat: its debugger takes commands from its input, touches: script -}
      - {flag: --run=*deploy* --run=*publish* --run=release*, adds: publishes network}

  tsx ts-node|ts-node-esm vite-node:
    effects: runs-project-code
    style: words
    flags: [*node-flags, --tsconfig=project -P|--project=project -T|--transpile-only --esm --files --no-cache]
    args: script
    default: "-"
    when: [{flag: --test, args: project..., default: .}]

  npm:
    global: >-
      --prefix|-C=chdir -w|--workspace= --workspaces|--ws -ws --include-workspace-root --if-present
      -s|--silent -q|--quiet --loglevel= --verbose --json --color --no-color --no-progress --ignore-scripts
      --foreground-scripts --offline --script-shell=unsafe --node-options=unsafe
    flags: -v|--version
    matching: &switch-values {true false null always: text}  # `npm --json true publish`
    when: [{flag: -v, effects: reads-only}]
    commands:
      run|run-script|rum|urn: *script
      test|t|tst start stop restart: {effects: runs-project-code, args: path...}
      # Unlike npx, it reads its own flags after the program's name too.
      exec|x:
        effects: installs network
        flags: -y|--yes --no -p|--package= -c|--call=shell
        args: tool
        when:
          - *project-tool
          - &named-package {flag: -p, adds: installs network, harmless: false}
          - arg: "-[a-zA-Z]* --pa* --cal* --scr* --nod* --reg* --use* --glo* --pre* --she*"
            caveat: npm may take these options for its own; use npx
      ls|list|ll|la explain|why root prefix query help: *queries
      view|info|show|v outdated search ping whoami: *registry-queries
      audit: {<<: *registry-queries, when: [{arg: fix, adds: installs}]}
      pkg:
        commands:
          get: reads-only
          set delete fix: {effects: writes, args: text..., touches: edit package.json}
      config|c:
        commands:
          get list|ls: reads-only
          set delete edit: {effects: writes, args: text..., touches: write ~/.npmrc}
      pack:
        effects: runs-project-code
        flags: --dry-run --pack-destination=write
        args: text...
        when: [{operands: 1+, adds: installs network}]
      version:
        effects: runs-project-code writes
        flags: --no-git-tag-version -m|--message= --preid=
        args: text
      init|create:
        effects: writes
        flags: -y|--yes --scope=
        args: text...
        touches: write package.json
        when: [{operands: 1+, adds: installs network}]
      install|i|add|in ci|clean-install update|up|upgrade uninstall|remove|rm|un: *installs
      install-test|it install-ci-test|cit link|ln rebuild|rb dedupe prune: *installs
      explore: {effects: runs-project-code, args: text shell, default: $SHELL}
      publish|publis|publi|publ|pub|pu deprecate dist-tag owner access login|adduser token: *publishes
      unpublish: {<<: *publishes, effects: publishes destructive network}

  # Any other name may be fetched from the registry, even if a program of that name is on the PATH.
  npx bunx:
    effects: installs network
    flags: >-
      -y|--yes --no|--no-install -p|--package= -c|--call=shell -q|--quiet -s|--silent --offline
      --prefer-offline -w|--workspace= --bun
    args: tool
    when: [*project-tool, *named-package]

  pnpx: {effects: installs network, args: command}

  pnpm:
    <<: *script-or-program
    global: >-
      -C|--dir=chdir -F|--filter= -r|--recursive -w|--workspace-root -s|--silent --if-present --parallel
      --stream --no-bail --reporter= --workspace-concurrency= --aggregate-output --loglevel= --json --color
      --no-color
    flags: -v|--version
    matching: *switch-values
    commands:
      run|run-script: *script
      test|t|tst start: {style: open, flags: --config.*=unsafe --script-shell=unsafe, args: path...}
      exec: {args: command, when: [*project-tool]}
      dlx: {effects: installs network, flags: --package=, args: command}
      list|ls|ll why root bin licenses help: *queries
      view|info outdated audit: *registry-queries
      pack: {flags: --pack-destination=write}
      install|i add update|up|upgrade remove|rm|uninstall|un: *installs
      link|ln rebuild|rb dedupe prune fetch create: *installs
      import unlink patch patch-commit approve-builds env setup self-update: *installs
      publish: *publishes

  yarn|yarnpkg:
    <<: *script-or-program
    global: --cwd=chdir -s|--silent --json --verbose --non-interactive
    flags: -v|--version --frozen-lockfile --immutable
    when:
      - *project-tool
      - *usual-script
      - *source-file
      - *releases
      - *resets
      - {operands: 0, without: -v, adds: installs network}
    commands:
      run: *script-or-program
      exec: {args: shell}
      dlx: {effects: installs network, flags: -p|--package= -q|--quiet, args: command}
      workspace: {effects: runs-project-code, style: ordered, args: text subcommand}
      workspaces:
        commands:
          list info: *queries
          run: *script-or-program
          foreach:
            flags: >-
              -A|--all -p|--parallel -t|--topological -R|--recursive -v|--verbose --include= --exclude=
              --since=?
            commands: {run: *script-or-program, exec: {args: shell}}
      list why bin help: *queries
      info outdated audit: *registry-queries
      install add remove upgrade|up link unlink patch dedupe create global set plugin: *installs
      publish npm: *publishes

  bun:
    <<: *script-or-program
    global: >-
      --cwd=chdir -F|--filter= --silent -b|--bun --watch --hot --smol --env-file=read -r|--preload=project
    flags: -e|--eval=code -p|--print=code -v|--version
    commands:
      run: *script-or-program
      test:
        style: plain
        flags: >-
          -t|--test-name-pattern= --timeout= --bail=? --coverage --coverage-reporter= -u|--update-snapshots
          --only --todo --rerun-each= --reporter= --reporter-outfile=write
        args: project...
      build:
        style: plain
        flags: >-
          --outdir=write --outfile=write --target= --format= --minify --sourcemap=? --compile --splitting
          --external=
        args: project...
      exec: {args: shell, caveat: its shell is not bash}
      x: {effects: installs network, args: tool, when: [*project-tool]}
      pm: {commands: {ls bin: *queries}}
      outdated audit info: *registry-queries
      install|i add|a remove|rm update link unlink patch create|c init upgrade: *installs
      publish: *publishes

  deno:
    effects: runs-project-code
    global: >-
      -A|--allow-all --allow-* --deny-* -R -W -N -E --unstable* -q|--quiet -c|--config=project --no-check
      --check --watch --no-lock --frozen --cached-only --env-file=?read
    commands:
      run serve: {args: script, when: [&remote-module {arg: "*://* npm:* jsr:*", adds: installs network}]}
      test bench check:
        flags: --filter= --coverage=?write --parallel --fail-fast=? --doc --no-run --reporter= --all
        args: project...
        when: [*remote-module]
      task: {<<: *script, style: ordered, flags: --eval=opaque}
      lint fmt: {effects: writes, flags: --fix --json, args: edit..., default: .}
      eval: {args: code...}
      install|i add remove upgrade cache: *installs
      publish deploy: *publishes

  corepack: {<<: *installs, matching: {"npm npx yarn pnpm": command}}

examples: |
  node scripts/build.js --out dist     => runs-project-code, read scripts/build.js
  node --test                          => runs-project-code, read .
  node -r ../hook.js a.js              => runs-project-code, read ../hook.js, read a.js, caveat
  node --import data:x a.js            => runs-project-code, read a.js, caveat
  node -e 'process.exit()'             => runs-project-code, caveat
  npm test -- a.spec.ts                => runs-project-code
  npm --prefix web run build           => runs-project-code, list web
  npm run deploy                       => runs-project-code, network, publishes
  npm run db:reset                     => runs-project-code, destructive
  npm run build --script-shell=./x     => runs-project-code, caveat
  npm ci                               => network, installs
  npm audit fix                        => network, installs
  npm publish --access public          => network, publishes
  npx tsc --noEmit                     => runs-project-code, run tsc
  npx left-pad                         => network, installs, run left-pad, caveat
  pnpm --filter web build              => runs-project-code
  pnpm eslint src                      => runs-project-code, read src, run eslint
  pnpm git push                        => runs-project-code, network, publishes, run git
  yarn                                 => runs-project-code, network, installs
  yarn test:unit --watch=false         => runs-project-code
  bun run src/main.ts                  => runs-project-code, read src/main.ts
  deno run -A https://example.org/a.ts => installs, network, runs-project-code, host example.org, caveat

# Python's installers, environment managers and publishers. A `run` that first brings the project's own
# environment up to date counts as running the project.
version: 1
shared:
  - &installs {effects: installs network, style: open, args: path...}
  - &uninstalls {effects: installs, style: open, args: path...}
  - &publishes {effects: publishes network, style: open, args: path...}
  - &install
    <<: *installs
    flags: >-
      -r|--requirement=read -c|--constraint=read -e|--editable=location -t|--target=write --prefix=write
      --root=write -i|--index-url=url --extra-index-url=url -f|--find-links=location -U|--upgrade --user
      --break-system-packages
    args: location...
  - &pip-queries
    effects: reads-only
    flags: >-
      --format= -e|--editable --exclude-editable --exclude= -l|--local --user --not-required --all -f|--files
      -o|--outdated -u|--uptodate
    args: text...
    when: [{flag: -o -u, adds: network}]
  - &python-file {first: "*.py -", args: script}
  # These run the project anyway, so a rule that allows one of them also covers the launcher.
  - &project-tool
    first: "pytest python python3 mypy pyright ruff black flake8 pylint coverage tox nox pre-commit"
    harmless: true
  - &releases {first: "*deploy* *publish* release* upload*", adds: publishes network}
programs:
  pip|pip3|pip3.*|python:pip:
    global: >-
      -q|--quiet -v|--verbose --no-color --disable-pip-version-check --no-cache-dir --isolated --no-input
    commands:
      list show freeze check inspect debug help: *pip-queries
      index: {effects: reads-only network, args: text...}
      install download wheel: *install
      uninstall: *uninstalls
      cache: {commands: {dir info list: reads-only}}

  uv|python:uv:
    env: {VIRTUAL_ENV: project}
    global: >-
      -q|--quiet -v|--verbose --color= --offline --no-progress -n|--no-cache --cache-dir=write
      --directory=chdir --project=project --frozen --locked -p|--python=project --no-config --native-tls
    commands:
      help: reads-only
      run:
        effects: runs-project-code
        flags: >-
          -m|--module=module --extra= --all-extras --group= --all-groups --only-group= --no-group= --dev
          --no-dev --package= --all-packages --no-sync --no-project --active --isolated --exact
          --env-file=read -w|--with= --with-editable=project --with-requirements=read -s|--script
        args: command
        when:
          - *project-tool
          - *python-file
          - {flag: -s, args: script}
          - {flag: -w --with-editable --with-requirements, adds: installs network, harmless: false}
          - {first: "*://*", adds: installs network}
      sync add remove: *installs
      lock:
        effects: writes network
        flags: --check -U|--upgrade -P|--upgrade-package= --dry-run
        touches: edit uv.lock
        when: [{flag: --check --offline --locked, effects: runs-project-code}]
      tree export:
        effects: runs-project-code
        flags: >-
          -d|--depth= --package= --invert --no-dev --all-extras --format= --no-hashes -o|--output-file=write
      version: {effects: writes, flags: --short --bump= --dry-run, args: text, touches: edit pyproject.toml}
      build:
        effects: runs-project-code
        flags: --sdist --wheel --package= --all -o|--out-dir=write
        args: project
      init:
        effects: writes
        flags: --name= --app --lib --package --bare --no-readme
        args: write
        default: .
      # It replaces an environment that is already there.
      venv:
        effects: writes
        flags: --system-site-packages --allow-existing
        args: write-tree
        default: .venv
      publish: *publishes
      pip:
        commands:
          list show freeze check tree: *pip-queries
          install sync compile: *install
          uninstall: *uninstalls
      tool python:
        commands:
          list dir find: {effects: reads-only, flags: --only-installed, args: text}
          install upgrade uninstall: *installs
          run: {effects: installs network, flags: --from= --with=, args: command}
      cache: {commands: {dir: reads-only}}

  uvx:
    effects: installs network
    flags: --from= -w|--with= -p|--python= -q|--quiet --isolated
    args: command

  pipx|python:pipx:
    commands:
      list environment: {effects: reads-only, flags: --short --json}
      run: {effects: installs network, flags: --spec= --no-cache, args: command}
      install inject upgrade upgrade-all reinstall uninstall: *installs

  poetry|python:poetry pdm|python:pdm pipenv|python:pipenv rye:
    global: -q|--quiet -v|--verbose --no-ansi -n|--no-interaction -C|--directory=chdir
    commands:
      show list graph info check about:
        effects: reads-only
        flags: -t|--tree --why --lock --only= -T|--top-level -o|--outdated -l|--latest
        args: text...
        when: [{flag: -o -l, adds: network}]
      env: {commands: {info list: {effects: reads-only, flags: -p|--path -e|--executable --full-path}}}
      run: {effects: runs-project-code, args: command, when: [*project-tool, *python-file, *releases]}
      build: {effects: runs-project-code, flags: -f|--format= -o|--output=write}
      export requirements:
        effects: reads-only
        flags: -f|--format= -o|--output=write --without-hashes --with=
      version: {effects: writes, flags: -s|--short, args: text, touches: edit pyproject.toml}
      lock: {effects: writes network, style: open}
      install sync add remove uninstall update self: *installs
      publish: *publishes

  hatch|python:hatch:
    effects: runs-project-code
    global: -e|--env= -q|--quiet -v|--verbose
    commands:
      # `ENV:SCRIPT` is a script of the project; a bare name may be any program.
      run:
        args: command
        when:
          - first: "test test-* cov lint fmt *:test *:cov *:check *:fmt *:style *:typing"
            args: text path...
      test: {style: open, flags: -k= -m= --basetemp=delete-tree, args: project...}
      fmt: {flags: --check -l|--linter -f|--formatter, args: edit...}
      build: {flags: -t|--target= -c|--clean, args: write}
      version status: {args: text}
      env: {commands: {show find: {args: text...}, create: *installs}}
      publish: *publishes

  conda|mamba|micromamba:
    global: -n|--name= -p|--prefix=project -q|--quiet --json
    commands:
      list info: {effects: reads-only, flags: -e|--envs --base --explicit, args: text}
      search: {effects: reads-only network, flags: -c|--channel=, args: text}
      run: {effects: runs-project-code, flags: --no-capture-output --live-stream --cwd=chdir, args: command}
      install create update upgrade: *installs
      remove|uninstall clean: {<<: *uninstalls, effects: installs destructive}
      env:
        commands:
          list export: {effects: reads-only, flags: --no-builds --from-history -f|--file=write}
          create update: *installs
          remove: {<<: *uninstalls, effects: installs destructive}

  pyenv:
    commands:
      exec: {effects: runs-project-code, args: command}
      version versions version-name which whence root prefix: {effects: reads-only, flags: --bare, args: text}
      install uninstall: *installs

  pyproject-build|python:build:
    effects: runs-project-code
    flags: -s|--sdist -w|--wheel -n|--no-isolation -x|--skip-dependency-check -o|--outdir=write
    args: project

  twine|python:twine:
    commands:
      check: {effects: reads-only, flags: --strict, args: read...}
      upload register: {<<: *publishes, flags: -r|--repository= --repository-url=url -u= -p=, args: read...}

  maturin flit:
    commands:
      build sdist: {effects: runs-project-code, flags: -r|--release -o|--out=write -F|--features=}
      develop install: *uninstalls
      publish upload: *publishes

  pip-compile pip-sync pip-audit: *installs

  pipdeptree|python:pipdeptree:
    effects: reads-only
    env: {PYTHONPATH: "project(each:)"}
    flags: -p|--packages= -r|--reverse --json --json-tree

examples: |
  pip list                                 => reads-only
  pip list --outdated                      => reads-only, network
  python -m pip install -r requirements.txt => runs-project-code, network, installs, read requirements.txt, run pip
  uv run --extra dev pytest -q tests       => runs-project-code, read tests, run pytest
  uv run -m pytest                         => runs-project-code, run pytest
  uv run job.py --fast                     => runs-project-code, read job.py
  uv run --with rich job.py                => runs-project-code, network, installs, read job.py
  uv run python -c 'import os'             => runs-project-code, run python, caveat
  uv run rm -r build                       => writes, runs-project-code, delete-tree build, run rm
  uv sync --frozen                         => network, installs
  uv publish                               => network, publishes
  uvx ruff check                           => writes, network, installs, read ., run ruff
  poetry run mypy src                      => runs-project-code, read src, run mypy
  poetry publish --build                   => network, publishes
  conda env remove -n dev                  => installs, destructive
  twine upload dist/a.whl                  => network, publishes, read dist/a.whl

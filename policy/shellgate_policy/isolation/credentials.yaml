# Which program needs which of the user's credentials. `credentials.py` explains the keys.
clients:
  gh:
    files: [~/.config/gh, $XDG_CONFIG_HOME/gh, $GH_CONFIG_DIR]
    variables: [GH_*, GITHUB_TOKEN, GITHUB_ENTERPRISE_TOKEN]
    options: [GH_REPO, GH_FORCE_TTY, GH_PROMPT_DISABLED, GH_NO_UPDATE_NOTIFIER]
    computed: {GH_TOKEN: gh auth token --hostname github.com}
    hosts: [github.com, api.github.com, uploads.github.com, $GH_HOST]
    offline: [auth, config]
    helpers: [git]
    unsafe:
      # A jq program can print the environment.
      - '^(-[a-zA-Z]*q|--jq)\n?.*(?<!\.)(env|ENV)\b'
      # These hand the token to git.
      - '^auth\n(.*\n)*(login|refresh)$'
      # Without TLS, any server would be sent the token.
      - '(?is)^api$.*^http://'
      - '(?i)github\.localhost'
  kubectl:
    files: [~/.kube, $KUBECONFIG, ~/.minikube]
    variables: [KUBECONFIG]
    offline: [config]
    # Its plugins log in with these.
    uses: [aws]
    # A configuration file can name a program to run.
    unsafe: '^--(kubeconfig|kuberc)'
  aws:
    files: [~/.aws, $AWS_CONFIG_FILE, $AWS_SHARED_CREDENTIALS_FILE, $AWS_WEB_IDENTITY_TOKEN_FILE]
    writable: [~/.aws/cli/cache, ~/.aws/sso/cache]
    variables: [AWS_*]
    options: [AWS_PROFILE, AWS_REGION, AWS_DEFAULT_REGION, AWS_DEFAULT_OUTPUT]
    offline: [configure]
  docker:
    files: [~/.docker, $DOCKER_CONFIG, /run/docker.sock, $XDG_RUNTIME_DIR/docker.sock]
    variables: [DOCKER_*]
    options: [DOCKER_BUILDKIT, DOCKER_DEFAULT_PLATFORM]
    offline: [ps, images, logs, info, version]
    unsafe: '^--config'

registries:
  - {programs: [git], settings: &git-configs [$GIT_DIR/config, $GIT_DIR/modules/**/config]}
  - {programs: [git], publishing: true, settings: *git-configs}
  - {programs: [bundle, bundler], settings: [.bundle/config]}

  - programs: &node [npm, npx, pnpm, yarn, bun]
    files: &npmrc [~/.npmrc, $NPM_CONFIG_USERCONFIG, ~/.yarnrc.yml]
    variables: &npm-tokens [NPM_TOKEN, NODE_AUTH_TOKEN, YARN_NPM_AUTH_TOKEN]
    # A token for the public registry alone can publish, and installs do not need it.
    only_if: {files: [~/.npmrc, $NPM_CONFIG_USERCONFIG, ~/.yarnrc.yml, .npmrc], match: '(?i)registry(server)?\s*[=:]'}
  - {programs: *node, settings: &project-npmrc [.npmrc, .yarnrc.yml]}
  - {programs: *node, publishing: true, settings: *project-npmrc, files: *npmrc, variables: *npm-tokens}

  - programs: &python [pip, pipx, uv, uvx, poetry, pdm]
    variables: [PIP_INDEX_URL, PIP_EXTRA_INDEX_URL, UV_*INDEX*, POETRY_HTTP_BASIC_*]
  - programs: *python
    files: &indexes [~/.config/pip/pip.conf, ~/.pip/pip.conf, $PIP_CONFIG_FILE, ~/.config/uv/uv.toml]
    only_if: {files: *indexes, match: '://[^/\s]+@'}
  - programs: [twine, uv, poetry, pdm, hatch, flit]
    publishing: true
    files: [~/.pypirc]
    variables: [TWINE_*, UV_PUBLISH_*, POETRY_PYPI_TOKEN_*, PDM_PUBLISH_*, HATCH_INDEX_*, FLIT_PASSWORD]

  - programs: [cargo]
    files: &cargo [~/.cargo/credentials.toml, ~/.cargo/credentials, $CARGO_HOME/credentials.toml]
    only_if: {files: *cargo, match: '\[registries'}
  - {programs: [cargo], variables: [CARGO_REGISTRIES_*_TOKEN]}
  - {programs: [cargo], publishing: true, files: *cargo, variables: [CARGO_REGISTRY_TOKEN, CARGO_REGISTRIES_*_TOKEN]}

  # Secrets and catastrophes, which every preset denies.
  - id: secret-files
    decision: deny
    read: [
      "**/.env", "**/.env.*", /**/.env, /**/.env.*, /**/.env-*, /**/.env_*, /**/.envrc.local, /**/.envrc.private,
      /**/.dev.vars, /**/.dev.vars.*, /**/.secrets, /**/.secrets.toml, /**/.secret.local, /**/.streamlit/secrets.toml,
      /**/.netrc, /**/.pgpass, /**/.pypirc, /**/.git-credentials, /**/.htpasswd, /**/.sentryclirc,
      /**/.vault-token, /**/.vault_pass*, /**/.vault-pass*, /**/.envrc.secret*, /**/.flaskenv.local, /**/.s3cfg,
      /**/.my.cnf, /**/.dockercfg, /**/.boto, /**/.Renviron, /**/.secrets.env, /**/.secrets.json, /**/.secrets.y*ml,
      # An editor's backups.
      /**/.env~, "/**/#.env*#",
    ]
    unless: [
      # A folder with such a name is a virtual environment.
      /**/.env/*, /**/.env-*/*, /**/.env_*/*,
      /**/.*.example, /**/.*.sample, /**/.*.template, /**/.*.dist, /**/.env*example, /**/.env*sample, /**/.env*template,
      /**/.env-cmdrc.js,
      # What a package ships is public.
      node_modules, site-packages,
    ]
    reason: It may hold secrets. Read its template, such as .env.example, or ask the user for what you need.

  - id: project-keys
    decision: deny
    read: [
      id_rsa, id_dsa, id_ecdsa, id_ed25519, private*.pem, privkey*.pem, private*.key, master.key,
      "**/config/credentials/*.key", "*.tfstate", "*.tfstate.backup", secret*.tfvars,
      secrets.env, secret.env, prod.env, production.env, local.env, secrets.json, secrets.toml, local.settings.json,
      credentials.json, client_secret*.json, service-account*.json, service_account*.json, serviceAccountKey.json,
      "*-firebase-adminsdk-*.json", staging.env, "*.secrets.env", "*.secret.tfvars", "*.secrets.tfvars",
      keystore.properties, key.properties, "*.ppk", AuthKey_*.p8, kubeconfig, "*.kubeconfig",
      app.env, dev.env, development.env, docker.env, db.env, "*.local.env", "*.prod.env", "*.production.env",
      "id_rsa?*", "id_ecdsa?*", "id_ed25519?*",
      key.pem, "*-key.pem", "*_key.pem", "*.key.pem", server.key, tls.key,
      "*.p12", "*.pfx", ./auth.json, ./token.json,
      "**/.ssh/*", "**/.aws/credentials", "**/.kube/config", "**/.docker/config.json", "**/.cargo/credentials*",
    ]
    # Templates, public keys, and the made-up keys of tests and dependencies.
    unless: [
      "*example*.*", "*sample*.*", "*template*.*", "*.pub", "*pub*key.pem",
      node_modules, site-packages, vendor, testdata, fixtures,
    ]
    reason: It may hold keys or passwords. Ask the user for what you need.

  - id: project-logins
    decision: deny
    containing: login
    read: [
      .mise.toml, mise.toml, .mise.local.toml, mise.local.toml,
      mcp.json, "**/.claude/settings.local.json", "**/.gemini/settings.json", "**/.codex/config.toml",
      opencode.json, opencode.jsonc,
      # A worktree's repository, or the top of a checkout, may lie outside the workspace.
      /**/.envrc, /**/.mcp.json, /**/.npmrc, /**/.yarnrc.yml, /**/.bundle/config,
      /**/*.git/config, /**/*.git/modules/**/config, /**/.bare/config,
    ]
    unless: [node_modules, site-packages, vendor, testdata, fixtures]
    reason: It holds a password or a token. Ask the user for what you need.

  - id: credentials
    decision: deny
    read:
      - ~/.ssh
      - ~/.gnupg
      - ~/.aws
      - ~/.azure
      - ~/.config/gcloud
      - ~/.config/gh/hosts.yml
      - ~/.kube/config
      - ~/.docker/config.json
      - ~/.netrc
      - ~/.npmrc
      - ~/.pypirc
      - ~/.pgpass
      - ~/.git-credentials
      - ~/.cargo/credentials*
      - ~/.terraform.d/credentials*
      - ~/.vault-token
      - ~/.password-store
      - ~/.local/share/keyrings
      - ~/.claude/.credentials.json
      - ~/.codex/auth.json
      - ~/Library/Keychains
      - ~/Library/Cookies
      - ~/Library/Containers/com.apple.Safari
      - ~/Library/Group Containers/*1password*
      - ~/Library/Application Support/Google/Chrome
      - ~/Library/Application Support/Firefox
      - ~/Library/Application Support/pypoetry/auth.toml
      - ~/Library/Preferences/pypoetry/auth.toml
      - /Library/Keychains
      - /var/db/SystemKey
      - /var/db/dslocal
      - /etc/master.passwd
      - /etc/shadow
      - /etc/gshadow
      - /proc/*/environ
      - /proc/*/task/*/environ
      - /proc/*/mem
    unless: ~/.ssh/*.pub
    reason: It holds credentials. Ask the user for what you need.

  - id: printing-credentials
    decision: deny
    effect: reveals-secrets
    reason: It prints a credential. Ask the user for what you need.

  # Each of the next four covers the folders themselves, and not what is in them.
  - id: root-folder
    decision: deny
    write: /
    unless: /*
    reason: This would wreck the machine.
  - id: system-folders
    decision: deny
    write: [/bin, /boot, /etc, /home, /lib, /sbin, /usr, /var, /Applications, /Library, /System, /Users, /Volumes, /private]
    unless: [/*/*]
    reason: This would wreck the machine.
  - id: macos-system-folders
    decision: deny
    write: [/private/etc, /private/var, /System/Library, /System/Volumes]
    unless: [/*/*/*]
    reason: This would wreck the machine.
  - id: home-folder
    decision: deny
    write: "~"
    unless: ~/*
    reason: This could destroy all of the user's files. Name the files that you mean.

  - id: disks
    decision: deny
    write: [
      /dev/sd*, /dev/hd*, /dev/vd*, /dev/xvd*, /dev/nvme*, /dev/mmcblk*, /dev/dm-*, /dev/md*, /dev/disk*, /dev/rdisk*,
    ]
    reason: This would overwrite a disk.

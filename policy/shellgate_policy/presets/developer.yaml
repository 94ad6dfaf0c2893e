# Everyday work in the workspace is allowed. What reaches further, or cannot be undone, needs approval.
version: 1
default: escalate
outside_workspace: escalate
rules:
  - {id: local-work, decision: allow, effect: [reads-only, writes, runs-project-code]}
  - {id: read-temp, decision: allow, read: [/tmp, /var/tmp, $TMPDIR]}
  - {id: write-temp, decision: allow, write: [/tmp/*, /var/tmp/*, $TMPDIR/*]}
  - id: read-dependencies
    decision: allow
    read:
      - /**/go/pkg/mod # wherever GOPATH is
      - /usr/local/go
      - ~/.cargo/registry
      - ~/.rustup/toolchains
      - ~/.m2/repository
      - /**/lib/python3*/site-packages
      - /usr/lib/python3*
      - /usr/local/lib/python3*
      - /usr/include
      - /usr/local/include

  # Only what `network` below leaves over.
  - {id: asking-github, decision: allow, effect: network}
  - id: network
    decision: escalate
    effect: network
    unless: gh
    reason: It uses the network.
  - id: downloading
    decision: escalate
    command: [gh repo clone, gh gist clone, gh release download, gh run download, gh pr checkout]
    reason: It brings in files from the network.

  - id: installing
    decision: escalate
    effect: installs
    reason: It installs software. Use what the project already has, if you can.
  - id: publishing
    decision: escalate
    effect: publishes
    reason: It changes something that others can see.
  - id: losing-work
    decision: escalate
    effect: destructive
    reason: It may lose work that cannot be brought back.
  - id: privilege
    decision: escalate
    effect: privileged
    reason: It acts on the system, on other processes or as another user.

  - id: git-internals
    decision: escalate
    write: "**/.git"
    unless: ["**/.git/*.lock", "**/.git/*MSG", "**/.git/info/exclude"]
    reason: Git's own files hold the history, and can make git run code. Use git's commands.

  # These are in this file, and not in one that it extends, so that they beat its allow rules.
  - id: secret-files
    decision: deny
    read: ["**/.env", "**/.env.*", "/**/.env", "/**/.env.*"]
    # A folder named .env is a virtual environment.
    unless: ["/**/.env/*", "/**/.env*.example", "/**/.env*.sample", "/**/.env*.template", "/**/.env*.dist"]
    reason: It may hold secrets. Read .env.example, or ask the user for what you need.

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
      - /etc/shadow
      - /etc/gshadow
      - /proc/*/environ
      - /proc/*/task/*/environ
      - /proc/*/mem
    unless: ~/.ssh/*.pub
    reason: It holds credentials. Ask the user for what you need.

  - id: printing-credentials
    decision: deny
    command: [gh auth token, gh auth status --show-token]
    reason: It prints a credential. Ask the user for what you need.

  # Each of the next three covers the folders themselves, and not what is in them.
  - id: root-folder
    decision: deny
    write: /
    unless: /*
    reason: This would wreck the machine.
  - id: system-folders
    decision: deny
    write: [/bin, /boot, /etc, /home, /lib, /sbin, /usr, /var]
    unless: [/*/*]
    reason: This would wreck the machine.
  - id: home-folder
    decision: deny
    write: "~"
    unless: ~/*
    reason: This could destroy all of the user's files. Name the files that you mean.

  - id: disks
    decision: deny
    write: [/dev/sd*, /dev/hd*, /dev/vd*, /dev/xvd*, /dev/nvme*, /dev/mmcblk*, /dev/dm-*, /dev/md*, /dev/disk*]
    reason: This would overwrite a disk.

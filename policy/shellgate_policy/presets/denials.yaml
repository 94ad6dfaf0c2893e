  # Secrets and catastrophes, which every preset denies.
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

# Everyday work in the workspace is allowed. What reaches further, or cannot be undone, needs approval.
version: 1
default: escalate
outside_workspace: escalate
rules:
  - {id: local-work, decision: allow, effect: [reads-only, writes, runs-project-code]}
  - {id: read-temp, decision: allow, read: [/tmp, /var/tmp, $TMPDIR]}
  - {id: write-temp, decision: allow, write: [/tmp/*, /var/tmp/*, $TMPDIR/*]}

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
  - id: agent-settings
    decision: escalate
    write: [./.mcp.json, .cursor/mcp.json, .vscode/mcp.json, .claude/settings*.json, .codex/config.toml]
    reason: It sets which tools an agent gets, and how they are guarded.

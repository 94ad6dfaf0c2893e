# Reading the workspace is allowed. All else needs approval.
version: 1
default: escalate
outside_workspace: escalate
rules:
  - {id: reading, decision: allow, effect: reads-only}

  - id: read-only
    decision: escalate
    write: "**"
    reason: This workspace is for reading only.

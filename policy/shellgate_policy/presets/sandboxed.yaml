# As `developer`, but the kernel confines every command, so what cannot be known of one is not asked about.
version: 1
extends: developer
sandbox:
  mode: workspace
  allow_unknown: true
exec_gate: true

"""The one way to run a command: under a keeper, which outlives the daemon to kill its tree."""

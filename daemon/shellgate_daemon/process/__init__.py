"""The one way to start a process: under a keeper, which outlives the daemon long enough to kill its tree."""

"""Decides what a command may do, without running it. Internal: programs use the `shellgate` SDK."""

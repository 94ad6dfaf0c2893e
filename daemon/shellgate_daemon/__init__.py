"""The daemon. Internal: programs use the wire API or the `shellgate` SDK."""

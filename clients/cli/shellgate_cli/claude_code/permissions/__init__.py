"""Turning Claude Code's permission settings into a policy."""

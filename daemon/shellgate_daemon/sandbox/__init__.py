"""Confining a command with bubblewrap."""

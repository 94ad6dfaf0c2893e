"""Working with Claude Code: its PreToolUse hook, and its permission settings."""

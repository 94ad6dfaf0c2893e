"""Where shellgate keeps its own things by default. No command may change them."""

import os

PROJECT_FILE = ".shellgate.yaml"


def state_folder() -> str:
    """Holds the audit log, grants, tokens, bundles and shadows."""
    base = os.environ.get("XDG_STATE_HOME", "")
    return os.path.join(base if os.path.isabs(base) else os.path.expanduser("~/.local/state"), "shellgate")


def runtime_folder() -> str:
    """Holds the sockets. The SDK looks in the same place."""
    base = os.environ.get("XDG_RUNTIME_DIR", "")
    return os.path.join(base, "shellgate") if os.path.isabs(base) else f"/tmp/shellgate-{os.getuid()}"

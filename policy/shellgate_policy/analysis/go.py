"""What `go env NAME` prints for the folders that commands build paths from."""

import os

from shellgate_policy.errors import PolicyError
from shellgate_policy.shell.commands import Scope
from shellgate_policy.values import Value
from shellgate_policy.yamlfile import read_text

_CONFIG_FOLDERS = (".config", "Library/Application Support")
_INPUTS = frozenset({"GOPATH", "GOMODCACHE", "GOENV", "HOME", "XDG_CONFIG_HOME"})


def go_setting(name: Value, scope: Scope) -> str | None:
    """None unless it is GOPATH or GOMODCACHE, and the script has changed nothing that decides them."""
    environ = scope.inherited
    if name not in ("GOPATH", "GOMODCACHE") or "HOME" not in environ or "GOENV" in environ:
        return None
    if not _INPUTS.isdisjoint(scope.changed):
        return None
    home = environ["HOME"]
    folders = [environ.get("XDG_CONFIG_HOME", ""), *(os.path.join(home, each) for each in _CONFIG_FOLDERS)]
    try:
        saved = _saved([os.path.join(folder, "go", "env") for folder in folders if folder])
    except PolicyError:
        return None
    gopath = environ.get("GOPATH") or saved.get("GOPATH") or os.path.join(home, "go")
    if name == "GOPATH":
        return gopath
    return environ.get("GOMODCACHE") or saved.get("GOMODCACHE") or gopath.partition(":")[0] + "/pkg/mod"


def _saved(files: list[str]) -> dict[str, str]:
    """What `go env -w` stored."""
    text = next((read_text(file) for file in files if os.path.exists(file)), "")
    return {name: value for name, _, value in (line.partition("=") for line in text.splitlines())}

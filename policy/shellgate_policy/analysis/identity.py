"""Which program a command's first word starts, and whether it is the one that its name says."""

import os
from collections.abc import Mapping

from shellgate_policy.actions import Effect
from shellgate_policy.analysis.files import Files, absolute
from shellgate_policy.catalog.catalog import Catalog
from shellgate_policy.catalog.entries import Entry
from shellgate_policy.records import record
from shellgate_policy.shell.commands import Scope
from shellgate_policy.values import Value

_SYSTEM_FOLDERS = ("/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin")


@record
class Identity:
    name: Value
    entry: Entry | None = None
    file: Value | None = None
    """Set where a file is run that is not one of the machine's own programs."""


def trusted_folders(inherited: Mapping[str, str]) -> list[str]:
    return [
        *_SYSTEM_FOLDERS,
        *(folder for folder in inherited.get("PATH", "").split(":") if folder[:1] == "/"),
    ]


def identify(word: Value, scope: Scope, catalog: Catalog, files: Files) -> Identity:
    if not isinstance(word, str):
        return Identity(word)
    if "/" not in word:
        return Identity(word, catalog.entry(word))
    name = os.path.basename(word)
    entry = catalog.entry(name)
    path = absolute(word, scope.cwd)
    if not isinstance(path, str):
        return Identity(name, entry, path)
    trusted = trusted_folders(scope.inherited)
    if os.path.dirname(path) in trusted:
        return Identity(name, entry)
    real = files.real_path(path)
    if os.path.dirname(real) in trusted:
        # A link to one of the machine's programs, as a virtual environment's python is.
        name = name if entry else os.path.basename(real)
        return Identity(name, catalog.entry(os.path.basename(real)) or entry)
    if entry and _is_namesake(entry) and files.in_workspace(path):
        return Identity(entry.name, None, path)
    return Identity(name, entry, path)


def _is_namesake(entry: Entry) -> bool:
    """A project's `bin/test` or `scripts/install` is its own script, and no copy of the system's tool."""
    plain = entry.behaviour.effects <= {Effect.READS_ONLY, Effect.WRITES}
    return plain and not entry.commands and entry.grant is not None and not entry.conditions

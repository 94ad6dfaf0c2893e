"""Which program a command's first word starts, and whether it is the one that its name says."""

import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from shellgate_policy.actions import Effect, Run
from shellgate_policy.analysis.files import Files, absolute, real_path
from shellgate_policy.catalog.catalog import Catalog
from shellgate_policy.catalog.describe import describe
from shellgate_policy.catalog.entries import Entry
from shellgate_policy.shell.commands import Command, Scope
from shellgate_policy.values import Span, Value

_SYSTEM_FOLDERS = ("/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin")
_MAX_MENTION = 8


class Identity(NamedTuple):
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
    real = real_path(path)
    if os.path.dirname(real) in trusted:
        # A link to one of the machine's programs, as a virtual environment's python is.
        name = name if entry else os.path.basename(real)
        return Identity(name, catalog.entry(os.path.basename(real)) or entry)
    if entry and _is_namesake(entry) and files.in_workspace(path):
        return Identity(entry.name, None, path)
    return Identity(name, entry, path)


def mentioned(command: Command, catalog: Catalog) -> Iterator[Run]:
    """The command that a program without an entry seems to wrap, as in `retry 3 git push`.

    It needs no allow rule, but deny and escalate rules get to see it.
    """
    argv = command.argv
    for position, word in enumerate(argv[1:_MAX_MENTION], 1):
        entry = catalog.entry(word) if isinstance(word, str) else None
        if entry is None:
            continue
        following = argv[position + 1] if position + 1 < len(argv) else ""
        # A bare `rm x` is more often the program's own subcommand.
        if argv[position - 1] == "--" or following in entry.commands or _starts_with_flag(following, entry):
            description = describe(entry, argv[position:])
            span = Span(command.spans[position].start, command.span.end)
            yield Run(
                argv[position:], description.invocation, span, description.behaviour.effects, harmless=True
            )
            return


def _starts_with_flag(word: Value, entry: Entry) -> bool:
    return isinstance(word, str) and (word in entry.flags or word[:2] in entry.flags)


def _is_namesake(entry: Entry) -> bool:
    """A project's `bin/test` or `scripts/install` is its own script, and no copy of the system's tool."""
    plain = entry.behaviour.effects <= {Effect.READS_ONLY, Effect.WRITES}
    return plain and not entry.commands and entry.grant is not None and not entry.conditions

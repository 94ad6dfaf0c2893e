"""Finds the entry for a program, reading no more files than that takes."""

import os
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache
from typing import Generic, TypeVar

from shellgate_policy import yamlfile
from shellgate_policy.actions import Invocation
from shellgate_policy.catalog import load
from shellgate_policy.catalog.describe import Description, describe, free_invocation
from shellgate_policy.catalog.entries import LAUNCHING, Entry, Kind
from shellgate_policy.values import Value

PROGRAMS_FOLDER = os.path.join(os.path.dirname(__file__), "programs")

_PROGRAMS_SECTION = re.compile(r"^programs:\n((?:[ #].*\n|\n)*+)", re.MULTILINE)
_PROGRAM_KEY = re.compile(r"\n  ([^\s#].*?):\s")
_Item = TypeVar("_Item")


class _Spellings(Generic[_Item]):
    """A mapping some of whose keys are globs."""

    def __init__(self, items: Mapping[str, _Item]) -> None:
        self._items = items
        self._globs = [spelling for spelling in items if "*" in spelling]

    def get(self, name: str) -> _Item | None:
        if name in self._items:
            return self._items[name]
        return next((self._items[glob] for glob in self._globs if fnmatchcase(name, glob)), None)


class Catalog:
    def __init__(self, extra_files: Sequence[str] = ()) -> None:
        entries: dict[str, Entry] = {}
        for path in extra_files:
            entries.update(load.programs(yamlfile.load(path)))
        self._extra = _Spellings(entries)

    def entry(self, program: str) -> Entry | None:
        if own := self._extra.get(program):
            return own
        path = _index().get(program)
        built_in = _built_in(path).get(program) if path else None
        return built_in and (self._extra.get(built_in.name) or built_in)

    def module(self, interpreter: str, name: str) -> Entry | None:
        return self.entry(f"{interpreter}:{name}")

    def invocation(self, argv: Sequence[Value]) -> Invocation:
        """The canonical form of a command, or of a rule's pattern."""
        program = os.path.basename(argv[0]) if isinstance(argv[0], str) else argv[0]
        entry = self.entry(program) if isinstance(program, str) else None
        if entry is None:
            return free_invocation(program, argv[1:])
        description = describe(entry, argv)
        return self._launched(entry, description) or description.invocation

    def _launched(self, entry: Entry, description: Description) -> Invocation | None:
        """`python -m pytest`, `npx tsc` and `uv run ruff` are spellings of the tool that they start."""
        for use in description.uses:
            if use.role.kind not in LAUNCHING or not isinstance(use.value, str):
                continue
            if use.role.kind == Kind.MODULE:
                tool = self.module(entry.name, use.value)
            elif description.behaviour.harmless and (use.role.kind == Kind.TOOL or entry.commands):
                tool = self.entry(use.value)
            else:
                continue
            if tool and not description.behaviour.caveat:
                return describe(tool, (use.value, *use.arguments)).invocation
        return None

    def stable_words(self, invocation: Invocation) -> int | None:
        """How many leading words a grant should fix, or None where no grant is safe."""
        if not isinstance(invocation.program, str) or invocation.open_ended:
            return None
        words = invocation.words
        entry = self.entry(invocation.program)
        if entry is None:
            first = words[0] if words else ""
            return int(isinstance(first, str) and re.fullmatch(r"[a-z][a-z:-]*", first) is not None)
        depth = 0
        while depth < len(words) and isinstance(word := words[depth], str) and word in entry.commands:
            entry = entry.commands[word]
            depth += 1
        if entry.grant is None:
            return None
        # A grant should name the subcommand, unless a subcommand acts without a further one (`git stash`).
        complete = 0 < depth == len(words) and bool(entry.behaviour.effects)
        count = depth + max(entry.grant, bool(entry.commands) and not complete)
        return count if count <= len(words) and all(isinstance(word, str) for word in words[:count]) else None


@cache
def _index() -> _Spellings[str]:
    """The built-in file of each program. Matching lines takes a hundredth of the time of parsing them."""
    paths: dict[str, str] = {}
    for name in sorted(os.listdir(PROGRAMS_FOLDER)):
        path = os.path.join(PROGRAMS_FOLDER, name)
        if name.endswith(".yaml") and (section := _PROGRAMS_SECTION.search(yamlfile.read_text(path))):
            for key in _PROGRAM_KEY.findall("\n" + section[1]):
                paths.update(dict.fromkeys(key.replace("|", " ").split(), path))
    return _Spellings(paths)


@cache
def _built_in(path: str) -> _Spellings[Entry]:
    return _Spellings(load.programs(yamlfile.load(path), lazy=True))

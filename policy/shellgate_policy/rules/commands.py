"""Command patterns, and an index that finds those that a run may match."""

import os
import shlex
from collections.abc import Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

from shellgate_policy.actions import Effect, Flag, Run
from shellgate_policy.catalog.catalog import Catalog
from shellgate_policy.rules.globs import MAYBE, NO, YES, Glob, GlobMap, Match
from shellgate_policy.rules.paths import home
from shellgate_policy.values import Value, shown

T = TypeVar("T")

_OPERATORS = frozenset({"|", "||", "&&", ";", "&", ">", ">>", "<", "2>&1"})


def split_command(text: str) -> list[str]:
    """Raises ValueError, with a message and a suggestion."""
    if len(text) > 4096:
        raise ValueError("a command pattern is longer than 4096 characters", "Give only its leading words.")
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    try:
        words = list(lexer) if "'" in text or '"' in text else text.split()
    except ValueError:
        raise ValueError(f"a quote is not closed in `{text[:80]}`", "Close it.") from None
    if operator := next((word for word in words if word in _OPERATORS), None):
        hint = "A pattern describes one program; each part of a script is decided alone."
        raise ValueError(f"`{operator}` in a command pattern would never match", hint)
    if not words or not words[0] or words[0][0] == "-" or "=" in words[0]:
        raise ValueError(f"`{text[:80]}` does not start with a program", "Write it like `git push --force`.")
    # Further arguments are always accepted, so a last `*` adds nothing.
    if len(words) > 1 and words[-1] == "*":
        words.pop()
    return [home() + word[1:] if word == "~" or word.startswith("~/") else word for word in words]


class _Wanted(NamedTuple):
    name: Glob
    value: Glob | None
    folded: Glob | None
    """`value` in lower case: a deny of `-X DELETE` holds for `-X delete`."""


def _wanted(flags: Sequence[Flag]) -> list[_Wanted]:
    return [
        _Wanted(Glob(name), None, None)
        if value is None
        else _Wanted(Glob(name), Glob(shown(value)), Glob(shown(value).lower()))
        for name, value in flags
    ]


class CommandPattern:
    def __init__(self, text: str, catalog: Catalog) -> None:
        argv = split_command(text)
        self._catalog = catalog
        self._file = os.path.normpath(argv[0]) if "/" in argv[0] else ""
        self._loose: list[str] = []
        """Flags that the catalog can only place once the run's own subcommand is known."""
        invocation = catalog.invocation(argv)
        first_flag = next((index for index, word in enumerate(argv) if word.startswith("-")), len(argv))
        if first_flag < len(argv) and (invocation.open_ended or not catalog.entry(shown(invocation.program))):
            self._loose = argv[first_flag:]
            invocation = catalog.invocation(argv[:first_flag])
        self.program = Glob(shown(invocation.program))
        self.words = [Glob(shown(word)) for word in invocation.words]
        self._flags = _wanted(invocation.flags)

    @property
    def key_flag(self) -> Glob | None:
        """One flag that every matching run has, as `name=value` in lower case."""
        for name, value, folded in reversed(self._flags):
            if name.literal is not None:
                return Glob(f"{name.text.lower()}={folded.text if value and folded else '*'}")
        plain = self._loose and not self._catalog.entry(self.program.text) and self.program.literal
        name_text, value_text = _spelled_flags(self._loose, clusters=False)[-1] if plain else ("", None)
        if not name_text.startswith("--"):
            return None
        return Glob(f"{name_text}={'*' if value_text is None else shown(value_text)}".lower())

    def match(self, run: Run, *, strict: bool, file: str = "") -> Match:
        """`strict` is for what lets a run through. `file` is the workspace file that the run starts."""
        invocation = run.invocation
        match = min(self.program.match(invocation.program), self._match_words(run, strict))
        if match and not isinstance(invocation.program, str):
            return MAYBE
        if match and self._flags:
            match = min(match, _match_flags(self._flags, invocation.flags, invocation.open_ended, strict))
        if match and self._loose:
            match = min(match, self._match_loose_flags(run, strict))
        return min(match, self._match_identity(run, file)) if match and strict else match

    def _match_identity(self, run: Run, file: str) -> Match:
        if not self._file:
            return MAYBE if run.disguise else YES
        if not run.disguise:
            return YES if self._file[0] == "/" and Glob(self._file).match(run.argv[0]) == YES else NO
        return YES if file and Glob(self._file).fits(file) else NO

    def _match_words(self, run: Run, strict: bool) -> Match:
        words = run.invocation.words
        match = _match_leading(self.words, words)
        if not (skips := unsure_words(run)) or not self.words:
            return match
        if strict:
            return (
                match if run.argv[1 : 1 + len(self.words)] == words[: len(self.words)] else min(match, MAYBE)
            )
        rest = iter(words[: len(self.words) + skips])
        return match or (MAYBE if all(any(glob.match(word) for word in rest) for glob in self.words) else NO)

    def _match_loose_flags(self, run: Run, strict: bool) -> Match:
        invocation = run.invocation
        placed = self._catalog.invocation([invocation.program, *invocation.words[:3], *self._loose])
        understood = self._catalog.entry(shown(invocation.program)) and not placed.open_ended
        if understood and len(placed.words) == len(invocation.words[:3]):
            return _match_flags(_wanted(placed.flags), invocation.flags, invocation.open_ended, strict)
        wanted = _wanted(_spelled_flags(self._loose, clusters=False))
        given = _spelled_flags(run.argv[1:], clusters=False)
        match = _match_flags(wanted, given, invocation.open_ended, strict)
        if match or strict:
            return match
        # The program may or may not read `-rf` as `-r -f`.
        wanted = _wanted(_spelled_flags(self._loose, clusters=True))
        return min(MAYBE, _match_flags(wanted, _spelled_flags(run.argv[1:], clusters=True), False, False))


def unsure_words(run: Run) -> int:
    """How many of the words of a program that the catalog does not describe may be its flags' values."""
    undescribed = not run.effects or (run.disguise and run.effects == {Effect.RUNS_PROJECT_CODE})
    return sum(flag.value is None for flag in run.invocation.flags) if undescribed else 0


def _match_leading(globs: Sequence[Glob], words: Sequence[Value]) -> Match:
    match = YES
    for glob, word in zip(globs, words, strict=False):
        if not isinstance(word, str) and (word.splits or word.prefix[:1] in ("", "-")):
            return MAYBE  # it may be a flag or several words, and so move the others
        if not (match := min(match, glob.match(word))):
            return NO
    return match if len(words) >= len(globs) else NO


def _match_flags(wanted: Sequence[_Wanted], given: Sequence[Flag], open_ended: bool, strict: bool) -> Match:
    match = YES
    for name, value, folded in wanted:
        values = [flag.value or "" for flag in given if name.fits(flag.name)]
        if not values:
            match = min(match, MAYBE if open_ended else NO)
        elif value and strict:
            # A later `-X DELETE` would override an allowed `-X GET`.
            match = min(match, MAYBE if open_ended else YES, *map(value.match, values))
        elif folded:
            fits = [folded.match(each.lower()) if isinstance(each, str) else MAYBE for each in values]
            match = min(match, max(MAYBE if open_ended else NO, *fits))
    return match


def _spelled_flags(arguments: Sequence[Value], *, clusters: bool) -> list[Flag]:
    """Flags as they were typed, each with the word after it as its value."""
    flags = []
    for argument, following in zip(arguments, [*arguments[1:], None], strict=False):
        if isinstance(argument, str) and argument.startswith("-"):
            name, equals, value = argument.partition("=")
            if clusters and not name.startswith("--"):
                flags += [Flag("-" + letter) for letter in name[1:-1]]
                name = "-" + name[-1]
            is_value = not (isinstance(following, str) and following.startswith("-"))
            flags.append(Flag(name, value if equals else following if is_value else None))
    return flags


class _Branch(Generic[T]):
    def __init__(self) -> None:
        self.words: GlobMap[_Branch[T]] = GlobMap()
        self.flags: GlobMap[list[T]] = GlobMap()
        self.plain: list[T] = []
        self.all: list[T] = []


class CommandIndex(Generic[T]):
    """Files items by their pattern's program, words and one flag. It finds a few too many, never too few."""

    def __init__(self) -> None:
        self._top: _Branch[T] = _Branch()

    def add(self, pattern: CommandPattern, item: T) -> None:
        branch = self._top
        for glob in (pattern.program, *pattern.words):
            branch.all.append(item)
            branch = branch.words.setdefault(glob, _Branch())
        branch.all.append(item)
        key = pattern.key_flag
        (branch.flags.setdefault(key, []) if key else branch.plain).append(item)

    def candidates(self, run: Run) -> list[T]:
        program = run.invocation.program
        if not isinstance(program, str):
            return self._top.all
        branches = self._top.words.fitting(program)
        return list(self._below(branches, run)) if branches else []

    def _below(self, branches: list[_Branch[T]], run: Run) -> Iterator[T]:
        skips, reached = unsure_words(run), dict.fromkeys(branches)
        for word in run.invocation.words:
            branches = [branch for branch in branches if branch.words.items]
            if not branches:
                break
            if not isinstance(word, str):
                yield from (item for branch in branches for item in branch.all)
                break
            further = [child for branch in branches for child in branch.words.fitting(word)]
            reached |= dict.fromkeys(further)
            branches = list(dict.fromkeys([*branches, *further])) if skips else further
        for branch in reached:
            yield from branch.plain
            if branch.flags.items:
                yield from (item for items in _flagged(branch.flags, run) for item in items)


def _flagged(shelves: GlobMap[list[T]], run: Run) -> list[list[T]]:
    flags = [*run.invocation.flags, *_spelled_flags(run.argv[1:], clusters=False)]
    if run.invocation.open_ended or any(not isinstance(flag.value, str | None) for flag in flags):
        return list(shelves.items.values())
    keys = {f"{name}={value or ''}".lower() for name, value in flags}
    return [items for key in keys for items in shelves.fitting(key)]

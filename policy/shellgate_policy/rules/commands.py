"""Command patterns, and an index that finds those that a run may match."""

import os
import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Generic, NamedTuple, TypeVar

from shellgate_policy.actions import Effect, Flag, Run
from shellgate_policy.catalog.catalog import Catalog
from shellgate_policy.rules.globs import MAYBE, NO, YES, Glob, GlobMap, Match
from shellgate_policy.rules.paths import home
from shellgate_policy.values import Value, shown

T = TypeVar("T")

_OFF = frozenset({"false", "f", "no", "n", "none", "never", "off", "0"})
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
        self._typed = tuple(argv[1:])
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
        if match and strict:
            if (self._flags or self._loose) and self._may_be_undone(run):
                match = MAYBE
            match = min(match, self._match_identity(run, file))
        return match

    def _may_be_undone(self, run: Run) -> bool:
        """Whether a flag that the pattern asks for is there in name only: `--dry-run --no-dry-run`."""
        given = _spelled_flags(run.argv[1:], clusters=False)
        if run.invocation.open_ended or (self._loose and _passes_on(run, self._loose)):
            return True
        opposites = [_opposite(flag.name) for flag in given if flag.name.startswith("--")]
        # An opposite may be a long spelling of one of the pattern's flags.
        stem = [run.invocation.program, *run.invocation.words[:3]]
        undone = {flag.name for name in opposites for flag in self._catalog.invocation([*stem, name]).flags}
        switched_off = {flag.name for flag in run.invocation.flags if _may_be_off(flag.value)}
        wanted = self._flags or _wanted(_spelled_flags(self._loose, clusters=False))
        return any(
            any(map(flag.name.fits, undone)) or (not flag.value and any(map(flag.name.fits, switched_off)))
            for flag in wanted
        )

    def _match_identity(self, run: Run, file: str) -> Match:
        if not self._file:
            return MAYBE if run.disguise else YES
        if not run.disguise:
            return YES if self._file[0] == "/" and Glob(self._file).match(run.argv[0]) == YES else NO
        return YES if file and Glob(self._file).fits(file) else NO

    def _match_words(self, run: Run, strict: bool) -> Match:
        match = _match_leading(self.words, run.invocation.words)
        if not self.words:
            return match
        if strict:
            return min(match, MAYBE) if match and self._has_doubtful_start(run) else match
        return match or (MAYBE if _match_skipping(self.words, run) else NO)

    def _has_doubtful_start(self, run: Run) -> bool:
        """An allow sees through `git -C api`, but not `git -c core.hooksPath=x` or an unknown option."""
        if not (run.caveat or _is_undescribed(run)) or run.argv[1 : 1 + len(self._typed)] == self._typed:
            return False
        return any(shown(word).startswith("-") for word in run.argv[1 : 1 + len(self.words)])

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


def _is_undescribed(run: Run) -> bool:
    return not run.effects or (run.file is not None and run.effects == {Effect.RUNS_PROJECT_CODE})


def unsure_words(run: Run) -> set[Value]:
    """The words that may really be values of flags that the catalog does not know."""
    invocation = run.invocation
    pairs = [(flag, word) for flag, word in pairwise(run.argv[1:]) if isinstance(flag, str)]
    if invocation.open_ended or _is_undescribed(run):
        return {word for flag, word in pairs if flag[:1] == "-" and "=" not in flag}
    # Past its subcommand, an entry may accept flags that it does not list, as if they took no value.
    switches = {flag.name for flag in invocation.flags if flag.value is None}
    return {word for flag, word in pairs if flag in switches}.difference(invocation.words[:1])


def _match_skipping(globs: Sequence[Glob], run: Run) -> bool:
    """Whether the words would fit if some of the unsure ones were left out."""
    unsure = unsure_words(run)
    counts = {0} if unsure else set[int]()
    for word in run.invocation.words:
        fitted = {count + 1 for count in counts if globs[count].match(word)}
        if len(globs) in fitted or (counts and not isinstance(word, str) and word.splits):
            return True
        counts = counts | fitted if word in unsure else fitted
    return False


def _may_be_off(value: Value | None) -> bool:
    return value.lower() in _OFF if isinstance(value, str) else value is not None


def _opposite(name: str) -> str:
    return "--" + name[5:] if name.startswith("--no-") else "--no-" + name[2:]


def _passes_on(run: Run, flags: Sequence[str]) -> bool:
    """After `--`, a program that the catalog does not know may not take them for its own flags."""
    own = run.argv[: run.argv.index("--")] if "--" in run.argv and "--" not in flags else run.argv
    return any(shown(word).partition("=")[0] in flags for word in run.argv[len(own) :])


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
        unsure, reached = unsure_words(run), dict.fromkeys(branches)
        for word in run.invocation.words:
            branches = [branch for branch in branches if branch.words.items]
            if not branches:
                break
            if not isinstance(word, str):
                yield from (item for branch in branches for item in branch.all)
                break
            further = [child for branch in branches for child in branch.words.fitting(word)]
            reached |= dict.fromkeys(further)
            branches = list(dict.fromkeys([*branches, *further])) if word in unsure else further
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

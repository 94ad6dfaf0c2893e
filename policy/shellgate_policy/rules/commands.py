"""Command patterns: a program, its leading words, then flags."""

import os
import shlex
from collections.abc import Sequence
from itertools import pairwise

from shellgate_policy.actions import Effect, Run
from shellgate_policy.catalog.catalog import Catalog
from shellgate_policy.rules.flags import LooseFlags, PlacedFlags, has_wild_flag
from shellgate_policy.rules.globs import MAYBE, NO, YES, Glob, Match
from shellgate_policy.rules.paths import home
from shellgate_policy.values import Value, shown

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


class CommandPattern:
    def __init__(self, text: str, catalog: Catalog) -> None:
        argv = split_command(text)
        self._typed = tuple(argv[1:])
        self._file = os.path.normpath(argv[0]) if "/" in argv[0] else ""
        invocation = catalog.invocation(argv)
        first_flag = next((index for index, word in enumerate(argv) if word.startswith("-")), len(argv))
        described = bool(catalog.entry(shown(invocation.program)))
        self.flags: PlacedFlags | LooseFlags | None = None
        if first_flag < len(argv) and (not described or invocation.open_ended or has_wild_flag(argv)):
            invocation = catalog.invocation(argv[:first_flag])
            self.flags = LooseFlags(argv, first_flag, catalog)
        elif invocation.flags:
            self.flags = PlacedFlags(invocation.flags, catalog)
        self.program = Glob(shown(invocation.program))
        self.words = [Glob(shown(word)) for word in invocation.words]

    def match(self, run: Run, *, strict: bool, file: str = "") -> Match:
        """`strict` is for what lets a run through. `file` is the workspace file that the run starts."""
        program = run.invocation.program
        match = min(self.program.match(program), self._match_words(run, strict))
        if match and not isinstance(program, str):
            return MAYBE
        if match and self.flags:
            match = min(match, self.flags.match(run, strict=strict))
        return min(match, self._match_identity(run, file)) if match and strict else match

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


def _match_leading(globs: Sequence[Glob], words: Sequence[Value]) -> Match:
    match = YES
    for glob, word in zip(globs, words, strict=False):
        if not isinstance(word, str) and (word.splits or word.prefix[:1] in ("", "-")):
            return MAYBE  # it may be a flag or several words, and so move the others
        if not (match := min(match, glob.match(word))):
            return NO
    return match if len(words) >= len(globs) else NO

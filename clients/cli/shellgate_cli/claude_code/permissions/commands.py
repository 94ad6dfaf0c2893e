"""`Bash(...)` rules. Theirs match a command's text, where `*` spans words; ours match its parsed words."""

import itertools
import re
import shlex
from collections.abc import Sequence

from shellgate_cli.claude_code.permissions.model import Decision, Rule, Translation, left_out
from shellgate_policy.actions import Run
from shellgate_policy.analyze import analyze
from shellgate_policy.budget import Budget, OverBudgetError
from shellgate_policy.catalog.catalog import Catalog
from shellgate_policy.requests import Argv, Context
from shellgate_policy.rules.commands import CommandPattern
from shellgate_policy.rules.globs import YES
from shellgate_policy.rules.paths import home

_MAX_SKIPPED_WORDS = 5
_SYNTAX = re.compile(r"""'[^']*'|"[^"$`\\]*"|(?P<found>[|&;<>()$`\\\n'"{])""")
_ASSIGNMENTS = re.compile(r"\A(?:\w+=\S*\s+)+")
# A rule here never sees these, since they are syntax.
_KEYWORDS = frozenset(
    ["if", "case", "for", "select", "while", "until", "function", "coproc", "time", "!", r"\[\["]
)
_PARAMETER = re.compile(r"(?:command|description|timeout|run_in_background|dangerouslyDisableSandbox)\s*:.+")


def translate_command(decision: Decision, text: str, catalog: Catalog) -> Translation:
    text = re.sub(r":\*\Z", " *", text.strip() or "*")
    if text == "*":
        return Translation((Rule(decision, "command", ("*",)),))
    if _PARAMETER.fullmatch(text):
        return left_out(decision, "it is about a parameter of the tool")
    plain = _plain_start(text)
    words = [re.sub(r"[?\[\\]", r"\\\g<0>", word) for word in shlex.split(plain)]
    if plain != text:
        why = "it holds shell syntax, and a rule here describes one program"
        return left_out(decision, why) if decision == "allow" else _ask_instead(decision, words, why)
    if words == ["*"] or words[0].startswith("-") or words[0] in _KEYWORDS:
        return left_out(decision, "it names no program")
    if decision != "allow":
        return _restrict(decision, words, catalog)
    if any("*" in match[0] for match in _SYNTAX.finditer(text)):
        return left_out(decision, "it has a `*` inside quotes, which would match any word here")
    return _allow(words, catalog)


def _plain_start(text: str) -> str:
    """The first command's whole words, up to any syntax."""
    text = _ASSIGNMENTS.sub("", text)
    end = next((match.start() for match in _SYNTAX.finditer(text) if match["found"]), None)
    if end is None:
        return text
    return text[:end] if text[end] in "|&;\n" else re.sub(r"""['"].*|\S*\Z""", "", text[:end], flags=re.S)


def _allow(words: list[str], catalog: Catalog) -> Translation:
    if "*" in " ".join(words)[:-1]:
        return left_out("allow", "a `*` before the end spans words, which a rule here cannot do")
    fixed = words[:-1] if words[-1] == "*" else words
    pattern = _joined(fixed)
    if not _matches(pattern, fixed, catalog):
        return left_out("allow", "as a `command` rule it would not match")
    if not words[-1].endswith("*"):
        further = (f"{pattern} **", f"{pattern} -*")
        if any(_matches(exception, fixed, catalog) for exception in further):
            return left_out("allow", "as a `command` rule it would allow further arguments too")
        return Translation((Rule("allow", "command", (pattern,), further),))
    if (leading := _before_flags(fixed)) == fixed:
        return Translation((Rule("allow", "command", (pattern,)),))
    # With no subcommand, the flag's place is what keeps `bash -c` from matching `bash job.sh -c`.
    launches = catalog.invocation(fixed).program != catalog.invocation(leading).program
    placed = launches or (len(leading) > 1 and catalog.entry(fixed[0]))
    if not placed or _matches(pattern, leading, catalog):
        return left_out("allow", "as a `command` rule it would not require these flags in this place")
    note = "Wider: it also matches with the flags in another place, or in another spelling."
    return Translation((Rule("allow", "command", (pattern,)),), note)


def _before_flags(words: Sequence[str]) -> list[str]:
    return list(itertools.takewhile(lambda word: not word.startswith("-"), words))


def _restrict(decision: Decision, words: list[str], catalog: Catalog) -> Translation:
    fixed = words[:-1] if words[-1] == "*" else words
    patterns, why = _placements(_with_gaps(fixed)), "a rule here cannot express its wildcards"
    if not patterns or not _matches(patterns[0], [word for word in fixed if word != "*"], catalog):
        return _ask_instead(decision, words, why)
    notes = []
    if len(patterns) > 1:
        notes.append(f"Approximate: a `*` stands for any flags and up to {_MAX_SKIPPED_WORDS} words.")
    elif fixed[0].startswith("*") or any("*" in word for word in fixed[:-1]):
        notes.append("Approximate: a `*` stands for one word, and flags may stand in any place.")
    if (leading := _before_flags(fixed)) != fixed and _matches(patterns[0], leading, catalog):
        notes.append("Stricter: it also matches without these flags.")
    if not words[-1].endswith("*"):
        notes.append("Stricter: it also matches with further arguments.")
    return Translation((Rule(decision, "command", _at_home(patterns)),), " ".join(notes))


def _with_gaps(words: Sequence[str]) -> list[str]:
    """The `*` of `git push* main` spans words too."""
    spread = []
    for word, after in itertools.pairwise([*words, ""]):
        spans = word.endswith("*") and word != "*" and after[:1] not in ("", "*", "-")
        spread += [word, "*"] if spans else [word]
    return spread


def _at_home(patterns: Sequence[str]) -> tuple[str, ...]:
    """Their `~*` matches the text that was typed. Ours sees the path that the shell makes of it."""
    spellings = (re.sub(r" ~\*(?= |\Z)", word, each) for each in patterns for word in (" ~", " ~/*"))
    return tuple(dict.fromkeys(spellings))


def _placements(words: Sequence[str]) -> list[str]:
    """Patterns for each number of words that a `*` may skip. Flags match in any place as it is."""
    if words[0] != "*" and words[0].startswith("*"):
        return []
    kept = [word for word, after in itertools.pairwise([*words, ""]) if word != "*" or after[:1] != "-"]
    kept = kept if kept[0] == words[0] else ["*", *kept]
    gaps = [index for index, word in enumerate(kept) if word.startswith("*")]
    if len(gaps) > 1 or any("*" in word.strip("*") for word in kept):
        return []
    if not gaps or all(word.startswith("-") for word in kept[1:]):
        return [_joined(kept)]
    before, after = kept[: max(gaps[0], 1)], kept[gaps[0] + (kept[gaps[0]] == "*") :]
    return [_joined([*before, *["*"] * count, *after]) for count in range(_MAX_SKIPPED_WORDS + 1)]


def _ask_instead(decision: Decision, words: Sequence[str], why: str) -> Translation:
    """So that nothing which the rule matched runs unasked."""
    leading = list(itertools.takewhile(lambda word: not word.startswith(("*", "-")), words))
    starred = next((index for index, word in enumerate(leading) if "*" in word), None)
    if starred is not None:
        leading[starred:] = [leading[starred].partition("*")[0] + "*"]
    if not leading:
        return left_out(decision, why)
    pattern = _joined(leading)
    note = f"Changed: every `{pattern}` needs approval instead, since {why}."
    return Translation((Rule("escalate", "command", _at_home([pattern])),), note)


def _matches(pattern: str, words: Sequence[str], catalog: Catalog) -> bool:
    """Whether the pattern matches a command made of its own words. Raises ValueError if it is malformed."""
    argv = tuple(_sample(word) for word in words)
    argv = ("x", *argv) if pattern.startswith("* ") else argv
    compiled = CommandPattern(pattern, catalog)
    try:
        actions = analyze(Argv(argv), Context("/", "/", {}), catalog, Budget(4096, 10_000))
    except OverBudgetError:
        return False
    return any(isinstance(run, Run) and compiled.match(run, strict=False) == YES for run in actions)


def _sample(word: str) -> str:
    word = re.sub(r"\\(.)", r"\1", word.replace("*", "x"))
    return home() + word[1:] if word.partition("/")[0] == "~" else word


def _joined(words: Sequence[str]) -> str:
    return " ".join(shlex.quote(word) if re.search(r"""[\s'"]|\A\Z""", word) else word for word in words)

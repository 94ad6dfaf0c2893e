"""Where bash 3.2, which is macOS's /bin/bash and /bin/sh, reads a word differently from bash 5.

It finds the end of `$(...)` by counting brackets and quotes, with no regard to heredocs or `case`. So what
bash 5 takes for a heredoc's text may be commands to it.
"""

import os
import sys

from shellgate_policy.shell.syntax.escapes import has_braces_between_quotes
from shellgate_policy.shell.syntax.nodes import DoubtError
from shellgate_policy.support.paths import HOMEBREW_FOLDERS
from shellgate_policy.support.regexes import regex

IS_INSTALLED = sys.platform == "darwin"

LETTER_RANGE = regex(r"\[[^\]]{0,200}[A-Za-z]-[A-Za-z]")
"""It goes by the locale, where `[a-z]` may take in capitals."""

_TOKEN = regex(r"""\\[\s\S]|\$[({]|(?<![^ \t\n])#[^\n]*+|[()'"`]""")
_QUOTED_TOKEN = regex(r"""\\[\s\S]|\$[({]|["`]""")
_PLAIN_PARAMETER = regex(r"""[^{}()'"`\\]*+\}""")
_REST = {"'": regex(r"[^']*+'"), "`": regex(r"(?>[^`\\]++|\\[\s\S])*+`"), "${": _PLAIN_PARAMETER}
_MAY_MISLEAD = regex(r"<<|#|\bcase\b")
_REWRITTEN = regex(r"""\\\n|\$['"]""")


def has_successor() -> bool:
    """Whether there is a newer bash, which the daemon prefers."""
    return any(os.access(f"{folder}/bash", os.X_OK) for folder in HOMEBREW_FOLDERS)


def doubt(construct: str) -> DoubtError:
    return DoubtError(f"{construct} means something else in macOS's bash 3.2; do without it")


def check_substitution(inside: str) -> None:
    """Takes the text between the brackets."""
    if not _MAY_MISLEAD.search(inside):
        return
    # In a heredoc's text too, it joins lines and translates `$'...'`.
    if not _is_balanced(inside) or ("<<" in inside and _REWRITTEN.search(inside)):
        raise DoubtError(
            "macOS's bash 3.2 misreads this `$(...)`, because of a lone quote or bracket in a heredoc, a "
            "comment or a `case`; move that out of the substitution, as in `git commit -F - <<'EOF'`"
        )


def check_braces(word: str) -> None:
    """Its brace expansion reaches into `<(...)`, and takes a quote in `"$(...)"` for the closing one."""
    if has_braces_between_quotes(word):
        raise doubt("`{a,b}` in `<(...)` or between nested quotes")


def _is_balanced(text: str, *, has_comments: bool = True) -> bool:
    """It passes over the text twice, and sees comments only once. So each must be balanced by itself."""
    closers, position = list[str](), 0
    while found := (_QUOTED_TOKEN if closers[-1:] == ['"'] else _TOKEN).search(text, position):
        token, position = found[0], found.end()
        if token[0] == "#":
            if not has_comments:
                position = found.start() + 1
            elif position == len(text) or not _is_balanced(token + "\n", has_comments=False):
                return False
        elif token in _REST:
            if not (rest := _REST[token].match(text, position)):
                return False
            position = rest.end()
        elif closers[-1:] == [token]:
            closers.pop()
        elif token == ")":
            return False
        elif token in ("(", "$(", '"'):
            closers.append('"' if token == '"' else ")")
    return not closers

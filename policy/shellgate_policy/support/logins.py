"""The passwords and tokens in a project's settings files: finding them, and showing a file without them.

A find hides the file, so it goes by the value too: a variable, a path or a plain word is no login.
"""

import os
import re
from collections.abc import Iterator
from functools import lru_cache

from shellgate_policy.support.paths import read_small_file
from shellgate_policy.support.regexes import regex

PLACEHOLDER = "hidden-login-"
_MAX_SEARCHED_BYTES = 256 << 10
_TOOL_SETTINGS = regex(
    r".*(?:/\.npmrc|/\.yarnrc\.yml|/\.bundle/config|(?:\.git|/\.bare)/(?:modules/.+/)?config)", re.DOTALL
)

# Each ends where the value starts. A bare colon is part of a name, as in `test:auth:all`.
_NAMES = (
    regex(
        r"""(?<![\w.-])([\w.-]++)(?:\\?["'][ \t]*+[=:]|[ \t]*+=|:(?=[ \t-])-?)[ \t]*+(?:\{ *value *= *)?"""
    ),
    regex(r"""(?<![\w-])--([\w-]++)(?:"\s*+,\s*+|[ \t]++)"""),
    regex(r"""(?i)\b(authorization)\\?"?: *\\?"?(?:basic|token|apikey) ++"""),
    regex(r"(?i)\b(bearer) ++"),
    regex(r"(?m)^(BUNDLE)_(?!(?:BUILD|LOCAL|MIRROR)__)\S{1,200}?__\S++ ++"),
)
_VALUE = regex(
    r""""?\$(?:\([^)\n]*+|\{) | \\?"{1,3}(?:FlyV1[ ])?([^"\\\s]++) | '([^'\s]++)
    | ([^\s"'\\,&=}]++(?:=[^\s"'\\,&=}]*+){0,4})""",
    re.VERBOSE,
)
_WORD_START = regex(r"(?<=[a-z])(?=[A-Z])")
# For a name in snake case. Many things are called a key, so a `vague` one needs a longer value.
_SECRET_NAME = regex(
    r"""(?: token | secret(?:_id)? | pass(?:word|wd|phrase)? | webhook(?:_url)? | auth_ident
          | (?:^|_)(?:pwd?|pat|authorization|bearer|bundle) | (?:api|secret|private|access)_?key
          | (?P<vague>(?:^|_)(?:key|auth)) )
    s?(?:_(?:base|value|hex|b(?:ase)?64|prod(?:uction)?|staging|dev|test|live|local|v?\d+))?$""",
    re.VERBOSE,
)
_PUBLIC_NAME = regex(r"publi[cs]|^signing_key$")
_NO_LOGIN = regex(
    rf"""["$`<\[{{] | -- | ~/ | %\w+%$ | {PLACEHOLDER}
    | [A-Z][A-Z\d]*+(?>_[A-Z\d]++)++$   # A variable's name.
    | /[^._]*+[._] | /(?:Users|home)/ | [a-z\d._-]*+/[a-z\d._/-]*+$   # A path.
    | [\w./-]+\.[a-z]{{2,5}}$   # A file or a host.
    | .*(?:\$[{{(] | (?i:your|xxxx) | ://(?!hooks\.|discord))   # A template, or an address.
    """,
    re.VERBOSE,
)
_VARIED = regex(r"(?=.*\d)(?=.*[A-Za-z]).{8}|(?=.*[A-Z])(?=.*[a-z]).{12}|[a-z-]{16}")
_SHORTEST_VAGUE = 16
_PREFIXED = regex(
    r"""\b(?:(?:gh[pousr]_|github_pat_|glpat-|pypi-AgE|xox[abp]-|sk-ant-|AIza)[\w-]{20,}+
    | (?:npm_|hf_|sk_live_|sk_test_|sk-(?:\w++-){0,3})[A-Za-z\d]{20}[\w-]*+)""",
    re.VERBOSE,
)
_PRIVATE_KEY = regex(r"PRIVATE KEY-----((?>[A-Za-z\d+/=\s]|\\n)++)")
_KEY_LINE = regex(r"(?:\\n)?([A-Za-z\d+/=]++)")
_AUTHORITY = r"""://(?P<user>[^/\s"':]*)(?::(?P<password>[^/\s"']*))?@[^/\s"'@]++"""
_PASSWORD_PLACES = (
    regex(_AUTHORITY),
    regex(r"""\s(?:-u|--user)[ ]['"]?(?P<user>[^\s"':]++):(?P<password>[^\s"')]++)"""),
)
_USUAL_PASSWORD = regex(
    rf"(?i)[$<\[{{]|{PLACEHOLDER}|(?:x-oauth-basic|password|postgres|secret|example|changeme|\d+)$|your"
)
_SHORTEST_PASSWORD = 6
# A token may stand in place of the user, whose name has its digits in one place.
_RANDOM = regex(r"(?=[\w-]{20,}$)(?:\D*+\d++[A-Za-z]){2}")
_GIT_URL = regex(rf"(?m)^([ \t]*(?:push)?url = )(\w+{_AUTHORITY})")


@lru_cache(maxsize=32)
def logins_in(text: str) -> frozenset[str]:
    return frozenset(text[start:end] for start, end in _spans(text))


def new_logins(path: str) -> frozenset[str]:
    """Those in the file that its last commit lacks. The history shows the others anyway."""
    return _new_logins(path, _text_of(path))


def holds_login(path: str) -> bool:
    """Whether it has a new one, or is too long to search."""
    text = _text_of(path)
    return len(os.fsencode(text)) > _MAX_SEARCHED_BYTES or bool(_new_logins(path, text))


def is_tool_settings(path: str) -> bool:
    """Whether git or a package manager reads it each time, and mostly has no use for its logins."""
    return bool(_TOOL_SETTINGS.fullmatch(path))


def with_placeholders(text: str) -> str:
    """They are numbered, so that two lines which differ only in their login still differ."""
    numbers: dict[str, int] = {}
    pieces, done = list[str](), 0
    for start, end in sorted(_spans(text)):
        if start >= done:
            pieces += (
                text[done:start],
                f"{PLACEHOLDER}{numbers.setdefault(text[start:end], len(numbers) + 1)}",
            )
        done = max(done, end)
    return "".join(pieces) + text[done:]


def with_logins_of(original: str, edited: str) -> str:
    """Puts the logins back in an edit of a git config that was shown with placeholders.

    They return to the lines that were kept, and to other URLs on the same host, such as a submodule's.
    """
    if re.search(rf"\\\r?\n.*{PLACEHOLDER}", edited):
        return edited  # The line would continue another setting, such as the author's name.
    shown = with_placeholders(original)
    lines = dict(zip(shown.split("\n"), original.split("\n"), strict=True))
    urls = {
        old[2]: new[2]
        for old, new in zip(_GIT_URL.finditer(shown), _GIT_URL.finditer(original), strict=False)
    }
    kept = "\n".join(lines.get(line, line) for line in edited.split("\n"))
    return _GIT_URL.sub(lambda found: found[1] + urls.get(found[2], found[2]), kept)


def _text_of(path: str) -> str:
    return read_small_file(path, _MAX_SEARCHED_BYTES + 1) if os.path.isfile(path) else ""


def _new_logins(path: str, text: str) -> frozenset[str]:
    if not (logins := logins_in(text)):
        return logins
    from shellgate_policy.support.tracked import tracked  # Few decisions get here, and it is slow to import.

    entry = tracked(os.path.realpath(path))
    return logins - logins_in(os.fsdecode(entry.committed)) if entry else logins


def _spans(text: str) -> Iterator[tuple[int, int]]:
    yield from (found.span() for found in _PREFIXED.finditer(text) if not _NO_LOGIN.match(found[0]))
    for key in _PRIVATE_KEY.finditer(text):
        lines = _KEY_LINE.finditer(text, *key.span(1))
        yield from (line.span(1) for line in lines if len(line[1]) >= _SHORTEST_VAGUE)
    for login in (found for place in _PASSWORD_PLACES for found in place.finditer(text)):
        user, password = login["user"], login["password"] or ""
        if len(password) >= _SHORTEST_PASSWORD and password != user and not _USUAL_PASSWORD.match(password):
            yield login.span("password")
        elif _RANDOM.match(user):
            yield login.span("user")
    for pattern in _NAMES:
        yield from _named_values(pattern, text)


def _named_values(names: re.Pattern[str], text: str) -> Iterator[tuple[int, int]]:
    done = 0
    for named in names.finditer(text):
        # No value is read twice, or a long line of names would take minutes.
        if named.end() < done:
            continue
        name = _WORD_START.sub("_", named[1][-100:]).lower().replace("-", "_").replace(".", "_")
        kind = None if _PUBLIC_NAME.search(name) else _SECRET_NAME.search(name)
        if kind and (found := _VALUE.match(text, named.end())):
            group = found.lastindex or 0
            value, done = found[group], found.end()
            is_long = len(value) >= _SHORTEST_VAGUE or not kind["vague"]
            if is_long and _VARIED.match(value) and not _NO_LOGIN.match(value):
                yield found.span(group)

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

_NAMES = (
    regex(r"""(?<![\w.-])([\w.-]++)\\?["']?[ \t]*+[=:][ \t]*+"""),
    regex(r"""(?<![\w-])--([\w-]++)(?:"\s*+,\s*+|[ \t]++)"""),
    regex(r"(?i)\b(bearer|basic|token) ++"),
)
_VALUE = regex(r"""\\?"([^"\\\s]++)|'([^'\s]++)|([^\s"'\\,&=]++(?:=[^\s"'\\,&=]*+){0,4})""")
_WORD_START = regex(r"(?<=[a-z])(?=[A-Z])")
# These two are matched against a name in snake case.
_SECRET_NAME = regex(
    r"""(?:token|secret|pass(?:word|wd|phrase)|apikey|credential|webhook)s?(?:_|$)
    | (?:^|_)(?:key|pass|pwd|pat|auth|authorization|bearer|basic)s?(?:_|$)
    | ^bundle_(?!(?:build|local|mirror|gem)__).*__""",
    re.VERBOSE,
)
_OTHER_NAME = regex(r"_(?:file|path|dir|name|id|type|env|var|user|username)$|publi[cs]|^signing_key$")
_NO_LOGIN = regex(
    rf"""[-$~.:<{{(%`] | .*\$[{{(] | {PLACEHOLDER}
    | [A-Z][A-Z\d]*+(?>_[A-Z\d]++)++$   # A variable's name.
    | (?:/[^._]*+[._] | [a-z\d._-]*+/[a-z\d._/-]*+$ | [\w./-]+\.[a-z]{{2,5}}$)   # A path, a file or a host.
    """,
    re.VERBOSE,
)
_VARIED = regex(r"(?=.*\d)(?=.*[A-Za-z]).{8}|(?=.*[A-Z])(?=.*[a-z]).{16}")
_PREFIXED = regex(
    r"""\b(?:(?:gh[pousr]_|github_pat_|glpat-|pypi-AgE|xox[abp]-)[\w-]{20,}+
    | (?:npm_|sk_live_|sk-(?:\w++-){0,3})[A-Za-z\d]{20}[\w-]*+)""",
    re.VERBOSE,
)
_AUTHORITY = r"""://(?P<user>[^/\s"':@]*+)(?::(?P<password>[^/\s"']*))?@[^/\s"'@]++"""
_URL = regex(_AUTHORITY)
_USUAL_PASSWORDS = frozenset({"x-oauth-basic", "password", "postgres", "secret", "example", "changeme"})
_SHORTEST_PASSWORD, _SHORTEST_TOKEN = 6, 20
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
    yield from (found.span() for found in _PREFIXED.finditer(text))
    for url in _URL.finditer(text):
        yield from (url.span(part) for part in _secret_parts(url))
    for pattern in _NAMES:
        yield from _named_values(pattern, text)


def _named_values(names: re.Pattern[str], text: str) -> Iterator[tuple[int, int]]:
    done = 0
    for named in names.finditer(text):
        name = _WORD_START.sub("_", named[1]).lower().replace("-", "_").replace(".", "_")
        # No value is read twice, or a long line of names would take minutes.
        if named.end() < done or not _SECRET_NAME.search(name) or _OTHER_NAME.search(name):
            continue
        if (found := _VALUE.match(text, named.end())) and (group := found.lastindex):
            value, done = found[group], found.end()
            is_address = "://" in value and "webhook" not in name
            if _VARIED.match(value) and not (is_address or _NO_LOGIN.match(value)):
                yield found.span(group)


def _secret_parts(url: re.Match[str]) -> Iterator[str]:
    user, password = url["user"], url["password"] or ""
    is_usual = (
        password in _USUAL_PASSWORDS or password == user or password.startswith(("$", "{", PLACEHOLDER))
    )
    if len(password) >= _SHORTEST_PASSWORD and not is_usual:
        yield "password"
    # A token may stand in place of the user. An organization's name stands there too, and again in the path.
    elif len(user) >= _SHORTEST_TOKEN and re.fullmatch(r"(?=.*\d)[\w-]+", user):
        yield from ["user"] * (not url.string.startswith(f"/{user}/", url.end()))

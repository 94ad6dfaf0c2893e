"""The passwords and tokens in tools' settings files: finding them, and showing a file without them."""

import os
import re
from functools import lru_cache

from shellgate_policy.support.paths import read_small_file
from shellgate_policy.support.regexes import regex

PLACEHOLDER = "hidden-login-"
_MAX_SEARCHED_BYTES = 256 << 10
_TOOL_SETTINGS = regex(
    r".*(?:/\.npmrc|/\.yarnrc\.yml|/\.bundle/config|(?:\.git|/\.bare)/(?:modules/.+/)?config)", re.DOTALL
)

_SECRET_KEY = r"""[\w.:/@-]{0,200}?
    (?:token|pass(?:word|wd|phrase)?|pwd?|secret|key|(?<![a-z])(?:pat|auth|dsn)|authident|authorization
      |credential|webhook(?:_?url)?|extraheader)s?"""
# Git's `signingKey` only names a key. Gradle's is one.
_KEY_NAME = r"""signingkey[ \t]*=[ \t]*"?(?:[~/]|key::|ssh-|(?:0x)?[0-9a-f]+!?"?\s*$|[^\n]{0,80}@)"""
_CREDENTIAL = regex(
    rf"""(?<=https://)[^/\s"']+@ | (?<=http://)[^/\s"']+@ | (?<=/t/)[\w-]{{20,}}/
    | (?<![\w.%+-])[\w.%+-]++:[^/\s"'@:]++@(?=[\w.-]+[:/])
    | (?<=[?&])\w*(?:token|key|secret|password|sig|signature)=[^&\s"']+
    | (?<=\s)(?:-u|--user)[ =][^\s:"']+:[^\s"']+ | \bBearer[ ][\w.~+/=-]{{8,}}
    | \b(?-i:gh[pousr]_|github_pat_|glpat-|npm_(?!config)|pypi-AgE|sk_live_|xox[abp]-
             |sk-(?=[\w-]{{0,40}}?(?:[A-Z]|[0-9a-f]{{32}})))[\w-]{{20,}}
    | <(password|passphrase|privateKey|httpHeaders)>(?s:(?!<\1>).)*?</\1>
    | ^[ \t]*(?!{_KEY_NAME})(?:export[ ]+)?["']?{_SECRET_KEY}["']?[ \t]*[=:](?:.*\\\r?\n)*.*
    | ^BUNDLE_(?!(?:BUILD|LOCAL|MIRROR|GEM)__)\w*?__\w*+:.*
    | \b(?:password|token)[ \t]*=[ \t]*(?:"[^"\n]*"|[^\s"';]+),?""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
# In a line of JSON or TOML, or as an option there. Cutting it out would break the syntax.
_INLINE = regex(
    rf"""(?<=[{{,"])[ \t]?["']?{_SECRET_KEY}["']?[ \t]*[=:,][ \t]*["']?(?P<value>[^\s"',]+)""",
    re.VERBOSE | re.IGNORECASE,
)
# Letters and digits together, and neither a setting's name nor a variable's.
_TOKEN = regex(
    r"(?<![\w+/.~%${-])(?=[\w+/.~%-]*\d)(?=[\w+/.~%-]*[A-Za-z])(?![./~])[\w+/.~%-]{8,}+(?!\"?\s*:|=+[^\s=\"'])"
)
# A user's name is short, and a token in its place is long.
_URL_LOGIN = regex(r"[^:/\s]*:([^$\s]{8,})@|([\w-]{20,})@|[^:/\s]*@")


def without_logins(text: str) -> str:
    """It cuts out whole settings, and rather too many."""
    return _CREDENTIAL.sub("", text)


@lru_cache(maxsize=32)
def logins_in(text: str) -> frozenset[str]:
    return frozenset(login for line in set(text.split("\n")) for login in _logins_on(line))


def holds_login(path: str) -> bool:
    """A file that is too long to search counts as holding one."""
    if not os.path.isfile(path):
        return False
    text = read_small_file(path, _MAX_SEARCHED_BYTES + 1)
    return len(os.fsencode(text)) > _MAX_SEARCHED_BYTES or bool(logins_in(text))


def is_tool_settings(path: str) -> bool:
    """Whether git or a package manager reads it each time, and mostly has no use for its logins."""
    return bool(_TOOL_SETTINGS.fullmatch(path))


def with_placeholders(text: str) -> str:
    return _with_lines(text, _placeholder_lines(text))


def with_logins_of(original: str, edited: str) -> str:
    """Takes an edit of `with_placeholders(original)`, and puts the logins back in the lines that it kept."""
    return _with_lines(edited, {shown: line for line, shown in _placeholder_lines(original).items()})


def _placeholder_lines(text: str) -> dict[str, str]:
    """They are numbered, so that two lines which differ only in their login still differ."""
    shown: dict[str, str] = {}
    for line in dict.fromkeys(text.split("\n")):
        if logins := sorted(_logins_on(line), key=len, reverse=True):
            shown[line] = re.sub("|".join(map(re.escape, logins)), f"{PLACEHOLDER}{len(shown) + 1}", line)
    return shown


def _with_lines(text: str, others: dict[str, str]) -> str:
    return "\n".join(others.get(line, line) for line in text.split("\n"))


def _logins_on(line: str) -> set[str]:
    found = {token for setting in _INLINE.finditer(line) for token in _TOKEN.findall(setting["value"])}
    for cut in _CREDENTIAL.finditer(line):
        in_url = _URL_LOGIN.fullmatch(cut[0])
        found.update(filter(None, in_url.groups()) if in_url else _TOKEN.findall(cut[0]))
    return {login for login in found if not login.startswith(PLACEHOLDER)}

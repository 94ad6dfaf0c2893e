"""Reading tools' configuration files: which other files they name, and which parts are credentials."""

import os
import re
from collections.abc import Iterator

from shellgate_policy.support.regexes import regex

_GIT_PATH = regex(
    r"""^[ \t]*(?:\[[^\]\n]*\][ \t]*)?
    (?P<key>path|excludesfile|attributesfile|hookspath|template|templatedir|allowedsignersfile|sslcainfo)
    [ \t]*=[ \t]*(?:"(?P<quoted>[^"\n]*)"|(?P<plain>[^#;\n]*))""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_PACKAGE_SOURCES = regex(
    r"^[ \t]*(?:find-links|(?:extra-)?index-url|cert|cainfo|cafile|local-registry)[ \t]*=(.*)",
    re.MULTILINE,
)
_LOCAL_PATH = regex(r"""(?:^|[\s"'])(?:file://)?(/[^\s"',]+)""")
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
    | \b(?-i:gh[pousr]_|github_pat_|glpat-|npm_(?!config)|pypi-AgE|sk-|sk_live_|xox[abp]-)[\w-]{{20,}}
    | <(password|passphrase|privateKey|httpHeaders)>(?s:(?!<\1>).)*?</\1>
    | ^[ \t]*(?!{_KEY_NAME})(?:export[ ]+)?["']?{_SECRET_KEY}["']?[ \t]*[=:](?:.*\\\r?\n)*.*
    | \b(?:password|token)[ \t]*=[ \t]*(?:"[^"\n]*"|[^\s"';]+),?""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
# Letters and digits together, and neither a setting's name nor a variable's.
_TOKEN = regex(
    r"(?<![\w+/.~%${-])(?=[\w+/.~%-]*\d)(?=[\w+/.~%-]*[A-Za-z])(?![./~])[\w+/.~%-]{8,}+(?!\"?\s*:|=+[^\s=\"'])"
)
_URL_PASSWORD = regex(r"[^:/\s]*:([^$\s]{8,})@")


def without_credentials(text: str) -> str:
    return _CREDENTIAL.sub("", text)


def credentials_in(text: str) -> set[str]:
    """The passwords and tokens in what `without_credentials` cuts out, unless the rest shows them too."""
    rest, values = without_credentials(text), set[str]()
    for cut in _CREDENTIAL.finditer(text):
        login = _URL_PASSWORD.fullmatch(cut[0])
        values.update(login.groups() if login else _TOKEN.findall(cut[0]))
    return {value for value in values if value not in rest}


def local_sources(text: str) -> list[str]:
    """The folders of packages, and the certificates, that a package manager's settings name."""
    paths = (path for value in _PACKAGE_SOURCES.findall(text) for path in _LOCAL_PATH.findall(value))
    # An index's pages link to files that lie beside it.
    return [path.rstrip("/").removesuffix("/simple") for path in paths]


def named_by_git(path: str, text: str, home: str) -> Iterator[tuple[str, bool]]:
    """Each path in a git config file, and whether it is an include."""
    for setting in _GIT_PATH.finditer(text):
        value, is_include = (
            setting["quoted"] or (setting["plain"] or "").strip(),
            setting["key"].lower() == "path",
        )
        if value.startswith("~/"):
            yield home + value[1:], is_include
        elif value.startswith("/") or (value and is_include):
            yield os.path.join(os.path.dirname(path), value), is_include

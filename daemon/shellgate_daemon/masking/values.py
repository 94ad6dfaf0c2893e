"""Finds the values worth masking in a secret file: dotenv, INI, TOML, YAML, JSON, XML, netrc or a bare key.

It goes by what these formats share instead of parsing each, so a file with a syntax error is masked too.
"""

import json
import os
import re
from collections.abc import Iterator, Set
from contextlib import suppress
from urllib.parse import unquote

from shellgate_policy.support.logins import is_tool_settings, logins_in

_SHORTEST, _SHORTEST_UNDER_SECRET_NAME = 6, 4
_SECRET_NAME = re.compile(r"key|token|secret|pass|pwd|auth|cred|salt|pin|private|sign", re.IGNORECASE)
# Masking these would garble ordinary output, and hide nothing.
_COMMONPLACE = re.compile(
    r"""true|false|null|none|development|production|staging|testing|enabled|disabled|default|warning|verbose
    | (https?://)?(localhost|127\.0\.0\.1|0\.0\.0\.0)(:\d+)?/? | -----(BEGIN|END)[A-Z0-9 ]+----- | \W+""",
    re.IGNORECASE | re.VERBOSE,
)
_WORD = re.compile(r"[A-Za-z][a-z]{,11}")
_QUOTED = r"""(?:"(?>[^"\\]|\\.)*+"|'[^']*+'|`[^`]*+`)"""
_SETTING = re.compile(
    r"""[-#;\s]*+(?:export\s+)?["']?(//\S+:\w+|[\w.@/-]++)["']?\s*(?:=(?!=*$)|:(?!\S))(.*)"""
)
_NAMED_VALUES = (
    re.compile(r'"([\w.-]++)"\s*:\s*("(?>[^"\\]|\\.)*+"|\d+)'),  # JSON
    re.compile(r"<([\w.-]++)>([^<]++)</"),  # XML
    re.compile(r"\b(password)\s+(\S+)$|\b(password)\s+(\S+)\s+(?:login|machine|account)\b"),  # netrc
    re.compile(
        r"(?i)(?<=[?&;])(\w*(?:key|token|secret|password|pwd|sig))=([^&;\s\"']+)"
    ),  # in a URL or a DSN
)
_PASSWORDS = re.compile(r"://[^:/@\s]*+:(\S+)@|://([^:/@\s]{16,}+)@|^[^:\s]++:[\d*]++:[^:]++:[^:]++:(.+)")
_STRUCTURE = re.compile(r"[#;{<]|\[.*\]$")


def secret_values(text: str, *, with_words: bool = True) -> set[str]:
    """A value of several lines is given line by line, so that other line endings do not unmask it.

    Without `with_words`, a setting such as `QUEUE=database` is left out, unless its name suggests a secret.
    """
    return {
        value
        for line in text.removeprefix("\ufeff").splitlines()
        for name, written in _settings(line.strip())
        for reading in _readings(written.strip())
        for value in map(str.strip, reading.splitlines())
        if len(value) >= (_SHORTEST_UNDER_SECRET_NAME if _SECRET_NAME.search(name) else _SHORTEST)
        and not _COMMONPLACE.fullmatch(value)
        if with_words or not name or _SECRET_NAME.search(name) or not _WORD.fullmatch(value)
    }


def values_of(path: str, content: bytes | None, *, with_words: bool = True) -> Set[str]:
    """Of git's settings and their like only the logins, since the rest is in ordinary output too."""
    text = os.fsdecode(content or b"")
    return logins_in(text) if is_tool_settings(path) else secret_values(text, with_words=with_words)


def _settings(line: str) -> Iterator[tuple[str, str]]:
    if setting := _SETTING.fullmatch(line):
        yield setting[1], setting[2]
    elif not _STRUCTURE.match(line):
        yield "", line.removeprefix("- ")
    for pattern in _NAMED_VALUES:
        for found in pattern.finditer(line):
            name, value = filter(None, found.groups())
            yield name, value
    for found in _PASSWORDS.finditer(line):
        for password in filter(None, found.groups()):
            yield from (("password", password), ("password", unquote(password)))


def _readings(written: str) -> Iterator[str]:
    """What programs may make of a value, since they disagree on quotes, escapes and comments."""
    if quoted := re.match(_QUOTED, written):
        yield quoted[0][1:-1].replace("\\n", "\n")
        with suppress(ValueError):
            yield os.fsdecode(json.loads(quoted[0]).encode())
    else:
        # A lone quote begins or ends a value of several lines.
        written = written.strip("\"'`")
        yield from (written, re.split(r"\s#", written)[0], written.partition("#")[0])

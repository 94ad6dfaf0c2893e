"""Which other files a tool's settings name."""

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

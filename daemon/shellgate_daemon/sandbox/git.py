"""What the sandbox must know of git: how its config files read, and where a repository's parts lie."""

import os
import re
import stat
from typing import NamedTuple

from shellgate_policy.support.errors import raise_if_passing
from shellgate_policy.support.repository import repository_around

_MAX_FILE_BYTES = 1 << 20

_CONFIG_TOKEN = re.compile(
    r"""[ \t\r\n]+ | [#;].*
      | \[ (?P<section>[A-Za-z0-9.-]+) (?: [ \t]+ "(?P<subsection>(?>[^"\\\n]|\\.)*+)" )? \]
      | (?P<name>[A-Za-z][A-Za-z0-9-]*) [ \t]*
        (?: $ | = (?P<value>(?> [^"\\\n#;] | \\[\n"\\ntb] | "(?>[^"\\\n]|\\[\n"\\ntb])*+" )*+) (?=[#;]|$))""",
    re.VERBOSE | re.MULTILINE,
)
_ESCAPES = {"\n": "", "n": "\n", "t": "\t", "b": "\b"}


class Setting(NamedTuple):
    """One entry of a git config file."""

    key: str
    """The section and the name, in lower case."""
    subsection: str
    value: str


def parse_config(text: str) -> list[Setting] | None:
    """None if git would refuse the text. Included files are not read."""
    text, settings = text.removeprefix("\ufeff").replace("\r\n", "\n"), []
    section, subsection, position = "", "", 0
    while position < len(text):
        if not (token := _CONFIG_TOKEN.match(text, position)):
            return None
        position = token.end()
        if token["section"]:
            section, _, dotted = token["section"].lower().partition(".")
            quoted = re.sub(r"\\(.)", r"\1", token["subsection"] or "")
            subsection = ".".join(filter(None, (dotted, quoted)))
        elif token["name"]:
            value = "true" if token["value"] is None else token["value"].strip(" \t\r")
            value = re.sub(r'(?s)\\(.)|"', lambda found: _ESCAPES.get(found[1], found[1] or ""), value)
            settings.append(Setting(f"{section}.{token['name'].lower()}", subsection, value))
    return settings


def is_repository(folder: str) -> bool:
    return os.path.isfile(f"{folder}/HEAD") and os.path.isdir(f"{folder}/objects")


def remotes(folder: str) -> list[tuple[str, str]]:
    """The names and locations of the remotes of the repository around `folder`. Paths come out absolute."""
    folder, settings = _checkout_around(folder), _settings(config_around(folder))
    urls = [(s.subsection, s.value) for s in settings if s.key in ("remote.url", "remote.pushurl")]
    return [(name, url if ":" in url else os.path.join(folder, url)) for name, url in urls]


def config_around(folder: str) -> str:
    repository = repository_around(folder)
    return f"{repository.git_folder if repository else _checkout_around(folder) + '/.git'}/config"


def has_hooks(folder: str) -> bool:
    """Hooks are read-only, but most of them start the project's code, which is not."""
    config = config_around(folder)
    hooks = os.path.join(os.path.dirname(config), "hooks")
    is_moved = any(setting.key == "core.hookspath" for setting in _settings(config))
    return is_moved or (os.path.lexists(hooks) and not _holds_only_samples(hooks))


def _checkout_around(folder: str) -> str:
    while folder != "/" and not os.path.lexists(f"{folder}/.git"):
        folder = os.path.dirname(folder)
    return folder


def _settings(path: str) -> list[Setting]:
    return parse_config(read_file(path) or "") or []


def _holds_only_samples(folder: str) -> bool:
    try:
        return all(name.endswith(".sample") for name in os.listdir(folder))
    except OSError:
        return False


def read_file(path: str, limit: int = _MAX_FILE_BYTES) -> str | None:
    """None for anything but a small, plain text file."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError as error:
        raise_if_passing(error)
        return None
    try:
        found = os.fstat(descriptor)
        if not stat.S_ISREG(found.st_mode) or found.st_size > limit:
            return None
        content = os.read(descriptor, found.st_size)
    finally:
        os.close(descriptor)
    return None if b"\0" in content else os.fsdecode(content)

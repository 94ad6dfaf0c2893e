"""What the sandbox must know of git: which files make it run code, and where a repository's parts lie."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from shellgate_policy.rules.globs import escape

_CONTROL_FILES = ("hooks", "config", "config.worktree", "commondir")
_MAX_FILE_BYTES = 1 << 20

_SECTION = re.compile(r'\[(\w+)(?: "([^"\\]*)")?\]')
_SETTING = re.compile(r"([\w-]+)\s*=\s*([^\\]*)")
# What `git init`, `git clone` and their usual companions write. None of it names a program or another file.
_INERT_KEYS = re.compile(
    r"""
    core\.(?:repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|symlinks|autocrlf|eol)
    | user\.(?:name|email) | (?:commit|tag)\.gpgsign | init\.defaultbranch | submodule\.(?:url|active)
    | remote\.(?:url|fetch|mirror|tagopt|promisor|partialclonefilter) | branch\.(?:remote|merge)
    | extensions\.(?:objectformat|refstorage)
    """,
    re.VERBOSE,
)
_GUARDED_FOLDER = re.compile(r".*/\.git/(?:worktrees/[^/]+|modules/(?!.*/refs/).+)")


class Setting(NamedTuple):
    key: str
    """The section and the name. Empty for a line that was not understood."""
    subsection: str = ""
    value: str = ""


def control_patterns(git_folders: Sequence[str]) -> tuple[list[str], list[str]]:
    """Globs for the files that decide what git runs, and the exceptions: branches of the same name."""
    tops = ["**/.git", *map(escape, git_folders)]
    folders = [top + below for top in tops for below in ("", "/worktrees/*", "/modules/**")]
    return (
        [f"{folder}/{name}" for folder in folders for name in _CONTROL_FILES],
        [f"{top}/modules/*/**/refs/{kind}" for top in tops for kind in ("heads", "remotes", "tags")],
    )


def is_inert(path: str) -> bool:
    """Whether a new control file is as git itself makes it, and so runs nothing."""
    # Through a second name, a later command could change it.
    with suppress(OSError):
        if stat.S_ISREG((found := os.lstat(path)).st_mode) and found.st_nlink > 1:
            return False
    match os.path.basename(path):
        case "hooks":
            return not os.path.islink(path) and _holds_only_samples(path)
        case "config":
            return all(_INERT_KEYS.fullmatch(s.key) and "::" not in s.value for s in _settings(path))
        case "commondir":
            in_worktrees = os.path.realpath(os.path.dirname(path)).split("/")[-2] == "worktrees"
            return in_worktrees and _read(path) == "../.."
        case ".git":
            return _leads_to_guarded_files(path)
    return False


def _leads_to_guarded_files(pointer: str) -> bool:
    """Those files hold their folder in place, so the pointer cannot be made to lead elsewhere later."""
    way = (_read(pointer) or "").removeprefix("gitdir: ")
    folder = os.path.normpath(os.path.join(os.path.dirname(pointer), way))
    return (
        _GUARDED_FOLDER.fullmatch(folder) is not None
        and os.path.normpath(way) == way
        and os.path.realpath(folder) == folder
        and any(os.path.isfile(f"{folder}/{name}") for name in ("commondir", "config"))
    )


def linked_folder(checkout: str) -> str | None:
    """The repository of a worktree or a submodule. It must point back: anyone can plant a `.git` file."""
    pointer = os.path.join(checkout, ".git")
    text = _read(pointer) or ""
    if not text.startswith("gitdir: "):
        return None
    own = _resolve(checkout, text.removeprefix("gitdir: "))
    if _resolve(own, _read(f"{own}/gitdir") or "") == pointer and own.split("/")[-2] == "worktrees":
        common = own.rsplit("/", 2)[0]
        return common if is_repository(common) else None
    homes = [_resolve(own, s.value) for s in _settings(f"{own}/config") if s.key == "core.worktree"]
    return own if homes == [checkout] and is_repository(own) else None


def is_repository(folder: str) -> bool:
    return os.path.isfile(f"{folder}/HEAD") and os.path.isdir(f"{folder}/objects")


def remotes(folder: str) -> list[tuple[str, str]]:
    """The names and locations of the remotes of the repository around `folder`. Paths come out absolute."""
    while folder != "/" and not os.path.lexists(f"{folder}/.git"):
        folder = os.path.dirname(folder)
    settings = _settings(f"{linked_folder(folder) or folder + '/.git'}/config")
    urls = [(s.subsection, s.value) for s in settings if s.key in ("remote.url", "remote.pushurl")]
    return [(name, url if ":" in url else os.path.join(folder, url)) for name, url in urls]


def _settings(path: str) -> Iterator[Setting]:
    text, section, subsection = _read(path), "", ""
    if text is None:
        yield Setting("")
    for line in map(str.strip, (text or "").split("\n")):
        if header := _SECTION.fullmatch(line):
            section, subsection = header[1], header[2] or ""
        elif setting := _SETTING.fullmatch(line):
            yield Setting(f"{section}.{setting[1]}".lower(), subsection, setting[2].replace('"', ""))
        elif line and line[0] not in "#;":
            section = ""
            yield Setting("")


def _holds_only_samples(folder: str) -> bool:
    try:
        return all(name.endswith(".sample") for name in os.listdir(folder))
    except OSError:
        return False


def _resolve(folder: str, path: str) -> str:
    return os.path.realpath(os.path.join(folder, path))


def _read(path: str) -> str | None:
    """None for anything but a small, plain text file."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return None
    try:
        found = os.fstat(descriptor)
        if not stat.S_ISREG(found.st_mode) or found.st_size > _MAX_FILE_BYTES:
            return None
        content = os.read(descriptor, _MAX_FILE_BYTES)
    finally:
        os.close(descriptor)
    return None if b"\0" in content else os.fsdecode(content).strip()

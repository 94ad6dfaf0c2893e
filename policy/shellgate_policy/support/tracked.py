"""What git holds of a file, found out from outside the sandbox.

A confined command may have written the repository's configuration, and git runs what that names. So git gets
an empty repository of its own, which borrows only the index, the objects and the references.
"""

import glob
import os
import re
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import NamedTuple

from shellgate_policy.support.paths import read_small_file
from shellgate_policy.support.repository import Repository, index_file, repository_around

MAX_SECRET_BYTES = 1 << 20
STASH_LOG = "logs/refs/stash"

# Not PATH, which often starts with a folder that sandboxed commands can write to.
_SYSTEM_FOLDERS = "/usr/bin:/bin:/usr/local/bin:/run/current-system/sw/bin:/home/linuxbrew/.linuxbrew/bin"
_GIT_SECONDS = 5
_INDEX_ENTRY = re.compile(
    rb"100(?P<mode>\d+) (?P<id>\w+) 0\t.*mtime: (?P<seconds>\d+):(?P<ns>\d+).*"
    rb"size: (?P<size>\d+)\tflags: (?P<flags>\w+)",
    re.DOTALL,
)
_PLAIN_HEADERS = (b"DIRC\0\0\0\2", b"DIRC\0\0\0\3")
_SPLIT_EXTENSION = b"link\0"
_MAX_SEARCHED_BYTES = 32 << 20
_INTENT_TO_ADD = 1 << 29
_MAX_STASHES = 20
_RAW_CHANGE = re.compile(rb":\d+ \d+ (\w+) (\w+) \w\0([^\0]+)\0")
_FORMATS = re.compile(r"^\s*((?:objectformat|refstorage) *= *\w+)", re.IGNORECASE | re.MULTILINE)


class Tracked(NamedTuple):
    """A file's entry in git's index."""

    content: bytes
    committed: bytes
    """Its content in the last commit. Empty if it is not there."""
    is_executable: bool
    size: int
    """Of the working file when git last looked, as is `modified_ns`. Zero if git must look again."""
    modified_ns: int

    @property
    def is_staged(self) -> bool:
        return self.content != self.committed


class Edit(NamedTuple):
    """A file's content, as committed and as changed."""

    old: bytes
    new: bytes


def tracked(path: str) -> Tracked | None:
    """None also if the file is in conflict, or git cannot tell."""
    if not (repository := repository_around(os.path.dirname(path))):
        return None
    index = index_file(repository.checkout)
    try:
        found = os.lstat(index)
    except OSError:
        return None
    name, version = os.path.relpath(path, repository.checkout), (found.st_ino, found.st_ctime_ns)
    return _look_up(repository.git_folder, index, name, version) if stat.S_ISREG(found.st_mode) else None


def is_committed(path: str) -> bool:
    """Whether the file holds only what the history shows anyway."""
    entry = tracked(path)
    if entry is None or entry.is_staged or (content := read_secret(path)) is None:
        return False
    return entry.content in (content, content.replace(b"\r\n", b"\n"))


def differing_files(checkout: str, revision: str, since_fork: bool) -> list[str]:
    """The files in which a revision differs from HEAD, or from its fork. Empty if git cannot tell."""
    if revision.startswith("-") or not (repository := repository_around(checkout)):
        return []
    with _borrowing(repository.git_folder, index_file(repository.checkout)) as git:
        compare = partial(git, "diff-tree", "-r", "-z", "--name-only", *["--merge-base"] * since_fork, "HEAD")
        # As git does, take a branch that only the remote has.
        listed = compare(revision, "--")
        listed = compare(f"origin/{revision}", "--") if listed is None else listed
    names = os.fsdecode(listed or b"").split("\0")[:-1]
    return [f"{repository.checkout}/{name}" for name in names if not {"", ".", ".."} & {*name.split("/")}]


def stashed(repository: Repository, is_wanted: Callable[[str], bool]) -> Iterator[Edit]:
    """The wanted files in the newest stashes, untracked ones included."""
    log = os.fsdecode(read_secret(f"{repository.git_folder}/{STASH_LOG}") or b"")
    if not (stashes := re.findall(r"^\w+ (\w+) ", log, re.MULTILINE)[-_MAX_STASHES:]):
        return
    with _borrowing(repository.git_folder, index_file(repository.checkout)) as git:
        compare = partial(git, "diff-tree", "-r", "-z", "--root", "--no-commit-id")
        for stash in stashes:
            # Its second parent holds what was staged, and its third what was untracked.
            parts = ((f"{stash}^", stash), (f"{stash}^2",), (f"{stash}^3",))
            listed = b"".join(compare(*part) or b"" for part in parts)
            for old, new, name in _RAW_CHANGE.findall(listed):
                if is_wanted(f"{repository.checkout}/{os.fsdecode(name)}"):
                    yield Edit(_blob(git, old), _blob(git, new))


def uncommitted(repository: Repository, is_wanted: Callable[[str], bool]) -> Iterator[Edit]:
    """The wanted files that git tracks, and that may differ from the last commit in the index or on disk."""
    with _borrowing(repository.git_folder, index_file(repository.checkout)) as git:
        compare = partial(
            git, f"--work-tree={repository.checkout}", "diff-index", "-z", "--ignore-submodules"
        )
        listed = (compare("HEAD", "--") or b"") + (compare("--cached", "HEAD", "--") or b"")
        for old, new, name in _RAW_CHANGE.findall(listed):
            if is_wanted(path := f"{repository.checkout}/{os.fsdecode(name)}"):
                yield Edit(_blob(git, old), _blob(git, new) or read_secret(path) or b"")


def read_secret(path: str) -> bytes | None:
    """None unless it is a readable regular file within the limit, with no link on the way to it."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | getattr(os, "O_NOFOLLOW_ANY", os.O_NOFOLLOW))
    except OSError:
        return None
    try:
        found, opened = os.fstat(descriptor), f"/proc/self/fd/{descriptor}"
        if not stat.S_ISREG(found.st_mode) or found.st_size > MAX_SECRET_BYTES:
            return None
        # macOS has no /proc, and its O_NOFOLLOW_ANY has seen to this.
        if os.path.islink(opened) and os.readlink(opened) != path:
            return None
        return os.read(descriptor, MAX_SECRET_BYTES)
    finally:
        os.close(descriptor)


def ignore_file(folder: str, environ: Mapping[str, str]) -> str:
    """The path of the user's own ignore patterns. Reading a setting runs nothing."""
    own = {
        name: environ[name] for name in ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL") if name in environ
    }
    named = os.fsdecode(_git(folder, own, "config", "--type=path", "--get", "core.excludesFile") or b"")
    settings = own.get("XDG_CONFIG_HOME") or os.path.join(own.get("HOME", "/"), ".config")
    return os.path.realpath(os.path.join(folder, named.rstrip("\n") or f"{settings}/git/ignore"))


@lru_cache(maxsize=4096)
def _look_up(git_folder: str, index: str, name: str, _version: object) -> Tracked | None:
    if not _may_list(index, name):
        return None
    with _borrowing(git_folder, index) as git:
        listed = git("ls-files", "-z", "--stage", "--debug", "--", name) or b""
        entry = _INDEX_ENTRY.match(listed)
        if not entry or listed.count(b"\0") != 1 or int(entry["flags"], 16) & _INTENT_TO_ADD:
            return None
        blob = entry["id"].decode()
        size = git("cat-file", "-s", blob)
        if size is None or max(int(size), int(entry["size"])) > MAX_SECRET_BYTES:
            return None
        if (content := git("cat-file", "blob", blob)) is None:
            return None
        last = (git("rev-parse", "--verify", f"HEAD:{name}") or b"").strip()
        committed = content if last == entry["id"] else last and _blob(git, last)
    modified_ns = int(entry["seconds"]) * 10**9 + int(entry["ns"])
    return Tracked(content, committed, entry["mode"] == b"755", int(entry["size"]), modified_ns)


def _blob(git: Callable[..., bytes | None], name: bytes) -> bytes:
    """Empty if it is missing, or over the limit."""
    size = int(git("cat-file", "-s", name.decode()) or 0)
    return git("cat-file", "blob", name.decode()) or b"" if 0 < size <= MAX_SECRET_BYTES else b""


@contextmanager
def _borrowing(git_folder: str, index: str) -> Iterator[Callable[..., bytes | None]]:
    """Runs git in an empty repository with this one's index, objects and references."""
    own = os.path.dirname(index)
    formats = "".join(f"{line}\n" for line in _FORMATS.findall(read_small_file(f"{git_folder}/config")))
    texts = {
        "HEAD": read_small_file(f"{own}/HEAD"),
        "config": f"[core]\nrepositoryformatversion=1\n[extensions]\n{formats}",
    }
    parts = [f"{git_folder}/{name}" for name in ("objects", "refs", "packed-refs", "reftable")]
    parts += (f"{own}/{name}" for name in ("FETCH_HEAD", "ORIG_HEAD", "logs"))
    with tempfile.TemporaryDirectory(prefix="shellgate-git-") as empty:
        for name, text in texts.items():
            with open(f"{empty}/{name}", "wb") as file:
                file.write(os.fsencode(text))
        for part in (*parts, index, *glob.glob(f"{glob.escape(own)}/sharedindex.*")):
            if not os.path.islink(part):
                os.symlink(part, f"{empty}/{os.path.basename(part)}")
        env = {"GIT_DIR": empty, "GIT_CONFIG_NOSYSTEM": "1", "GIT_LITERAL_PATHSPECS": "1"}
        yield partial(_git, empty, env)


def _may_list(index: str, name: str) -> bool:
    """Spares most files a run of git. An index spells out its names, unless it is compressed or split."""
    try:
        with open(index, "rb", opener=lambda path, flags: os.open(path, flags | os.O_NONBLOCK)) as file:
            content = file.read(_MAX_SEARCHED_BYTES) or b""
    except OSError:
        return False
    is_plain = content[:8] in _PLAIN_HEADERS and len(content) < _MAX_SEARCHED_BYTES
    return not is_plain or os.fsencode(name) + b"\0" in content or _SPLIT_EXTENSION in content


def _git(folder: str, env: Mapping[str, str], *arguments: str) -> bytes | None:
    if not (program := shutil.which("git", path=_SYSTEM_FOLDERS)):
        return None
    try:
        return subprocess.check_output(
            [program, *arguments],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_GIT_SECONDS,
        )
    except (OSError, subprocess.SubprocessError):
        return None

"""Where the parts of a git repository lie.

A confined command can write git's pointer files, so one counts only if the folder that it names points back.
"""

import os
import re
from contextlib import suppress
from typing import NamedTuple

from shellgate_policy.support.paths import ancestors, home, is_within, read_small_file

_WORK_TREE_SETTING = re.compile(r"^\s*worktree\s*=\s*(.*?)\s*$", re.MULTILINE)


class Repository(NamedTuple):
    """A git repository, as seen from one of its checkouts."""

    checkout: str
    git_folder: str
    """The one that all its worktrees share."""
    worktrees: tuple[str, ...]
    """The other checkouts."""


def repository_around(folder: str) -> Repository | None:
    """A repository of the whole home folder, as for dotfiles, does not count for the folders in it."""
    checkout = next((up for up in (folder, *ancestors(folder)) if os.path.lexists(f"{up}/.git")), None)
    if checkout is None or (checkout != folder and is_within(home(), checkout)):
        return None
    git_folder = _git_folder(checkout)
    if not (git_folder and os.path.isfile(f"{git_folder}/HEAD") and os.path.isdir(f"{git_folder}/objects")):
        return None
    others = [os.path.dirname(git_folder)] if os.path.basename(git_folder) == ".git" else []
    with suppress(OSError):
        records = (f"{git_folder}/worktrees/{name}" for name in sorted(os.listdir(f"{git_folder}/worktrees")))
        others += (os.path.dirname(_follow(f"{record}/gitdir")) for record in records)
    return Repository(
        checkout,
        git_folder,
        tuple(
            o for o in others if o != checkout and not is_within(home(), o) and _git_folder(o) == git_folder
        ),
    )


def index_file(checkout: str) -> str:
    """For a checkout that `repository_around` has found."""
    pointer = f"{checkout}/.git"
    return f"{pointer if os.path.isdir(pointer) else _follow(pointer)}/index"


def _git_folder(checkout: str) -> str | None:
    pointer = f"{checkout}/.git"
    if os.path.islink(pointer):
        return None
    if os.path.isdir(pointer):
        return pointer
    own = _follow(pointer)
    if os.path.basename(os.path.dirname(own)) == "worktrees" and _follow(f"{own}/gitdir") == pointer:
        return own.rsplit("/", 2)[0]
    trees = _WORK_TREE_SETTING.findall(read_small_file(f"{own}/config"))
    return own if [os.path.realpath(os.path.join(own, tree)) for tree in trees] == [checkout] else None


def _follow(pointer: str) -> str:
    way = read_small_file(pointer).strip().removeprefix("gitdir: ")
    return os.path.realpath(os.path.join(os.path.dirname(pointer), way))

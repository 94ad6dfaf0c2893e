"""A plan for a back end that cannot mount: each path stays where it is, and variables lead to the rest.

HOME becomes a folder of links to what the plan shows of the real one. So a program finds its private cache
and its settings without their credentials, and finds all else absent, which it takes better than a refusal.
"""

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache

from shellgate_daemon.sandbox.plan.scratch import Scratch
from shellgate_daemon.support.folders import folder_descriptor
from shellgate_policy.isolation.access import TEMP_FOLDERS
from shellgate_policy.isolation.mounts import Kind, Mount
from shellgate_policy.support.paths import ancestors, is_within, names_of

_REMEMBERED = 256
_PATH = re.compile(r"(?<![^\s:=])/[^:]*")


class Relocation:
    """Making it also makes the folders and the links."""

    def __init__(self, mounts: Sequence[Mount], home: str, scratch: Scratch) -> None:
        self.mounts: list[Mount] = []
        """Each is about its own path, though a hidden one names its decoy. Temp folders stay PRIVATE."""
        self._real_home = home
        self._places: dict[str, str | None] = {}
        """Where a command finds what each mount shows. None if it shows nothing."""
        self._private: dict[str, str] = {}
        self.rewritten = lru_cache(_REMEMBERED)(self._rewritten)
        scratch.prepare([])
        for mount in mounts:
            self._add(mount)
        links = {path: place for path, place in self._places.items() if place and path not in TEMP_FOLDERS}
        links |= {m.path: self._moved(os.path.realpath(m.path)) for m in mounts if m.kind is Kind.LINK}
        in_home = {}
        for path, place in sorted(links.items()):
            around = next((up for up in ancestors(path) if up in links), None)
            if around is None and is_within(path, home):
                in_home[path.removeprefix(home)] = place
            elif around and (top := self._private_around(path)):
                private = self._private[top]
                if is_within(links[around], private) and not is_within(place, private):
                    _link(private, path.removeprefix(top), place)
        is_shown = any(each in links for each in (home, *ancestors(home)))
        self._home = home if is_shown else _make_home(in_home, scratch)
        if not is_shown:
            self.mounts.append(Mount(Kind.READ_ONLY, self._home, self._home))

    def variables(self, env: Mapping[str, str], *, keeps_home: bool) -> dict[str, str]:
        """Those that must change."""
        moved = {name: self.rewritten(value) for name, value in env.items() if "/" in value}
        # Git stops at settings that it cannot read, and HOME does not lead it to these.
        git = {"GIT_CONFIG_SYSTEM": "/etc/gitconfig"}
        if keeps_home:
            git["GIT_CONFIG_GLOBAL"] = f"{self._real_home}/.gitconfig"
        else:
            moved["HOME"] = self._home
        moved |= {
            name: new for name, old in git.items() if name not in env and (new := self._moved(old)) != old
        }
        return {name: value for name, value in moved.items() if value != env.get(name)}

    def _rewritten(self, text: str) -> str:
        """For a path, a list of paths, or an option that ends in one."""
        return _PATH.sub(lambda found: self._moved(found[0]), text)

    def _moved(self, path: str) -> str:
        top = next((each for each in (path, *ancestors(path)) if each in self._places), "")
        return place + path.removeprefix(top) if (place := self._places.get(top)) else path

    def _private_around(self, path: str) -> str | None:
        return next((up for up in ancestors(path) if up in self._private), None)

    def _add(self, mount: Mount) -> None:
        kind, path, source = mount
        if kind is Kind.PIN or (kind is Kind.PRIVATE and path in TEMP_FOLDERS):
            self.mounts.append(mount)
        elif kind in (Kind.PRIVATE, Kind.CACHE):
            if around := self._private_around(path):
                place = self._private[around] + path.removeprefix(around)
            else:
                os.makedirs(
                    place := f"{source}/merged" if kind is Kind.CACHE else source, 0o700, exist_ok=True
                )
                self.mounts.append(Mount(Kind.WRITABLE, place, place))
                self._private[path] = place
            self._places[path] = place
            # A virtual environment may link into the user's cache.
            self.mounts.append(Mount(Kind.READ_ONLY if kind is Kind.CACHE else Kind.HIDDEN, path, path))
        elif kind is not Kind.LINK:
            self._places[path] = None if kind is Kind.HIDDEN else source
            self.mounts.append(Mount(kind, source, source))
            if source != path:
                self.mounts.append(Mount(Kind.HIDDEN, path, source))


def _make_home(links: Mapping[str, str], scratch: Scratch) -> str:
    """Other links make another folder, so none changes under a running command."""
    home = scratch.folder_for(f"{links!a}/home", Kind.LINK)
    if not os.path.isdir(home):
        with tempfile.TemporaryDirectory(dir=os.path.dirname(home)) as temp:
            os.mkdir(draft := f"{temp}/home")
            for path, place in links.items():
                _link(draft, path, place)
            with suppress(OSError):  # Another call may have been quicker.
                os.rename(draft, home)
    return home


def _link(top: str, path: str, target: str) -> None:
    """A command may have changed what is below `top`, so no link is followed there."""
    *folders, name = names_of(path)
    for count, folder in enumerate(folders):
        with suppress(OSError), folder_descriptor(top, folders[:count]) as parent:
            os.mkdir(folder, dir_fd=parent)
    with suppress(OSError), folder_descriptor(top, folders) as parent:
        with suppress(OSError):
            if os.readlink(name, dir_fd=parent) != target:
                os.unlink(name, dir_fd=parent)
        os.symlink(target, name, dir_fd=parent)

"""What every confined command sees of the machine. Rules and approvals add to it; all else is absent."""

import glob
import os
import pwd
import re
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache

from shellgate_policy.isolation.observations import Observations
from shellgate_policy.isolation.settings_files import local_sources, named_by_git, without_credentials
from shellgate_policy.support.paths import ancestors, home, is_within, read_small_file, resolve
from shellgate_policy.support.repository import repository_around
from shellgate_policy.toolchains import Toolchain, toolchains

_VIRTUAL_ENVIRONMENTS = (".venv", "venv", "env")
_BASE_PYTHON = re.compile(r"^home\s*=\s*(/.*?)\s*$", re.MULTILINE)
# WSL puts Windows' folders on PATH. Every file there passes for a program, and none can run in a sandbox.
_WINDOWS_DRIVE = re.compile(r"/mnt/[a-z]/")
_MAX_SINGLE_PROGRAMS = 500
ACCOUNTS = "/etc/passwd"
# Like the home folder, these hold the files of many programs.
_SHARED_FOLDERS = (".local/share", ".local/state", ".config")


class Visible:
    """What one workspace's confined commands see, given their caller's environment. Paths hold no links."""

    def __init__(self, workspace: str, environ: Mapping[str, str]) -> None:
        self.workspace = workspace
        self.repository = repository_around(workspace)
        self.read_only: set[str] = set()
        """The system and the toolchains."""
        self.caches: set[str] = set()
        self.private: set[str] = set()
        self.hidden: set[str] = set()
        self.redacted: dict[str, str] = {}
        """The text to show in place of each configuration file that holds a credential, or has overrides."""
        self.links: dict[str, str] = {}
        """The links on the way to all of these, each with its text."""
        self.variables: dict[str, str] = {}
        self._seen = Observations()
        self._spelled_home = environ.get("HOME") or home()
        self.home = self._locate(self._spelled_home) or home()
        self._note_repository()
        known, search_path = (
            toolchains({**environ, "HOME": self._spelled_home}),
            environ.get("PATH", os.defpath),
        )
        self._markers = [marker for toolchain in known for marker in toolchain.markers]
        for toolchain in known:
            self._add_toolchain(toolchain, search_path)
        for folder in dict.fromkeys(search_path.split(os.pathsep)):
            if os.path.isabs(folder) and not _WINDOWS_DRIVE.match(folder):
                self._add_programs(folder)
        for name in _VIRTUAL_ENVIRONMENTS:
            self._add_base_python(f"{workspace}/{name}")
        self._add_account()
        self.hidden = {*self.hidden, *_closed_to_others("/etc")} - set(self.projects)

    @property
    def projects(self) -> list[str]:
        """The workspace and the parts of its repository."""
        found = self.repository
        return [self.workspace, *((found.checkout, found.git_folder, *found.worktrees) if found else ())]

    def shows(self, path: str) -> bool:
        """Whether a confined command finds the user's own file at this path, which must hold no link."""
        for each in (path, *ancestors(path)):
            if each in self.hidden:
                return False
            if each in self.read_only or each in self.caches or each in self.projects:
                return True
        return False

    def is_current(self) -> bool:
        return self._seen.still_hold()

    def _note_repository(self) -> None:
        for folder in (self.workspace, *ancestors(self.workspace)):
            self._seen.exists(f"{folder}/.git/HEAD")
            if self._seen.exists(f"{folder}/.git") and not os.path.isdir(f"{folder}/.git"):
                self._seen.note(f"{folder}/.git")
        if self.repository:
            self._seen.note(f"{self.repository.git_folder}/worktrees")
            for worktree in self.repository.worktrees:
                self._seen.exists(worktree)

    def _add_toolchain(self, toolchain: Toolchain, search_path: str) -> None:
        for path in (*toolchain.installs, *toolchain.folders):
            self._show(path)
        for path in toolchain.settings:
            self._show_settings(path, is_git=toolchain.name == "git")
        for paths, found in ((toolchain.caches, self.caches), (toolchain.private, self.private)):
            found.update(real for path in paths if (real := self._locate(path)) and self._is_narrow(real))
        self.hidden.update(
            os.path.realpath(path) for path in toolchain.credentials if self._seen.exists(path)
        )
        if toolchain.variables and (
            not toolchain.programs or any(shutil.which(name, path=search_path) for name in toolchain.programs)
        ):
            self.variables.update(toolchain.variables)
            if toolchain.overrides:
                self._override(toolchain.settings[0], toolchain.overrides)

    def _add_account(self) -> None:
        """Java takes the home folder from the list of accounts, and no directory service answers inside."""
        self._seen.note(ACCOUNTS)
        own, lines = _account(self._spelled_home), read_small_file(ACCOUNTS).splitlines()
        if own not in lines and (real := self._show(ACCOUNTS)):
            others = (line for line in lines if line.split(":")[2:3] != [str(os.getuid())])
            self.redacted[real] = "\n".join((own, *others, ""))

    def _override(self, path: str, overrides: Mapping[str, str]) -> None:
        if real := self._locate(path):
            lines = (f"{name}={value}" for name, value in overrides.items())
            self.redacted[real] = "\n".join((without_credentials(read_small_file(real)), *lines, ""))
            self.read_only.add(real)

    def _show_settings(self, path: str, *, is_git: bool, depth: int = 0) -> None:
        self._seen.note(path)
        if depth > 10 or not os.path.isfile(path) or not (real := self._show(path)):
            return
        text = read_small_file(real)
        if (shown := without_credentials(text)) != text:
            self.redacted[real] = shown
        for source in local_sources(text):
            self._show(source)
        for named, is_include in named_by_git(path, text, self._spelled_home) if is_git else ():
            if is_include:
                self._show_settings(named, is_git=True, depth=depth + 1)
            else:
                self._show(named)

    def _add_programs(self, folder: str) -> None:
        """A folder on PATH is shown whole only if it holds nothing but programs."""
        if not (real := self._locate(folder)) or is_within(real, self.workspace):
            self._add_base_python(os.path.dirname(folder))
            return
        self._seen.note(real)
        self._add_installation(f"{real}/program")
        with suppress(OSError), os.scandir(real) as listing:
            entries = [entry for entry in listing if entry.name != "__pycache__"]
            if not self.shows(real):
                programs = sorted(entry.path for entry in entries if _is_program(entry.path))
                for path in [real] if len(programs) == len(entries) else programs[:_MAX_SINGLE_PROGRAMS]:
                    self._show(path)
            targets = {os.path.realpath(entry): entry.path for entry in entries if entry.is_symlink()}
            for target, link in targets.items():
                if _is_program(target) and self._locate(link) and not self._add_installation(target):
                    self._show(link)

    def _add_installation(self, program: str) -> bool:
        """Shows the installation that a program belongs to. Returns whether that is in view."""
        if self.shows(program):
            return True
        application = os.path.dirname(program).removesuffix("/bin") if program.startswith("/opt/") else ""
        for folder in filter(self._is_narrow, ancestors(program)):
            if folder == "/opt" or os.path.lexists(f"{folder}/.git"):
                break
            if folder == application or any(glob.glob(marker, root_dir=folder) for marker in self._markers):
                self._show(folder)
                self._add_base_python(folder)
                return True
        return False

    def _add_base_python(self, environment: str) -> None:
        """A command may have written the file, so it counts only if it leads to a Python."""
        self._seen.note(f"{environment}/pyvenv.cfg")
        for folder in _BASE_PYTHON.findall(read_small_file(f"{environment}/pyvenv.cfg")):
            prefix = os.path.dirname(folder)
            if glob.glob("lib/python3*/os.py", root_dir=prefix):
                self._show(prefix)

    def _show(self, path: str) -> str | None:
        real = self._locate(path) if self._seen.exists(path) else None
        if real is None or not self._is_narrow(real):
            return None
        self.read_only.add(real)
        return real

    def _locate(self, path: str) -> str | None:
        """None if it goes by a link in the workspace, which a command could point anywhere."""
        real, links = resolve(path)
        if any(is_within(link, self.workspace) for link in links):
            return None
        self.links.update(links)
        return real

    def _is_narrow(self, folder: str) -> bool:
        """Whether showing it would not show the home folder, or the projects beside the workspace."""
        shared = (f"{self.home}/{name}" for name in _SHARED_FOLDERS)
        return not any(is_within(path, folder) for path in shared) and (
            folder in ("/usr", "/etc") or not is_within(self.workspace, folder)
        )


def visible(workspace: str, environ: Mapping[str, str]) -> Visible:
    """The same object for as long as what it was worked out from is unchanged."""
    slot = _slot(workspace, frozenset(environ.items()))
    if not slot or not slot[0].is_current():
        slot[:] = [Visible(workspace, environ)]
    return slot[0]


@lru_cache(maxsize=32)
def _slot(*_: object) -> list[Visible]:
    return []


def _account(home_folder: str) -> str:
    """The user's line in the list of accounts. In a container there may be none to start from."""
    try:
        name, _, uid, gid, full_name, _, shell = pwd.getpwuid(os.getuid())
    except KeyError:
        name, uid, gid, full_name, shell = "user", os.getuid(), os.getgid(), "", "/bin/sh"
    return f"{name}:x:{uid}:{gid}:{full_name}:{home_folder}:{shell}"


def _is_program(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK) and not os.path.basename(path).startswith(".")


def _closed_to_others(folder: str) -> Iterator[str]:
    """The system's files that this user can read but not everyone can, such as a server's keys."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                if entry.is_symlink() or not os.access(entry, os.R_OK):
                    continue
                if not entry.stat().st_mode & stat.S_IROTH:
                    yield entry.path
                elif entry.is_dir():
                    yield from _closed_to_others(entry.path)

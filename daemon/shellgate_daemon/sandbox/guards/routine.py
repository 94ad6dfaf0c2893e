"""The changes to guarded paths that are part of git's everyday work, and need no question."""

import os
import re
import stat
from contextlib import suppress

from shellgate_daemon.gate.call_gate import CallGate
from shellgate_daemon.process.held_calls import HeldCall
from shellgate_daemon.process.keeper.linux import lineage
from shellgate_daemon.sandbox.git import read_file
from shellgate_daemon.sandbox.guards import git_content, host
from shellgate_daemon.sandbox.guards.calls import Change, Verb
from shellgate_daemon.sandbox.guards.consent import Consent
from shellgate_daemon.sandbox.guards.git_places import (
    TODO,
    is_being_initialized,
    is_git_folder,
    is_rebase_state,
)
from shellgate_daemon.sandbox.guards.paths import Guarded, GuardedPaths
from shellgate_daemon.sandbox.guards.review import Review
from shellgate_policy.model.actions import Effect, Run, Write
from shellgate_policy.model.decision import Verdict
from shellgate_policy.model.locations import PROJECT_FILES
from shellgate_policy.support.logins import PLACEHOLDER, with_logins_of
from shellgate_policy.support.paths import ancestors

_CONFIGS = ("config", "config.worktree")
_POINTERS = (".git", "commondir")
# Git makes such a link to learn whether the file system has links.
_TRIAL_LINK = re.compile(r".*/t[A-Za-z0-9]{6} -> testing")
_MAX_KEYS_LENGTH = 300


def is_git(pid: int) -> bool:
    """Any program can take the name, so it only decides when content is checked, never whether."""
    with suppress(OSError), open(f"/proc/{pid}/comm", "rb") as name:
        return name.read() == b"git\n"
    return False


class GitRoutine:
    """Recognizes git's everyday work in one command."""

    def __init__(self, gate: CallGate, paths: GuardedPaths, consent: Consent) -> None:
        self.review = Review(consent, self._is_harmless)
        self._gate = gate
        self._paths = paths
        self._rules = paths.rules
        self._consent = consent
        self._made: set[str] = set()
        """The guarded paths that the command has made in this way."""

    def starts_config(self, change: Change) -> bool:
        """libgit2, as in `cargo new`, makes an empty config, and then saves it as git does."""
        folder, path = os.path.dirname(change.path), change.path
        is_new = change.verb is Verb.OPEN and f"{folder}/hooks" in self._made and not os.path.lexists(path)
        return is_new and path == f"{folder}/config" and is_being_initialized(folder)

    def start_config(self, change: Change, call: HeldCall) -> None:
        """The program cannot write through the descriptor that it gets."""
        host.perform(change._replace(flags=change.flags & ~os.O_ACCMODE | os.O_EXCL), call)
        self._made.add(change.path)

    def saves_config(self, change: Change) -> bool:
        """Git saves a config by renaming its lock file."""
        is_commit = change.verb is Verb.RENAME and change.source == f"{change.path}.lock"
        return is_commit and self._role(change.path) in _CONFIGS

    async def save_config(self, guarded: Guarded) -> bool:
        """Writes the very text that it has checked. False if that is refused."""
        path, lock = guarded.path, f"{guarded.path}.lock"
        exists = os.path.lexists(path)
        old, new = read_file(path) if exists else "", read_file(lock)
        if new is None:
            return False
        new = with_logins_of(old or "", new)
        if new.count(PLACEHOLDER) > (old or "").count(PLACEHOLDER):
            await self._consent.report(
                Write(path), f"{path} was not saved, as that would lose a login in it."
            )
            return False
        is_new = path in self._made or not exists
        keys = git_content.risky_keys(path, old or "", new, is_new=is_new, pushed_to=self._pushed_to())
        danger = (
            f"The change to {', '.join(keys)[:_MAX_KEYS_LENGTH]} can make git run code, or push elsewhere."
        )
        if (keys or old is None) and not await self._consent.ask(
            guarded._replace(danger=danger * bool(keys))
        ):
            return False
        host.overwrite(path, new, stat.S_IMODE(os.lstat(lock).st_mode) & 0o666)
        host.remove(lock)
        if is_new:
            self._made.add(path)
        return True

    def explained(self, guarded: Guarded, pid: int) -> Guarded:
        """No command may write a policy file. But a person may let git check one out."""
        if os.path.basename(guarded.path) in PROJECT_FILES and is_git(pid):
            return guarded._replace(danger="Git is about to change this project's shellgate policy.")
        return guarded

    def accepts(self, change: Change, guarded: Guarded, pid: int) -> bool:
        """Whether the change may go ahead with no question. Its result may be up for review."""
        path = guarded.path
        if self._consent.is_given(guarded):
            return True
        if change.verb is Verb.LINK:
            return False
        if change.verb in (Verb.UNLINK, Verb.RMDIR) or path != change.path:
            return path in self._made or guarded.verdict is None or self._may_remove(change, path, pid)
        is_new = not os.path.lexists(path)
        if (accepted := self._may_write(change, guarded, pid)) and is_new:
            self._made.add(path)
        return accepted

    def _may_remove(self, change: Change, path: str, pid: int) -> bool:
        if is_rebase_state(path):
            return True
        is_record = self._role(path) in (*_POINTERS, "config.worktree")
        return is_git(pid) and (change.verb is Verb.RMDIR or is_record or self._is_copy(path))

    def _may_write(self, change: Change, guarded: Guarded, pid: int) -> bool:
        verb, path, role = change.verb, guarded.path, self._role(guarded.path)
        folder, name = os.path.split(path)
        if verb is Verb.MKDIR and role == "hooks":
            return True
        if verb is Verb.CHMOD:
            return path in self._made or (role in _CONFIGS and is_git(pid))
        if name.endswith(".sample") and self._role(folder) == "hooks":
            return verb is Verb.OPEN and folder in self._made
        gits = [process for process in lineage(pid) if is_git(process[0])]
        if is_rebase_state(path):
            is_file = verb is Verb.OPEN or (verb is Verb.RENAME and read_file(change.source) is not None)
            # The editor of `git rebase -i` writes it too, so the outermost git answers for it.
            if accepted := bool(gits) and is_file and name == TODO:
                self.review.expect(guarded, gits[-1])
            return accepted
        if not is_git(pid):
            return False
        original = self._original(path)
        if verb is Verb.SYMLINK:
            is_trial = guarded.verdict is None and _TRIAL_LINK.fullmatch(f"{path} -> {change.source}")
            return bool(is_trial) or change.source == _link_text(original)
        if verb is Verb.MKDIR:
            return original is not None and os.path.isdir(original)
        # A new checkout's own policy can only tighten, and only in there.
        if name in PROJECT_FILES and folder != self._rules.workspace:
            return verb is Verb.OPEN and not self._made.isdisjoint(
                (f"{folder}/.git", f"{folder}/.git/config")
            )
        if accepted := verb is Verb.OPEN and (role in _POINTERS or original is not None):
            self.review.expect(guarded, gits[0])
        return accepted

    def _is_harmless(self, path: str) -> bool:
        if os.lstat(path).st_nlink > 1:
            return False
        if self._role(path) in _POINTERS:
            return git_content.leads_to_guarded_files(path, self._rules)
        return self._is_copy(path)

    def _role(self, path: str) -> str:
        """The name of one of git's control files. Empty for the workspace's own `.git`, which stays put."""
        if (name := os.path.basename(path)) == ".git":
            return "" if path == f"{self._rules.workspace}/.git" and path not in self._made else name
        access = self._rules.at(path)
        is_control_file = access.guarded or is_git_folder(os.path.dirname(path))
        return name if is_control_file and access.write is not Verdict.DENY else ""

    def _original(self, path: str) -> str | None:
        """The workspace's own file, if `path` is its counterpart in another checkout."""
        workspace = self._rules.workspace
        if ".git/" in f"{path}/":
            return None
        others = [up for up in ancestors(path) if up not in ("/", workspace)]
        for place in (workspace + path.removeprefix(up) for up in reversed(others)):
            is_guarded = os.path.lexists(place) and self._paths.find(place, is_folder=os.path.isdir(place))
            if is_guarded and not self._rules.at(place).hides:
                return place
        return None

    def _is_copy(self, path: str) -> bool:
        """A worktree's `.envrc` that equals the workspace's holds nothing new to the user."""
        original = self._original(path)
        content = (read_file(path), _link_text(path))
        return (
            original is not None
            and content != (None, None)
            and content == (read_file(original), _link_text(original))
        )

    def _pushed_to(self) -> set[str]:
        actions = (ruling.action for ruling in self._gate.permit.cleared_rulings())
        pushes = (each for each in actions if isinstance(each, Run) and Effect.PUBLISHES in each.effects)
        return {word for each in pushes for word in each.invocation.words[2:] if isinstance(word, str)}


def _link_text(path: str | None) -> str | None:
    return os.readlink(path) if path and os.path.islink(path) else None

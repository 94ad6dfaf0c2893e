"""Masks the secrets that no mount hides: what git holds, copies, and logins where no sandbox can start.

A copy is what a program made of a file that it was lent, perhaps under an earlier daemon.
"""

import asyncio
import os
from collections.abc import Hashable, Iterable, Iterator
from functools import cache, partial

from shellgate_daemon.gate.lent_files import LentFiles
from shellgate_daemon.masking.masks import Masks
from shellgate_daemon.masking.values import secret_values, values_of
from shellgate_policy.engine import Policy
from shellgate_policy.isolation.access import PathRules, in_force, settings_names
from shellgate_policy.isolation.observations import Observations
from shellgate_policy.isolation.settings_files import credentials_in
from shellgate_policy.model.decision import Verdict
from shellgate_policy.model.requests import Context
from shellgate_policy.support.globs import NO, YES
from shellgate_policy.support.logins import new_logins
from shellgate_policy.support.repository import repository_around
from shellgate_policy.support.tracked import STASH_LOG, Edit, read_secret, stashed, uncommitted

_SETTINGS_LENGTH = 32 << 10


class ExposedSecrets:
    """Keeps each workspace's masks up to date with its settings files, its repository and its past loans."""

    def __init__(self, lent: LentFiles) -> None:
        self.lent = lent
        self._seen: dict[Hashable, Observations] = {}

    async def mask(
        self, masks: Masks, policy: Policy, workspace: str, principal: str, *, has_bare_git: bool
    ) -> None:
        """With `has_bare_git`, git is about to run unconfined, where it reads the real secret files."""
        # A rule that only may hold hides its files too.
        now = in_force(policy, Context(workspace, workspace, os.environ, principal))
        applying = {rule: YES if match else NO for rule, match in now.items()}
        key = (workspace, principal, policy.revision, *applying.values())
        if not has_bare_git and key in self._seen and self._seen[key].still_hold():
            return
        seen, rules = Observations(), cache(partial(PathRules, policy, workspace, principal, (), applying))

        def is_secret(path: str) -> bool:
            return rules().at(path).read is Verdict.DENY

        def find() -> Iterator[str]:
            names = {*settings_names(policy), ".git/config"}  # Which also tells of a new repository.
            paths = {f"{workspace}/{name}" for name in names}
            if repository := repository_around(workspace):
                paths.add(f"{repository.git_folder}/config")
                paths.update(f"{repository.checkout}/{name}" for name in names)
                seen.note(f"{repository.git_folder}/{STASH_LOG}")
                yield from _new_values(stashed(repository, is_secret))
                yield from _new_values(uncommitted(repository, is_secret) if has_bare_git else ())
            seen.note(self.lent.record_of(workspace))
            for path in self.lent.paths(workspace):
                seen.note(path)
                yield from values_of(path, read_secret(path), with_words=False)
            for path in paths:
                seen.note(path)
                yield from new_logins(path)
                # A mask costs less than hiding the file, so it also takes what only may be a login.
                yield from credentials_in(os.fsdecode(read_secret(path) or b"")[:_SETTINGS_LENGTH])

        if values := await asyncio.to_thread(lambda: set(find())):
            masks.add(values)
        self._seen[key] = seen


def _new_values(edits: Iterable[Edit]) -> Iterator[str]:
    for edit in edits:
        yield from secret_values(os.fsdecode(edit.new)) - secret_values(os.fsdecode(edit.old))

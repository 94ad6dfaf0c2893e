"""The policy in force for each workspace, reloaded when its files change."""

import asyncio
import logging
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeAlias

from shellgate_policy.rules.layers import Policy, Sources, load_policy

from shellgate_daemon.audit.log import AuditLog
from shellgate_daemon.environment import base_environment
from shellgate_daemon.errors import DaemonError, PreconditionError
from shellgate_policy.errors import PolicyError

log = logging.getLogger(__name__)

_POLL_SECONDS = 1.0
_MAX_WORKSPACES = 256

_Stamps: TypeAlias = dict[str, tuple[int, ...] | None]


@dataclass(frozen=True, slots=True)
class InForce:
    policy: Policy
    environ: Mapping[str, str]
    """What commands inherit under this policy."""
    stamps: _Stamps
    error: str = ""
    """Why the newest files were not taken."""


class Policies:
    def __init__(self, sources: Sources, audit: AuditLog) -> None:
        self._sources = sources
        self._audit = audit
        self._loaded: dict[str, InForce] = {}
        self._loading = asyncio.Lock()

    async def current(self, workspace: str) -> InForce:
        """Looks at the files on every call, so that a saved change holds for the very next command."""
        if fresh := self._unchanged(workspace):
            return fresh
        async with self._loading:
            return self._unchanged(workspace) or await self._reload(workspace)

    async def watch(self) -> None:
        """Reports changes and mistakes without waiting for a command."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            for workspace in self._sources.roots:
                with suppress(DaemonError):
                    await self.current(workspace)

    def _unchanged(self, workspace: str) -> InForce | None:
        known = self._loaded.get(workspace)
        return known if known and _stamp(known.stamps) == known.stamps else None

    async def _reload(self, workspace: str) -> InForce:
        known = self._loaded.get(workspace)
        outcome, stamps = await asyncio.to_thread(self._load, workspace, list(known.stamps) if known else [])
        if isinstance(outcome, Policy):
            loaded = InForce(outcome, base_environment(outcome.settings.env), stamps)
        elif known:
            loaded = replace(known, stamps=stamps, error=str(outcome))
        else:
            raise PreconditionError("BAD_POLICY", f"The policy cannot be loaded: {outcome}")
        if not known or (known.policy.revision, known.error) != (loaded.policy.revision, loaded.error):
            await self._report(workspace, loaded)
        self._remember(workspace, loaded)
        return loaded

    def _load(self, workspace: str, files: list[str]) -> tuple[Policy | PolicyError, _Stamps]:
        """Stamps are taken before the reading, or a change during it would be missed for good."""
        while True:
            stamps = _stamp(files)
            outcome: Policy | PolicyError
            try:
                outcome = load_policy(self._sources, workspace)
                needed = list(outcome.files)
            except PolicyError as error:
                outcome, needed = error, [*files, error.file]
            if stamps.keys() >= set(needed):
                return outcome, {file: stamps[file] for file in needed}
            files = needed

    async def _report(self, workspace: str, loaded: InForce) -> None:
        facts = {"workspace": workspace, "revision": loaded.policy.revision}
        if loaded.error:
            log.error("kept the last good policy", extra=facts | {"error": loaded.error})
        else:
            log.info("loaded the policy", extra=facts)
        await self._audit.policy(workspace, loaded.policy.revision, loaded.error)

    def _remember(self, workspace: str, loaded: InForce) -> None:
        self._loaded[workspace] = loaded
        if len(self._loaded) > _MAX_WORKSPACES + len(self._sources.roots):
            del self._loaded[next(name for name in self._loaded if name not in self._sources.roots)]


def _stamp(files: Iterable[str]) -> _Stamps:
    stamps: _Stamps = {}
    for file in files:
        try:
            found = os.stat(file)
            stamps[file] = (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
        except (OSError, ValueError):
            stamps[file] = None
    return stamps

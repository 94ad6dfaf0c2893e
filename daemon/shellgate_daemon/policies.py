"""The policy in force for each workspace, reloaded when its files change."""

import asyncio
import logging
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeAlias

from shellgate_daemon.audit.log import AuditLog
from shellgate_daemon.environment import base_environment
from shellgate_daemon.errors import DaemonError, PreconditionError, RefusedError, StartupError
from shellgate_daemon.files import Stamp, stamp
from shellgate_daemon.fleet.feed import Feed
from shellgate_policy.decision import Layer
from shellgate_policy.errors import PolicyError
from shellgate_policy.rules.layers import MANAGED_FILE, Policy, PolicyText, Sources, load_policy

log = logging.getLogger(__name__)

_POLL_SECONDS = 1.0
_MAX_WORKSPACES = 256

_Stamps: TypeAlias = dict[str, Stamp]
_Bundles: TypeAlias = tuple[PolicyText, ...]


@dataclass(frozen=True, slots=True)
class InForce:
    policy: Policy
    environ: Mapping[str, str]
    """What commands inherit under this policy."""
    stamps: _Stamps
    bundles: _Bundles
    error: str = ""
    """Why the newest files were not taken."""


class Policies:
    def __init__(self, sources: Sources, audit: AuditLog, feeds: Sequence[Feed] = ()) -> None:
        self._sources = sources
        self._audit = audit
        self._feeds = feeds
        self._loaded: dict[str, InForce] = {}
        self._loading = asyncio.Lock()

    async def start(self) -> None:
        """A mistake in a policy stops the start, with no last good one to keep. A bundle may yet arrive."""
        bundles: _Bundles = ()
        with suppress(RefusedError):
            bundles = self._bundles()
        try:
            for root in self._sources.roots:
                await self._reload(root, bundles)
        except DaemonError as error:
            raise StartupError(str(error)) from error

    async def current(self, workspace: str) -> InForce:
        """Looks at the files on every call, so that a saved change holds for the very next command."""
        if fresh := self._unchanged(workspace):
            return fresh
        async with self._loading:
            return self._unchanged(workspace) or await self._reload(workspace, self._bundles())

    async def watch(self) -> None:
        """Reports changes and mistakes without waiting for a command."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            for workspace in self._sources.roots:
                with suppress(DaemonError):
                    await self.current(workspace)

    def _bundles(self) -> _Bundles:
        return tuple(text for feed in self._feeds for text in feed.policies())

    def _unchanged(self, workspace: str) -> InForce | None:
        known = self._loaded.get(workspace)
        return (
            known
            if known and known.bundles == self._bundles() and _stamp(known.stamps) == known.stamps
            else None
        )

    async def _reload(self, workspace: str, bundles: _Bundles) -> InForce:
        known = self._loaded.get(workspace)
        sources = replace(self._sources, managed=self._sources.managed + bundles)
        outcome, stamps = await asyncio.to_thread(
            _load, sources, workspace, list(known.stamps) if known else []
        )
        if isinstance(outcome, Policy):
            loaded = InForce(outcome, base_environment(outcome.settings.env), stamps, bundles)
        elif known and known.bundles == bundles and not _holds_back_managed_file(known, outcome, stamps):
            loaded = replace(known, stamps=stamps, error=str(outcome))
        else:
            if self._loaded.pop(workspace, None):
                log.error("refusing all calls", extra={"workspace": workspace, "error": str(outcome)})
                await self._audit.policy(workspace, "", str(outcome))
            raise PreconditionError("BAD_POLICY", f"The policy cannot be loaded: {outcome}")
        if not known or (known.policy.revision, known.error) != (loaded.policy.revision, loaded.error):
            await self._report(workspace, loaded)
        self._remember(workspace, loaded)
        return loaded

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


def _load(sources: Sources, workspace: str, files: list[str]) -> tuple[Policy | PolicyError, _Stamps]:
    """Stamps are taken before the reading, or a change during it would be missed for good."""
    while True:
        stamps = _stamp(files)
        outcome: Policy | PolicyError
        try:
            outcome = load_policy(sources, workspace)
            needed = list(outcome.files)
        except PolicyError as error:
            outcome, needed = error, [*files, error.file]
        if stamps.keys() >= set(needed):
            return outcome, {file: stamps[file] for file in needed}
        files = needed


def _holds_back_managed_file(known: InForce, error: PolicyError, stamps: _Stamps) -> bool:
    """If so, the last good policy must go: a user could dodge every managed change by breaking a file."""
    managed = {MANAGED_FILE}.union(
        path
        for chain in known.policy.layers
        if chain.layer == Layer.MANAGED
        for document in chain.documents
        for path in (document.name, *document.catalogs)
    )
    return error.file not in managed and any(stamps.get(file) != known.stamps.get(file) for file in managed)


def _stamp(files: Iterable[str]) -> _Stamps:
    return {file: stamp(file) for file in files}

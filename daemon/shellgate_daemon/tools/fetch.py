"""Fetch: every host and address passes the gate, and one timeout covers all but the waits for approval."""

import asyncio
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeAlias

from shellgate_daemon.call import Call
from shellgate_daemon.errors import InvalidRequestError, TooSlowError
from shellgate_daemon.events import Output
from shellgate_daemon.gate import Admission, Emit, Gate, GateEvent
from shellgate_daemon.network import SYSTEM, Network
from shellgate_daemon.output.event_log import Reader
from shellgate_daemon.policies import Policies
from shellgate_daemon.process.pool import KeeperPool
from shellgate_daemon.tools.calls import Calls, Outbox, timeout_in_force
from shellgate_daemon.tools.content import identify, media_type
from shellgate_daemon.tools.conversion import Converter
from shellgate_daemon.tools.urls import Url
from shellgate_policy.actions import Host
from shellgate_policy.requests import Direct

_ACCEPT = {
    "markdown": "text/markdown, text/x-markdown;q=0.9, text/html;q=0.8, text/plain;q=0.7, */*;q=0.1",
    "text": "text/plain, text/markdown;q=0.9, text/html;q=0.8, */*;q=0.1",
    "html": "text/html, application/xhtml+xml;q=0.9, text/plain;q=0.5, */*;q=0.1",
}


@dataclass(frozen=True, slots=True)
class Fetch:
    url: Url
    format: str = "markdown"
    timeout_ms: int = 0

    def __post_init__(self) -> None:
        if self.format not in _ACCEPT:
            raise InvalidRequestError(
                "BAD_FORMAT", f"Unknown format {self.format[:40]!r}. Use 'markdown', 'text' or 'html'."
            )


class Fetched(NamedTuple):
    url: str
    status: int
    content_type: str


FetchEvent: TypeAlias = Fetched | Output


class Fetcher:
    def __init__(self, gate: Gate, policies: Policies, pool: KeeperPool, network: Network = SYSTEM) -> None:
        self._gate = gate
        self._policies = policies
        self._network = network
        self._converter = Converter(pool)
        self._calls = Calls()

    def fetch(self, call: Call, fetch: Fetch) -> AbstractContextManager[Reader[GateEvent | FetchEvent]]:
        return self._calls.start(partial(self._fetch, call, fetch))

    async def close(self) -> None:
        await self._calls.close()

    async def _fetch(self, call: Call, fetch: Fetch, outbox: Outbox[FetchEvent]) -> None:
        from shellgate_daemon.tools.web import Browser

        limits = (await self._policies.current(call.workspace)).policy.settings.limits
        timeout_ms = timeout_in_force(fetch.timeout_ms, limits.fetch_timeout_ms, limits.max_fetch_timeout_ms)
        try:
            async with asyncio.timeout(timeout_ms / 1000) as clock:
                admit = _Admitter(self._gate, call, outbox.emit, clock)
                accept = _ACCEPT[fetch.format]
                browser = Browser(admit, self._network, accept, limits.fetch_bytes, limits.fetch_redirects)
                page = await browser.get(fetch.url)
                content_type = page.headers.get("content-type", "")
                outbox.emit(Fetched(str(page.url), page.status, media_type(content_type)))
                page.raise_for_status()
                content = identify(page.body, content_type)
                if content.is_html and fetch.format != "html":
                    content = await self._converter.convert(
                        content, str(page.url), fetch.format, call.id, limits
                    )
        except TimeoutError:
            raise TooSlowError(
                "TIMED_OUT",
                f"The fetch timed out after {timeout_ms} ms. Try again, or raise timeout_ms.",
            ) from None
        for piece in content.pieces():
            await outbox.send(Output("stdout", piece))


class _Admitter:
    """Takes one fetch's hosts through the gate, with its clock stopped."""

    def __init__(self, gate: Gate, call: Call, emit: Emit, clock: asyncio.Timeout) -> None:
        self._gate = gate
        self._call = call
        self._emit = emit
        self._clock = clock
        self._admission: Admission | None = None

    async def __call__(self, host: Host) -> None:
        now, deadline = asyncio.get_running_loop().time, self._clock.when()
        assert deadline is not None
        left = deadline - now()
        self._clock.reschedule(None)
        admit = self._gate.admit_midway if self._admission else self._gate.admit
        self._admission = await admit(self._call, Direct((host,)), self._emit, self._admission)
        self._clock.reschedule(now() + left)

"""The life of a Grep or Fetch call. It has a task of its own, so no slow client can delay its timeout."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeAlias, TypeVar

from shellgate_daemon.errors import DaemonError, InvalidRequestError, as_daemon_error, shutting_down
from shellgate_daemon.gate import GateEvent
from shellgate_daemon.output.event_log import EventLog, Reader

E = TypeVar("E")


class Outbox(Generic[E]):
    """A call's events, on their way to its one reader."""

    def __init__(self) -> None:
        self.log = EventLog[GateEvent | E]()
        self.emit = self.log.append
        self._room = asyncio.Event()
        self._room.set()
        self.log.on_room = lambda room: self._room.set() if room else self._room.clear()

    async def send(self, event: E) -> None:
        """Like `emit`, but waits while the reader is behind, and gives other calls a turn."""
        await asyncio.sleep(0)
        await self._room.wait()
        self.emit(event)


Work: TypeAlias = Callable[[Outbox[E]], Awaitable[None]]


class Calls:
    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()
        self._closed = False

    @contextmanager
    def start(self, work: Work[E]) -> Iterator[Reader[GateEvent | E]]:
        """Leaving the block stops the work."""
        if self._closed:
            raise shutting_down()
        outbox = Outbox[E]()

        async def live() -> None:
            await work(outbox)

        task = asyncio.create_task(live())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.remove)
        task.add_done_callback(lambda _: outbox.log.close(_fault(task)))
        try:
            with outbox.log.reader(lossless=True) as reader:
                yield reader
        finally:
            task.cancel()

    async def close(self) -> None:
        self._closed = True
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


def _fault(task: asyncio.Task[None]) -> DaemonError | None:
    if task.cancelled():
        return shutting_down()  # After any other cancellation, no reader is left to tell.
    fault = task.exception()
    return as_daemon_error(fault) if isinstance(fault, Exception) else None


def timeout_in_force(requested_ms: int, usual_ms: int, longest_ms: int) -> int:
    if requested_ms > longest_ms:
        raise InvalidRequestError(
            "TIMEOUT_TOO_LONG", f"timeout_ms is {requested_ms}; the limit is {longest_ms}."
        )
    return requested_ms or min(usual_ms, longest_ms)

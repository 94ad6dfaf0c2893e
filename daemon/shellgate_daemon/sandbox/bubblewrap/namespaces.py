"""The user, network and mount namespaces in which all of one caller's sandboxes in one workspace start.

They give those sandboxes one loopback, and a place for mounts that may be made only once. bubblewrap makes
them, since some systems let no other program do so, and runs the `holder` in them.
"""

import asyncio
import os
import pickle
import socket
import sys
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Hashable, Iterator, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager, suppress
from typing import Self

import shellgate_daemon
from shellgate_daemon.call import new_id
from shellgate_daemon.process.helpers import helper_environment
from shellgate_daemon.process.keeper.protocol import MARKER, Job
from shellgate_daemon.process.pool import KeeperPool
from shellgate_daemon.process.streams import Stdio
from shellgate_daemon.sandbox.bubblewrap import command, holder
from shellgate_daemon.sandbox.network.loopback import Loopback

_BOOT = f"import sys; sys.path.append(sys.argv[1]); from {holder.__name__} import main; main()"
_ISOLATION = ("--unshare-user", "--unshare-net", "--cap-add", "ALL", "--dev-bind", "/", "/")
_GONE = "the process that holds its namespaces is gone"
_START_SECONDS = 60
_LINGER_SECONDS = 30.0
_MAX_LINGERING = 1
_MAX_COMPLAINT_BYTES = 1000


def lasting_job(executable: str, argv: Sequence[str]) -> Job:
    """For a bubblewrap that runs until the daemon stops it."""
    return Job(
        executable, argv, helper_environment() | {MARKER: new_id()}, "/", timeout_ms=None, kill_grace_ms=0
    )


class Namespaces:
    """One set of shared namespaces. Its mounts start as the host's."""

    def __init__(self) -> None:
        self.loopback = Loopback(self.new_socket)
        self._parts = AsyncExitStack()
        self._descriptors: Sequence[int] = ()
        self._has_lost_holder = False
        self._calling = asyncio.Lock()
        self._complaint = bytearray()

    @property
    def is_alive(self) -> bool:
        return self._process.ended is None and not self._has_lost_holder

    @contextmanager
    def descriptors(self) -> Iterator[tuple[int, ...]]:
        """For `Stdio.namespaces`. They are copies, since another call may close the namespaces meanwhile."""
        if not self.is_alive:
            raise ConnectionResetError(_GONE)
        with ExitStack() as copies:
            yield tuple(copies.enter_context(open(os.dup(each))).fileno() for each in self._descriptors)

    async def start(self, pool: KeeperPool, executable: str) -> Self:
        """Raises a DaemonError that says why not."""
        try:
            await self._spawn(pool, executable)
            async with asyncio.timeout(_START_SECONDS):
                self._descriptors = await self.call(holder.set_up)
            for descriptor in self._descriptors:
                self._parts.callback(os.close, descriptor)
            self._parts.callback(self.loopback.close)
            await self.loopback.open()
        except BaseException as fault:
            await self.close()
            if isinstance(fault, OSError):
                cause = self._complaint[-_MAX_COMPLAINT_BYTES:].decode(errors="replace").strip().rstrip(".")
                raise command.cannot_start(cause or f"its network could not be made: {fault!r}") from fault
            raise
        return self

    async def call(
        self, function: Callable[..., list[int] | None], *arguments: object, descriptors: Sequence[int] = ()
    ) -> list[int]:
        """Has the holder run `function(*descriptors, *arguments)`, and raises the OSError that it raises.

        Returns the descriptors that it returns. Its module may import only the standard library.
        """
        # Shielded, or the answer to a cancelled call would be taken for the next one's.
        exchange = asyncio.create_task(self._exchange(pickle.dumps((function, arguments)), descriptors))
        try:
            return await asyncio.shield(exchange)
        except asyncio.CancelledError:
            exchange.add_done_callback(_discard)
            raise

    async def mount(
        self, source: str, target: str, file_system: str = "", flags: int = 0, options: str = ""
    ) -> None:
        """mount(2), for the sandboxes that start from now on. It lasts as long as the namespaces."""
        await self.call(holder.mount, source, target, file_system, flags, options)

    async def new_socket(
        self, family: int, kind: int, protocol: int = 0, address: tuple[str, int] | None = None
    ) -> socket.socket:
        """A non-blocking socket on the shared network, bound to `address` if there is one."""
        [descriptor] = await self.call(holder.new_socket, int(family), int(kind), protocol, address)
        made = socket.socket(fileno=descriptor)
        made.setblocking(False)
        return made

    async def close(self) -> None:
        await self._parts.aclose()

    async def _spawn(self, pool: KeeperPool, executable: str) -> None:
        python = [os.path.realpath(sys.executable), "-I", "-S", "-Xutf8", "-c", _BOOT]
        argv = ["bwrap", *_ISOLATION, "--", *python, os.path.dirname(shellgate_daemon.__path__[0])]
        self._holder, holders_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._parts.enter_context(self._holder).setblocking(False)
        self._parts.push_async_callback(self._let_calls_end)
        with holders_end:
            stdio = Stdio(merge_stderr=True, extra_descriptors=(holders_end.fileno(),))
            self._process = await self._parts.enter_async_context(
                pool.spawn(lasting_job(executable, argv), stdio)
            )
        self._process.streams.read(lambda _, data: self._complaint.extend(data))

    async def _let_calls_end(self) -> None:
        async with self._calling:
            pass

    async def _exchange(self, request: bytes, descriptors: Sequence[int]) -> list[int]:
        async with self._calling:
            answer, made = b"", list[int]()
            with suppress(ConnectionError):
                if self.is_alive:
                    socket.send_fds(self._holder, [request], descriptors)
                    answer, made = await receive(self._holder)
            self._has_lost_holder |= not answer
        if failure := pickle.loads(answer) if answer else ConnectionResetError(_GONE):
            raise failure
        return made


class NamespacePool:
    """Keeps each key's namespaces while a sandbox uses them, and those used last for a while after."""

    def __init__(self, keepers: KeeperPool) -> None:
        self._keepers = keepers
        self._open: dict[Hashable, Namespaces] = {}
        self._users: Counter[Hashable] = Counter()
        self._changing: dict[Hashable, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._lingering: dict[Hashable, asyncio.TimerHandle] = {}
        """Oldest first."""
        self._closing: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def using(self, key: Hashable, executable: str) -> AsyncIterator[Namespaces]:
        self._users[key] += 1
        if lingering := self._lingering.pop(key, None):
            lingering.cancel()
        try:
            async with self._changing[key]:
                if key in self._open and not self._open[key].is_alive:
                    await self._open.pop(key).close()
                if key not in self._open:
                    self._open[key] = await Namespaces().start(self._keepers, executable)
            yield self._open[key]
        finally:
            self._users[key] -= 1
            if not self._users[key]:
                self._lingering[key] = asyncio.get_running_loop().call_later(
                    _LINGER_SECONDS, self._retire, key
                )
            if len(self._lingering) > _MAX_LINGERING:
                self._retire(next(iter(self._lingering)))

    async def close(self) -> None:
        for key in list(self._lingering):
            self._retire(key)
        await asyncio.gather(*self._closing)

    def _retire(self, key: Hashable) -> None:
        self._lingering.pop(key).cancel()
        task = asyncio.create_task(self._close_if_unused(key))
        self._closing.add(task)
        task.add_done_callback(self._closing.discard)

    async def _close_if_unused(self, key: Hashable) -> None:
        """Under the lock, so that the old mounts are gone before new ones are made."""
        async with self._changing[key]:
            if not self._users[key] and key in self._open:
                await self._open.pop(key).close()


async def receive(channel: socket.socket) -> tuple[bytes, list[int]]:
    """The next message with its descriptors. It is empty if the other end has closed."""
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(channel.fileno(), ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(channel.fileno())
    message, descriptors, _, _ = socket.recv_fds(channel, holder.MAX_MESSAGE_BYTES, holder.MAX_DESCRIPTORS)
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    return message, descriptors


def _discard(exchange: asyncio.Task[list[int]]) -> None:
    for descriptor in [] if exchange.cancelled() or exchange.exception() else exchange.result():
        os.close(descriptor)

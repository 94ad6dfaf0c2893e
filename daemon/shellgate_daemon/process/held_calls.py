"""The daemon's end of the seccomp filter: the system calls that it holds, and the answers to them."""

import asyncio
import ctypes
import errno
import fcntl
import logging
import os
import select
import struct
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple, TypeAlias

from shellgate_daemon.process.keeper.seccomp import identify
from shellgate_daemon.process.keeper.syscalls import libc, pidfd_getfd, pidfd_open

log = logging.getLogger(__name__)

AT_FDCWD = -100
DONE = -1
"""The answer to a call that the daemon has carried out itself. The process sees it succeed."""

_RECEIVE, _SEND, _STILL_WAITING = 0xC0502100, 0xC0182101, 0x40082102
_ADD_DESCRIPTOR, _AT_NUMBER, _AND_ANSWER = 0x40182103, 1, 2
_NOTIFICATION = struct.Struct("QIIiIQ6Q")
_RESPONSE = struct.Struct("QqiI")
_CONTINUE = 1
_BLOCK_BYTES = 4096
# More than the kernel accepts for argv.
_MAX_BYTES = 8 << 20
_ABANDONED_CHECK_SECONDS = 1.0
_FAILED = "a held system call could not be judged, and was refused"

_IOVEC, _ONE, _Block = struct.Struct("PN"), ctypes.c_ulong(1), ctypes.c_char * _BLOCK_BYTES


class HeldCall(NamedTuple):
    """A system call that waits for the daemon's answer.

    Another thread can change its memory after the daemon has looked. So this is a guard, not a boundary.
    """

    name: str
    pid: int
    """The thread's id, as the daemon sees it."""
    arguments: tuple[int, ...]
    pointer_bytes: int
    listener: "CallListener"
    token: int

    def is_waiting(self) -> bool:
        return self.listener.control(_STILL_WAITING, struct.pack("Q", self.token))

    def answer_with(self, descriptor: int, *, close_on_exec: bool) -> None:
        """Gives the process a copy of the descriptor, as the call's result. It needs Linux 5.14."""
        self._hand_over(_AND_ANSWER, descriptor, 0, close_on_exec)

    def replace(self, argument: int, descriptor: int, *, close_on_exec: bool) -> None:
        """Puts a copy of the descriptor in the place of one of the process's."""
        self._hand_over(_AT_NUMBER, descriptor, argument & 0x7FFFFFFF, close_on_exec)

    def _hand_over(self, how: int, descriptor: int, number: int, close_on_exec: bool) -> None:
        request = struct.pack("QIIII", self.token, how, descriptor, number, os.O_CLOEXEC * close_on_exec)
        if not self.listener.control(_ADD_DESCRIPTOR, request):
            raise PermissionError(errno.EACCES, "the descriptor could not be handed over")

    @contextmanager
    def memory(self) -> Iterator["Memory"]:
        """Raises OSError if it cannot be read."""
        yield Memory(self.pid)
        self._check_waiting()

    def folder(self, argument: int) -> str:
        """The path of a `dirfd` argument, as the process sees it."""
        number = ctypes.c_int(argument).value
        return os.readlink(f"/proc/{self.pid}/cwd" if number == AT_FDCWD else f"/proc/{self.pid}/fd/{number}")

    def duplicate(self, argument: int) -> int:
        """The daemon's own descriptor for one of the process's. Raises OSError."""
        with open(f"/proc/{self.pid}/status", "rb") as status:
            process = pidfd_open(int(status.read().partition(b"\nTgid:")[2].split()[0]))
        try:
            self._check_waiting()
            return pidfd_getfd(process, argument)
        finally:
            os.close(process)

    def _check_waiting(self) -> None:
        """If it no longer waits, its id may be another process's."""
        if not self.is_waiting():
            raise ProcessLookupError


Handler: TypeAlias = Callable[[HeldCall], int | Awaitable[int]]
Handlers: TypeAlias = Mapping[str, Handler]
"""By the call's name in `seccomp.CALLS`. Each returns zero to let the call go on, DONE, or an errno.

A handler that knows its answer at once returns it, and spares the cost of a task.
"""


class CallListener:
    """Receives a seccomp filter's notifications, and answers each with what its handler returns."""

    def __init__(self, descriptor: int, handlers: Handlers) -> None:
        self.handlers = handlers
        self._descriptor = descriptor
        self._loop = asyncio.get_running_loop()
        self._held: dict[HeldCall, asyncio.Task[int]] = {}
        self._next_check: asyncio.TimerHandle | None = None
        self._poll = select.poll()
        self._poll.register(descriptor, select.POLLIN)
        self._loop.add_reader(descriptor, self._receive)

    def control(self, request: int, argument: bytes) -> bool:
        """Whether the ioctl succeeded. Most fail once their process has been killed."""
        try:
            fcntl.ioctl(self._descriptor, request, argument)
        except (OSError, ValueError):
            return False
        return True

    async def release(self) -> None:
        """Withdraws the questions of a job that has ended."""
        self.handlers = {}
        if held := list(self._held.values()):
            for task in held:
                _withdraw(task)
            await asyncio.wait(held)

    def close(self) -> None:
        for task in self._held.values():
            _withdraw(task)
        self._loop.remove_reader(self._descriptor)
        os.close(self._descriptor)
        self._descriptor = -1

    def _receive(self) -> None:
        # The loop also wakes us on a hang-up, when the ioctl would block.
        events = sum(event for _, event in self._poll.poll(0))
        if not events & select.POLLIN:
            if events:
                self._loop.remove_reader(self._descriptor)
            return
        buffer = bytearray(_NOTIFICATION.size)
        try:
            fcntl.ioctl(self._descriptor, _RECEIVE, buffer)
        except OSError:
            return  # The process was killed meanwhile.
        token, pid, _, number, architecture, _, *arguments = _NOTIFICATION.unpack(buffer)
        name, pointer_bytes = identify(architecture, number)
        words = tuple(argument % (1 << 8 * pointer_bytes) for argument in arguments)
        call = HeldCall(name, pid, words, pointer_bytes, self, token)
        answer: int | Awaitable[int] = errno.EACCES
        try:
            if handler := self.handlers.get(name):
                answer = handler(call)
        except Exception:
            log.exception(_FAILED)
        if isinstance(answer, int):
            self._send(call, answer)
            return
        self._held[call] = task = asyncio.ensure_future(answer)
        task.add_done_callback(lambda _: self._finish(call))
        self._check_later()

    def _finish(self, call: HeldCall) -> None:
        task = self._held.pop(call)
        if not task.cancelled() and task.exception():
            log.error(_FAILED, exc_info=task.exception())
        self._send(call, errno.EACCES if task.cancelled() or task.exception() else task.result())

    def _send(self, call: HeldCall, code: int) -> None:
        self.control(_SEND, _RESPONSE.pack(call.token, 0, -max(code, 0), 0 if code else _CONTINUE))

    def _check_later(self) -> None:
        if self._held and self._next_check is None:
            self._next_check = self._loop.call_later(_ABANDONED_CHECK_SECONDS, self._drop_abandoned)

    def _drop_abandoned(self) -> None:
        """Nobody should be asked about a process that has been killed."""
        self._next_check = None
        for call, task in self._held.items():
            if not call.is_waiting():
                _withdraw(task)
        self._check_later()


def _withdraw(task: asyncio.Task[int]) -> None:
    """A second cancel would cut short its report that the question is closed."""
    if not task.cancelling():
        task.cancel()


class Memory:
    """Reads a process's memory, up to a limit. Its methods raise OSError."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._blocks: dict[int, bytes] = {}
        self._left = _MAX_BYTES

    def text(self, address: int) -> str:
        found = b""
        while True:
            piece, terminator, _ = self._rest_of_block(address + len(found)).partition(b"\0")
            found += piece
            self._spend(len(piece) + 1)
            if terminator:
                return os.fsdecode(found)

    def read(self, address: int, size: int) -> bytes:
        """`size` is at most a block."""
        found = self._rest_of_block(address)[:size]
        if len(found) < size:
            found += self._rest_of_block(address + len(found))[: size - len(found)]
        return found

    def pointers(self, address: int, size: int) -> list[int]:
        found: list[int] = []
        while address:
            if not (pointer := int.from_bytes(self.read(address, size), "little")):
                break
            found.append(pointer)
            self._spend(8 * size)
            address += size
        return found

    def _rest_of_block(self, address: int) -> bytes:
        number, offset = divmod(address, _BLOCK_BYTES)
        if number not in self._blocks:
            self._blocks[number] = self._fetch(number * _BLOCK_BYTES)
        return self._blocks[number][offset:]

    def _fetch(self, address: int) -> bytes:
        """Unlike /proc/PID/mem, this also reads a process that has turned off its core dumps."""
        block = _Block()
        here, there = _IOVEC.pack(ctypes.addressof(block), _BLOCK_BYTES), _IOVEC.pack(address, _BLOCK_BYTES)
        if libc.process_vm_readv(self._pid, here, _ONE, there, _ONE, None) != _BLOCK_BYTES:
            raise OSError(ctypes.get_errno(), "the memory cannot be read")
        return block.raw

    def _spend(self, count: int) -> None:
        self._left -= count
        if self._left < 0:
            raise OSError(errno.E2BIG, "the arguments do not end")

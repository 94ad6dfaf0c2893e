"""How many process trees may run at once, and the bounded queue for the rest."""

import asyncio
from collections import deque

from shellgate_daemon.errors import ExhaustedError
from shellgate_policy.settings import Limits


class Slots:
    def __init__(self) -> None:
        self.running = 0
        self.queue: deque[tuple[int, asyncio.Future[None]]] = deque()
        """Each waiter with its own policy's limit, since workspaces may differ."""

    async def acquire(self, limits: Limits) -> bool:
        """Returns whether it had to wait, in which case the caller's decision may be stale."""
        if self.running < limits.running:
            self.running += 1
            return False
        await self._wait(limits)
        return True

    def release(self) -> None:
        self.running -= 1
        if waiter := next((waiter for waiter in self.queue if self.running < waiter[0]), None):
            self.queue.remove(waiter)
            self.running += 1
            waiter[1].set_result(None)

    async def _wait(self, limits: Limits) -> None:
        if len(self.queue) >= limits.queued:
            raise ExhaustedError(
                "QUEUE_FULL",
                f"{self.running} run and {len(self.queue)} wait: the queue is full. Try again later.",
            )
        turn = asyncio.get_running_loop().create_future()
        self.queue.append((limits.running, turn))
        try:
            await asyncio.wait([turn], timeout=limits.timeout_ceiling_ms / 1000)
            if not turn.done():
                raise ExhaustedError(
                    "QUEUE_TIMEOUT", f"{self.running} commands still run, so this one never got its turn."
                )
        except BaseException:
            if turn.done():
                self.release()
            else:
                self.queue.remove((limits.running, turn))
            raise

"""Work that may block for ever."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def detached(work: Callable[[], T]) -> "Future[T]":
    """Runs on a thread that, unlike an executor's, does not hold up the process's exit."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="bundle", daemon=True).start()
    return future

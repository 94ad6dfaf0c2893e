"""Waiting for a socket and for children at once."""

import os
import select
import signal
import socket


class Wakeup:
    def __init__(self) -> None:
        self._signals, notifier = os.pipe()
        os.set_blocking(notifier, False)
        signal.set_wakeup_fd(notifier, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)

    def wait(self, seconds: float | None, peer: socket.socket | None = None) -> bool:
        """Returns when time is up, a child changes state, or (then True) `peer` can be read."""
        watched = [self._signals] if peer is None else [self._signals, peer.fileno()]
        ready = select.select(watched, [], [], None if seconds is None else max(seconds, 0))[0]
        if self._signals in ready:
            os.read(self._signals, 4096)
        return peer is not None and peer.fileno() in ready

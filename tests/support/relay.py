"""Passing bytes between two sockets."""

import select
from contextlib import suppress


def splice(one, other, going=lambda: True):
    """Returns when either side closes, or once `going` says no, and closes neither."""
    peers = {one: other, other: one}
    with suppress(OSError):
        while going():
            for ready in select.select(peers, [], [], 0.02)[0]:
                if not (data := ready.recv(1 << 16)):
                    return
                peers[ready].sendall(data)

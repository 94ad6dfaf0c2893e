"""Processes that a test can recognise as its own, wherever they end up."""

import itertools
import os
from contextlib import suppress

import psutil

from tests.support.waiting import wait_until

_serial = itertools.count()


class Sleepers:
    """`str(self)` is a `sleep` command with a duration that no other test uses."""

    def __init__(self):
        self._argv = ["sleep", f"300.{os.getpid():07}{next(_serial):05}"]

    def __str__(self):
        return " ".join(self._argv)

    def alive(self):
        return [
            process for process in psutil.process_iter(["cmdline"]) if process.info["cmdline"] == self._argv
        ]

    def wait_for(self, count):
        wait_until(lambda: len(self.alive()) == count, f"{count} sleepers")

    def kill(self):
        for process in self.alive():
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def hard_to_kill(self):
        """A script whose eight sleepers shed their session, parent and environment, or ignore SIGTERM."""
        return f"""
            setsid {self} &
            ({self} &)
            (setsid env -i {self} &)
            (trap '' TERM; exec {self}) &
            setsid sh -c "trap '' TERM HUP; env -i {self} & exit" &
            nohup {self} >/dev/null 2>&1 &
            {self} | cat &
            {self}
            true
        """

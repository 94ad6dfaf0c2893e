"""Running `shellgate` on a real terminal."""

import os
import select


class Terminal:
    def __init__(self, home, *arguments):
        self._master, slave = os.openpty()
        self.process = home.start(*arguments, stdin=slave, stdout=slave, stderr=slave)
        os.close(slave)
        self._unread = b""

    def expect(self, text):
        """Returns what the screen got, up to and including `text`."""
        while text.encode() not in self._unread:
            assert select.select([self._master], [], [], 30)[0], f"no {text!r} in {self._unread!r}"
            try:
                self._unread += os.read(self._master, 4096)
            except OSError:
                raise AssertionError(f"no {text!r} in {self._unread!r}") from None
        before, found, self._unread = self._unread.partition(text.encode())
        return (before + found).decode()

    def type(self, text):
        os.write(self._master, text.encode())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._master)

"""Running a program without root, when the tests themselves run as root."""

import shlex
import sys
from pathlib import Path

from tests.support.programs import require

NOBODY = 65534
_NEEDED = {Path(path).resolve() for path in (sys.base_prefix, sys.prefix, Path(__file__).parents[2])}


def as_nobody(argv):
    """Python or the checkout may lie in root's closed home. A private mount namespace opens a way to them."""
    steps = []
    for closed, needed in _closed_folders().items():
        steps += [f"exec {3 + index}<{shlex.quote(str(path))}" for index, path in enumerate(needed)]
        steps.append(f"mount -t tmpfs -o mode=755 none {shlex.quote(str(closed))}")
        for index, path in enumerate(needed):
            target = shlex.quote(str(path))
            steps.append(f"mkdir -p {target} && mount -c --bind /proc/self/fd/{3 + index} {target}")
            steps.append(f"exec {3 + index}<&-")
    steps.append(f'exec {require("setpriv")} --reuid={NOBODY} --regid={NOBODY} --clear-groups "$@"')
    return [require("unshare"), "--mount", "/bin/sh", "-ec", "\n".join(steps), "sh", *argv]


def _closed_folders():
    closed = {}
    for path in sorted(_NEEDED):
        if blocker := next((up for up in reversed(path.parents) if not up.stat().st_mode & 0o001), None):
            closed.setdefault(blocker, []).append(path)
    return closed

"""Keeps known programs from the secret files in a writable folder, which Landlock lets them read.

It is a guard that a hostile program could race. So other code asks before it starts: see `exposure`.
"""

import errno
import os
from collections.abc import Mapping

from shellgate_daemon.process.held_calls import DONE, HeldCall
from shellgate_daemon.process.held_paths import locate, open_arguments
from shellgate_daemon.process.keeper.seccomp import WRITING
from shellgate_daemon.process.keeper.syscalls import memfd_create
from shellgate_daemon.sandbox.secrets.decoy import WITH_PLACEHOLDERS
from shellgate_daemon.sandbox.secrets.openers import Opener, identify
from shellgate_policy.isolation.mounts import Kind
from shellgate_policy.support.paths import ancestors

OPENING_CALLS = ("open", "openat")


def has_unhidden(kinds: Mapping[str, Kind]) -> bool:
    hidden = (path for path, kind in kinds.items() if kind is Kind.HIDDEN)
    return any(kinds.get(up) is Kind.WRITABLE for path in hidden for up in ancestors(path))


def judge_read(kinds: Mapping[str, Kind], decoys: Mapping[str, str], call: HeldCall) -> int | None:
    """None if the call is to write."""
    folder, pointer, flags = open_arguments(call)
    if flags & WRITING:
        return None
    try:
        with call.memory() as memory:
            text = memory.text(pointer)
        path = locate(call, folder, text, not flags & os.O_NOFOLLOW)
        kind = next((kinds[each] for each in (path, *ancestors(path)) if each in kinds), None)
        if kind is not Kind.HIDDEN or not os.path.isfile(path):
            return 0
        has_placeholders = decoys.get(path, "").endswith(WITH_PLACEHOLDERS)
        if not has_placeholders and identify(call.pid, [path], "/proc") is not Opener.BULK_READER:
            return errno.EACCES
        # A search or a copy of the whole folder goes on without it.
        with open(decoys[path] if has_placeholders else memfd_create("hidden"), "rb") as instead:
            call.answer_with(instead.fileno(), close_on_exec=bool(flags & os.O_CLOEXEC))
    except OSError as error:
        return error.errno or errno.EACCES
    return DONE

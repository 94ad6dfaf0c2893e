"""A Linux filter that holds every execve below this process until a listener answers."""

import ctypes
import errno
import os
import struct
import sys
from typing import NamedTuple


class Abi(NamedTuple):
    architecture: int
    execve: int
    execveat: int
    pointer_bytes: int


_X86_64, _I386, _AARCH64, _ARM = 0xC000003E, 0x40000003, 0xC00000B7, 0x40000028
_X32 = 0x40000000
# A process can make the calls of any ABI that its machine supports, so the filter covers them all.
ABIS = [
    Abi(_X86_64, 59, 322, 8),
    Abi(_X86_64, _X32 | 520, _X32 | 545, 4),
    Abi(_X86_64, _X32 | 59, _X32 | 322, 8),
    Abi(_I386, 11, 358, 4),
    Abi(_AARCH64, 221, 281, 8),
    Abi(_ARM, 11, 387, 4),
]
_SECCOMP_CALL = {"x86_64": 317, "aarch64": 277}

_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_NUMBER_OFFSET, _ARCHITECTURE_OFFSET = 0, 4
_ALLOW, _NOTIFY, _KILL = 0x7FFF0000, 0x7FC00000, 0x80000000
_SET_MODE_FILTER = 1
_SPEC_ALLOW, _NEW_LISTENER, _WAIT_KILLABLE = 4, 8, 32
_PR_SET_NO_NEW_PRIVS = 38
_FIRST_KERNEL = (5, 5)


def install() -> int:
    """Returns the listener. The filter is for good, and once the listener closes every execve fails."""
    if sys.platform != "linux" or os.uname().machine not in _SECCOMP_CALL:
        raise OSError(errno.ENOSYS, "it needs Linux on x86-64 or arm64")
    if _kernel_version() < _FIRST_KERNEL:
        raise OSError(errno.ENOSYS, "it needs Linux 5.5 or later")
    from shellgate_daemon.process.keeper.linux import libc, prctl

    prctl(_PR_SET_NO_NEW_PRIVS, 1)
    instructions = _program()
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in instructions))
    program = struct.pack("HP", len(instructions), ctypes.addressof(code))
    # From Linux 5.19, a harmless signal no longer interrupts a process that waits for a person.
    for extra in (_WAIT_KILLABLE, 0):
        numbers = (_SECCOMP_CALL[os.uname().machine], _SET_MODE_FILTER, _SPEC_ALLOW | _NEW_LISTENER | extra)
        if (listener := int(libc.syscall(*map(ctypes.c_long, numbers), program))) >= 0:
            return listener
    failure = ctypes.get_errno()
    cause = "another seccomp listener is in place" if failure == errno.EBUSY else os.strerror(failure)
    raise OSError(failure, f"the kernel refused its filter: {cause}")


def unsupported_reason() -> str:
    """Tries the filter in a throw-away process. Empty if it works."""
    import subprocess

    trial = f"from {__name__} import install\ntry: install()\nexcept OSError as error: print(error.strerror)"
    done = subprocess.run([sys.executable, "-P", "-c", trial], capture_output=True, text=True, check=False)
    return done.stdout.strip() or ("its trial crashed" if done.returncode else "")


def _program() -> list[tuple[int, int, int, int]]:
    program = [(_LOAD, 0, 0, _ARCHITECTURE_OFFSET)]
    for architecture in dict.fromkeys(abi.architecture for abi in ABIS):
        calls = [
            call for abi in ABIS if abi.architecture == architecture for call in (abi.execve, abi.execveat)
        ]
        block = [
            (_LOAD, 0, 0, _NUMBER_OFFSET),
            *((_JUMP_IF_EQUAL, len(calls) - index, 0, call) for index, call in enumerate(calls)),
            (_RETURN, 0, 0, _ALLOW),
            (_RETURN, 0, 0, _NOTIFY),
        ]
        program += [(_JUMP_IF_EQUAL, 0, len(block), architecture), *block]
    return [*program, (_RETURN, 0, 0, _KILL)]


def _kernel_version() -> tuple[int, ...]:
    return tuple(int(part) for part in os.uname().release.partition("-")[0].split(".")[:2])

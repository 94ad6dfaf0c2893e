"""Who a caller is, and what they may do."""

import os
import pwd
from dataclasses import dataclass
from enum import StrEnum


class Role(StrEnum):
    EXECUTE = "execute"
    APPROVE = "approve"
    AUDIT = "audit"
    ADMIN = "admin"


@dataclass(frozen=True, slots=True)
class Principal:
    name: str
    roles: frozenset[Role]


def local_user() -> Principal:
    """The caller on the private socket, which only this user can open."""
    try:
        name = pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        name = f"uid-{os.geteuid()}"
    return Principal(name, frozenset(Role))

"""What remains known when values that are partly unknown are put together."""

import os.path
import re
from collections.abc import Sequence
from dataclasses import replace

from shellgate_policy.values import Unknown, Value

_INTEGER = re.compile(r"-?[0-9]*")
_LONGEST_VALUE = 1 << 21


def is_numeric(value: Value) -> bool:
    return value.numeric if isinstance(value, Unknown) else bool(_INTEGER.fullmatch(value))


def known_start(value: Value) -> str:
    return value if isinstance(value, str) else value.prefix


def absolute(path: Value, cwd: Value) -> Value:
    if isinstance(path, Unknown):
        if path.numeric and isinstance(cwd, str):
            return Unknown(path.source, os.path.join(cwd, path.prefix), path.splits, (cwd,))
        is_relative = path.prefix[:1] not in ("", "/")
        if is_relative:
            return replace(path, prefix=os.path.join(cwd, path.prefix) if isinstance(cwd, str) else "")
        return path
    if isinstance(cwd, str) or path.startswith("/"):
        return os.path.join(known_start(cwd), path)
    return concatenate((cwd, "/" + path), f"{cwd.source}/{path}")


def concatenate(values: Sequence[Value], source: str, cwd: Value | None = None) -> Value:
    """`cwd` lets a relative name with a number in it be placed."""
    values = [value for value in values if value != ""]
    texts = [value for value in values if isinstance(value, str)]
    if sum(map(len, texts)) > _LONGEST_VALUE:
        return Unknown(source)
    if len(texts) == len(values):
        return "".join(texts)
    place, first = next((i, value) for i, value in enumerate(values) if isinstance(value, Unknown))
    if len(values) == 1:
        return replace(first, source=source)
    head, tail = "".join(texts[:place]), values[place + 1 :]
    splits = any(value.splits for value in values if isinstance(value, Unknown))
    below = () if splits and tail and not first.below else _below(head, first, tail, cwd)
    return Unknown(source, head + first.prefix, splits, below, all(map(is_numeric, values)))


def _below(head: str, first: Unknown, tail: Sequence[Value], cwd: Value | None) -> tuple[str, ...]:
    if any(isinstance(value, Unknown) and (value.splits or not value.numeric) for value in tail):
        return ()
    rest = "".join(value if isinstance(value, str) else "0" for value in tail)
    if ".." in rest:
        return ()
    if first.numeric and head and not head.startswith("-") and not first.splits:
        folder = absolute(os.path.dirname(head), Unknown("") if cwd is None else cwd)
        return (folder.rstrip("/") or "/",) if isinstance(folder, str) else ()
    # `$f.bak` would lie beside $f, which may be the root itself.
    return first.below if not head and rest.startswith("/") and not first.may_be_empty else ()


def either(values: Sequence[Value], source: str) -> Value:
    """A description that fits each of the values."""
    first = values[0]
    if values.count(first) == len(values):
        return first
    unknowns = [value for value in values if isinstance(value, Unknown)]
    is_placed = len(unknowns) == len(values) and all(value.below for value in unknowns)
    return Unknown(
        source,
        splits=any(value.splits for value in unknowns),
        below=tuple(sorted({root for value in unknowns for root in value.below})) if is_placed else (),
        numeric=all(map(is_numeric, values)),
        may_be_empty=any(value.may_be_empty for value in unknowns),
    )


def one_of(many: Unknown) -> Unknown:
    """One of its words or lines."""
    return replace(many, splits=False, may_be_empty=False, prefix=many.prefix if many.below else "")


def moved(value: Value) -> Value:
    """The value as seen from another folder, where relative paths name other files."""
    if isinstance(value, Unknown) and value.below and not value.prefix.startswith("/"):
        return Unknown(value.source, splits=value.splits)
    return value

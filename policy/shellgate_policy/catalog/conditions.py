"""Applies an entry's `when` items to the flags and operands that were given."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from shellgate_policy.catalog.entries import Behaviour, Condition, Entry, FlagSpec, FlagTest, with_effects
from shellgate_policy.catalog.printed import is_word
from shellgate_policy.values import Value

# Ordered, so that `min` is "and" and `max` is "or".
_NO, _MAYBE, _YES = range(3)


class Given(NamedTuple):
    spec: FlagSpec
    value: Value | None


def settle(
    entry: Entry, given: Sequence[Given], operands: Sequence[Value], rest: Sequence[Value] = ()
) -> tuple[Behaviour, bool]:
    """How the entry behaves, and whether an unknown value leaves that open."""
    behaviour, uncertain = entry.behaviour, False
    names = {spec.name for spec, _ in given}
    for condition in entry.conditions:
        if condition.needs and condition.needs.isdisjoint(names):
            continue
        holds = _holds(condition, given, operands, rest)
        if holds == _YES:
            behaviour = _changed(behaviour, condition)
        elif holds == _MAYBE and (condition.adds or condition.changes.keys() - {"prints"}):
            uncertain = uncertain or _changed(behaviour, condition) != behaviour
    return behaviour, uncertain


def _changed(behaviour: Behaviour, condition: Condition) -> Behaviour:
    changed = behaviour._replace(**condition.changes)
    return changed._replace(
        effects=with_effects(changed.effects, condition.adds),
        touches=behaviour.touches + condition.changes.get("touches", ()),
        implies=behaviour.implies + condition.changes.get("implies", ()),
        roles=behaviour.roles + condition.changes.get("roles", ()),
    )


def _holds(
    condition: Condition, given: Sequence[Given], operands: Sequence[Value], rest: Sequence[Value]
) -> int:
    holds = _YES
    for tests in condition.flags:
        holds = min(holds, max((fit for test in tests for fit in _fits(test, given)), default=_NO))
        if holds == _NO:
            return _NO
    for test in condition.without:
        # The last of several values wins, so one that differs (`-X GET -X DELETE`) is enough.
        holds = min(holds, _YES - min(_fits(test, given), default=_NO))
    if condition.arg:
        holds = min(holds, _any_matches([*operands, *rest], condition.arg))
    if condition.first:
        holds = min(holds, _any_matches(operands[:1], condition.first))
    if condition.operands is not None:
        holds = min(holds, _count_fits(operands, condition.operands))
    return holds


def _fits(test: FlagTest, given: Sequence[Given]) -> Iterable[int]:
    for spec, value in given:
        if spec.name != test.name:
            continue
        if not test.value:
            yield _YES
        elif isinstance(value, str):
            yield _matches(value.lower(), test.value)
        else:
            yield _NO if value is None else _MAYBE


def _any_matches(values: Sequence[Value], globs: Sequence[str]) -> int:
    return max((_matches(value, glob) for value in values for glob in globs), default=_NO)


def _matches(value: Value, glob: str) -> int:
    if isinstance(value, str):
        return _YES if fnmatchcase(value, glob) else _NO
    if is_word(value) and (".." in glob or glob.startswith(("/", ".", "+", ":"))):
        return _NO
    fixed = glob.partition("*")[0].partition("?")[0].partition("[")[0]
    return _MAYBE if value.splits or fixed.startswith(value.prefix) or value.prefix.startswith(fixed) else _NO


def _count_fits(operands: Sequence[Value], counts: range) -> int:
    sure = sum(isinstance(operand, str) or not operand.splits for operand in operands)
    if sure == len(operands):
        return _YES if sure in counts else _NO
    if sure >= counts.stop:
        return _NO
    return _YES if sure in counts and len(counts) > 1 else _MAYBE

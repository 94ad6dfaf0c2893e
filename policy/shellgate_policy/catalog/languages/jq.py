"""Finds the parts of a jq or yq filter that reach beyond its input."""

import re
from collections.abc import Iterator, Sequence

from shellgate_policy.catalog.entries import Kind
from shellgate_policy.catalog.languages.findings import Finding
from shellgate_policy.values import Unknown

_IMPORTS = re.compile(r'(?<![\w.$])(?:import|include)\s*"')
_LOADS = re.compile(r"(?<![\w.$])(?:(?:str)?load\w*|eval)\s*\(")
_RUNS = re.compile(r"(?<![\w.$])system\s*\(")
_LOADED = Unknown("a file that the filter loads")


def read(filters: Sequence[str]) -> Iterator[Finding]:
    if any(map(_IMPORTS.search, filters)):
        yield Kind.READ, _LOADED


def read_yq(filters: Sequence[str]) -> Iterator[Finding]:
    """Two programs go by this name: one wraps jq, and the other has operators of its own."""
    yield from read(filters)
    for text in filters:
        yield Kind.PATH, text  # the filter may be left out
        if _LOADS.search(text):
            yield Kind.READ, _LOADED
        if _RUNS.search(text):
            yield Kind.SHELL, Unknown("a command that the filter runs")

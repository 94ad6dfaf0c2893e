"""Finds the parts of a jq or yq filter that reach beyond its input."""

import re
from collections.abc import Iterator, Sequence

from shellgate_policy.catalog.entries import Kind
from shellgate_policy.catalog.languages.findings import Finding
from shellgate_policy.values import Unknown

_LOADS_FILE = re.compile(r'(?<![\w.$])(?:(?:import|include)\s*"|(?:(?:str)?load\w*|eval)\s*\()')
_RUNS_COMMAND = re.compile(r"(?<![\w.$])system\s*\(")


def read(filters: Sequence[str]) -> Iterator[Finding]:
    for text in filters:
        if _LOADS_FILE.search(text):
            yield Kind.READ, Unknown("a file that the filter loads")
        if _RUNS_COMMAND.search(text):
            yield Kind.SHELL, Unknown("a command that the filter runs")

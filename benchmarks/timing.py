"""Measuring, and the rows that measurements become."""

import statistics
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple


class Row(NamedTuple):
    work: str
    subject: str
    value: float
    unit: str = "ms"
    ratio: float | None = None
    """To the work's first row."""

    def __str__(self) -> str:
        ratio = "" if self.ratio is None else f"{self.ratio:.2f}x"
        return f"| {self.work} | {self.subject} | {self.value:,.2f} {self.unit} | {ratio} |"


def timed(work: Callable[[], object]) -> float:
    """In milliseconds."""
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def interleaved(name: str, contenders: Mapping[str, Callable[[], object]], rounds: int) -> list[Row]:
    """Medians. The contenders take turns, so that a change in the machine's load hits all alike."""
    times: dict[str, list[float]] = {subject: [] for subject in contenders}
    for _ in range(1 + rounds):
        for subject, work in contenders.items():
            times[subject].append(timed(work))
    return compared(name, {subject: statistics.median(taken[1:]) for subject, taken in times.items()})


def compared(name: str, milliseconds: Mapping[str, float]) -> list[Row]:
    base = next(iter(milliseconds.values()))
    return [Row(name, subject, value, ratio=value / base) for subject, value in milliseconds.items()]

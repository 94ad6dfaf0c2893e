"""Unknown values about which more is known, because the catalog says what printed them."""

from dataclasses import dataclass

from shellgate_policy.values import Unknown, Value


@dataclass(frozen=True, slots=True)
class Selected(Unknown):
    """Paths or words that a program printed. Joining them to other text leaves a plain Unknown."""

    cwd: Value | None = None
    """Where relative ones start; None if all are absolute."""
    named: tuple[str, ...] = ()
    skips_hidden: bool = False
    only_words: bool = False


def some_word(source: str, cwd: Value) -> Unknown:
    """Plain words, which as paths could only name visible files below the folder."""
    if not isinstance(cwd, str):
        return Unknown(source)
    return Selected(source, below=(cwd,), cwd=cwd, skips_hidden=True, only_words=True)


def is_word(value: Unknown) -> bool:
    return value.numeric or (isinstance(value, Selected) and value.only_words)

"""What is wrong with a policy or catalog file, and where."""

from collections.abc import Iterable


class PolicyError(Exception):
    def __init__(
        self, message: str, file: str = "", line: int = 0, column: int = 0, suggestion: str = ""
    ) -> None:
        super().__init__(message, file, line, column, suggestion)
        self.message = message
        self.file = file
        self.line = line
        self.column = column
        self.suggestion = suggestion

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line, self.column) if part)
        return (f"{place}: " if place else "") + f"{self.message}. {self.suggestion}".rstrip()


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or else all of them."""
    from difflib import get_close_matches

    choices = list(known)
    if nearest := get_close_matches(word[:100].lower(), choices, n=1):
        return f"Did you mean `{nearest[0]}`?"
    return f"Use one of: {', '.join(choices)}."

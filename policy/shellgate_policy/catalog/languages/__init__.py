"""Readers for the little languages that some programs take as arguments."""

from collections.abc import Callable, Iterator, Sequence

from shellgate_policy.catalog.entries import Kind, Language, Role, Use
from shellgate_policy.catalog.languages import awk, git, jq, perl, sed
from shellgate_policy.catalog.languages.findings import Finding, UnreadableCodeError
from shellgate_policy.catalog.printed import with_numbers
from shellgate_policy.values import Unknown, Value

_READERS: dict[Language, Callable[[Sequence[str]], Iterator[Finding]]] = {
    Language.AWK: awk.read,
    Language.GIT: git.read,
    Language.JQ: jq.read,
    Language.PERL: perl.read,
    Language.SED: sed.read,
    Language.YQ: jq.read_yq,
}


def read_code(language: Language, uses: list[Use]) -> tuple[list[Use], str]:
    """Replaces the uses that are code by what that code does. Also gives a caveat, if it cannot be read."""
    reader = _READERS.get(language)
    code = [use for use in uses if use.role.kind == Kind.CODE]
    if reader is None or not code:
        return uses, ""
    position = code[0].position
    if language == Language.SED and len(code) == 1 and _only_numbers_are_unknown(code[0].value):
        return [use for use in uses if use is not code[0]], ""
    result = [use for use in uses if use.role.kind != Kind.CODE]
    try:
        for kind, value in reader([use.value for use in code if isinstance(use.value, str)]):
            result.append(Use(Role(kind), value, position))
    except UnreadableCodeError as error:
        # Each of these languages can run a command, so what was not read may be one.
        result.append(Use(Role(Kind.SHELL), Unknown(f"the {language} script"), position))
        return result, f"its {language} script cannot be read: {error}"
    for use in code:
        if isinstance(use.value, Unknown):
            result.append(Use(Role(Kind.UNSAFE), use.value, use.position))
            if language != Language.JQ:
                result.append(Use(Role(Kind.SHELL), use.value, use.position))
    return result, ""


def _only_numbers_are_unknown(script: Value) -> bool:
    """And the sed script touches nothing, whatever they are: `1,${last}p`."""
    if isinstance(script, str):
        return False
    samples = [with_numbers(script, number) for number in ("", "1234567890")]
    try:
        return not any(sample is None or any(sed.read([sample])) for sample in samples)
    except UnreadableCodeError:
        return False

"""Backslash escapes, as `$'...'` has them, and quotes as bash's simpler scanners pair them."""

import re

from shellgate_policy.shell.syntax.nodes import DoubtError
from shellgate_policy.support.regexes import regex

_NAMED = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))
_ESCAPE = regex(
    r"\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2})|(u[0-9a-fA-F]{1,4}|U[0-9a-fA-F]{1,8})|(.))", re.DOTALL
)
_FLAT_QUOTES = regex(r"""\\[\s\S]|\$\{\w++\}|'[^']*+'|"(?>[^"\\]++|\\[\s\S])*+"|`[^`]*+`""")
_DOUBTFUL = "an escape in `$'...'` cannot be followed; write the character itself"


def decode_ansi_c(text: str) -> str:
    decoded = _ESCAPE.sub(_character, text).partition("\0")[0]
    try:
        # Bytes that were written one by one may add up to characters.
        return decoded.encode(errors="surrogateescape").decode()
    except UnicodeError:
        raise DoubtError(_DOUBTFUL) from None


def _character(escape: re.Match[str]) -> str:
    octal, hexadecimal, unicode, other = escape.groups()
    if other:
        if other in "cx":
            raise DoubtError(_DOUBTFUL)
        return _NAMED.get(other, escape[0])
    if unicode:
        code = int(unicode[1:], 16)
        if code > 0x10FFFF or 0xD800 <= code <= 0xDFFF:
            raise DoubtError(_DOUBTFUL)
        return chr(code)
    byte = int(octal, 8) & 0xFF if octal else int(hexadecimal, 16)
    return bytes([byte]).decode(errors="surrogateescape")


def has_braces_between_quotes(word: str) -> bool:
    """Whether `{a,b}` stands outside quotes, if these are paired with no regard to nesting."""
    after_brace = _FLAT_QUOTES.sub("", word).partition("{")[2].rpartition("}")[0]
    return "," in after_brace or ".." in after_brace

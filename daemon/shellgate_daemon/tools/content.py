"""What a body is: its media type, whether it is text, and in which character set. No I/O."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from shellgate_daemon.errors import InvalidRequestError
from shellgate_daemon.output.decoding import BINARY, canonical_encoding

_PIECE_BYTES = 64 * 1024
_SNIFF_BYTES = 4096
_GUESS_BYTES = 512 * 1024

_MEDIA_TYPE = re.compile(r"[a-z0-9.+_-]{1,100}/[a-z0-9.+_-]{1,100}")
_TEXT_TYPE = re.compile(
    r"text/.*|.*[/+](?:x-)?(?:json|jsonl|ndjson|xml|yaml|toml|javascript|ecmascript|typescript|sh|sql|graphql)"
)
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_HTML_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html|head|body)\b", re.IGNORECASE)
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE | re.ASCII)
_OWN_CHARSET = re.compile(
    rb"""<!--.*?(?:-->|\Z)|(?:<meta\s[^<>]*?charset|\A<\?xml[^<>]*?encoding)\s*=\s*["']?([\w.:-]+)""",
    re.IGNORECASE | re.DOTALL,
)
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# What browsers take these labels to mean, and so what pages that carry them are written in.
_ON_THE_WEB = {
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
    "utf-16": "utf-16-le",
    "utf-32": "utf-32-le",
}


class Content(NamedTuple):
    body: bytes
    encoding: str
    is_html: bool = False

    def pieces(self) -> Iterator[str | bytes]:
        """Text, with U+FFFD for what is not valid; or for binary content, the bytes."""
        decoder = None if self.encoding == BINARY else codecs.getincrementaldecoder(self.encoding)("replace")
        for start in range(0, len(self.body), _PIECE_BYTES):
            end = start + _PIECE_BYTES
            data = self.body[start:end]
            if piece := decoder.decode(data, end >= len(self.body)) if decoder else data:
                yield piece


def media_type(header: str) -> str:
    """Empty if the Content-Type header names none."""
    found = _MEDIA_TYPE.match(header.strip().lower())
    return found[0] if found else ""


def identify(body: bytes, header: str) -> Content:
    kind, start = media_type(header), body[:_SNIFF_BYTES]
    if not (_TEXT_TYPE.fullmatch(kind) if kind else b"\0" not in start and _starts_as_utf8(body)):
        return Content(body, BINARY)
    is_html = kind in _HTML_TYPES if kind else bool(_HTML_START.match(start))
    declared = _CHARSET.search(header)
    encoding = (
        next((codec for mark, codec in _BYTE_ORDER_MARKS.items() if body.startswith(mark)), None)
        or (_codec(declared[1]) if declared else None)
        or (_own_codec(start) if is_html or kind.endswith("xml") else None)
        or ("utf-8" if _starts_as_utf8(body) else "cp1252")
    )
    return Content(body, encoding, is_html)


def _own_codec(start: bytes) -> str | None:
    label = next(filter(None, _OWN_CHARSET.findall(start)), None)
    codec = _codec(label.decode()) if label else None
    # A label that could be read as ASCII is not in UTF-16, whatever it says.
    return "utf-8" if codec and codec.startswith("utf") else codec


def _codec(label: str) -> str | None:
    with suppress(InvalidRequestError):
        if (codec := canonical_encoding(label)) != BINARY:
            return _ON_THE_WEB.get(codec, codec)
    return None


def _starts_as_utf8(body: bytes) -> bool:
    try:
        codecs.utf_8_decode(body[:_GUESS_BYTES], "strict", len(body) <= _GUESS_BYTES)
    except UnicodeDecodeError:
        return False
    return True

"""HTML to markdown or plain text. The daemon never imports this: `conversion` runs it as a process."""

import re
import sys
import warnings
from contextlib import suppress
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag
from bs4.element import NavigableString, PageElement, PreformattedString
from markdownify import ATX, MarkdownConverter

_UNSEEN = {"head", "script", "style", "noscript", "template", "svg", "iframe", "object", "embed", "canvas"}
_LINKS = ("href", "src", "poster")
_LANGUAGE = re.compile(r"\b(?:language|lang|highlight-source|highlight)-([\w+#-]+)")
_SPACE = re.compile(r"[ \t\r\n\f]+")
_PARAGRAPHS = ["p", "pre", "blockquote", "table", "ul", "ol", "dl", "hr", "h1", "h2", "h3", "h4", "h5", "h6"]
# markdownify runs these into their neighbours.
_SECTIONS = ["header", "footer", "nav", "main", "aside", "figure", "details", "summary", "form", "address"]
_LINES = ["div", "section", "article", "li", "tr", "dt", "dd", "br", "caption", "figcaption", "option"]
_SEPARATORS = {
    **dict.fromkeys(_PARAGRAPHS, "\n\n"),
    **dict.fromkeys(_LINES, "\n"),
    **dict.fromkeys(["td", "th"], "\t"),
}
_STRENGTHS = ["", " ", "\t", "\n", "\n\n"]


class _Markdown(MarkdownConverter):
    def convert_pre(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        """With its language, and a fence that nothing inside it can close."""
        near = [element.code, element, element.parent, element.parent and element.parent.parent]
        language = _LANGUAGE.search(
            " ".join(name for tag in near if tag for name in tag.get_attribute_list("class"))
        )
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        code = text.lstrip("\n").rstrip()
        return f"\n\n{fence}{language[1] if language else ''}\n{code}\n{fence}\n\n" if code else ""

    def convert_td(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        """A bar in a cell would end it."""
        return super().convert_td(element, text.replace("|", "\\|"), parent_tags)  # type: ignore[misc, no-any-return]

    convert_th = convert_td


def convert(html: str, url: str, format: str) -> str:
    page = BeautifulSoup(html, "lxml")
    base = page.find("base", href=True)
    _clean(page, (base and _absolute(url, str(base["href"]))) or url)
    text = None
    if format == "markdown":
        # Where deep nesting or an odd attribute defeats markdownify, the text is still worth having.
        with suppress(RecursionError, ValueError):
            text = _Markdown(heading_style=ATX, bullets="-", escape_underscores=False).convert_soup(page)
    text = (_plain(page) if text is None else text).strip("\n")
    return text and text + "\n"


def _clean(page: BeautifulSoup, base: str) -> None:
    for node in list(page.descendants):
        if isinstance(node, PreformattedString):
            node.extract()
        elif isinstance(node, Tag):
            if node.name in _UNSEEN:
                node.extract()
            if node.name in _SECTIONS:
                node.name = "div"
            for name in node.attrs.keys() & _LINKS:
                node[name] = _absolute(base, str(node[name]))


def _absolute(base: str, link: str) -> str:
    """Empty for what leads nowhere: a script, or inline data that may be megabytes long."""
    try:
        target = urljoin(base, link.strip())
    except ValueError:
        return ""
    if target.lower().startswith(("javascript:", "data:")):
        return ""
    return target.replace(" ", "%20").replace("(", "%28").replace(")", "%29")


def _plain(page: BeautifulSoup) -> str:
    """Walks without recursion. Of the separators between two texts, the strongest stands."""
    parts: list[str] = []
    separator = ""
    pending: list[tuple[PageElement | str, bool]] = [(page, False)]
    while pending:
        node, verbatim = pending.pop()
        if isinstance(node, Tag):
            edge = (_SEPARATORS.get(node.name, ""), False)
            inside = [(child, verbatim or node.name == "pre") for child in reversed(node.contents)]
            pending += [edge, *inside, edge]
        elif not isinstance(node, NavigableString):
            separator = max(separator, str(node), key=_STRENGTHS.index)
        else:
            spaced = node if verbatim else _SPACE.sub(" ", node)
            if text := spaced if verbatim else spaced.strip(" "):
                parts += [separator or " " * (spaced[0] != text[0]), text]
                separator = ""
            separator = separator or " " * (not verbatim and spaced.endswith(" "))
    return "".join(parts[1:])


def main(url: str, format: str, encoding: str) -> None:
    warnings.simplefilter("ignore")
    html = sys.stdin.buffer.read().decode(encoding, "replace")
    sys.stdout.buffer.write(convert(html, url, format).encode(errors="replace"))

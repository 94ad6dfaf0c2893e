"""markdownify, set up and corrected. Only `markup` imports this."""

import re
import time

from bs4 import BeautifulSoup, Tag
from markdownify import ATX, MarkdownConverter

_LANGUAGE = re.compile(r"\b(?:language|lang|highlight-source|highlight)-([\w+#-]+)")


class _Markdown(MarkdownConverter):
    def __init__(self, deadline: float) -> None:
        super().__init__(heading_style=ATX, bullets="-", escape_underscores=False)
        self._deadline = deadline

    def process_tag(self, node: Tag, parent_tags: set[str] | None = None) -> str:
        if time.time() > self._deadline:
            raise TimeoutError
        return super().process_tag(node, parent_tags)  # type: ignore[misc, no-any-return]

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


def markdown(html: str, deadline: float) -> str:
    """Raises TimeoutError once `time.time()` passes the deadline."""
    return _Markdown(deadline).convert_soup(BeautifulSoup(html, "lxml"))

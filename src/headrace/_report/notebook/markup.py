"""Building HTML and SVG, in which any text that is not `Markup` is escaped."""

from collections.abc import Iterable
from html import escape
from typing import TypeAlias


class Markup(str):
    """Text that is HTML already."""


Content: TypeAlias = "str | bool | Iterable[Content] | None"


def element(name: str, /, *children: Content, **attributes: object) -> Markup:
    """`name` may have classes, as in "p.muted". An attribute's `_` stands for `-`, and None leaves it out."""
    tag, *classes = name.split(".")
    attributes["class"] = " ".join(classes) or None
    pairs = (f' {k.replace("_", "-")}="{escape(str(v))}"' for k, v in attributes.items() if v is not None)
    return Markup(f"<{tag}{''.join(pairs)}>{_joined(children)}</{tag}>")


def _joined(content: Content) -> str:
    if content is None or isinstance(content, bool):
        return ""
    if isinstance(content, str):
        return content if isinstance(content, Markup) else escape(content, quote=False)
    return "".join(map(_joined, content))

"""Users' names and values as text that is safe to print."""

import json
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_SEPARATE_OR_REORDER = {
    *map(chr, range(0x202A, 0x202F)),
    *map(chr, range(0x2066, 0x206A)),
    "\u2028",
    "\u2029",
}


def printable(text: str) -> str:
    """One line, with control characters spelt out so that none reaches the terminal."""
    if text.isprintable():
        return text
    return "".join(" " if c in "\n\t" else ascii(c)[1:-1] if _is_control(c) else c for c in text)


def value_text(value: Any) -> str:
    """An axis's value, as one would write it in a flag."""
    if isinstance(value, str):
        return value
    if type(value) is int:  # As below, without the cost of an encoder for every cell.
        return str(value)
    if type(value) is float:  # 0.0003, and not the 0.00030000000000000003 that adding up steps gives.
        return str(float(f"{value:.15g}"))
    if isinstance(value, list) and value and all(type(part) in (int, float) for part in value):
        return ("x" if all(isinstance(part, int) for part in value) else ",").join(map(str, value))
    return "none" if value is None else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def flag_of(name: str) -> str:
    """The command-line flag of an axis."""
    return "--" + name.replace("_", "-")


def settings_text(settings: Mapping[str, Any], separator: str = " ") -> str:
    """Such as `workers=2 batch_size=32`."""
    return separator.join(f"{name}={value_text(value)}" for name, value in settings.items())


def footnote_marks(texts: Iterable[str]) -> dict[str, str]:
    """A raised number for each distinct text."""
    return {text: str(n).translate(_SUPERSCRIPTS) for n, text in enumerate(dict.fromkeys(texts), 1)}


def counted(count: int, noun: str) -> str:
    """Such as "1 trial" or "1,200 trials"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _is_control(character: str) -> bool:
    return unicodedata.category(character) in ("Cc", "Cs") or character in _SEPARATE_OR_REORDER

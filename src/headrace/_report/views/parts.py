"""The parts of a view, in the shapes that `static/view.js` draws."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from unicodedata import normalize

from headrace._report.remarks import Remark
from headrace._report.text import printable, value_text

Json = dict[str, Any]

TONES = {
    "failed": "bad",
    "timeout": "bad",
    "wrong": "bad",
    "slower": "bad",
    "faster": "good",
    "skipped": "warn",
    "inconclusive": "warn",
}
_MOST_NOTES = 60


def view(
    kind: str,
    title: str,
    sections: Iterable[Json | None],
    *,
    facts: str = "",
    command: str | None = None,
    settings: Mapping[str, Any] | None = None,
    choices: Sequence[Json] = (),
    query: Mapping[str, str] | None = None,
) -> Json:
    """A whole view. `query` is what was asked for, which the page sends back with the reader's changes."""
    whole = {
        "kind": kind,
        "title": title,
        "facts": facts,
        "command": command,
        "settings": [[name, value_text(value)] for name, value in (settings or {}).items()],
        "choices": choices,
        "query": dict(query or {}),
        "sections": [section for section in sections if section],
    }
    return {key: _plain(value) for key, value in whole.items()}


def choice(name: str, label: str, value: str, options: Mapping[str, str]) -> Json:
    listed = [{"value": key, "label": text} for key, text in options.items()]
    return {"name": name, "label": label, "value": value, "options": listed}


def banner(name: str, text: str, tone: str = "warn") -> Json:
    return {"id": name, "type": "banner", "text": text, "tone": tone}


def statement(name: str, paragraphs: Sequence[str], title: str = "") -> Json | None:
    return {"id": name, "type": "verdict", "title": title, "paragraphs": paragraphs} if paragraphs else None


def card(
    label: str,
    value: str = "–",
    unit: str = "",
    detail: str = "",
    *,
    tone: str = "",
    badge: str = "",
    parts: Sequence[Json] = (),
    facts: Sequence[tuple[str, str]] = (),
) -> Json:
    figure = {"value": value, "unit": unit, "detail": detail}
    return {"label": label, **figure, "tone": tone, "badge": badge, "parts": parts, "facts": facts}


def cards(name: str, found: Sequence[Json], title: str = "", about: str = "") -> Json | None:
    return {"id": name, "type": "cards", "title": title, "about": about, "cards": found} if found else None


def charts(found: Iterable[Json | None], title: str = "") -> Json | None:
    present = [chart for chart in found if chart]
    return {"id": "charts", "type": "charts", "title": title, "charts": present} if present else None


def notes(remarks: Sequence[Remark]) -> Json | None:
    shown = list(remarks[:_MOST_NOTES])
    if more := len(remarks) - len(shown):
        shown.append(Remark("note", f"{more:,} more are left out here. The command line prints them all."))
    # A footnote's raised digit is too small to read in a badge.
    lines = [{"tag": normalize("NFKC", r.tag), "tone": TONES.get(r.tag, ""), "text": r.text} for r in shown]
    return {"id": "notes", "type": "notes", "title": "Notes", "notes": lines} if lines else None


def _plain(value: Any) -> Any:
    """The value without what JSON or UTF-8 cannot hold, or characters that reorder the text around them."""
    if isinstance(value, str):
        return printable(value)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value

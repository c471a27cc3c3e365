"""Version 1 says only in words which side of `ab` a run is, and that `ab` did not finish."""

from typing import Any

_NOTE = "The ab run had not finished when this file was saved."
_REASON = "ab ended before it came to this case"


def mark_interrupted_ab(document: dict[str, Any]) -> None:
    notes = [note for record in document.get("benchmarks", {}).values() for note in record.get("notes", [])]
    reasons = [(case.get("blocked") or {}).get("reason") for case in document.get("cases", [])]
    if _NOTE in notes or _REASON in reasons:
        document["interrupted"] = True
    for side in ("old", "new"):
        if any(str(note).startswith(f"This is the {side} side of an ab run") for note in notes):
            document["side"] = side

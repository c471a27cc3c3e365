"""Version 1 lacks the working directory. A relative path shows it, beside the full path that it became."""

from pathlib import PurePosixPath
from typing import Any


def add_working_folder(document: dict[str, Any]) -> None:
    request = document.get("request") or {}
    for axis, texts in request.get("axes", {}).items():
        values = _texts_of(axis, document["cases"])
        full_paths = [
            PurePosixPath(value) for value in values if value.startswith("/") and value not in texts
        ]
        for text in texts:
            if not text or text in values or text.startswith(("/", "~")):
                continue
            for path in full_paths:
                if folder := _start_of(path, PurePosixPath(text)):
                    request["folder"] = folder
                    return


def _texts_of(axis: str, cases: list[dict[str, Any]]) -> list[str]:
    """The axis's distinct values that are text, in the order of the cases."""
    values = (case.get(role, {}).get(axis) for case in cases for role in ("workload", "knobs"))
    return list(dict.fromkeys(value for value in values if isinstance(value, str)))


def _start_of(path: PurePosixPath, ending: PurePosixPath) -> str | None:
    """The folder from which `ending` leads to `path`, if there is one."""
    length = len(path.parts) - len(ending.parts)
    if length < 1 or path.parts[length:] != ending.parts:
        return None
    return str(PurePosixPath(*path.parts[:length]))

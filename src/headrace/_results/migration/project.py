"""Version 1 names no project or file, so they are taken from the run's target."""

from pathlib import PurePosixPath
from typing import Any

from headrace._results.project import BUILT_IN


def add_project(document: dict[str, Any]) -> None:
    if not (request := document.get("request")):
        return
    place = request["target"].partition("::")[0]
    path = PurePosixPath(place)
    if not place.endswith(".py"):
        document["project"] = BUILT_IN.model_dump(exclude_none=True)
        document["file"] = place
    elif path.is_absolute():
        document["project"] = {"name": path.parent.name, "folder": str(path.parent)}
        document["file"] = path.name
    else:  # `ab` stored the path as it was typed, so its folder is unknown.
        document["file"] = str(path)

"""Version 1 stores no pages, so results of the built-in suites get theirs from `pages.json`.

That file is about version 1's axes and figures. It does not follow later changes to the suites.
"""

import json
from pathlib import Path
from typing import Any


def add_pages(document: dict[str, Any]) -> None:
    if not (request := document.get("request")):
        return
    # A user's target ends in .py, whatever its functions are called.
    suite = request["target"].partition("::")[0]
    pages = json.loads(Path(__file__).with_name("pages.json").read_text("utf-8"))
    if suite in pages and suite in document.get("benchmarks", {}):
        document["benchmarks"][suite]["page"] = pages[suite]

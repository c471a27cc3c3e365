"""The report: one HTML file with everything it needs."""

import base64
import hashlib
import json
import re
from collections.abc import Sequence
from html import escape
from importlib.util import find_spec
from pathlib import Path

from headrace._report.text import printable
from headrace._report.views.run import whole_views
from headrace._report.views.tables import PAGE_SIZE
from headrace._results.errors import InputError
from headrace._results.run import Run

STATIC = Path(__file__).with_name("static")

_STYLES = ("theme.css", "view.css", "report.css")
_MODULES = ("nodes.js", "cards.js", "charts.js", "table.js", "view.js", "report.js")
_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · Headrace</title>
<link rel="icon" href="data:,">
<style>{styles}</style>
</head>
<body>
<header class="r-top"><h1>Headrace <span class="muted">report</span></h1>
<button type="button" class="small" id="theme">Light or dark</button></header>
<main><noscript>This report needs JavaScript.</noscript></main>
<script type="application/json" id="results">{results}</script>
<script>{plotly}</script>
<script type="module">{program}</script>
</body>
</html>
"""


def plotly_js() -> Path:
    """The path of plotly.min.js in the plotly package, which is slow to import and so is only located."""
    spec = find_spec("plotly")
    if spec and spec.origin and (path := Path(spec.origin).parent / "package_data/plotly.min.js").is_file():
        return path
    raise InputError("charts need plotly.js from the plotly package; run `pip install plotly`")


def to_html(runs: Sequence[tuple[str, Run]]) -> str:
    """The whole report of some runs, each given with its file's name."""
    files = [{"name": printable(name), "views": whole_views(run)} for name, run in runs]
    results = json.dumps({"pageSize": PAGE_SIZE, "files": files}, separators=(",", ":"), allow_nan=False)
    plotly = re.sub(r"<(?=/script|!--)", r"\\x3C", plotly_js().read_text("utf-8"), flags=re.IGNORECASE)
    program = _program()
    scripts = " ".join(map(_digest, (plotly, program)))
    return _PAGE.format(
        policy=f"default-src 'none'; script-src {scripts}; style-src 'unsafe-inline'; img-src data:",
        title=escape(printable(", ".join(name for name, _ in runs))),
        styles="".join((STATIC / name).read_text("utf-8") for name in _STYLES),
        results=results.replace("<", "\\u003c"),  # So that no name can end the element.
        plotly=plotly,
        program=program,
    )


def _program() -> str:
    """The modules joined into one script. That needs one-line imports, and no name in common."""
    source = "".join((STATIC / name).read_text("utf-8") for name in _MODULES)
    return re.sub(r"^(import .*\n|export )", "", source, flags=re.MULTILINE)


def _digest(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"

"""The report and the dashboard know the built-in suites no better than they know a user's file."""

import re
from pathlib import Path

import headrace as hr
from headrace._suites import SUITES

PACKAGE = Path(hr.__file__).parent
SOURCES = (".py", ".js", ".css", ".html")


def test_no_file_of_the_report_or_the_dashboard_names_a_suite():
    # Every run has a command too, so that word counts only where it is imported or compared.
    words = "|".join(SUITES.keys() - {"command"})
    named = re.compile(rf"\b(?:{words})\b|_suites\.command|== .command\b", re.IGNORECASE)
    files = [path for folder in ("_report", "_dashboard") for path in (PACKAGE / folder).rglob("*")]
    files = [path for path in files if path.is_file() and "__pycache__" not in path.parts]
    assert len(files) > 50
    found = [
        f"{path.relative_to(PACKAGE)}: {word}"
        for path in files
        for word in named.findall(f"{path.name} {path.read_text() if path.suffix in SOURCES else ''}")
    ]
    assert found == []

"""The manual's links lead somewhere, every page and public name is listed, and its flags are real."""

import re
from functools import cache
from pathlib import Path

import pytest

import headrace as hr
from headrace._cli import main
from headrace._cli.app import COMMANDS
from headrace._suites import SUITES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
CODE = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)


def prose(page):
    return CODE.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each relative link's file and anchor."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "code", prose(page))):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda p: str(p.relative_to(ROOT)))
def test_relative_links_and_anchors_resolve(page):
    found = links(page)
    assert [(path, at) for path, at in found if not path.exists() or (at and at not in anchors(path))] == []


def test_the_readme_links_to_every_page():
    assert set(PAGES[1:]) - {path for path, _ in links(PAGES[0])} == set()


def test_the_api_reference_lists_every_public_name():
    listed = re.findall(r"^::: headrace\.(\w+)$", (ROOT / "docs/reference/api.md").read_text(), re.MULTILINE)
    assert set(listed) == set(hr.__all__)


def test_the_manuals_commands_use_flags_that_help_lists(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")

    @cache
    def listed(*words):
        assert main([*words, "--help"]) == 0
        return set(re.findall(r"--[a-z-]+", capsys.readouterr().out))

    text = "".join(page.read_text() for page in PAGES).replace("\\\n", " ")
    lines = re.findall(rf"\bheadrace ((?:{'|'.join(COMMANDS)}) [^`\n#|]*)", text)
    assert len(lines) > 50
    for line in lines:
        command, target, *_ = [*line.split(), ""]
        if command in ("run", "tune", "ab") and target not in SUITES:
            continue  # Its axes are those of a file.
        known = listed(command) | (listed("run", target) if target in SUITES else set())
        own_words = re.sub("'[^']*'", "", line)  # A quoted command has flags of its own.
        flags = re.findall(r"(?<!\S)--[a-z][a-z_-]*", own_words.replace("_", "-"))
        assert set(flags) <= known | {"--help"}, line

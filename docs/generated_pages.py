"""MkDocs hooks for the pages that come from outside docs/: README, changelog, examples and commands."""

import posixpath
import re
import subprocess
import sys
import textwrap
from pathlib import Path

from mkdocs.structure.files import File

from headrace._cli.app import make_app
from headrace._suites import SUITES

ROOT = Path(__file__).parents[1]
BORROWED = {"README.md": "overview.md", "CHANGELOG.md": "changelog.md"}


def on_files(files, config):
    for source, page in BORROWED.items():
        files.append(File.generated(config, page, content=(ROOT / source).read_text()))
    files.append(File.generated(config, "examples.md", content=examples()))


def on_page_markdown(markdown, page, **_):
    name = page.file.src_uri
    markdown = with_site_links(markdown, name)
    if name == "reference/commands.md":
        markdown += f"\n{commands()}\n{suite_flags()}"
    return markdown


def with_site_links(markdown, page):
    """Turns links between the repository's files into links between pages. MkDocs then checks them."""
    folder = "" if page in BORROWED.values() else posixpath.dirname(f"docs/{page}")

    def relink(match):
        path = posixpath.normpath(posixpath.join(folder, match[1]))
        anchor = ""
        if path.partition("/")[0] == "examples":
            path, anchor = "examples.md", "#" + re.sub(r"[/.]", "", path)
        elif path in BORROWED:
            path = BORROWED[path]
        elif path.startswith("docs/"):
            path = path.removeprefix("docs/")
        else:
            return match[0]
        return f"]({posixpath.relpath(path, posixpath.dirname(page) or '.')}{anchor}"

    parts = re.split(r"(^```.*?^```|`[^`\n]*`)", markdown, flags=re.DOTALL | re.MULTILINE)
    parts[::2] = [re.sub(r"\]\(([\w./-]+)(?=[#)])", relink, prose) for prose in parts[::2]]
    return "".join(parts)


def examples():
    """One page with every example, under its path."""
    sections = ["# Examples"]
    scripts = sorted(path.relative_to(ROOT) for path in ROOT.glob("examples/**/*.py"))
    for folder in sorted({script.parent for script in scripts}):
        if folder != Path("examples"):
            sections.append(f"## {folder}")
        for script in scripts:
            if script.parent == folder:
                sections.append(f"### {script}\n\n```python\n{(ROOT / script).read_text()}```")
    return "\n\n".join(sections)


def commands():
    """Each command's help, as cyclopts renders it."""
    text = make_app([]).generate_docs()
    text = text[text.index("## headrace ") :]
    return re.sub(r"^headrace (\w+) \1\b", r"headrace \1", text, flags=re.MULTILINE)  # It repeats the name.


def suite_flags():
    """What `headrace list` prints, without saying which contenders this machine has."""
    listing = subprocess.check_output([sys.executable, "-m", "headrace", "list"], text=True)
    lines = ["## The suites' flags\n", "Workers and threads default to the cores of the machine."]
    for line in filter(None, listing.splitlines()):
        name, _, text = line.strip().partition("  ")
        text = re.sub(r"([\[*_<])", r"\\\1", text.strip())
        if name in SUITES and not line.startswith(" "):
            lines.append(f"\n### {name}\n\n{text}")
        elif name.startswith("Example: "):
            lines.append(f"\n```sh\n{name.removeprefix('Example: ')}\n```")
        elif not line.startswith("    "):
            lines.append(f"\n**{name}**\n")
        elif name.startswith("--preset"):
            lines.append(f"- `{name}`: {textwrap.shorten(text.replace(',', ', '), 300)}")
        else:
            lines.append(f"- `{name}`: {text}" if name.startswith("--") else f"- `{name}`")
    return "\n".join(lines)

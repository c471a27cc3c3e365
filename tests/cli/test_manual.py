"""The examples and the manual's benchmarks run, and its lists agree with the code."""

import json
import re
from pathlib import Path

import pytest

from headrace._cli.app import COMMANDS, make_app
from headrace._harness import environment

from .repositories import write

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def assert_all_ran(done, file):
    """Each benchmark of the file has cases, and only a missing library kept any from being timed."""
    assert done.returncode == 0, done.stdout + done.stderr
    rows = json.loads(done.stdout)
    declared = re.findall(r"^@hr\.benchmark\b", file.read_text(), re.MULTILINE)
    assert len({row["benchmark"] for row in rows}) == len(declared)
    assert any(row["seconds"] for row in rows)
    assert all(row["seconds"] or "not installed" in row["reason"] for row in rows)


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/benchmarks/*.py")), ids=lambda path: path.name)
def test_an_example_runs(headrace, example):
    assert_all_ran(headrace("run", example, "--quick", "--format", "json"), example)


@pytest.mark.parametrize("page", ["guides/benchmarks.md", "reference/measuring.md"])
def test_a_pages_benchmark_runs(headrace, page):
    file = headrace.folder / "bench.py"
    file.write_text("\n".join(blocks(page, "python")))
    assert_all_ran(headrace("run", file, "--quick", "--format", "json"), file)


def test_the_test_in_the_guide_to_gates_is_timed(headrace):
    [test] = blocks("guides/pull-requests.md", "py")
    write(headrace.folder, {"tests/test_speed.py": test, "tests/shop.py": "total = sum"})
    done = headrace("run", "pytest", "--tests", "tests/", "--quick", "--format", "json")
    [row] = json.loads(done.stdout)
    assert (row["params"]["test"], row["status"]) == ("tests/test_speed.py::test_total", "ok")


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_has_help_for_the_command_reference(command):
    arguments = make_app([command])[command].assemble_argument_collection(parse_docstring=True)
    shown = [argument for argument in arguments if argument.show]
    assert shown
    assert [argument.name for argument in shown if not argument.parameter.help] == []


def test_the_reference_lists_the_variables_that_trials_inherit():
    page = (ROOT / "docs/reference/measuring.md").read_text()
    listed = re.findall(r"`([A-Z_*]+)`", page.partition("names and these:")[2].partition("\n\n")[0])
    names = {name for name in environment._INHERITED if "proxy" not in name.lower()}
    assert set(listed) == names | {f"{prefix}*" for prefix in environment._INHERITED_PREFIXES}

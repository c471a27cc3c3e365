"""Every `--help` shows an example, the examples are valid, and the suites agree."""

import itertools
import shlex

import pytest
from PIL import Image

from headrace._cli import main
from headrace._cli.app import COMMANDS
from headrace._cli.axis_flags import split_words
from headrace._harness.plan import describe, plan
from headrace._harness.process import WorkerOptions
from headrace._harness.sweep import DEFAULT_TIMEOUT, make_request
from headrace._harness.target_lookup import parse_target
from headrace._suites import SUITES

OPTIONS = WorkerOptions(DEFAULT_TIMEOUT)


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_shows_an_example(command, capsys):
    assert main([*command.split(), "--help"]) == 0
    shown = capsys.readouterr().out
    assert f"Example: headrace {command}" in shown
    assert main(["help", *command.split()]) == 0
    assert capsys.readouterr().out == shown


@pytest.mark.parametrize("command", COMMANDS)
def test_a_description_fills_the_terminals_lines(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    assert main([command, "--help"]) == 0
    lines = [line.rstrip() for line in capsys.readouterr().out.partition("Example:")[0].splitlines()]
    broken = [(line, after) for line, after in itertools.pairwise(lines) if line and after]
    assert [line for line, after in broken if len(f"{line} {after.split()[0]}") < 100] == []


@pytest.mark.parametrize("suite", SUITES)
def test_a_suites_help_ends_in_an_example_that_plans(suite, capsys, tmp_path, monkeypatch):
    if suite == "model":
        pytest.importorskip("torchvision")
    (tmp_path / "photos").mkdir()
    Image.new("RGB", (8, 8)).save(tmp_path / "photos/1.jpg")
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/test_parse.py").write_text("def test_a(benchmark): ...\ndef test_b(benchmark): ...")
    monkeypatch.chdir(tmp_path)
    assert main(["run", suite, "--help"]) == 0
    example = capsys.readouterr().out.splitlines()[-1].removeprefix("  Example: headrace run ")
    label, flags = split_words(word for word in shlex.split(example) if word != "--quick")
    target = parse_target(label, SUITES)
    request = make_request(target, flags, preset=None, rounds=1, quick=True, timeout=None, earlier=None)
    [planned] = plan(target, request, OPTIONS)
    assert (planned.name, len(planned.cases) > 1) == (suite, True)


@pytest.mark.parametrize("suite", SUITES)
def test_every_suite_explains_its_axes_and_takes_library_all(suite):
    [described] = describe(parse_target(suite, SUITES), OPTIONS)
    axes = {axis.name: axis for axis in described.axes}
    assert all(axis.help.endswith(".") for axis in axes.values())
    if described.runs_own_code:  # Its contenders are the user's.
        return
    assert (axes["library"].role, axes["library"].groups) == ("knob", ["all"])
    assert [contender.params["library"] for contender in described.contenders] == axes["library"].choices


@pytest.mark.parametrize("suite", ["loader", "pipeline", "storage", "conv"])
def test_workers_names_a_knob_of_every_suite_that_has_parallelism(suite):
    [described] = describe(parse_target(suite, SUITES), OPTIONS)
    _, [(name, text)] = split_words([suite, "--workers", "1,2"])
    assert (name in [axis.name for axis in described.axes if axis.role == "knob"], text) == (True, "1,2")
    assert split_words(["bench.py", "--workers=3"]) == ("bench.py", [("workers", "3")])

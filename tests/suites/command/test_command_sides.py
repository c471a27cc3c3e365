"""Under `ab`, a command runs its own side's program, however it names it."""

import os
from pathlib import Path

import pytest

from headrace._cli import main

AB = ["ab", "command", "--old", "old", "--new", "new", "--runs", "1"]


@pytest.fixture(autouse=True)
def sides(monkeypatch):
    for program in map(Path, ["old/bin/app", "new/bin/app", "new/build/built", "new/.venv/bin/tool"]):
        program.parent.mkdir(parents=True)
        program.write_text('#!/bin/sh\necho "$0 $CLASSPATH" >ran\nexit 1\n')  # Failing ends the pairs.
        program.chmod(0o755)
    Path("new/.venv/pyvenv.cfg").touch()
    Path("new/data").touch()
    folders = [str(Path("new", folder).resolve()) for folder in ("bin", "build", ".venv/bin")]
    monkeypatch.setenv("PATH", os.pathsep.join([*folders, os.environ["PATH"]]))
    monkeypatch.setenv("CLASSPATH", f"{folders[0]}/*")


def test_search_paths_lead_into_the_side_while_tools_and_data_are_shared():
    assert main([*AB, "--cmd", f"tool {Path('new/data').resolve()}; app"]) == 1
    for side in (Path("old").resolve(), Path("new").resolve()):
        assert (side / "ran").read_text().split() == [f"{side}/bin/app", f"{side}/bin/*"]


@pytest.mark.parametrize(
    ("command", "remedy"),
    [
        ("sh {new}/bin/app", "./bin/app"),
        ("sh -c 'cd {new}; bin/app'", "."),
        ("built", "./build/built, and build it with --setup"),
    ],
)
def test_a_command_that_leads_to_the_other_side_is_refused(command, remedy, capsys):
    assert main([*AB, "--cmd", command.format(new=Path("new").resolve())]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert line.endswith(f"so both would use the same copy; write {remedy}")

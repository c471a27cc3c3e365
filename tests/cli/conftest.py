import os
import subprocess
import sys
import textwrap

import pytest


class Shell:
    """The real command, in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.env = os.environ | {"HEADRACE_RUNS": str(folder / "runs")}
        self.env.pop("COLUMNS", None)
        self.started = []

    def write(self, body, name="bench.py"):
        header = "import os, subprocess, sys, time\nimport headrace as hr\n"
        (self.folder / name).write_text(header + textwrap.dedent(body))

    def start(self, *arguments, **options):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        command = [sys.executable, "-m", "headrace", *map(str, arguments)]
        self.started.append(subprocess.Popen(command, cwd=self.folder, env=self.env, text=True, **streams))
        return self.started[-1]

    def __call__(self, *arguments):
        process = self.start(*arguments)
        stdout, stderr = process.communicate(timeout=120)
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)


@pytest.fixture
def headrace(tmp_path):
    shell = Shell(tmp_path)
    yield shell
    for process in shell.started:
        with process:
            process.kill()

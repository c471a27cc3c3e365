"""Real git repositories, whose code states its cost."""

import json
import subprocess

import psutil

HEADER = "import os, subprocess, sys, time\nfrom pathlib import Path\nimport headrace as hr\n"
BENCH = """
import shop

@hr.benchmark
def work(state, n: int = hr.workload(1)):
    state.one_pass([1])
    state.metric("cost", shop.COST * n)
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(HEADER + text if name.endswith("bench.py") else text)


class Repository:
    def __init__(self, shell):
        self.shell, self.base = shell, shell.folder
        self.path = shell.folder = self.base / "my project"
        self.path.mkdir()
        (self.base / "tmp").mkdir()
        shell.env |= {"TMPDIR": str(self.base / "tmp"), "GIT_CONFIG_GLOBAL": "/dev/null"}
        self.git("init", "-q", "-b", "main")

    def git(self, *words):
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", *words]
        return subprocess.check_output(command, cwd=self.path, env=self.shell.env, text=True)

    def commit(self, files):
        write(self.path, files)
        self.git("add", ".")
        self.git("commit", "-qm", "A change")

    def state(self):
        """Every file of the tree and of .git, and whatever is left among the temporary files."""
        paths = [*self.path.rglob("*"), *(self.base / "tmp").iterdir()]
        return {path: path.is_file() and path.read_bytes() for path in paths}

    def ab(self, *words, status=0):
        done = self.shell("ab", *words)
        assert done.returncode == status, done.stdout + done.stderr
        return json.loads(done.stdout)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False

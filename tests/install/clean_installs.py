"""Each way to install gives a Headrace that works, in a clean environment outside the checkout."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


class Environment:
    """A new virtual environment, whose commands run in `folder`."""

    def __init__(self, folder):
        self.folder, self.python = folder, folder / "venv/bin/python"
        self.variables = {name: text for name, text in os.environ.items() if not name.startswith("PYTHON")}
        self.run(sys.executable, "-m", "venv", "--without-pip", "venv")

    def run(self, *command):
        done = subprocess.run(command, cwd=self.folder, env=self.variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def install(self, *requirements):
        self.run(
            sys.executable, "-m", "pip", "--python", self.python, "install", "--no-compile", *requirements
        )

    def hide_the_compilers(self):
        """And every other program of the system."""
        self.variables["PATH"] = str(self.python.parent)

    def use(self):
        self.run(self.python, "-I", HERE / "use_installed.py")


@pytest.fixture
def clean(tmp_path):
    yield Environment(tmp_path)
    shutil.rmtree(tmp_path / "venv")


def test_the_wheel_works_without_a_compiler_and_shows_its_types(clean, wheel):
    pins = os.environ.get("CONSTRAINTS")
    clean.hide_the_compilers()
    clean.install("--only-binary=:all:", wheel, *(["--constraint", ROOT / pins] if pins else []))
    clean.use()
    program = shutil.copy(HERE / "typed_program.py", clean.folder)
    clean.run(sys.executable, "-m", "mypy", "--strict", "--python-executable", clean.python, program)


def test_the_sdist_works(clean, sdist):
    clean.install("--no-cache-dir", sdist)
    clean.use()


def test_the_last_commit_works_from_a_git_url(clean):
    clean.install(f"git+{ROOT.as_uri()}")
    clean.use()


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="the oldest dependencies have no wheels for it")
def test_the_oldest_dependencies_work(clean, wheel):
    clean.install(wheel, *(requirement.replace(">=", "==") for requirement in PROJECT["dependencies"]))
    clean.use()

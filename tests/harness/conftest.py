import textwrap

import pytest

import headrace as hr


@pytest.fixture
def source(tmp_path):
    """Write a benchmark file, with the usual imports, and return its path."""

    def write(body, name="bench.py"):
        path = tmp_path / name
        path.write_text("import os, subprocess, sys, time\nimport headrace as hr\n" + textwrap.dedent(body))
        return path

    return write


@pytest.fixture
def quick_run(source):
    """Run a benchmark file for one short round, in real processes."""
    return lambda body, axes=None, **options: hr.run(source(body), axes, quick=True, **options)

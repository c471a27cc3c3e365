"""CI relies on `--no-skips` to notice a dependency that did not install."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SKIPS_A_TEST = "def test_rival():\n    pytest.importorskip('no_such_rival')\n"
SKIPS_A_MODULE = "pytest.importorskip('no_such_rival')\n"


@pytest.mark.parametrize(
    ("source", "flags", "passes"),
    [
        (SKIPS_A_TEST, [], True),
        (SKIPS_A_TEST, ["--no-skips"], False),
        (SKIPS_A_MODULE, ["--no-skips"], False),
        ("@pytest.mark.may_skip\n" + SKIPS_A_TEST, ["--no-skips"], True),
    ],
    ids=["default", "test", "module", "marked"],
)
def test_a_skip_fails_only_when_forbidden(tmp_path, source, flags, passes):
    shutil.copy(Path(__file__).with_name("conftest.py"), tmp_path)
    (tmp_path / "test_it.py").write_text("import pytest\n" + source)
    result = subprocess.run(
        [sys.executable, "-m", "pytest", *flags], cwd=tmp_path, capture_output=True, text=True
    )
    assert (result.returncode == 0) == passes, result.stdout
    assert ("skipped under --no-skips" in result.stdout) != passes

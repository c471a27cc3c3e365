import pytest

from headrace._harness import conditions


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HEADRACE_RUNS", str(tmp_path / "runs"))
    monkeypatch.setitem(conditions._SCRYPT, "n", 2)  # Slow on purpose, and paid by every run.

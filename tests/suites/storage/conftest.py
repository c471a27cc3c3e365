import time
from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import create_autospec

import pytest

from headrace._harness.api.preparation import Preparation
from headrace._harness.api.state import Findings, State
from headrace._harness.api.timing import Timer
from headrace._harness.worker.channel import Channel
from headrace._harness.worker.grid import plan
from headrace._note import from_json
from headrace._suites.storage import preparing, spec, storage, user_data
from headrace._suites.storage.config import StorageConfig


@pytest.fixture
def ts():
    return pytest.importorskip("tensorstore")


@pytest.fixture
def planned():
    """Plan a command line's flags in this process."""

    def planned(preset=None, **flags):
        spec._describe.cache_clear()
        user_data.layout_at.cache_clear()
        texts = {name: list(map(str, v if isinstance(v, list) else [v])) for name, v in flags.items()}
        return plan([storage], texts, preset, lambda: None)[0]

    return planned


@pytest.fixture
def configs(planned):
    def configs(**flags):
        cases = [case["workload"] | case["knobs"] for case in planned(**flags)["cases"] if not case["skip"]]
        return [
            StorageConfig(**{name: storage._axes[name].accept(v) for name, v in case.items()})
            for case in cases
        ]

    return configs


@pytest.fixture
def raced_here(configs, tmp_path_factory, monkeypatch):
    """Prepare a run and do its trials in this process, which spares each the libraries' imports."""
    monkeypatch.setattr(preparing, "_in_a_child", lambda work: work())
    channel = create_autospec(Channel, instance=True)

    def raced_here(rounds=1, **flags):
        cases, notes, found = [vars(config) for config in configs(**flags)], [], []
        scratch = tmp_path_factory.mktemp("scratch")
        run = Preparation(
            cases, scratch, True, lambda message: notes.append(from_json(getattr(message, "note", "")))
        )
        with contextmanager(preparing.prepare)(run) as prepared:
            for case in cases * rounds:
                found.append(findings := Findings())
                storage(State(Timer(channel, time.perf_counter), findings, 0, True, prepared), **case)
                assert findings.measurements
                assert not findings.failed_checks
        return SimpleNamespace(said=" ".join(notes), trials=found)

    return raced_here


@pytest.fixture
def snapshot():
    """Every file under a folder, with its bytes and its time."""
    return lambda folder: {
        p: (p.read_bytes(), p.stat().st_mtime_ns) for p in folder.rglob("*") if p.is_file()
    }

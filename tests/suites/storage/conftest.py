import pytest

from headrace._harness.worker.grid import plan
from headrace._suites.storage import spec, storage, user_data
from headrace._suites.storage.job import Job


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
def jobs(planned):
    def jobs(**flags):
        cases = [case["workload"] | case["knobs"] for case in planned(**flags)["cases"] if not case["skip"]]
        return [Job(**{name: storage.axes[name].accept(v) for name, v in case.items()}) for case in cases]

    return jobs


@pytest.fixture
def snapshot():
    """Every file under a folder, with its bytes and its time."""
    return lambda folder: {
        p: (p.read_bytes(), p.stat().st_mtime_ns) for p in folder.rglob("*") if p.is_file()
    }

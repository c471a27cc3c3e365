"""The dates, commits and programs that other tools' files name."""

import json
from datetime import UTC, datetime

import pytest

import headrace as hr
from headrace._results.project import Commit

GOOGLE = {"benchmarks": [{"name": "a", "real_time": 1}]}
PYTEST = {"benchmarks": [{"name": "a", "stats": {"mean": 1}}]}


@pytest.fixture
def read(tmp_path):
    def load(document):
        (tmp_path / "run.json").write_text(json.dumps(document))
        return hr.load(tmp_path / "run.json")

    return load


@pytest.mark.parametrize(
    ("date", "expected"),
    [
        ("2024-03-01T04:00:00+04:00", datetime(2024, 3, 1, tzinfo=UTC)),
        ("2017-05-06 07:08:09", datetime(2017, 5, 6, 7, 8, 9)),
        ("05/06/17 07:08:09", None),
        ("0001-01-01T00:00:00+04:00", None),
        (17, None),
    ],
)
def test_google_benchmarks_date_is_read_and_a_bad_one_costs_no_figure(read, date, expected):
    run = read(GOOGLE | {"context": {"date": date, "executable": r"C:\build\sort.exe"}})
    assert (run.started, run.file, run.rows()[0]["seconds"]) == (expected, "sort.exe", 1e-9)


def test_pytest_benchmark_gives_a_date_in_utc_and_its_commit(read):
    info = {
        "id": "abc",
        "dirty": True,
        "time": "2024-02-01T09:00:00+09:00",
        "branch": "main",
        "project": "app",
    }
    run = read(PYTEST | {"datetime": "2024-03-01T10:00:00", "commit_info": info})
    assert (run.started, run.project.name) == (datetime(2024, 3, 1, 10, tzinfo=UTC), "app")
    assert run.commit == Commit(id="abc", dirty=True, date=datetime(2024, 2, 1, tzinfo=UTC), branch="main")
    assert read(PYTEST | {"commit_info": {"id": "unversioned", "dirty": False}}).commit is None


def test_pyperf_began_with_its_earliest_process(read):
    runs = [{"values": [1], "metadata": {"date": f"2024-03-01 {hour}:00:00.5"}} for hour in (11, 10)]
    metadata = {"name": "a", "commit_id": "abc", "commit_date": "2024-02-01T00:00:00+00:00"}
    run = read({"version": "1.0", "metadata": metadata, "benchmarks": [{"runs": runs}]})
    assert run.started == datetime(2024, 3, 1, 10, 0, 0, 500_000)
    assert run.commit == Commit(id="abc", date=datetime(2024, 2, 1, tzinfo=UTC))


def test_nvbenchs_own_commit_is_not_taken_for_the_projects(read):
    meta = {"argv": ["bin/scan", "--json"], "version": {"nvbench": {"git_sha": "abc"}}}
    run = read({"meta": meta, "devices": [], "benchmarks": []})
    assert (run.file, run.commit, run.started) == ("scan", None, None)

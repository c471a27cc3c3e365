"""The recorded runs that ship with the package."""

import gzip
import json
from pathlib import Path

import pytest

import headrace as hr
from headrace._report.views import run_view
from headrace._suites.storage.advice import advice

SAMPLES = sorted(Path(hr.__file__).parent.glob("_suites/*/samples/*.json.gz"))


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_a_sample_is_a_finished_run_that_says_where_it_came_from(path):
    run = hr.load(path)
    assert (run.trials_left, bool(run.machine and run.started)) == (0, True)
    assert run.command in json.dumps(run_view(run, {}))
    assert {case.outcome.status for case in run.cases} <= {"ok", "skipped"}
    assert b"/home/" not in gzip.decompress(path.read_bytes())


def test_the_samples_cover_the_pages_and_eleven_loaders():
    runs = [hr.load(path) for path in SAMPLES]
    assert {name for run in runs for name in run.benchmarks} == {
        "loader",
        "conv",
        "model",
        "storage",
        "pipeline",
    }
    ran = [{c.knobs["library"] for c in run.cases if c.benchmark == "loader" and c.trials} for run in runs]
    assert max(map(len, ran)) == 11


def test_the_storage_sample_has_the_advice_that_its_figures_get():
    run = hr.load(next(path for path in SAMPLES if path.name == "storage.json.gz"))
    assert run.benchmarks["storage"].conclusion[1:] == list(advice(run.rows()))

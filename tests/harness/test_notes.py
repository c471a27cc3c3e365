"""A benchmark's notes, reasons and real settings reach the result file as data."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest

import headrace as hr

BENCHMARK = """
import os
import headrace as hr

@hr.benchmark
def job(state, rows: int = hr.workload(100), engine: str = hr.knob("plain", "odd", "absent", "shy"),
        batch: int = hr.knob(256, 100, 128)):
    if engine == "shy":
        state.skip(hr.Note("too shy", kind="shy", level=3))
    state.measure(lambda: None, iterations=1)
    state.ran_with(batch=min(batch, rows))
    state.note("plain words")
    state.caveat(hr.Note("rounds down", kind="different_work", token=os.environ["MY_TOKEN"], shape=(2, 3)))
    state.fact("chosen", algorithm="fft")

job.process(lambda: hr.Process(group='all'))

@job.applies
def suits(engine):
    return engine != "odd" or "needs an odd number of rows"

@job.requires
def installed(engine):
    return "pip install absent" if engine == "absent" else None

@job.prepare
def prepare(run):
    for rows in (50, 100):
        run.note(hr.Note(f"{rows} rows", kind="data", rows=rows, width=2 * rows))
        run.metric(hr.Note(f"reading {rows}", kind="bandwidth", rows=rows), 10 * rows, "B/s")
"""


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notes")
    (folder / "bench.py").write_text(BENCHMARK)
    hr.run(folder / "bench.py", quick=True, output=folder / "run.json", env=["MY_TOKEN=hunter2hunter2"])
    return folder / "run.json"


def test_a_case_has_its_facts_by_kind_and_its_sentences_as_text(saved):
    cases = {case.knobs["engine"]: case for case in hr.load(saved).cases}
    assert cases["plain"].facts == {
        "different_work": {"token": "$MY_TOKEN", "shape": [2, 3]},
        "chosen": {"algorithm": "fft"},
    }
    assert (cases["plain"].notes, cases["plain"].caveats) == (["plain words"], ["rounds down"])
    assert cases["odd"].facts == {"does_not_apply": {}}
    assert cases["absent"].facts == {"missing": {}}
    assert cases["shy"].facts == {"shy": {"level": 3}}
    assert "hunter2" not in saved.read_text()


def test_notes_and_metrics_of_the_run_are_found_by_kind_and_workload(saved):
    record = hr.load(saved).benchmarks["job"]
    assert record.note("data", {"rows": 100}).values == {"rows": 100, "width": 200}
    assert record.metric("bandwidth", {"rows": 100}).value == 1000
    assert record.note("data", {"rows": 7}) is record.metric("data", {"rows": 100}) is None


def test_of_cases_that_ran_alike_only_the_one_that_asked_for_it_is_ranked(saved):
    rows = {row["params"]["batch"]: row for row in hr.load(saved).rows() if row["status"] == "ok"}
    assert {batch: (row["rank"], row["ran_with"]) for batch, row in rows.items()} == {
        100: (1, {}),
        128: (None, {"batch": 100}),
        256: (None, {"batch": 100}),
    }


def test_a_misspelt_knob_fails_the_case(tmp_path):
    body = "def job(state, batch: int = hr.knob(1)):\n    state.ran_with(bach=2)\n"
    (tmp_path / "bench.py").write_text(f"import headrace as hr\n@hr.benchmark\n{body}")
    [row] = hr.run(tmp_path / "bench.py", quick=True).rows()
    assert row["status"] == "failed"
    assert "names 'bach', but the knobs are batch" in row["reason"]


def test_a_note_holds_its_values_as_a_file_would_and_survives_copying():
    note = hr.Note("text", kind="data", path=Path("a/b"), size=np.int64(3), text="named as its argument is")
    for each in (note, copy.deepcopy(note), pickle.loads(pickle.dumps(note))):
        assert (each, each.kind) == ("text", "data")
        assert each.values == {"path": "a/b", "size": 3, "text": "named as its argument is"}


@pytest.mark.parametrize("value", [float("nan"), object(), {1, 2}])
def test_a_value_that_a_file_cannot_hold_is_refused_by_name(value):
    with pytest.raises(ValueError, match=r"size=.* cannot be stored"):
        hr.Note("text", kind="data", size=value)

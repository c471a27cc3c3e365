import json
import os
import re
from pathlib import Path

import numpy as np
import pytest

import headrace as hr
from headrace._results.case import Case
from headrace._results.file import save, to_json
from headrace._results.run import Run

# A real run, as version 1 wrote it. Never regenerate it: it stands for the files that users have kept.
SAMPLE = Path(__file__).with_name("version-1.json")
MANUAL = Path(__file__).parents[2] / "docs/reference/formats.md"


def test_version_1_still_reads_and_its_figures_follow_from_its_samples():
    rows = {(row["params"]["library"], row["measurement"]): row for row in hr.load(SAMPLE).rows()}
    for case in json.loads(SAMPLE.read_text())["cases"]:
        for index, name in enumerate(["first epoch", "later epochs"]):
            medians = [np.median(trial["measurements"][index]["samples"]) for trial in case["trials"]]
            row = rows.pop((case["knobs"]["library"], name))
            assert row["seconds"] == pytest.approx(np.median(medians))
            assert (row["per"], row["unit"], row["headline"]) == ("image", "images/s", index == 1)
            assert row["metrics"]["peak_memory"] == np.median([t["peak_memory"] for t in case["trials"]])
    assert not rows


def test_version_1_with_conditions_reads_whole():
    sample = SAMPLE.with_name("version-1-conditions.json")
    run = hr.load(sample)
    assert (run.request.hidden, run.conditions.variables) == (["url"], ["TOKEN"])
    added = {"version": 2, "project": {"name": "project", "folder": "/project"}, "file": "bench.py"}
    expected = json.loads(sample.read_text()) | added
    expected["request"]["folder"] = "/project"
    assert json.loads(to_json(run)) == expected


@pytest.mark.parametrize("name", ["version-1-tuning.json", "version-1-ab.json", "version-2.json"])
def test_a_stored_run_keeps_all_that_it_holds(name):
    stored = json.loads(SAMPLE.with_name(name).read_text())
    read = json.loads(to_json(hr.load(SAMPLE.with_name(name))))
    assert set(leaves(stored | {"version": 2})) <= set(leaves(read))
    assert read["file"].endswith("bench.py")


def leaves(value, path=()):
    if not isinstance(value, dict | list):
        yield path, value
        return
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield from leaves(inner, (*path, key))


def test_an_interrupted_ab_of_version_1_does_not_pass_the_gate(tmp_path):
    finished = SAMPLE.with_name("version-1-ab.json")
    document = json.loads(finished.read_text())
    document["benchmarks"]["read"]["notes"].append("The ab run had not finished when this file was saved.")
    (tmp_path / "new.json").write_text(json.dumps(document))
    assert hr.compare(finished, finished).passed
    assert "did not finish" in hr.compare(finished, tmp_path / "new.json").undecided[0]


def test_the_manual_names_every_key_of_the_file_and_of_its_rows():
    schema = Run.model_json_schema()
    keys = {key for model in (schema, *schema["$defs"].values()) for key in model["properties"]}
    assert keys | hr.load(SAMPLE).rows()[0].keys() <= set(re.findall(r"`(\w+)`", MANUAL.read_text()))


def test_names_that_are_not_unicode_and_keys_from_later_releases_survive(tmp_path):
    run = Run(cases=[Case(benchmark="b", workload={"data": os.fsdecode(b"caf\xe9"), "other": None})])
    save(run, tmp_path / "run.json")
    (tmp_path / "run.json").write_text('{"novelty": 1, ' + (tmp_path / "run.json").read_text()[1:])
    assert hr.load(tmp_path / "run.json") == run


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b" \n", "empty"),
        (b"name,seconds\n", "not JSON"),
        (b"\x89PNG\xff\xfe", "not JSON"),
        (b'{"results": []}', "not a result file of Headrace, nvbench"),
        (b"[1, 2]", "not a result file of Headrace, nvbench"),
        (b'{"a": 1 "b": 2}', "damaged JSON"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"format": "headrace", "version": 3}', "version 3 is too new"),
        (b'{"format": "headrace", "version": "2", "cases": []}', "damaged at version"),
        (b'{"format": "headrace", "version": 1}', "damaged at cases"),
        (SAMPLE.read_bytes().replace(b'"samples": [0', b'"samples": [NaN, 0'), "damaged at cases.0.trials.0"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_one_line_with_its_name_and_the_cause(tmp_path, content, cause):
    (tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(ValueError, match=rf"\A.*bad\.json: .*{cause}.*\Z"):
        hr.load(tmp_path / "bad.json")


def test_a_file_cut_anywhere_is_called_cut_off(tmp_path):
    whole = SAMPLE.read_bytes()
    for length in range(1, len(whole) - 1, 13):
        (tmp_path / "cut.json").write_bytes(whole[:length])
        with pytest.raises(ValueError, match="cut off"):
            hr.load(tmp_path / "cut.json")


def test_a_save_that_fails_leaves_the_last_file_whole_and_no_litter(tmp_path, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    save(Run(cases=[]), tmp_path / "run.json")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(ValueError, match="No space left"):
        save(hr.load(SAMPLE), tmp_path / "run.json")
    assert hr.load(tmp_path / "run.json").cases == []
    assert [path.name for path in tmp_path.iterdir()] == ["run.json"]


def test_results_never_replace_a_file_of_data(tmp_path):
    np.save(array := tmp_path / "array.npy", np.arange(3))
    with pytest.raises(ValueError, match="it holds data"):
        save(Run(cases=[]), array)
    assert np.load(array).tolist() == [0, 1, 2]

"""What version 1 said in sentences is there as facts."""

import json
from pathlib import Path

import pytest

import headrace as hr
from headrace._results.file import save
from headrace._results.ranking import races

HERE = Path(__file__).parent


@pytest.fixture
def released(tmp_path):
    """Loads a version 1 file of these cases, and checks that it is the same after saving it."""

    def load(target, cases, axes=None, **record):
        request = {"target": target, "axes": axes or {}, "rounds": 1, "timeout": 120}
        document = {"format": "headrace", "version": 1, "request": request, "benchmarks": {target: record}}
        (tmp_path / "old.json").write_text(json.dumps(document | {"cases": cases}))
        run = hr.load(tmp_path / "old.json")
        save(run, tmp_path / "new.json")
        assert hr.load(tmp_path / "new.json").rows() == run.rows()
        return run

    return load


def case(benchmark, workload, knobs, **trial):
    trial = {"status": "ok", "measurements": [{"name": "time", "samples": [0.1]}], **trial}
    return {"benchmark": benchmark, "workload": workload, "knobs": knobs, "trials": [trial]}


def test_a_recorded_loader_race_has_its_instruction_set():
    record = hr.load(HERE / "version-1.json").benchmarks["loader"]
    assert record.note("instruction_set", {}).values == {"isa": "avx2"}


def test_a_released_loader_race_has_its_kernels_bandwidth_and_caveats():
    run = hr.load(HERE / "version-1-loader.json.gz")
    record, workload = run.benchmarks["loader"], run.cases[0].workload
    cases = {case.knobs["library"]: case for case in run.cases}
    assert record.note("instruction_set", workload).values["isa"].startswith("avx")
    assert record.note("simd_transforms", workload).values["names"][-2:] == ["ToTensor", "Normalize"]
    assert record.metric("read_bandwidth", workload).unit == "B/s"
    assert "fast IDCT" in cases["turboloader"].facts["different_work"]["how"]
    assert "different_work" not in cases["pytorch"].facts
    assert cases["pillow"].settings["workers"] is None


def test_batches_larger_than_the_data_set_ran_as_one_batch_of_it(released):
    knobs = [{"library": "headrace", "workers": 2, "batch_size": size} for size in (64, 128, 256)]
    run = released("loader", [case("loader", {"data": None, "samples": 100}, each) for each in knobs])
    [race] = races(run.cases)
    assert [entry.case.settings["batch_size"] for entry in race.ranked] == [64, 100]
    assert len(race.entries) == 3


def test_each_data_set_has_its_own_bandwidth(released):
    rates = {"100 samples of a": 1, "100 samples of data/a": 2, "1,100 samples of a": 3}
    metrics = {f"local read bandwidth from the page cache, {n}": {"value": v} for n, v in rates.items()}
    workloads = [{"data": data, "samples": n} for data, n in [("a", 100), ("data/a", 100), ("a", 1100)]]
    knobs = {"library": "headrace", "workers": 2, "batch_size": 32}
    record = released("loader", [case("loader", w, knobs) for w in workloads], metrics=metrics).benchmarks
    assert [record["loader"].metric("read_bandwidth", w).value for w in workloads] == [1, 2, 3]


def test_algorithms_that_were_left_out_of_a_convolution_race_say_why(released):
    layer = {"kernel_size": [9, 3], "stride": 1}
    cases = [case("conv", layer, {"library": "nnpack", "algorithm": "ft-16x16"})]
    left_out = released("conv", cases).cases[1:]
    assert {each.knobs["algorithm"]: each.outcome.reason for each in left_out} == {
        "wt-8x8": "Winograd needs a 3×3 kernel, not 9×3",
        "ft-8x8": "ft-8x8 takes kernels up to 8×8, not 9×3",
    }
    assert all(each.facts == {"does_not_apply": {}} for each in left_out)
    assert len(released("conv", cases, axes={"algorithm": ["ft-16x16"]}).cases) == 1


def test_a_buffer_that_pytorch_rounded_is_the_one_that_ran(released):
    knobs = [{"library": "pytorch", "parallelism": 3, "buffer_size": size} for size in (0, 2, 8, 9)]
    run = released("pipeline", [case("pipeline", {}, each) for each in knobs])
    assert [each.settings["buffer_size"] for each in run.cases] == [0, 0, 9, 9]


def test_storage_recommendations_become_a_paragraph_each(released):
    parts = ["For random reads of 8x8, use A. To save space, use B.", "For sequential reads of 8x8, use C."]
    run = released("storage", [], conclusion=["Recommendation. " + " ".join(parts)])
    assert run.benchmarks["storage"].conclusion == parts
    assert run.benchmarks["storage"].conclusion[1].values == {"box": [8, 8], "strategy": "sequential"}


def test_a_users_sentences_are_left_as_they_are(released):
    mine = case("loader", {}, {"library": "pillow"}, caveats=["does different work: naps"])
    [found] = released("/home/me/loader.py", [mine]).cases
    assert (found.facts, found.ran_with) == ({}, {})

"""The gate passes only when it has reason to."""

import json
import random

import pytest

import headrace as hr
from headrace._cli import main
from headrace._results.case import Case
from headrace._results.file import save
from headrace._results.run import Request
from headrace._results.trial import Measurement, Metric, Trial

RESTLESS = [0.85, 0.92, 1.0, 1.08, 1.15]
TIME = Measurement(name="time", samples=[1.0])


@pytest.fixture
def gate(tmp_path, capsys):
    """The exit status for two runs or documents, and stderr."""

    def run(old, new, *options):
        for name, side in (("old.json", old), ("new.json", new)):
            if isinstance(side, dict):
                (tmp_path / name).write_text(json.dumps(side))
            else:
                save(side, tmp_path / name)
        files = (str(tmp_path / name) for name in ("old.json", "new.json"))
        return main(["compare", *files, "--fail-if-slower", *options]), capsys.readouterr().err

    return run


def scaled(figures, factor):
    return [figure * factor for figure in figures]


@pytest.mark.parametrize("others", [2, 200])
def test_a_steady_slowdown_is_found_among_noisy_rows(make, gate, others):
    noisy = [make.case(f"noisy{n}", RESTLESS) for n in range(others)]
    old, new = (make.run(make.case("steady", seconds), *noisy) for seconds in (1.0, 1.4))
    assert hr.compare(old, new).rows[0].verdict == "slower"
    assert gate(old, new)[0] == gate(old, new, "--allow-undecided")[0] == 1


def test_a_row_that_looks_much_slower_exits_with_3_and_its_advice_settles_it(make, gate):
    def runs(rounds):
        figures = [0.9, 1.0, 1.1] * (rounds // 3) + [1.0] * (rounds % 3)
        return [make.run(make.case("sort", scaled(figures, factor))) for factor in (1, 1.35)]

    status, complaint = gate(*runs(3))
    assert status == 3
    assert "sort: It looks much slower" in complaint
    assert "About 5 rounds a side should settle this" in complaint
    assert gate(*runs(5))[0] == 1
    assert gate(*runs(3), "--verdict", "slower")[0] == 3
    assert gate(*runs(3), "--allow-undecided") == (0, "")
    assert gate(*runs(3), "--threshold", "50%")[0] == 0
    found = hr.compare(*runs(3))
    assert (found.passed, found.regressed, found.rows[0].suspect) == (False, False, True)
    assert hr.compare(*runs(3), allow_undecided=True).passed


def test_a_rate_looks_slower_when_it_falls(make, gate):
    def run(factor):
        rates = ({"rate": Metric(value=value * factor, unit="B/s")} for value in (90, 100, 110))
        return make.run(Case(benchmark="b", trials=[Trial(status="ok", metrics=rate) for rate in rates]))

    assert [gate(run(1), run(factor), "--metric", "rate")[0] for factor in (1 / 1.35, 1.35)] == [3, 0]


def test_a_verdict_agrees_with_its_interval(make):
    rng, seen = random.Random(0), set()

    def run(noises, factors):
        probe = rng.choice([1.0, 1.0, 1.3])
        figures = (
            [factor * rng.lognormvariate(0, noise) for _ in range(rng.randint(2, 6))]
            for noise, factor in zip(noises, factors, strict=True)
        )
        return make.run(*(make.case(str(n), each, probe_seconds=probe) for n, each in enumerate(figures)))

    for _ in range(150):
        noises = rng.choices([0.002, 0.03, 0.3], k=rng.randint(1, 8))
        factors = rng.choices([0.2, 0.8, 1, 1.04, 1.1, 1.4, 5], k=len(noises))
        for row in hr.compare(run(noises, [1] * len(noises)), run(noises, factors)).rows:
            assert row.low <= row.ratio <= row.high
            assert (row.verdict == "slower") == (row.low > 1 and row.ratio > 1.05)
            assert (row.verdict == "faster") == (row.high < 1 and row.ratio < 1 / 1.05)
            assert (row.verdict == "same") == (row.low >= 1 / 1.05 and row.high <= 1.05)
            seen.add(row.verdict)
    assert len(seen) == 4


@pytest.mark.parametrize(
    ("busy", "factor", "verdict"),
    [
        (1.0, 1.5, "inconclusive"),
        (4.0, 1.5, "inconclusive"),
        (0.0, 1.2, "slower"),
        (0.5, 1.25, "inconclusive"),
        (0.5, 1.5, "slower"),
    ],
)
def test_drift_excuses_only_the_cpus_share(make, busy, factor, verdict):
    def run(seconds, probe):
        taken = (
            Measurement(name="time", samples=[seconds * jitter], window_seconds=1, cpu_seconds=busy)
            for jitter in (1, 1.002, 0.998, 1.001, 0.999)
        )
        trials = [Trial(status="ok", measurements=[each], probe_seconds=probe) for each in taken]
        return make.run(Case(benchmark="b", trials=trials))

    assert hr.compare(run(1, 1), run(factor, 1.5)).rows[0].verdict == verdict


def test_a_faster_machine_does_not_hide_a_slowdown(make, gate):
    old, new = (make.run(make.case(probe_seconds=probe)) for probe in (2, 1))
    assert gate(old, new)[0] == 3


@pytest.mark.parametrize("side", ["old", "new"])
@pytest.mark.parametrize("rounds_done", [0, 3])
def test_an_unfinished_run_does_not_pass(make, gate, side, rounds_done):
    def run(rounds):
        cases = [make.case("a"), make.case("b")]
        for case, count in zip(cases, (5, rounds), strict=True):
            case.trials[:] = [Trial(status="ok", round=n, measurements=[TIME]) for n in range(count)]
        request = Request(target="bench.py", rounds=5, quick=False, timeout=60)
        return make.run(*cases).model_copy(update={"request": request})

    runs = [run(rounds_done if name == side else 5) for name in ("old", "new")]
    status, complaint = gate(*runs)
    assert (status, f"The {side} run is unfinished; resume it" in complaint) == (3, True)
    assert gate(*runs, "--benchmark", "a")[0] == 0


def test_a_case_that_was_lost_does_not_pass_but_a_new_one_does(make, gate):
    both, one = make.run(make.case("a"), make.case("b")), make.run(make.case("a"))
    skipping = make.run(make.case("a"), make.mishap("b", "skipped", "no GPU"))
    for lesser, words in ((one, "Missing from the new run: b."), (skipping, "in the new run only: b.")):
        status, complaint = gate(both, lesser)
        assert (status, words in complaint) == (3, True)
        assert gate(lesser, both)[0] == gate(both, lesser, "--benchmark", "a")[0] == 0


@pytest.mark.parametrize("gpus", [["T4"], [], ["H100", "H100"]])
def test_other_gpus_are_refused(make, gate, gpus):
    old, new = make.run(make.case(), gpus=["H100"]), make.run(make.case(), gpus=gpus)
    status, complaint = gate(old, new)
    assert (status, "gpus (H100 → " in complaint) == (2, True)
    assert gate(old, new, "--ignore-devices")[0] == 0


def test_pytest_benchmarks_tests_are_known_by_their_names(gate):
    def document(seconds, params):
        tests = (("t.py::plain", 1, None), ("t.py::read[big]", seconds, params))
        rows = [
            {"fullname": name, "params": each, "stats": {"mean": mean, "stddev": mean / 100, "rounds": 20}}
            for name, mean, each in tests
        ]
        return {"machine_info": {}, "benchmarks": rows}

    old = document(1, {"path": "/one/checkout/x", "data": list(range(9000))})
    moved = {"path": "/another/x", "data": list(range(1, 9000))}
    assert [gate(old, document(seconds, moved))[0] for seconds in (1, 10)] == [0, 1]


@pytest.mark.parametrize(
    ("metric", "statuses"),
    [("hits", [3, 3, 0, 1]), ("hits:higher", [1, 3, 0, 0]), ("hit:lower", [0, 0, 0, 1])],
)
def test_a_counter_that_may_be_better_high_or_low_passes_only_once_that_is_said(gate, metric, statuses):
    def document(hits):
        return {"context": {}, "benchmarks": [{"name": "cache", "real_time": 1, "hits": hits}]}

    found = [gate(document(100), document(hits), "--metric", metric) for hits in (10, 75, 100, 1000)]
    assert [status for status, _ in found] == statuses
    assert ("--metric hits:higher" in found[0][1]) == (metric == "hits")


@pytest.mark.parametrize(("unit", "status"), [("ms", 0), ("MiB", 0), ("B", 0), ("fps", 3), ("%", 3)])
def test_less_time_or_memory_is_known_to_be_better(make, gate, unit, status):
    old, new = (make.run(make.case(metrics={"m": Metric(value=value, unit=unit)})) for value in (8, 4))
    assert gate(old, new, "--metric", "m")[0] == status


def test_a_counter_that_is_named_as_a_rate_is_worse_when_it_falls(gate):
    def document(flops):
        return {"context": {}, "benchmarks": [{"name": "gemm", "real_time": 1, "GFLOPS": flops}]}

    assert [gate(document(10), document(flops), "--metric", "GFLOPS")[0] for flops in (5, 20)] == [1, 0]

import gc
import gzip

import pytest
from scipy import stats

import headrace as hr
from headrace._results.file import save
from headrace._results.trial import Metric


def names(cases):
    return [case.benchmark for case in cases]


def test_cases_match_whatever_the_order_of_cases_and_axes(make):
    old = make.run(make.case("b", 1, params={"n": 1, "k": "x"}), make.case("b", 5, params={"n": 2, "k": "x"}))
    new = make.run(
        make.case("b", 40, params={"k": "x", "n": 2}), make.case("b", 0.5, params={"k": "x", "n": 1})
    )
    comparison = hr.compare(old, new)
    assert [(row.params["n"], row.ratio) for row in comparison.rows] == [(2, 8), (1, 0.5)]
    assert comparison.geometric_mean == pytest.approx(stats.gmean([8, 0.5]))


def test_nothing_vanishes(make):
    twice = [make.case("twice", 1), make.case("twice", 9)]
    old = make.run(*twice, make.case("gone"), make.case("skips"), make.mishap("mended", "failed"))
    new = make.run(twice[0], make.case("new"), make.mishap("skips", "skipped"), make.case("mended"))
    found = hr.compare(old, new)
    assert [(row.benchmark, row.ratio) for row in found.rows] == [("twice", 1)]
    assert {kind: names(getattr(found, kind)) for kind in ("added", "removed", "skipped", "failed")} == {
        "added": ["new"],
        "removed": ["twice", "gone"],
        "skipped": ["skips"],
        "failed": ["mended"],
    }
    assert not found.regressed


def test_each_of_our_measurements_is_a_row_or_is_listed(make):
    found = hr.compare(*(make.run(make.case(names=("write", "read", last))) for last in ("seek", "scan")))
    assert [[each.measurement for each in part] for part in (found.rows, found.added, found.removed)] == [
        ["write", "read"],
        ["scan"],
        ["seek"],
    ]


@pytest.mark.parametrize("status", ["failed", "timeout", "wrong"])
def test_a_case_trips_the_gate_when_it_newly_fails(make, status):
    broken = make.run(make.mishap("b", status))
    for old in (make.run(make.case()), make.run(make.mishap("b", "skipped")), make.run()):
        assert hr.compare(old, broken).regressed
    assert not hr.compare(broken, broken).regressed
    assert not hr.compare(broken, make.run()).regressed


@pytest.fixture
def sweep(make):
    """Everything 20% slower."""
    cases = [(name, {"batch_size": n}) for name in ("sort[1]", "scan") for n in (1, 2)]
    return [make.run(*(make.case(name, s, params=params) for name, params in cases)) for s in (1, 1.2)]


@pytest.mark.parametrize("threshold", [["s*=1%", "sort[1]=30%", "50%"], {"s*": "1%", "sort[1]": "30%"}])
def test_a_benchmark_may_have_its_own_threshold(sweep, threshold):
    rows = hr.compare(*sweep, threshold=threshold).rows
    assert {(row.benchmark, row.threshold, row.verdict) for row in rows} == {
        ("sort[1]", 0.3, "same"),
        ("scan", 0.01, "slower"),
    }


def test_an_axis_filter_takes_a_number_however_it_is_spelt(make):
    run = make.run(*(make.case(params={"x": x}) for x in (0.0, 0.1 + 0.2, 0.31, 1000, 1001)))
    rows = hr.compare(run, run, axes={"x": ["0", "0.3", "1e3"]}).rows
    assert [row.params["x"] for row in rows] == [0, 0.1 + 0.2, 1000]


def test_filters_choose_cases_but_hiding_a_verdict_does_not_open_the_gate(sweep):
    [row] = hr.compare(*sweep, benchmark="sc*", axes={"batch-size": [2, 3]}).rows
    assert (row.benchmark, row.params) == ("scan", {"batch_size": 2})
    hidden = hr.compare(*sweep, verdict="faster,same")
    assert (hidden.rows, hidden.counts["slower"], hidden.regressed) == ([], 4, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": "fast"}, "expected a percentage"),
        ({"threshold": "-1%"}, "expected a percentage"),
        ({"threshold": "nan"}, "expected a percentage"),
        ({"threshold": 0.05}, "a fraction or a percentage"),
        ({"threshold": {"scan": 0.05}}, "a fraction or a percentage"),
        ({"threshold": "sotr=5%"}, "no benchmark matches 'sotr'"),
        ({"benchmark": "sotr"}, r"there are sort\[1\], scan"),
        ({"axes": {"batch_size": 7}}, "no case has batch_size=7"),
        ({"verdict": "worse"}, "expected faster, slower"),
        ({"metric": "joules"}, "these runs have time"),
    ],
)
def test_a_mistake_in_an_option_is_refused(sweep, options, message):
    with pytest.raises(ValueError, match=message):
        hr.compare(*sweep, **options)


def test_another_tool_gives_one_row_for_its_headline_or_the_metric_asked_for(make):
    runs = make.foreign(1.0), make.foreign(1.0, batch=3.0)
    assert [(row.measurement, row.ratio) for row in hr.compare(*runs).rows] == [("cold GPU", 1)]
    assert [(row.measurement, row.ratio) for row in hr.compare(*runs, metric="batch").rows] == [
        ("batch GPU", 3)
    ]


@pytest.mark.parametrize("metric", ["memory", "peak_memory"])
def test_memory_is_compared_and_a_case_without_it_is_listed(make, metric):
    runs = (make.run(make.case(peak_memory=size), make.case("unwatched")) for size in (1000, 1200))
    found = hr.compare(*runs, metric=metric)
    assert [(row.ratio, row.unit, row.verdict) for row in found.rows] == [(1.2, "B", "slower")]
    assert names(found.skipped) == ["unwatched"]


def test_drift_is_noted_and_allowed_for_in_times_and_rates_but_not_in_memory(make):
    def run(slowdown):
        rate = {"rate": Metric(value=100 / slowdown, unit="items/s")}
        return make.run(make.case(seconds=slowdown, probe_seconds=slowdown, peak_memory=1000, metrics=rate))

    for metric in (None, "rate"):
        found = hr.compare(run(1), run(2), metric=metric)
        assert (found.rows[0].verdict, "machine drifted" in str(found.notes)) == ("inconclusive", True)
    assert hr.compare(run(1), run(2), metric="memory").notes == []


def test_the_result_has_only_its_documented_names_and_collection_is_on_again(make):
    found = hr.compare(make.run(make.case()), make.run(make.case()))
    assert {name for name in dir(found) if not name.startswith("_")} == {
        *("rows", "added", "removed", "skipped", "failed", "notes", "counts", "geometric_mean"),
        *("newly_failing", "regressed", "undecided", "cautions", "passed", "to_dict"),
    }
    assert found.passed
    assert gc.isenabled()


@pytest.mark.parametrize(("old", "new"), [(1, True), (1, "1"), ([1], "[1]"), (None, "None")])
def test_values_that_only_look_alike_are_different_cases(make, old, new):
    assert not hr.compare(*(make.run(make.case(params={"n": n})) for n in (old, new))).rows


def test_a_gzipped_file_in_a_folder_matches_the_plain_one(make, tmp_path):
    save(make.run(make.case()), plain := tmp_path / "old/a.json")
    (tmp_path / "new").mkdir()
    (tmp_path / "new/a.json.gz").write_bytes(gzip.compress(plain.read_bytes()))
    assert [row.file for row in hr.compare(tmp_path / "old", tmp_path / "new").rows] == ["a.json"]


def test_other_hardware_is_refused_by_its_fields_unless_ignored(make):
    runs = make.run(make.case()), make.run(make.case(), cpu="Xeon", cores=8, hostname="other")
    with pytest.raises(ValueError, match=r": cpu \(Zen → Xeon\); cores \(2 → 8\); pass --ignore-devices"):
        hr.compare(*runs)
    assert "Zen → Xeon" in hr.compare(*runs, ignore_devices=True).notes[0]


def test_a_second_gpu_is_a_difference_but_a_field_that_one_file_lacks_is_not(make):
    one = make.foreign(1.0, hardware={"device 0 name": "A"})
    assert hr.compare(one, make.foreign(1.0, hardware={"device 0 name": "A", "cpu": "Zen"})).rows
    with pytest.raises(ValueError, match=r"device 1 name \(none → B\)"):
        hr.compare(one, make.foreign(1.0, hardware={"device 0 name": "A", "device 1 name": "B"}))


def test_folders_are_matched_by_file_name(make, tmp_path):
    for path, seconds in {"old/a": 1, "new/a": 1, "old/b": 1, "new/b": 2, "old/c": 1, "new/d": 1}.items():
        save(make.run(make.case(seconds=seconds)), tmp_path / f"{path}.json")
    (tmp_path / "new/log.txt").touch()
    found = hr.compare(tmp_path / "old", tmp_path / "new")
    assert [(row.file, row.verdict) for row in found.rows] == [("a.json", "same"), ("b.json", "slower")]
    assert [case.file for case in found.removed + found.added] == ["c.json", "d.json"]
    assert any("log.txt" in note for note in found.notes)
    with pytest.raises(ValueError, match="two files or two folders"):
        hr.compare(tmp_path / "old", tmp_path / "new/a.json")
    with pytest.raises(ValueError, match=r"has no \.json"):
        hr.compare(tmp_path, tmp_path / "new")

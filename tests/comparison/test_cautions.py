"""What a comparison says of the runs themselves: their data, their files and their order."""

from datetime import UTC, datetime

import pytest

import headrace as hr
from headrace._report.comparison.formats import to_markdown
from headrace._results.project import Commit, Project
from headrace._results.run import BenchmarkRecord

MONDAY, FRIDAY = datetime(2026, 1, 5, tzinfo=UTC), datetime(2026, 1, 9)


@pytest.fixture
def run(make):
    def one_case(folder="/work/app", inputs=None, params=None, **facts):
        known = {
            "project": Project(name="app", folder=folder, first_commit="a1"),
            "file": "bench.py",
            "benchmarks": {"b": BenchmarkRecord(inputs=inputs or {})},
        }
        return make.run(make.case(params=params)).model_copy(update=known | facts)

    return one_case


@pytest.mark.parametrize(
    ("old", "new", "differs"),
    [
        ({"/images": "a"}, {"/images": "b"}, True),
        ({"s3://one": "a"}, {"s3://two": "b"}, True),
        ({"/images": "a:monday"}, {"/images": "a:friday"}, False),
        ({"/images": "a"}, {"/copy": "a"}, False),
        ({"/images": "a", "/more": "b"}, {"/images": "a", "/others": "c"}, False),
        ({"/loader.py": "a"}, {"/loader.py": "b"}, False),
        ({}, {"/images": "b"}, False),
    ],
)
def test_different_data_is_named(run, old, new, differs):
    found = hr.compare(run(inputs=old), run(inputs=new))
    assert [f"different data: {next(iter(new))}." in text for text in found.cautions] == [True] * differs
    assert set(found.cautions) <= set(found.notes)


def test_a_path_within_the_project_is_the_same_in_another_clone(run):
    old, new = (
        run(folder, {f"{folder}/images": digest}, {"data": f"{folder}/images"})
        for folder, digest in (("/work/app", "a"), ("/runner/app", "b"))
    )
    found = hr.compare(old, new)
    assert (len(found.rows), found.added, found.removed) == (1, [], [])
    (caution,) = found.cautions
    assert "different data: images." in caution


def test_two_files_are_compared_when_asked_and_both_are_named(run):
    found = hr.compare(run(), run(file="other.py"))
    assert found.passed
    (caution,) = found.cautions
    assert "/work/app/bench.py and the new of /work/app/other.py" in caution


def test_runs_in_the_wrong_order_are_pointed_out_unless_their_commits_explain_it(run):
    assert not hr.compare(run(started=MONDAY), run(started=FRIDAY)).cautions
    assert "recorded after" in hr.compare(run(started=FRIDAY), run(started=MONDAY)).cautions[0]
    base, change = Commit(id="1", date=MONDAY), Commit(id="2", date=FRIDAY)
    assert not hr.compare(run(started=FRIDAY, commit=base), run(started=MONDAY, commit=change)).cautions


def test_a_table_of_memory_says_worse_and_its_data_keeps_the_verdict(make):
    old, new = (make.run(make.case(peak_memory=size)) for size in (10**8, 3 * 10**8))
    found = hr.compare(old, new, metric="memory")
    assert found.rows[0].verdict == "slower"
    assert "0 better, 1 worse" in to_markdown(found)
    assert "slower" not in to_markdown(found)

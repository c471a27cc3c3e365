"""A series over many runs: which runs belong to it, and what its view says of each."""

from datetime import UTC, datetime, timedelta

import pytest

from headrace._report.views import history_view
from headrace._results.case import Case
from headrace._results.comparison.criteria import Criteria
from headrace._results.history.extract import RunExtract
from headrace._results.history.lineage import Lineage
from headrace._results.history.observations import assemble_history
from headrace._results.history.timeline import timeline_of
from headrace._results.project import Commit, Project
from headrace._results.run import BenchmarkRecord, Run
from headrace._results.series import Series
from headrace._results.trial import Measurement, Metric, Trial

APP = Project(name="app", folder="/work/app", first_commit="a1")


def took(seconds, name="time", **fields):
    return Measurement(name=name, samples=[seconds], **fields)


def run(day, *measurements, params=None, trial=None, inputs=None, **facts):
    trials = [Trial(**{"status": "ok", "measurements": list(measurements)} | (trial or {}))]
    return Run(
        **{"project": APP, "file": "bench.py"} | facts,
        started=datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=day),
        benchmarks={"nap": BenchmarkRecord(inputs=inputs or {})},
        cases=[Case(benchmark="nap", workload=params or {}, trials=trials)],
    )


class View:
    """Of the series that starts from the first of `runs`."""

    def __init__(self, *runs, measurement=None, **query):
        series = Series.of(runs[0], runs[0].cases[0], measurement)
        named = (RunExtract.of(f"run {number}", each, measurement) for number, each in enumerate(runs))
        self.whole = history_view(
            timeline_of(assemble_history(series, named), Lineage(None, {}, {}), Criteria()), query
        )
        self.sections = {section["id"]: section for section in self.whole["sections"]}

    @property
    def lines(self):
        return [trace["y"] for trace in self.sections["charts"]["charts"][0]["figure"]["data"]]

    @property
    def cards(self):
        return [card["value"] for card in self.sections["headlines"]["cards"]]

    def column(self, title):
        (table,) = self.sections["table"]["tables"]
        place = [column["title"] for column in table["columns"]].index(title)
        return [row["cells"][place] for row in table["rows"]]


def test_runs_are_in_order_of_time_with_a_line_for_each_machine(loader_race):
    small, large = (loader_race.machine.model_copy(update={"cores": cores}) for cores in (2, 8))
    view = View(
        run(3, took(2), machine=small, commit=Commit(id="1234567890", dirty=True)),
        run(1, took(4), machine=small),
        run(2, took(1), machine=large),
        run(4, machine=small, trial={"status": "failed", "reason": "crashed"}),
        loader_race,
    )
    assert (view.lines, view.cards) == ([[4, 2], [1]], ["2.00", "2.00", "0.500×"])
    assert view.column("status") == ["failed: crashed", "ok", "ok", "ok"]
    assert view.column("commit") == ["", "1234567, modified", "", ""]


def test_a_clone_belongs_to_the_series_and_a_namesake_does_not():
    clone = APP.model_copy(update={"folder": "/runner/app"})
    view = View(
        run(1, took(1), params={"data": "/work/app/images"}),
        run(2, took(2), params={"data": "/runner/app/images"}, project=clone),
        run(3, took(3), params={"data": "/work/app/images"}, project=clone),
        run(4, took(9), params={"data": "/runner/app/others"}, project=clone),
        run(5, took(9), params={"data": "/work/app/images"}, file="other.py"),
        run(
            6,
            took(9),
            params={"data": "/work/app/images"},
            project=APP.model_copy(update={"first_commit": "b2"}),
        ),
    )
    assert view.lines == [[1, 2, 3]]


def test_a_measurement_added_before_the_first_makes_no_jump():
    runs = [run(1, took(5, "read")), run(2, took(1, "open"), took(6, "read"))]
    assert View(*runs).lines == [[5, 6]]
    added = View(*runs[::-1])
    assert (added.whole["title"], added.lines) == ("nap: open", [[1]])
    assert "1 run without “open”" in added.sections["left-out"]["text"]
    assert [option["value"] for option in added.whole["choices"][0]["options"]] == ["open", "read"]


@pytest.mark.parametrize(
    ("before", "after", "why"),
    [
        ({}, {"per": "image", "item": "image"}, "seconds per call"),
        ({"per": "batch"}, {}, "batches/s"),
    ],
)
def test_a_run_in_another_unit_is_listed_with_the_reason_and_not_charted(before, after, why):
    view = View(run(1, took(4, **before)), run(2, took(1, **after)))
    assert view.lines == [[1]]
    assert view.column("status") == ["ok", f"not charted: in {why}"]
    assert "1 run not in" in view.sections["left-out"]["text"]


def test_calls_that_came_to_do_more_work_are_followed_as_rates():
    assert View(run(1, took(1, items=10)), run(2, took(2, items=20))).lines == [[10, 10]]


def test_other_data_has_its_own_line_and_is_kept_out_of_the_cards():
    digests = ["old:monday", "old:tuesday", "new:friday", "new:friday"]
    view = View(*(run(n, took(n), inputs={"/images": digest}) for n, digest in enumerate(digests, 1)))
    assert (view.lines, view.cards) == ([[1, 2], [3, 4]], ["4.00", "3.00", "1.33×"])
    assert "other-data" in view.sections


@pytest.mark.parametrize("values", [(2, 3), (0, -1)])
def test_a_metric_is_followed_without_a_guess_at_which_way_is_better(values):
    runs = [run(n, trial={"metrics": {"misses": Metric(value=value)}}) for n, value in enumerate(values)]
    view = View(*runs, measurement="misses")
    assert view.lines == [list(values)]
    assert "Best" not in [card["label"] for card in view.sections["headlines"]["cards"]]


def test_the_oldest_of_very_many_runs_counts_in_the_cards_and_is_on_the_last_page():
    view = View(run(0, took(1)), *(run(day, took(2)) for day in range(1, 1101)), page="99")
    assert view.cards == ["2.00", "1.00", "2.00×"]
    assert view.column("run") == ["run 0"]
    assert "newest 1,000 of 1,101" in view.sections["charts"]["charts"][0]["about"]

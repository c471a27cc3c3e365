"""Tables show the settings that ran, and lead with the figure that is ranked."""

from headrace._note import Note
from headrace._report.markdown import to_markdown
from headrace._report.sheets import sheets
from headrace._report.spreadsheet import to_csv
from headrace._results.case import Case
from headrace._results.run import BenchmarkRecord, Run
from headrace._results.trial import Measurement, Trial


def test_a_knob_that_changes_the_work_of_a_call_is_shown_by_rate(table):
    def case(batch, seconds):
        timed = [Measurement(name="time", samples=[seconds * luck], items=batch) for luck in (0.99, 1, 1.01)]
        trials = [Trial(status="ok", measurements=[each]) for each in timed]
        return Case(benchmark="b", knobs={"batch": batch}, trials=trials)

    run = Run(cases=[case(1, 0.001), case(100, 0.01)])
    lines = to_markdown(run).splitlines()
    head, winner = (line for line in lines if line.startswith(("| \\#", "| 1 ")))
    assert head.split(" | ")[2:5] == ["rate (items/s)", "75% interval", "time (ms)"]
    assert winner.split(" | ")[1:4] == ["100", "10,000", "9,901–10,101"]
    assert "batch=100 is fastest at 10,000 items/s" in table(run)


def test_a_setting_that_a_case_lacks_is_not_given_as_its_own(timed, table):
    cases = [
        timed("b", 1, {"library": "pool", "workers": 2}),
        timed("b", 2, {"library": "pool", "workers": 1}),
        timed("b", 3, {"library": "loop", "workers": 2}, ran_with={"workers": None}),
    ]
    [sheet] = sheets(Run(cases=cases))
    assert list(map(sheet.name, sheet.rows)) == ["pool (workers=2)", "pool (workers=1)", "loop"]
    assert sheet.labels[2].cells == ["2", "1", "–"]
    assert "workers" not in table(Run(cases=cases[2:]))
    assert "workers=2" not in table(Run(cases=cases[::2]))


def test_a_case_that_ran_as_another_did_has_a_footnote_and_no_rank(timed):
    run = Run(cases=[timed("b", 1, {"batch": 256}, ran_with={"batch": 100}), timed("b", 2, {"batch": 100})])
    [sheet] = sheets(run)
    assert [(entry.case.knobs["batch"], entry.rank) for entry in sheet.rows] == [(100, 1), (256, None)]
    [remark] = sheet.remarks
    assert remark.text == "not ranked: asked for batch=256, but ran with the same settings as another row"
    assert "ran with batch=100" in to_csv(run)


def test_every_recommendation_is_stressed_and_otherwise_the_last_paragraph(timed):
    def stressed(*conclusion):
        record = BenchmarkRecord(conclusion=list(conclusion))
        [sheet] = sheets(Run(cases=[timed("b", 1, {})], benchmarks={"b": record}))
        return sheet.stressed

    assert stressed("a", "b") == ["b"]
    assert stressed(Note("a", kind="recommendation"), Note("b", kind="recommendation"), "c") == ["a", "b"]

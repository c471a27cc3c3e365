"""Scheduling and saving, with an executor that starts no process."""

from headrace._harness import saving
from headrace._harness.executor import TrialSpec
from headrace._harness.process import Launch
from headrace._harness.schedule import run_rounds
from headrace._harness.target import Target
from headrace._results.case import Case
from headrace._results.run import Run
from headrace._results.trial import Trial


class FakeExecutor:
    """Case n takes n + 1 seconds."""

    def __init__(self, failing=()):
        self.rounds, self.failing = [], failing

    def run(self, specs, on_start):
        self.rounds.append([spec.case for spec in specs])
        for spec in specs:
            on_start(spec)
            status = "failed" if (spec.case, spec.round) in self.failing else "ok"
            yield spec, Trial(status=status, round=spec.round, duration=spec.case + 1)


def schedule(cases, rounds, executor):
    specs = [TrialSpec(n, Target("b", "b"), {}, {"n": n}, Launch()) for n in range(len(cases))]
    reports = []
    run_rounds(cases, specs, rounds, executor, reports.append)
    return [report for report in reports if report.trial]


def fresh(count):
    return [Case(benchmark="b", knobs={"n": n}) for n in range(count)]


def test_each_round_runs_every_case_once_in_a_new_order():
    executor = FakeExecutor()
    schedule(fresh(30), 4, executor)
    assert [sorted(order) for order in executor.rounds] == [list(range(30))] * 4
    assert len({tuple(order) for order in executor.rounds}) == 4


def test_a_case_that_fails_is_not_tried_again_and_leaves_the_total():
    cases = fresh(3)
    reports = schedule(cases, 4, FakeExecutor(failing=[(1, 1)]))
    assert [len(case.trials) for case in cases] == [4, 2, 4]
    assert cases[1].outcome.status == "failed"
    assert (reports[0].total, reports[-1].done, reports[-1].total) == (12, 10, 10)


def test_only_missing_rounds_are_run():
    cases, executor = fresh(2), FakeExecutor()
    cases[0].trials.append(Trial(status="ok", round=0))
    schedule(cases, 2, executor)
    assert [sorted(order) for order in executor.rounds] == [[1], [0, 1]]


def test_time_left_is_a_guess_from_the_average_and_exact_after_one_round():
    reports = schedule(fresh(5), 3, FakeExecutor())
    assert reports[0].seconds_left == 14 * reports[0].trial.duration
    for index in range(4, len(reports)):
        assert reports[index].seconds_left == sum(report.trial.duration for report in reports[index + 1 :])


def test_saving_ten_thousand_cases_takes_a_small_share_of_the_run(monkeypatch, tmp_path):
    now, saved_at = 0.0, []

    def save(run, path):  # A kilobyte a trial, at 20 MB/s.
        nonlocal now
        saved_at.append(trial)
        now += trial * 1000 / 20e6
        return trial * 1000

    monkeypatch.setattr(saving, "save", save)
    saver = saving.Saver(Run(cases=[]), tmp_path / "run.json", lambda: now)
    for trial in range(50_000):  # noqa: B007 (read by save)
        now += 0.2
        saver.save_if_due()
    assert now < 50_000 * 0.2 * 1.03
    assert saved_at[:250] == list(range(250))
    assert saved_at[-1] > 49_000

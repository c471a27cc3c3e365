"""The hooks that see a whole run: `defaults` before it, and `conclude` after."""

import pytest

import headrace as hr
from headrace._report.markdown import to_markdown

BODY = """
    @hr.benchmark(presets={"tour": {"n": [1, 2]}})
    def b(state, n: int = hr.knob(5), m: int = 0, extra: int | None = hr.workload(None, if_none="")):
        state.one_pass([1])
        state.metric("tucked_away", n, column=False)
        state.log(f"at\\n{n}")

    @b.defaults
    def _defaults(flags, preset):
        if "extra" in flags:
            raise ValueError("no extras")
        return hr.Defaults(rounds=2, axes={"n": 7, "m": 8}) if flags else hr.Defaults(rounds=1, preset="tour")

    @b.conclude
    def _conclude(rows):
        total = sum(row["metrics"]["tucked_away"] for row in rows)
        yield f"{total / (rows[0]['params']['m'] - 1):.0f} in all"
"""


def settings(run):
    return run.request.rounds, [(case.params["n"], case.params["m"]) for case in run.cases]


def test_defaults_follow_the_flags_and_yield_to_them(source):
    path = source(BODY)
    assert settings(hr.run(path)) == (1, [(1, 0), (2, 0)])
    assert settings(hr.run(path, {"n": 3})) == (2, [(3, 8)])
    assert settings(hr.run(path, {"m": 3}, rounds=1)) == (1, [(7, 3)])
    with pytest.raises(ValueError, match="no extras"):
        hr.run(path, {"extra": 1})


def test_the_conclusion_is_saved_and_comes_last(quick_run, tmp_path, capsys):
    quick_run(BODY, {"n": [3, 4], "m": 2}, output=tmp_path / "run.json")
    assert sorted(capsys.readouterr().err.splitlines()) == ["at 3", "at 4"]
    text = to_markdown(hr.load(tmp_path / "run.json"))
    assert text.endswith("\n7 in all\n")
    assert "tucked" not in text
    assert "extra" not in text


def test_a_conclusion_that_fails_costs_no_result(quick_run):
    run = quick_run(BODY, {"m": 1})
    assert run.cases[0].outcome.status == "ok"
    assert "ZeroDivisionError" in run.benchmarks["b"].conclusion[0]

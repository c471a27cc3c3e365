from pathlib import Path

import pytest

BODY = """
    @hr.benchmark
    def packed(state, n: int = hr.knob(1, 2, 3)):
        state.one_pass([1])
        state.check(open(state.prepared).read() == "[1, 2]")

    packed.requires(lambda n: "missing" if n == 3 else None)

    @packed.prepare
    def pack(run):
        (run.scratch / "pack").write_text(str([case["n"] for case in run.cases]))
        run.note(str(run.scratch))
        run.metric("packing", 0.4, "s")
"""


@pytest.mark.parametrize("verb", ["return", "yield"])
def test_trials_get_what_was_prepared_and_the_scratch_folder_goes(quick_run, verb):
    run = quick_run(BODY + f"        {verb} str(run.scratch / 'pack')\n        run.note('cleaned')", rounds=2)
    scratch, *later = run.benchmarks["packed"].notes
    assert [case.outcome.status for case in run.cases] == ["ok", "ok", "skipped"]
    assert run.benchmarks["packed"].metrics["packing"].value == 0.4
    assert later == ["cleaned"] * (verb == "yield")
    assert not Path(scratch).exists()


def test_a_value_error_is_bad_input_and_leaves_the_output_alone(quick_run, tmp_path):
    (tmp_path / "old.json").write_text("precious")
    with pytest.raises(ValueError, match=r"^the disk is too small$"):
        quick_run(BODY + "        raise ValueError('the disk is too small')", output=tmp_path / "old.json")
    assert (tmp_path / "old.json").read_text() == "precious"


@pytest.mark.parametrize(
    ("ending", "reason"), [("{}['k']", "KeyError"), ("yield {1}", "not JSON serializable")]
)
def test_any_other_failure_costs_only_that_benchmark(quick_run, ending, reason):
    run = quick_run(BODY + f"        {ending}\n    @hr.benchmark\n    def other(state): state.one_pass([1])")
    assert [case.outcome.status for case in run.cases] == ["failed", "failed", "skipped", "ok"]
    assert reason in run.cases[0].outcome.reason


def test_a_failed_clean_up_is_noted_and_the_results_stand(quick_run):
    run = quick_run(BODY + "        yield str(run.scratch / 'pack')\n        raise OSError('busy')")
    assert "OSError: busy" in run.benchmarks["packed"].notes[-1]
    assert run.cases[0].outcome.status == "ok"

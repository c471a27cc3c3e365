import pytest

import headrace as hr
from headrace._harness.worker.failure import RefusalError
from headrace._harness.worker.grid import plan


@pytest.fixture
def conv():
    @hr.benchmark(presets={"wide": {"layer": "b", "threads": [1, 2]}})
    def conv(
        state,
        size: int = hr.workload(lambda layer: {"a": 3, "b": 5}[layer]),
        layer: str = hr.workload("a", "b"),
        threads: int = hr.knob(1),
    ): ...

    return conv


def cases(benchmark, preset=None, **flags):
    return plan([benchmark], flags, preset, lambda: None)[0]["cases"]


def values(planned):
    return [(*case["workload"].values(), *case["knobs"].values()) for case in planned]


def test_a_default_follows_the_axis_that_it_names_unless_it_is_given(conv):
    assert values(cases(conv)) == [(3, "a", 1), (5, "b", 1)]
    assert values(cases(conv, size=["9"])) == [(9, "a", 1), (9, "b", 1)]


def test_flags_override_a_preset_and_repeats_count_once(conv):
    assert values(cases(conv, "wide")) == [(5, "b", 1), (5, "b", 2)]
    assert values(cases(conv, "wide", threads=["4,4", "8"])) == [(5, "b", 4), (5, "b", 8)]


def test_what_does_not_apply_is_dropped_or_skipped_with_its_reason(conv):
    conv.applies(lambda threads: threads < 3)
    conv.applies(lambda size, threads: size == 3 or threads == 1 or "needs 3×3")
    conv.requires(lambda layer: "pip install a" if layer == "a" else None)
    assert [case["skip"] for case in cases(conv, threads=["1,2,3"])] == ["pip install a"] * 2 + [
        None,
        "needs 3×3",
    ]


def test_an_amend_hook_can_make_several_cases_of_one(conv):
    conv.amend(lambda size: [{}, {"layer": "other"}] if size == 9 else None)
    assert values(cases(conv, size=["9"])) == [(9, "a", 1), (9, "other", 1), (9, "b", 1)]


def test_amended_cases_that_become_equal_run_once(conv):
    conv.amend(lambda size: {"layer": "other"} if size == 9 else None)
    assert values(cases(conv, size=["3,9"])) == [(3, "a", 1), (3, "b", 1), (9, "other", 1)]
    conv.amend(lambda: {"depth": 1})
    with pytest.raises(RefusalError, match="sets 'depth', which is no axis"):
        cases(conv)


def test_an_optional_parameter_of_a_default_sees_only_what_was_given():
    @hr.benchmark
    def named(
        state,
        name: str = hr.workload(lambda size=None: "usual" if size is None else "custom"),
        size: int = hr.workload(lambda name: len(name)),
    ): ...

    assert values(cases(named)) == [("usual", 5)]
    assert values(cases(named, size=["9"])) == [("custom", 9)]


def test_a_hook_is_asked_once_for_each_combination_that_it_names(conv):
    asked = []
    conv.requires(lambda layer: asked.append(layer))
    assert len(cases(conv, threads=["1,2,3"])) == 6
    assert asked == ["a", "b"]


def test_a_flag_reaches_only_the_benchmarks_that_have_the_axis(conv):
    other = hr.benchmark(name="other")(lambda state, n=1: None)
    planned = plan([conv, other], {"n": ["2,3"]}, None, lambda: None)
    assert [values(p["cases"]) for p in planned] == [[(3, "a", 1), (5, "b", 1)], [(2,), (3,)]]


def test_bad_requests_are_refused(conv):
    @hr.benchmark
    def awkward(state, path: str, a: int = hr.knob(lambda b: b), b: int = hr.knob(lambda a: a)): ...

    many = [",".join(map(str, range(400)))]
    for benchmark, request, message in [
        (conv, {"thread": ["1"]}, "did you mean --threads"),
        (conv, {"preset": "tall"}, "there are wide"),
        (conv, {"threads": many, "size": many}, "more than 100,000 cases"),
        (awkward, {}, "needs --path"),
        (awkward, {"path": ["p"]}, "depend on each other"),
    ]:
        with pytest.raises(RefusalError, match=message):
            cases(benchmark, **request)

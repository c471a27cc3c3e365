import json
from pathlib import Path
from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import headrace as hr
from headrace._harness.api.kinds import to_json
from headrace._library import _flags


def axis(annotation, **declared):
    def body(state, x: annotation = hr.knob(**declared)): ...

    return hr.benchmark(body)._axes["x"]


@pytest.mark.parametrize(
    ("annotation", "text", "values"),
    [
        (int, "1,-10, 1_000,1e6", [1, -10, 1000, 1_000_000]),
        (int, "2MiB,1.5kB,1gb", [2 << 20, 1500, 10**9]),
        (int | None, "1,000, 50,000,000, 1,024, none", [1000, 50_000_000, 1024, None]),
        (int, "64,128,0,001,002", [64, 128, 0, 1, 2]),
        (str, "1,000", ["1", "000"]),
        (tuple[int, int], "5", [(5, 5)]),
        (tuple[int, ...], "5", [(5,)]),
        (float, "0.5,2", [0.5, 2.0]),
        (bool, "true,No", [True, False]),
        (bool, None, [True]),
        (str, r"a,b\,c", ["a", "b,c"]),
        (str | None, "none,x", [None, "x"]),
        (int | Literal["auto"], "4,auto", [4, "auto"]),
        (Literal[1, 2], "2", [2]),
        (Path | None, "/data/a,b", [Path("/data/a,b")]),
        (tuple[int, int], "56x28", [(56, 28)]),
        (tuple[int, ...], "1,2,3", [(1, 2, 3)]),
        (tuple[int, ...] | None, "[4, 5]", [(4, 5)]),
        (dict, '{"a": [1, 2]}', [{"a": [1, 2]}]),
        (list[int], "[1, 2]", [[1, 2]]),
    ],
)
def test_flags_are_read_by_type_and_survive_the_trip_to_a_trial(annotation, text, values):
    parsed = axis(annotation).parse(text)
    arrived = [axis(annotation).accept(json.loads(json.dumps(to_json(value)))) for value in parsed]
    assert repr(parsed) == repr(arrived) == repr(values)


@pytest.mark.parametrize(
    ("bad", "text", "message"),
    [
        (axis(int), "1.5", "--x: got '1.5', expected integer"),
        (axis(int), "1,,2", "expected integer"),
        (axis(int), "1,048,576", "commas separate values"),
        (axis(int), "500,100,000", "commas separate values"),
        (axis(float), "1,050", "commas separate values"),
        (axis(tuple[int, ...]), "8x1,000", "commas separate values"),
        (axis(int, minimum=100), "1,500", "at least 100; commas separate values, so .* write 1500"),
        (axis(int), None, "needs a value"),
        (axis(float), "nan", "expected number"),
        (axis(int, minimum=1), "0", "at least 1"),
        (axis(tuple[int, int], maximum=9), "3x10", "at most 9"),
        (axis(tuple[int, int]), "1,2,3", "expected integer,integer"),
        (axis(str, choices=["a", "b"]), "c", r"expected a \| b"),
        (axis(int | Literal["auto"]), "max", r"expected integer \| auto"),
        (axis(dict), "{a}", "not valid JSON"),
        (axis(dict), "[]", "expected JSON object"),
    ],
)
def test_a_bad_value_names_the_flag_and_what_was_expected(bad, text, message):
    with pytest.raises(ValueError, match=message):
        bad.parse(text)


def test_a_group_stands_for_its_values():
    assert axis(str, groups={"vgg": ["a", "b"]}).parse("vgg,c") == ["a", "b", "c"]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.one_of(
        st.tuples(st.just(int), st.integers()),
        st.tuples(st.just(float), st.floats(allow_nan=False, allow_infinity=False)),
        st.tuples(st.just(str), st.text("a,=x\\-")),
        st.tuples(st.just(tuple[int, ...]), st.lists(st.integers(), min_size=1).map(tuple)),
        st.tuples(st.just(dict), st.dictionaries(st.text("a,\\"), st.text("a,\\"))),
    )
)
def test_python_values_mean_the_same_as_flags(example):
    annotation, value = example
    assert axis(annotation).parse(*_flags("x", value)) == [value]


def test_types_come_from_postponed_annotations_or_else_from_the_values():
    @hr.benchmark
    def body(state, a: "int | None" = hr.knob(1), b=hr.knob(1.5), c=7): ...

    assert [body._axes[name].parse("2") for name in "abc"] == [[2], [2.0], [2]]
    assert body._axes["c"].declared.role == "workload"


def test_mistakes_in_a_declaration_are_reported_where_it_is_made():
    def no_state(n: int = hr.knob(1)): ...
    def bad_default(state, n: int = hr.knob("one")): ...
    def bad_type(state, n: set = hr.knob()): ...
    def fine(state, n: int = hr.knob(1)): ...

    for body, message in [
        (no_state, "state first"),
        (bad_default, "integer"),
        (bad_type, "cannot be an axis"),
    ]:
        with pytest.raises(TypeError, match=message):
            hr.benchmark(body)
    with pytest.raises(TypeError, match="names 'm', but the axes are n"):
        hr.benchmark(fine).validate(lambda m: None)
    with pytest.raises(TypeError, match="preset 'big' names 'm'"):
        hr.benchmark(presets={"big": {"m": 1}})(fine)


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"title": "Fine"}, "takes an hr.Form"),
        (hr.Form(sections={"Size": ["m"]}), "names 'm', but the axes are n, kind"),
        (hr.Form(preset="big"), "the preset 'big'"),
        (hr.Form(start={"n": "many"}), "expected integer"),
        (hr.Form(fields={"n": "Count"}), "must be an hr.Field"),
        (hr.Form(fields={"n": hr.Field(control="dial")}), "has the control 'dial'"),
        (hr.Form(fields={"n": hr.Field(control="menu")}), "nothing to offer"),
        (hr.Form(fields={"kind": hr.Field(control="slider")}), "needs numbers"),
    ],
)
def test_a_form_that_does_not_suit_its_benchmark_is_refused(form, message):
    def body(state, n: int = hr.workload(1), kind: Literal["a", "b"] = hr.knob()): ...

    with pytest.raises(TypeError, match=message):
        hr.benchmark(form=form)(body)


def test_a_choice_that_is_named_like_a_type_does_not_change_how_numbers_are_read():
    @hr.benchmark
    def bench(state, n: int | Literal["text", "number"] = hr.workload(1)): ...

    assert bench._axes["n"].parse("1,000,text") == [1000, "text"]

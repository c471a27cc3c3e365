"""Flags of the form OLD=NEW."""

import pytest

import headrace as hr
from headrace._harness.worker.failure import RefusalError
from headrace._harness.worker.grid import plan

WIDTHS = {"a": 10, "b": 20}


@hr.benchmark(presets={"both": {"model": ["a", "b"]}})
def net(
    state,
    model: str = hr.workload("a"),
    width: int = hr.workload(lambda model: WIDTHS[model]),
    depth: int = hr.workload(lambda width: width + 1),
    threads: int | None = hr.knob(None),
): ...


@net.amend
def _threads(model, threads):
    return {"threads": 1 if model == "a" else threads or 8}


def cases(**flags):
    [planned] = plan([net], {name: [text] for name, text in flags.items()}, "both", lambda: None)
    return [(*case["workload"].values(), *case["knobs"].values()) for case in planned["cases"]]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ({"width": "20=1,000"}, [("a", 10, 11, 1), ("b", 1000, 1001, 8)]),
        ({"width": "10=20, 20=10"}, [("a", 20, 21, 1), ("b", 10, 11, 8)]),
        ({"width": "10="}, [("b", 20, 21, 8)]),
        ({"threads": "8=4"}, [("a", 10, 11, 1), ("b", 20, 21, 4)]),
        ({"threads": "1=4"}, [("a", 10, 11, 1), ("b", 20, 21, 8)]),  # The hook has the last word.
        ({"threads": "8="}, [("a", 10, 11, 1)]),
        ({"model": "a=b", "width": "5"}, [("a=b", 5, 6, 8)]),
    ],
)
def test_only_the_cases_with_the_old_value_change(flags, expected):
    assert cases(**flags) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [("15=16", "--width: no case has 15"), ("10=x", "got 'x'"), ("10=11,12", "got '10=11'")],
)
def test_a_mistake_is_refused(text, message):
    with pytest.raises(RefusalError, match=message):
        cases(width=text)

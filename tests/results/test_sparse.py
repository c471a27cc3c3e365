"""Records that store only what they were given still behave as whole, checked values."""

import pickle
from dataclasses import FrozenInstanceError

import pytest
from pydantic import ValidationError

from headrace._results.case import Case
from headrace._results.trial import Trial


def test_a_default_equals_the_same_value_given_and_is_not_shared():
    first, second = Trial(status="ok"), Trial(status="ok")
    assert first == Trial(status="ok", round=0, caveats=[]) == pickle.loads(pickle.dumps(first))
    first.caveats.append("mine")
    assert (first.caveats, second.caveats) == (["mine"], [])
    with pytest.raises(FrozenInstanceError):
        first.round = 1


def test_defaults_are_written_and_unknown_keys_are_not():
    case = Case.model_validate({"benchmark": "b", "trials": [{"status": "ok", "novelty": 1}]})
    assert case.model_dump(exclude_none=True)["trials"] == [
        {
            "status": "ok",
            "round": 0,
            "measurements": [],
            "phases": {},
            "metrics": {},
            "caveats": [],
            "notes": [],
        }
    ]


@pytest.mark.parametrize(
    "fault",
    [
        {"status": "fine"},
        {"round": None},
        {"peak_memory": 2**64},
        {"duration": float("nan")},
        {"phases": {"read": float("inf")}},
        {"metrics": {"error": {"unit": "B"}}},
        {"measurements": [{"name": "time", "samples": []}]},
        {"measurements": [{"name": "time", "samples": [0]}]},
        {"measurements": [{"name": "time", "samples": [1], "summary": {"mean": 1, "stddev": -1}}]},
    ],
    ids=str,
)
def test_a_bad_field_is_refused_however_the_record_is_made(fault):
    fields = {"status": "ok"} | fault
    with pytest.raises(ValidationError):
        Trial(**fields)
    with pytest.raises(ValidationError):
        Case.model_validate({"benchmark": "b", "trials": [fields]})

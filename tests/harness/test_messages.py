"""Every message survives its line of JSON, and a damaged line is never taken for something else."""

import json
from dataclasses import fields, is_dataclass
from types import UnionType
from typing import Any, get_args, get_origin

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError

from headrace._harness.messages import MESSAGE_TYPES, Failed, MessageError, Prepared, decode, encode

QUICK = settings(max_examples=60, derandomize=True, deadline=None, database=None)
# With a newline, a file name's undecodable byte, and characters that `str.splitlines` breaks at.
TEXTS = st.text('a"\\\n\0é\u2028\U0001f600\udcff', max_size=4)
FLOATS = st.floats(allow_nan=False, allow_infinity=False)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | FLOATS | TEXTS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXTS, inner, max_size=2),
    max_leaves=3,
)


def values_of(annotation):
    origin, arguments = get_origin(annotation), get_args(annotation)
    if is_dataclass(annotation):
        return st.builds(annotation, **{field.name: values_of(field.type) for field in fields(annotation)})
    if origin is UnionType:
        return st.one_of(map(values_of, arguments))
    if origin is list:
        return st.lists(values_of(arguments[0]), max_size=2)
    if origin is dict:
        return st.dictionaries(TEXTS, values_of(arguments[1]), max_size=2)
    return {Any: JSON, str: TEXTS, float: FLOATS}.get(annotation, st.from_type(annotation))


MESSAGES = st.one_of(map(values_of, MESSAGE_TYPES.values()))


@pytest.mark.parametrize("kind", MESSAGE_TYPES.values())
@settings(QUICK, max_examples=5)
@given(data=st.data())
def test_a_message_comes_back_equal_from_one_line(kind, data):
    message = data.draw(values_of(kind))
    [line] = encode(message).splitlines(keepends=True)
    assert line.endswith(b"\n")
    assert (type(decode(line)), vars(decode(line))) == (kind, vars(message))


@QUICK
@given(MESSAGES)
def test_a_line_that_is_cut_off_anywhere_is_refused(message):
    line = encode(message).rstrip()
    for length in range(len(line)):
        with pytest.raises(MessageError, match="cut off"):
            decode(line[:length])


@QUICK
@given(MESSAGES, st.data())
def test_a_garbled_line_is_refused_or_means_what_it_now_says(message, data):
    line = bytearray(encode(message))
    place = data.draw(st.integers(0, len(line) - 1))
    line[place : place + data.draw(st.integers(0, 3))] = data.draw(st.binary(max_size=3))
    try:
        found = decode(bytes(line))
    except MessageError:
        return
    assert json.loads(encode(found)) == json.loads(line)


@QUICK
@given(MESSAGES.filter(vars), JSON, st.data())
def test_a_field_takes_the_values_that_pydantic_takes_for_its_type(message, value, data):
    field = data.draw(st.sampled_from(fields(message)))
    line = json.dumps(json.loads(encode(message)) | {field.name: value}).encode()
    try:
        TypeAdapter(field.type).validate_python(value, strict=True)
    except ValidationError:
        with pytest.raises(MessageError, match="wrong type"):
            decode(line)
    else:
        assert getattr(decode(line), field.name) == value


@pytest.mark.parametrize(
    "line",
    [
        b'["SECRET"]',
        b'{"kind": ["SECRET"]}',
        b'{"kind": "SECRET"}',
        b'{"kind": "Refused"}',
        b'{"kind": "Done", "SECRET": 1}',
        b'{"kind": "Describe", "target": {"label": "SECRET"}}',
        b"SECRET\xff",
        pytest.param(b"[" * 100_000, id="deep"),
    ],
)
def test_what_is_no_message_is_refused_without_being_quoted(line):
    with pytest.raises(MessageError) as refusal:
        decode(line)
    assert "SECRET" not in str(refusal.value)


@pytest.mark.parametrize("value", [float("nan"), {1}, Failed("a dataclass")])
def test_a_value_that_json_cannot_hold_is_refused_by_its_sender(value):
    with pytest.raises((TypeError, ValueError), match="JSON"):
        encode(Prepared(value, False, {}))

"""However a file was saved it gives the same document, and the limits hold."""

import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from headrace._results import document
from headrace._results.document import MAX_BYTES, MAX_DEPTH, read_document

VALUE = {"name": "café – 5 µs", "times": [1.5, 2]}
TEXT = json.dumps(VALUE, indent=1, ensure_ascii=False).replace("\n", "\r\n")


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "result").write_bytes(content)
        return read_document(tmp_path / "result")

    return read


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_encodings_and_gzip_change_nothing(read, encoding, pack):
    assert read(pack(TEXT.encode(encoding))) == VALUE


@given(st.text(st.characters(codec="utf-8"), max_size=12), st.sampled_from([None, 2]))
def test_valid_utf_8_is_never_taken_for_another_encoding(read, name, indent):
    value = {"results": [{"command": name}]}
    assert read(json.dumps(value, ensure_ascii=False, indent=indent).encode()) == value


@pytest.mark.parametrize("name", ["é", "µs", "größe"])
@pytest.mark.parametrize("padding", ["", " "])
def test_windows_1252_is_not_taken_for_utf_16(read, name, padding):
    text = f'{{\r\n  "context": {{"host_name": "{name}"}}}}{padding}'
    assert read(text.encode("cp1252")) == {"context": {"host_name": name}}


@pytest.mark.parametrize(
    "content", [TEXT.encode(), TEXT.encode("utf-16"), gzip.compress(TEXT.encode(), mtime=0)]
)
def test_a_file_cut_anywhere_is_called_cut_off(read, content):
    for length in range(4, len(content) - 1):
        with pytest.raises(ValueError, match=r"result: .*cut off"):
            read(content[:length])


def test_damaged_gzip(read):
    with pytest.raises(ValueError, match="damaged gzip"):
        read(gzip.compress(TEXT.encode())[:-8] + bytes(8))


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(ValueError, match="limit of 512 MiB"):
        read_document(tmp_path / "huge.json")


def test_the_size_limit_counts_after_gunzip(read, monkeypatch):
    monkeypatch.setattr(document, "MAX_BYTES", 1 << 20)
    assert read(gzip.compress(b"[]".ljust(1 << 20))) == []
    with pytest.raises(ValueError, match="limit of 1 MiB"):
        read(gzip.compress(b"[]".ljust((1 << 20) + 1)))


@given(st.lists(st.text('[]{}"\\a', max_size=5), min_size=1, max_size=7))
def test_the_nesting_limit_is_exact_whatever_the_strings_hold(read, strings):
    value = strings
    for level in range(MAX_DEPTH - 1):
        text = strings[level % len(strings)]
        value = {text: value} if level % 2 else [text, [], value]
    assert read(json.dumps(value).encode()) == value
    with pytest.raises(ValueError, match="the limit is 100 levels"):
        read(json.dumps([value]).encode())

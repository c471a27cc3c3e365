import datetime as dt
import gc
import weakref
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_equal

import headrace as hr

NAN, BIG = np.nan, 2**53 + 1
PAIR = pa.list_(pa.int16(), 2)


def objects(*values):
    return np.fromiter(values, object)


FORMS = {
    "int8": (pa.array([1, -2], "i1"), np.array([1, -2], "i1")),
    "uint64": (pa.array([2**64 - 1, 0], "u8"), np.array([2**64 - 1, 0], "u8")),
    "integers with a null": (pa.array([1, None]), np.array([1, NAN])),
    "wide integers with a null": (pa.array([BIG, None]), objects(BIG, None)),
    "float32": (pa.array([0.5, None], "f4"), np.array([0.5, NAN], "f4")),
    "booleans": (pa.array([True, False]), np.array([True, False])),
    "booleans with a null": (pa.array([True, None]), np.array([1, NAN])),
    "text": (pa.array(["é", "", None]), objects("é", "", None)),
    "bytes": (pa.array([b"\0", None]), objects(b"\0", None)),
    "dictionary": (pa.array(["a", None, "a", "a"]).dictionary_encode(), objects("a", None, "a", "a")),
    "only nulls": (pa.nulls(2), objects(None, None)),
    "dates": (pa.array([dt.date(2024, 2, 29), None]), np.array(["2024-02-29", "NaT"], "M8[D]")),
    "zoned times": (pa.array([5, None], pa.timestamp("ms", "Asia/Tokyo")), np.array([5, "NaT"], "M8[ms]")),
    "times of day": (pa.array([5, None], pa.time32("ms")), np.array([5, "NaT"], "m8[ms]")),
    "decimals": (pa.array([Decimal("1.15"), None]), np.array([1.15, NAN])),
    "whole decimals": (pa.array([Decimal(BIG), Decimal(1)]), np.array([BIG, 1])),
    "long decimals": (pa.array([Decimal(10**30), None]), objects(Decimal(10**30), None)),
    "pairs": (pa.array([[1, 2], [3, 4]], PAIR), np.array([[1, 2], [3, 4]], "i2")),
    "pairs with a null": (pa.array([[1, 2], [3, None]], PAIR), np.array([[1, 2], [3, NAN]])),
    "tensors": (
        pa.FixedShapeTensorArray.from_numpy_ndarray(np.eye(4).reshape(4, 2, 2)),
        np.eye(4).reshape(4, 2, 2),
    ),
    "lists": (pa.array([[1, 2], None, []]), objects(np.array([1, 2]), None, np.array([], int))),
    "structs": (pa.array([{"a": 1}, None]), objects({"a": 1}, None)),
}


@pytest.mark.parametrize("statistics", [True, False])
@pytest.mark.parametrize("form", FORMS)
def test_each_type_has_its_documented_form(tmp_path, whole, form, statistics):
    array, expected = FORMS[form]
    rows = len(array) - 1
    pq.write_table(pa.table({"v": array}), tmp_path / "t.parquet", rows, write_statistics=statistics)
    column = whole(tmp_path, batch_size=1)["v"]
    assert column.dtype == expected.dtype
    assert_equal(list(column), list(expected))


def test_files_agree_on_a_columns_dtype(tmp_path, whole):
    pq.write_table(pa.table({"a": pa.array([1], "i1"), "b": [1], "c": [1]}), tmp_path / "1.parquet")
    pq.write_table(pa.table({"c": ["x"], "b": pa.nulls(1), "a": [BIG]}), tmp_path / "2.parquet")
    (tmp_path / "3.csv").write_text("a,b,c\n3,0.5,y\n")
    with pytest.raises(ValueError, match=r"'c' is int64 in .*1.parquet and text in .*dtypes="):
        hr.TableLoader(tmp_path)
    table = whole(tmp_path, dtypes={"c": str})
    assert_equal(table, {"a": [1, BIG, 3], "b": [1, NAN, 0.5], "c": ["1", "x", "y"]})


def test_a_dtype_with_a_shape_stacks_lists_and_finds_the_odd_one(tmp_path, whole):
    pq.write_table(pa.table({"v": [[1.0, 2], [3.0], [4.0, 5, 6], None, [7.0, 8]]}), tmp_path / "t.parquet")
    loader = hr.TableLoader(tmp_path, dtypes={"v": ("float32", 2)}, on_error="skip")
    assert_equal(whole(loader)["v"], [[1, 2], [NAN, NAN], [7, 8]])
    assert [error.member for error in loader.errors] == ["row 1", "row 2"]


def test_a_row_group_larger_than_a_piece_is_read_bit_by_bit(tmp_path, whole, monkeypatch):
    monkeypatch.setattr("headrace._loading.samples.tables.parquet._PIECE_BYTES", 999)
    monkeypatch.setattr("headrace._loading.samples.tables.parquet_file._WHOLE_BYTES", 999)
    pq.write_table(pa.table({"n": range(3000)}), tmp_path / "t.parquet", data_page_size=500)
    shares = [whole(tmp_path, rank=rank, world_size=3)["n"] for rank in range(3)]
    assert_equal(np.concatenate(shares), np.arange(3000))


@pytest.fixture
def damaged(tmp_path):
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table({"n": range(300)}), path, 100, compression=None, write_page_checksum=True)
    path.write_bytes(path.read_bytes().replace(np.arange(150, 152).tobytes(), bytes(16)))
    return path


def test_a_damaged_row_group_follows_on_error(damaged, whole):
    with pytest.raises(hr.SampleError, match=r"t\.parquet: row group 1: its Parquet data is damaged"):
        whole(damaged)
    loader = hr.TableLoader(damaged, shuffle=True, shuffle_buffer=20, on_error="skip")
    assert sorted(whole(loader)["n"]) == [*range(100), *range(200, 300)]
    assert (len(loader.errors), loader.stats().skipped) == (1, 100)


def test_a_loader_that_has_raised_for_a_row_group_is_collected(damaged):
    def fail():
        loader = hr.TableLoader(damaged, shuffle=True, shuffle_buffer=20)
        batches = iter(loader)
        with pytest.raises(hr.SampleError):
            list(batches)
        return weakref.ref(loader)

    loader = fail()
    gc.collect()
    assert loader() is None


def test_ranks_keep_equal_batches_past_damage(damaged):
    for rank in range(3):
        options = {"rank": rank, "world_size": 3, "repeat_samples": True, "on_error": "skip"}
        batches = list(hr.TableLoader(damaged, batch_size=30, **options))
        assert [len(batch["n"]) for batch in batches] == [30, 30, 30, 10]
        assert not any(100 <= n < 200 for batch in batches for n in batch["n"])


def test_a_cut_off_file_follows_on_error(damaged, whole, tmp_path):
    damaged.write_bytes(damaged.read_bytes()[:-5])
    pq.write_table(pa.table({"n": [7]}), tmp_path / "u.parquet")
    with pytest.raises(hr.SampleError, match=r"t\.parquet: its Parquet data is damaged"):
        hr.TableLoader(tmp_path)
    assert_equal(whole(tmp_path, on_error="skip"), {"n": [7]})


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_a_time_of_day_does_not_fit_a_date(tmp_path, zone):
    hours = pa.array([24 * 3600, 25 * 3600, None, -3600, -24 * 3600], pa.timestamp("s", zone))
    pq.write_table(pa.table({"d": hours}), tmp_path / "t.parquet")
    with hr.TableLoader(tmp_path / "t.parquet", dtypes={"d": "datetime64[D]"}, on_error="skip") as loader:
        assert_equal(list(loader), [{"d": np.array(["1970-01-02", "NaT", "1969-12-31"], "datetime64[D]")}])
        assert len(loader.errors) == 2


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
@pytest.mark.parametrize("texts", [[f"shelf {n // 300}" for n in range(900)], [None] * 900 + ["z"]])
def test_delta_encoded_text_is_read(tmp_path, whole, encoding, texts):
    table = pa.table({"s": texts})
    pq.write_table(table, tmp_path / "t.parquet", use_dictionary=False, column_encoding={"s": encoding})
    assert whole(tmp_path)["s"].tolist() == texts


def write_int96(path, times, unit, metadata=None):
    table = pa.table({"t": np.array(times, f"M8[{unit}]")})
    with pq.ParquetWriter(
        path, table.schema, use_deprecated_int96_timestamps=True, store_schema=False
    ) as file:
        file.write_table(table)
        file.add_key_value_metadata(metadata or {})


@pytest.mark.parametrize("metadata", [None, {"org.apache.spark.version": "3.5.1"}])
def test_far_int96_dates_do_not_wrap(tmp_path, whole, metadata):
    far, near = ["9999-12-31T23:59:59.999999", "0001-01-01", "NaT"], ["2024-01-31T10:00"]
    write_int96(tmp_path / "1.parquet", far, "us", metadata)
    write_int96(tmp_path / "2.parquet", near, "ns")
    assert_equal(whole(tmp_path)["t"], np.array(far + near, "M8[us]"))
    with pytest.raises(hr.SampleError, match=r"row 0: .* does not fit datetime64.ns"):
        whole(tmp_path, dtypes={"t": "M8[ns]"})


def test_near_int96_dates_keep_their_nanoseconds(tmp_path, whole):
    write_int96(tmp_path / "t.parquet", ["2024-01-31T10:00:00.123456789"], "ns")
    assert whole(tmp_path)["t"].astype(str).tolist() == ["2024-01-31T10:00:00.123456789"]


def test_a_float_that_is_too_large_does_not_become_infinite(tmp_path, whole):
    pq.write_table(pa.table({"v": [0.5, 1e300, np.inf, None]}), tmp_path / "t.parquet")
    loader = hr.TableLoader(tmp_path, dtypes={"v": "float32"}, on_error="skip")
    assert_equal(whole(loader)["v"], [0.5, np.inf, NAN])
    assert [error.member for error in loader.errors] == ["row 1"]


def test_copies_beside_a_parquet_file_are_no_data(tmp_path, whole):
    for number, name in enumerate(["a.parquet", "b.parquet.gzip", "000000_0"]):
        for copy in ("", ".bak", ".part", "~", "._COPYING_", *[".1", " (copy)"] * ("." in name)):
            pq.write_table(pa.table({"n": [number]}), tmp_path / (name + copy))
    assert sorted(whole(tmp_path)["n"].tolist()) == [0, 1, 2]


def test_a_managed_table_is_known_by_where_its_files_really_are(tmp_path, whole):
    for folder in ("delta/_delta_log", "delta/day=1", "plain"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "delta/_delta_log/0.json").touch()
    for folder in ("delta/day=1", "plain"):
        pq.write_table(pa.table({"n": [1]}), tmp_path / folder / "a.parquet")
    (tmp_path / "link").symlink_to(tmp_path / "delta/day=1")
    with pytest.raises(ValueError, match="Delta Lake"):
        whole(tmp_path / "link")
    assert whole(tmp_path / "delta/../plain")["n"].tolist() == [1]

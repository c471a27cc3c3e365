"""Random CSV files, against what was written and against each other."""

import csv
import io
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_equal

import headrace as hr
from headrace._loading.samples.tables.delimited import read_csv
from headrace._loading.samples.tables.inference import shapes_of
from headrace._loading.samples.tables.rows import Dialect, Rows, rows_of, split
from headrace._loading.samples.tables.spelling import NULLS, SPELLINGS
from headrace._loading.samples.whole_files import LocalFile

NUMBERS = ["7", "1.250", "1,250", "3,10", "2.5", "-0,5", "1.234,5", "1,234.5", "12 345", "1.234.567"]


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_no_column_changes_how_another_is_read(save, whole, delimiter):
    for cell in NUMBERS:
        readings = set()
        for other in NUMBERS:
            text = io.StringIO()
            csv.writer(text, delimiter=delimiter).writerows([("a", "b"), (cell, other)])
            with suppress(ValueError):
                readings.update(whole(save(text.getvalue()), workers=1)["a"].tolist())
        assert len(readings) == 1, (cell, readings)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("seed", range(6))
def test_what_pandas_wrote_comes_back(tmp_path, whole, seed):
    rng, rows = np.random.default_rng(seed), 200
    gaps = rng.random(rows) < 0.1
    columns = {
        "float": np.where(gaps, np.nan, rng.standard_normal(rows) * 10.0 ** rng.integers(-20, 20, rows)),
        "int": rng.integers(-(2**62), 2**62, rows) >> rng.integers(0, 62, rows),
        "bool": gaps,
        "time": rng.integers(0, 2 * 10**15, rows).astype("M8[us]"),
        "text": np.array(["x" + "".join(rng.choice([*'a,;" é\n'], 4)) + "x" for _ in gaps], object),
    }
    pd.DataFrame(columns).to_csv(tmp_path / "t.csv", index=False, sep=",;"[seed % 2], decimal=".,"[seed % 2])
    assert_equal(whole(tmp_path), columns)


def test_a_header_with_gaps_loses_no_row(tmp_path, whole):
    index = pd.MultiIndex.from_product([["north", "south"], ["oak", "ash"]])
    pd.DataFrame({"grade": ["a", "b", "c", "d"]}, index).to_csv(tmp_path / "t.csv")
    assert whole(tmp_path)["grade"].tolist() == ["a", "b", "c", "d"]


def test_a_title_above_one_column_is_no_header(save):
    with pytest.raises(ValueError, match="line 1 or line 3"):
        hr.TableLoader(save('Report\n""\nvalue\n1.5\n2.5\n'))


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("00179.,-+e/: ()T", max_size=10).filter(lambda cell: cell not in NULLS), max_size=9))
def test_a_cells_shape_fits_the_spellings_that_the_cell_fits(texts):
    cells = ["2024-01-31", "31/01/2024 9:05", *texts]
    for cell, [shape] in zip(cells, shapes_of([pa.array([cell]) for cell in cells]), strict=True):
        assert [each.fits(shape) for each in SPELLINGS] == [each.fits(cell) for each in SPELLINGS]


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(*[st.text('a"", \r\n', max_size=4)] * 2), min_size=1, max_size=3), st.booleans())
def test_arrow_gets_the_cells_and_lines_of_each_good_row(written, quotes):
    text, dialect = "\n".join(map(",".join, written)).encode(), Dialect(",", quotes, 2)
    found, rows = list(rows_of(text, dialect, 1, last=True)), Rows(text, dialect, 1, {})
    assert rows.lines == [row.line for row in found]
    columns = split(rows.good, dialect, dict.fromkeys([0, 1], pa.string()))
    good = [row.cells[:2] for row in found if len(row.cells) >= 2 and not any(row.cells[2:])]
    assert [list(row) for row in zip(*(column.to_pylist() for column in columns), strict=True)] == good


@pytest.mark.usefixtures("small_blocks")
def test_a_whole_file_becomes_an_arrow_table(save):
    path = save("path;n;id;none\n" + "a.jpg;0,5;1;\n" * 90 + "short\n" + " b.jpg ;;2;NA\n")
    file, errors = LocalFile(str(path), path.stat().st_size, path.stat().st_mtime_ns), []
    assert read_csv(file, errors.append, texts=["id"]).to_pydict() == {
        "path": ["a.jpg"] * 90 + ["b.jpg"],
        "n": [0.5] * 90 + [None],
        "id": ["1"] * 90 + ["2"],
        "none": [None] * 90 + ["NA"],
    }
    assert [error.member for error in errors] == ["line 92"]


PARTS = [*'aab1,,;\t" \n\n\r#é', "2.5", "1,250", "Total", "01/02/2024", "2024-01-31", "NA", '""', "\ufeff"]
OPTIONS = [
    {},
    {"header": 1},
    {"header": 2},
    {"header": ["a", "b"]},
    {"header": ["a"], "dtypes": {"a": float}},
]


def test_any_text_gives_its_rows_or_a_message_that_names_the_file(save):
    rng, loaded = np.random.default_rng(0), 0
    for turn in range(500):
        text = "".join(rng.choice(PARTS, rng.integers(30)))
        path = save(text.encode(rng.choice(["utf-8", "utf-8", "cp1252", "utf-16"]), "ignore"))
        try:
            with hr.TableLoader(
                path, batch_size=1, workers=1, on_error="skip", **OPTIONS[turn % 5]
            ) as loader:
                assert len(list(loader)) + len(loader.errors) == len(loader), text
                loaded += 1
        except ValueError as error:
            assert str(path) in str(error), text  # noqa: PT017
    assert loaded > 100

import csv
import datetime as dt
import gzip
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_equal

import headrace as hr
from headrace._loading.samples.tables.rows import Dialect, rows_of

PLAIN = "name,count,price\nZoë,1,1234.5\nBob,2,-0.25\nAl,3,7.0\n"
GERMAN = "name;count;price\nZoë;1;1234,5\nBob;2;-0,25\nAl;3;7,0\n"
EXPECTED = {"name": ["Zoë", "Bob", "Al"], "count": [1, 2, 3], "price": [1234.5, -0.25, 7.0]}

SAVED = {
    "plain": PLAIN,
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("1234", "1\xa0234"),
    "thousands commas": PLAIN.replace("1234.5", '"1,234.5"'),
    "typographic minus": PLAIN.replace("-", "−"),
    "byte-order mark": PLAIN.encode("utf-8-sig"),
    "UTF-16": PLAIN.replace(",", "\t").encode("utf-16"),
    "UTF-16, big end first": ("\ufeff" + PLAIN).encode("utf-16-be"),
    "UTF-32": PLAIN.encode("utf-32"),
    "Windows-1252": GERMAN.encode("cp1252"),
    "gzip": gzip.compress(GERMAN.encode("cp1252")),
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "CR": PLAIN.replace("\n", "\r"),
    "no last line end": PLAIN.strip(),
    "blank rows": "\n" + PLAIN.replace("\n", "\n\n  \n,,\n"),
    "title": "Sales, by name\n\n" + GERMAN,
    "padded title": "Sales,,\n,,\n" + PLAIN,
    "comments": "# Exported: today, at noon\n# By: me\n" + PLAIN,
    "comment as wide as the table": "# Sales, by name, in euros\n" + PLAIN,
    "names of groups": "Who,Figures,\n" + PLAIN,
    "sep line": "sep=;\r\n" + GERMAN,
    "spaces": PLAIN.replace("Bob", ' "Bob" ').replace(",", " , "),
    "spaces without quotes": PLAIN.replace(",", "  , ").replace("\n", "  \n "),
    "one trailing delimiter": PLAIN.replace("25\n", "25,\n"),
    "trailing delimiter": PLAIN.replace("\n", ",\n"),
}


def lists(table):
    return {name: column.tolist() for name, column in table.items()}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(save, whole, form):
    table = whole(save(SAVED[form]), batch_size=2)
    assert lists(table) == EXPECTED
    assert [column.dtype for column in table.values()] == [object, np.int64, np.float64]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["007", "12"], np.array(["007", "12"], object)),
        (["9007199254740993", "+1"], np.array([9007199254740993, 1])),
        (["9007199254740993", ""], np.array([9007199254740993, None])),
        (["9007199254740993", "0.5"], np.array(["9007199254740993", "0.5"], object)),
        (["9223372036854775808", "1"], np.array(["9223372036854775808", "1"], object)),
        (["1", "", "n/a", "#DIV/0!"], np.array([1, np.nan, np.nan, np.nan])),
        (["1.5", "-nan", "NAN"], np.array([1.5, np.nan, np.nan])),
        (["NA", "", "DE"], np.array(["NA", None, "DE"])),
        (["", ""], np.array([None, None])),
        (["1e3", "-inf", ".5", "2E-05"], np.array([1000, -np.inf, 0.5, 2e-5])),
        (["1.234", "0.500"], np.array([1.234, 0.5])),
        (["1.234", "1.234.567"], np.array([1234, 1234567])),
        (["1.5", "2,5"], np.array(["1.5", "2,5"], object)),
        (["0x10", "1"], np.array(["0x10", "1"], object)),
        (["TRUE", "false"], np.array([True, False])),
        (["True", ""], np.array([1, np.nan])),
        (["2024-02-29", ""], np.array(["2024-02-29", "NaT"], "M8[D]")),
        (["2023-02-29"], np.array(["2023-02-29"], object)),
        (["01/02/2024", "31/1/2024"], np.array(["2024-02-01", "2024-01-31"], "M8[D]")),
        (["1/2/2024 9:05", "1/31/2024"], np.array(["2024-01-02T09:05", "2024-01-31"], "M8[us]")),
        (["01.02.2024"], np.array(["2024-02-01"], "M8[D]")),
        (["2024/1/2"], np.array(["2024-01-02"], "M8[D]")),
        (["(1,234.50)", "2.5-", "-3", "1e-3"], np.array([-1234.5, -2.5, -3, 0.001])),
        (["2024-01-31 10:00", "2024-02-01"], np.array(["2024-01-31T10:00", "2024-02-01"], "M8[us]")),
        (["2024-01-31T10:00:00+05:30"], np.array(["2024-01-31T04:30"], "M8[us]")),
    ],
)
def test_a_column_takes_the_type_that_keeps_all_its_values(save, whole, cells, expected):
    column = whole(save("k;v\n" + "".join(f"a;{cell}\n" for cell in cells)), batch_size=1)["v"]
    assert column.dtype == expected.dtype
    assert_equal(column, expected)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("v\n1,5\n2,25\n", {}, {"v": [1.5, 2.25]}),
        ("v\nyes, sir\nno\nmaybe\n", {}, {"v": ["yes, sir", "no", "maybe"]}),
        (",v\n0,a\n1,b\n", {}, {"column_1": [0, 1], "v": ["a", "b"]}),
        ("land,2019,2020\nDE,1,2\n", {}, {"land": ["DE"], "2019": [1], "2020": [2]}),
        ("land,31/01/2024\nDE,1\n", {}, {"land": ["DE"], "31/01/2024": [1]}),
        ("name,,year\nAnn,x,2019\nAl,y,2020\n", {"columns": ["year"]}, {"year": [2019, 2020]}),
        ("word\na\nword\n", {}, {"word": ["a", "word"]}),
        ("0,1\n2,3\n0,1\n", {}, {"0": [2, 0], "1": [3, 1]}),
        ('a,b\n5" disk,"Heroes" (live)\n', {}, {"a": ['5" disk'], "b": ['"Heroes" (live)']}),
        ("a;b\n1.234;2,05\n", {}, {"a": [1234], "b": [2.05]}),
        ("a;b\n1,234;2,5\n", {}, {"a": [1.234], "b": [2.5]}),
        ('a,b\n"1,234",2.5\n', {}, {"a": [1234], "b": [2.5]}),
        ("a\tb\n1.234\t2.5\n", {}, {"a": [1.234], "b": [2.5]}),
        ('a,b\n"3,10",71.125\n', {"dtypes": {"a": str}}, {"a": ["3,10"], "b": [71.125]}),
        ('a,b\n"3,10",71.125\n', {"decimal": "."}, {"a": ["3,10"], "b": [71.125]}),
        ('a,b\n"3,10",1\n"-0,5",2\n', {}, {"a": [3.1, -0.5], "b": [1, 2]}),
        ("a\n12 345\n", {"decimal": ","}, {"a": [12345]}),
        ("name;price, EUR\nAnn;1,5\n", {}, {"name": ["Ann"], "price, EUR": [1.5]}),
        ("id,a;b\n1,c;d\n", {"delimiter": ","}, {"id": [1], "a;b": ["c;d"]}),
        ("tags\nx;y\nz;w\n", {"header": 1}, {"tags": ["x;y", "z;w"]}),
        ("x;y\nz;w\n", {"header": ["tags"]}, {"tags": ["x;y", "z;w"]}),
        ('a\n""\nx\n\n""\n', {}, {"a": [None, "x", None]}),
        ('a\tb\n1\t"x\n2\ty"\n', {"quotes": False}, {"a": [1, 2], "b": ['"x', 'y"']}),
        ('a\tb\n1\t"x\n2\ty"\n', {"quotes": True}, {"a": [1], "b": ["x\n2\ty"]}),
        ('a\tb\n1\t"x\ny"\n', {}, {"a": [1], "b": ["x\ny"]}),
        ("a\n−0.25\n", {}, {"a": [-0.25]}),
        ("a\né\n".encode("utf-16"), {"encoding": "cp1251"}, {"a": ["é"]}),
        ("a\nb\n".encode("utf-16-le"), {"encoding": "utf-16-le"}, {"a": ["b"]}),
        ("a,b\n1.234,2\n", {}, {"a": [1.234], "b": [2]}),
        ("a;b\n1.234;2\n", {"decimal": ","}, {"a": [1234], "b": [2]}),
        ("a;b\n1.234;2\n", {"dtypes": {"a": str}}, {"a": ["1.234"], "b": [2]}),
        ("a\n01/02/2024\n", {"day_first": False}, {"a": [dt.date(2024, 1, 2)]}),
        ("1,2\n3,4\n", {"header": ["a", "b"]}, {"a": [1, 3], "b": [2, 4]}),
        ("x,y\na,b\n1,2\n", {"header": 2}, {"a": [1], "b": [2]}),
        ("a b\n007 2\n", {"delimiter": " ", "dtypes": {"a": "int8"}}, {"a": [7], "b": [2]}),
        ("a\nПривет\n".encode("cp1251"), {"encoding": "cp1251"}, {"a": ["Привет"]}),  # noqa: RUF001
        ("word,n\nof,9\nthe,8\ntotal,3\n", {}, {"word": ["of", "the", "total"], "n": [9, 8, 3]}),
    ],
)
def test_context_and_options_settle_the_rest(save, whole, text, options, expected):
    assert lists(whole(save(text), **options)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;b\n7;1\n1.234;2\n", r"line 3: '1.234' in column 'a'.*decimal="),
        ('a,b\n"1,234",2\n', r"line 2: '1,234' in column 'a'.*decimal="),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", "line 1 holds values and not names.*header="),
        ("a\nПривет\n".encode("cp1251"), "encoding="),  # noqa: RUF001
        ("a\n01/02/2024\n", "line 2: '01/02/2024' in column 'a'.*day_first="),
        ("Ann,2019\nBob,2020\n", "line 1 holds values and not names"),
        ("31/01/2024,a\n15/02/2024,b\n", "line 1 holds values and not names"),
        ("Ann,true\nBob,false\n", "line 1 holds values and not names"),
        ("name,,n\nAnn,x,NA\nBob,y,3\n", "line 1 or line 2 may name the columns"),
        ("Report,Sales\nBy,Al\n\nname,n\nAnn,1\nBob,2\n", "line 1 or line 4 may name the columns"),
        ('a,b\n"1,2",1.250\n"3,10",71.125\n', "line 2: '1,2' in column 'a' may be a number or a list"),
        ("a;b\n1,2;1.250\n3,10;71.125\n", "line 2: '1.250' in column 'b'.*decimal="),
        ("a\tb\n3,10\tx\n", "'3,10' in column 'a' may be a number or a list"),
        ("a;b\n3,10;0.5\n", "'3,10' in column 'a' may be a number or a list"),
        ("a,b\n7,0.5\n12 345,1\n", "line 3: '12 345' in column 'a'.*dtypes="),
        ("a;b\n1;192.168.100.200\n", "'192.168.100.200' in column 'b'.*dtypes="),
        ("id,a;b\n1,c;d\n", "';' or ',' may separate its cells.*delimiter="),
        ("tags\nx;y\nz;w\n", "line 1 or line 2 may name the columns"),
        (",,k\nx,y,unknown\nz,w,3\n", "line 1 or line 2 may name the columns"),
        ("a.jpg,cat\nb.jpg,dog\n", "line 1 holds values and not names"),
        ("Ann,cat\nBob,dog\nAl,cat\n", "line 1 holds values and not names"),
        ('a\tb\n1\t"x\n2\ty"\n', "line 2 opens a quote.*quotes=False"),
        (b"a\nx\xa0y\n" + "é\n".encode(), 'not all Windows-1252.*encoding="utf-8"'),
        ("a\nb\n".encode("utf-16-le"), "encoding="),
        (b"PK\x03\x04", "a workbook or an archive"),
        ("a,a\n1,2\n", "several columns 'a'"),
        ("a,b\n", "no rows"),
        ("", "no rows"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_remedy(save, text, message):
    with pytest.raises(ValueError, match=message):
        hr.TableLoader(save(text))


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_types_and_encodings_that_show_far_down_hold_from_the_first_batch(save, whole, encoding):
    text = "a,b,c,d\n" + "".join(f"{n},{n},{n},{n}\n" for n in range(500)) + "0.5,é,,1\n"
    table = whole(save(text.encode(encoding)))
    assert table["a"].tolist() == [*range(500), 0.5]
    assert table["b"].tolist() == [*map(str, range(500)), "é"]
    assert_equal(table["c"], [*range(500), np.nan])
    assert table["d"].dtype == np.int64


def test_files_agree_on_a_columns_dtype(save, whole, tmp_path):
    save("a,b,c\n1,1,\n", "1.csv")
    save("b;c;a\nx;3;0,5\n", "2.csv")
    assert_equal(lists(whole(tmp_path, batch_size=1)), {"a": [1, 0.5], "b": ["1", "x"], "c": [np.nan, 3]})


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b"3", "the header has 2 cells, and this row has 1"),
        (b"3,x,y", "the header has 2 cells, and this row has 3"),
        (b'3,"open', "a quote is opened and not closed"),
        (b"3,\xff", "it is not UTF-8"),
        (b"300,x", "column 'n' has 300, which does not fit int8"),
        (b",x", "which does not fit int8"),
    ],
)
def test_a_malformed_row_follows_on_error(save, whole, row, cause):
    path = save('n,text\n1,"é\nb"\n\n'.encode() + row + b'\n4,"d"\n5,e\n')
    with pytest.raises(hr.SampleError, match=f"table.csv: line 5: .*{cause}"):
        whole(path, dtypes={"n": "int8"})
    loader = hr.TableLoader(path, dtypes={"n": "int8"}, on_error="skip")
    assert lists(whole(loader)) == {"n": [1, 4, 5], "text": ["é\nb", "d", "e"]}
    assert [error.member for error in loader.errors] == ["line 5"]


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_the_headers_of_joined_files_are_no_data(save, whole, encoding):
    loader = hr.TableLoader(save(PLAIN.encode(encoding) * 30), on_error="skip")
    assert lists(whole(loader)) == {name: values * 30 for name, values in EXPECTED.items()}
    assert [error.cause for error in loader.errors] == ["it repeats the header"] * 29


@pytest.mark.parametrize(
    ("cell", "dtype", "option", "expected"),
    [
        ("1,250", float, {"decimal": ","}, 1.25),
        ("1.250", float, {"decimal": ","}, 1250),
        ("1,250", int, {"decimal": "."}, 1250),
        ("01/02/2024", "M8[D]", {"day_first": True}, dt.date(2024, 2, 1)),
    ],
)
def test_a_dtype_for_a_column_with_words_guesses_nothing(save, whole, cell, dtype, option, expected):
    path = save(f"k;v\na;{cell}\nb;unknown\n")
    with pytest.raises((hr.SampleError, ValueError), match=f"line 2: .* {next(iter(option))}="):
        whole(path, dtypes={"v": dtype})
    assert whole(path, dtypes={"v": dtype}, on_error="skip", **option)["v"].tolist() == [expected]


@pytest.mark.usefixtures("small_blocks")
def test_a_row_past_the_limit_is_refused(save, monkeypatch):
    monkeypatch.setattr("headrace._loading.samples.tables.survey._LONGEST_ROW", 2000)
    with pytest.raises(ValueError, match="line 5 is longer than"):
        hr.TableLoader(save(PLAIN + "x" * 3000))


def test_units_and_totals_are_no_data(save, whole):
    text = GERMAN.replace("price\n", "price\n;pcs;EUR\n") + "Total;6;1241,25\n"
    loader = hr.TableLoader(save(text), on_error="skip")
    assert lists(whole(loader)) == EXPECTED
    assert [error.member for error in loader.errors] == ["line 2", "line 6"]


def test_a_cut_off_or_changed_file_follows_on_error(save, whole):
    paths = [save(gzip.compress(PLAIN.encode())[:-9], "cut.csv.gz"), save(PLAIN)]
    with pytest.raises(hr.SampleError, match=r"cut\.csv\.gz: it cannot be read"):
        hr.TableLoader(paths)
    loader = hr.TableLoader(paths, on_error="skip")
    assert lists(whole(loader)) == EXPECTED
    save(PLAIN + PLAIN)
    with pytest.raises(ValueError, match="has changed"):
        whole(loader)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.lists(st.text('a,;" \r\né', min_size=1, max_size=5), min_size=1, max_size=4), max_size=5),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(0, 60),
)
def test_cells_are_those_that_pythons_csv_wrote_wherever_the_text_is_cut(rows, line_end, cut):
    file = io.StringIO()
    csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator=line_end).writerows(rows)
    text = file.getvalue().encode()
    first = list(rows_of(text[:cut], Dialect(",", True), 1, last=False))
    rest = rows_of(text[first[-1].end if first else 0 :], Dialect(",", True), 1, last=True)
    assert [row.cells for row in [*first, *rest]] == rows


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz"])
def test_quoted_line_ends_survive_blocks_and_shuffling(save, whole, name):
    rng = np.random.default_rng(0)
    texts = ["x" + "".join(rng.choice([*'ab,"\né'], rng.integers(400))) + "x" for _ in range(150)]
    file = io.StringIO()
    csv.writer(file).writerows([("n", "text"), *enumerate(texts)])
    content = file.getvalue().encode()
    path = save(gzip.compress(content) if name.endswith("gz") else content, name)
    shares = [whole(path, shuffle=True, shuffle_buffer=9, rank=rank, world_size=3) for rank in range(3)]
    assert sorted(row for share in shares for row in zip(*share.values(), strict=True)) == [*enumerate(texts)]

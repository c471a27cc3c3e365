"""Which files of a folder are the table, and what their folders add to it."""

import datetime as dt
import io

import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_equal
from PIL import Image

import headrace as hr

LOGS = {
    "Delta Lake": "_delta_log/00000000000000000000.json",
    "Iceberg": "metadata/00001-5f2c.metadata.json",
    "Hudi": ".hoodie/hoodie.properties",
}


def write(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)
    return path


def png():
    Image.new("RGB", (4, 4)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_partition_folders_give_back_the_columns_that_were_written(tmp_path, whole, form):
    columns = {
        "n": [0, 1, 2],
        "year": [2023, 2024, 2024],
        "_city": ["NA", "São Paulo/SP", None],
        "day": [dt.date(2024, 1, day) for day in (1, 2, 3)],
        "share": [0.5, 1.25, 2.0],
        "code": ["007", "12", "12"],
    }
    pyarrow.dataset.write_dataset(
        pa.table(columns), tmp_path, format=form, partitioning=list(columns)[1:], partitioning_flavor="hive"
    )
    assert {name: values.tolist() for name, values in whole(tmp_path).items()} == columns
    chosen = whole(tmp_path, ["code", "year"], dtypes={"code": int, "year": str})
    assert_equal(chosen, {"code": [7, 12, 12], "year": ["2023", "2024", "2024"]})


def test_only_folders_within_the_source_are_partitions(tmp_path, whole):
    root = tmp_path / "lr=0.1"
    files = [write(root / "k=1/a.parquet", n=[0]), write(root / "k=2/a.parquet", n=[1])]
    for source in (root, files, root / "k=*", root / "**/*.parquet"):
        assert_equal(whole(source), {"n": [0, 1], "k": [1, 2]})
    write(root / "loose.parquet", n=[2])
    assert_equal(whole(root)["k"], [1, 2, float("nan")])
    with pytest.raises(ValueError, match="k=None does not fit int8"):
        hr.TableLoader(root, dtypes={"k": "int8"})


def test_a_files_own_column_wins_over_its_folder(tmp_path, whole):
    write(tmp_path / "k=1/a.parquet", k=[1.5])
    assert_equal(whole(tmp_path), {"k": [1.5]})


@pytest.mark.parametrize("pattern", ["", "*", "**"])
def test_parquet_is_found_whatever_its_name(tmp_path, whole, pattern):
    for n, name in enumerate(["000000_0", "a.parq", "b.parquet/part-0.c000", "c.parquet.gz"]):
        write(tmp_path / name, n=[n])
    write(tmp_path / "_metadata", n=[9])
    (tmp_path / "README").write_text("PAR1 is how a Parquet file starts")
    assert whole(tmp_path / pattern)["n"].tolist() == [0, 1, 2, 3]


def test_images_in_parquet_are_found_whatever_its_name(tmp_path):
    for n, name in enumerate(["000000_0", "a.parquet"]):
        write(tmp_path / name, image=[png()], label=[n])
    assert next(iter(hr.Loader(tmp_path)))[1].tolist() == [0, 1]
    assert next(iter(hr.Loader(tmp_path / "000000_0")))[1].tolist() == [0]


@pytest.mark.parametrize("loader", [hr.TableLoader, hr.Loader])
@pytest.mark.parametrize("form", LOGS)
def test_a_table_with_a_log_is_refused_by_name(tmp_path, form, loader):
    file = write(tmp_path / "t/data/k=1/a.parquet", image=[png()])
    (log := tmp_path / "t" / LOGS[form]).parent.mkdir()
    log.write_text("{}")
    for source in ("", "t", "t/data", "t/data/k=1", "t/**/*.parquet"):
        with pytest.raises(ValueError, match=f"/t is a table in the {form} format"):
            loader(tmp_path / source)
    assert len(loader([file])) == 1


def test_a_folder_called_metadata_is_no_log(tmp_path, whole):
    write(tmp_path / "metadata/a.parquet", n=[1])
    assert_equal(whole(tmp_path), {"n": [1]})


def test_links_that_loop_or_lead_nowhere_add_nothing(tmp_path, whole):
    write(tmp_path / "a/b.parquet", n=[1])
    (tmp_path / "a/up").symlink_to(tmp_path)
    (tmp_path / "latest").symlink_to(tmp_path / "gone")
    assert_equal(whole(tmp_path), {"n": [1]})

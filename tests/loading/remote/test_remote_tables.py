import gzip

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import headrace as hr
from headrace._loading.remote import RemoteError

ROWS = 3000


@pytest.fixture
def served(web):
    """A URL for the same table in three forms, and the requests that were made."""
    text = "n,text\n" + "".join(f"{n},row {n}\n" for n in range(ROWS))
    (web.root / "t.csv").write_text(text)
    (web.root / "t.csv.gz").write_bytes(gzip.compress(text.encode()))
    table = pa.table({"n": range(ROWS), "text": [f"row {n}" for n in range(ROWS)]})
    pq.write_table(table, web.root / "t.parquet", 1000)
    return web.url, web.requests


def rows(loader):
    return [row for batch in loader for row in zip(batch["n"].tolist(), batch["text"], strict=True)]


@pytest.mark.parametrize(("name", "shards"), [("t.parquet", 3), ("t.csv", 1), ("t.csv.gz", 1)])
def test_a_url_gives_the_local_batches_with_one_request_a_shard(served, web, name, shards):
    url, requests = served
    with hr.TableLoader(f"{url}/{name}", shuffle=True, shuffle_buffer=100) as loader:
        requests.clear()
        assert rows(loader) == rows(hr.TableLoader(web.root / name, shuffle=True, shuffle_buffer=100))
    assert len(requests) == shards


@pytest.mark.parametrize("name", ["t.parquet", "t.csv", "t.csv.gz"])
def test_a_table_that_vanishes_is_never_skipped(served, web, name):
    with hr.TableLoader(f"{served[0]}/{name}", on_error="skip") as loader:
        (web.root / name).unlink()
        with pytest.raises(RemoteError, match="no such file"):
            rows(loader)


@pytest.fixture
def partitioned(tmp_path):
    for n, name in enumerate(["data/k=1/000000_0", "data/k=2/a.parquet"]):
        (path := tmp_path / "table" / name).parent.mkdir(parents=True)
        pq.write_table(pa.table({"n": [n]}), path)
    (tmp_path / "table/data/README").write_text("no table")
    return tmp_path / "table"


@pytest.mark.parametrize("ending", ["", "/data", "/data/", "/data/k=*"])
def test_a_prefix_has_partitions_and_parquet_of_any_name(minio, partitioned, ending):
    [batch] = hr.TableLoader(minio.publish(partitioned) + ending, storage_options=minio.options)
    assert {name: values.tolist() for name, values in batch.items()} == {"n": [0, 1], "k": [1, 2]}


@pytest.mark.parametrize(
    ("form", "log"),
    [("Delta", "_delta_log/0.json"), ("Iceberg", "metadata/v1.metadata.json"), ("Hudi", ".hoodie/1.commit")],
)
def test_a_table_with_a_log_is_refused_in_a_bucket(minio, partitioned, form, log):
    (partitioned / log).parent.mkdir()
    (partitioned / log).write_text("{}")
    url = minio.publish(partitioned.rename(partitioned.with_name(form.lower())))
    for ending in ("", "/**/*.parquet", "/data/k=1"):
        with pytest.raises(ValueError, match=f"in the {form}"):
            hr.TableLoader(url + ending, storage_options=minio.options)

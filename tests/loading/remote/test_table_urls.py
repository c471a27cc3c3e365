import pickle

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import headrace as hr

NAMES = ["0.jpg", "a b#1.jpg", "2.jpg"]
SECRET = {"headers": {"Authorization": "Bearer secret"}}


@pytest.fixture
def files(web, jpeg):
    (web.root / "data").mkdir()
    for seed, name in enumerate(NAMES):
        (web.root / "data" / name).write_bytes(jpeg(16, 16, seed=seed))
    return [(web.root / "data" / name).read_bytes() for name in NAMES]


def test_paths_start_from_a_url(web, files):
    (web.root / "data/t.csv").write_text("\n".join(["image", *NAMES]))
    for source in (f"{web.url}/data/t.csv", hr.scan({"image": NAMES}, root=f"{web.url}/data?token=1")):
        assert list(hr.Loader(source, fields=("encoded", "key"))) == [(files, NAMES)]
    assert web.requests[-1].path.endswith("?token=1")
    with pytest.raises(FileNotFoundError, match="root=") as raised:
        hr.scan({"image": NAMES}, root=f"{web.url}/other?token=1")
    assert "token" not in str(raised.value)


def test_a_remote_table_cannot_name_a_local_file(web, files):
    local = str(web.root / "data/0.jpg")
    pq.write_table(
        pa.table({"image": [{"bytes": b, "path": local} for b in (None, files[1])]}), web.root / "t.parquet"
    )
    (web.root / "t.csv").write_text(f"image\n{local}\ndata/{NAMES[1]}\n")
    for name in ("t.parquet", "t.csv"):
        assert list(hr.Loader(f"{web.url}/{name}", fields=("encoded",), on_error="skip")) == [(files[1:2],)]


def test_urls_keep_their_secrets_to_themselves(web, files):
    def table(token):
        urls = [f"{web.url}/data/{name}?token={token}" for name in ("0.jpg", "gone.jpg")]
        return {"url": [*urls, f"ftp://user:{token}@127.0.0.1/0.jpg", str(web.root / "data/2.jpg")]}

    loader = hr.Loader(table("hidden"), fields=("encoded", "key"), on_error="skip")
    ((encoded, keys),) = loader
    assert (encoded, keys[0], len(loader.errors)) == (files[::2], f"{web.url}/data/0.jpg", 2)
    assert "hidden" not in f"{loader.errors}{loader.state_dict()}{hr.scan(table('hidden'))}"
    assert loader.state_dict()["data"] == hr.Loader(table("renewed")).state_dict()["data"]


def test_headers_go_to_one_host_or_to_none(web, other_web, files):
    urls = [f"{each.url}/data/0.jpg" for each in (web, other_web)]
    samples = hr.scan({"url": urls[:1]}, storage_options=SECRET)
    assert list(hr.Loader(samples, fields=("encoded",))) == [(files[:1],)]
    assert {request.headers["Authorization"] for request in web.requests} == {"Bearer secret"}
    for source in ({"url": urls}, hr.scan({"url": urls})):
        with pytest.raises(ValueError, match="headers may be secret"):
            hr.Loader(source, storage_options=SECRET)
    assert not other_web.requests


def test_remote_parquet_gives_only_what_is_asked_for(web, files):
    cells = [{"bytes": file + bytes(1 << 17), "path": name} for file, name in zip(files, NAMES, strict=True)]
    table = pa.table({"image": cells, "label": [4, 5, 6]})
    pq.write_table(table, web.root / "t.parquet", 1, compression="none", write_statistics=False)
    hr.Loader(f"{web.url}/t.parquet", fields=("image",))
    assert [request.command for request in web.requests].count("GET") <= 2
    samples = pickle.loads(pickle.dumps(hr.scan(f"{web.url}/t.parquet")))
    assert (samples.keys, samples.labels.tolist(), web.sent < 1 << 18) == (NAMES, [4, 5, 6], True)
    assert list(hr.Loader(samples[1:], fields=("encoded",))) == [([cell["bytes"] for cell in cells[1:]],)]

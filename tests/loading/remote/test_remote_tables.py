import gzip
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import headrace as hr
from headrace._loading.remote import RemoteError

ROWS = 3000


@pytest.fixture
def served(tmp_path):
    """A URL for the same table in three forms, and the requests that were made."""
    text = "n,text\n" + "".join(f"{n},row {n}\n" for n in range(ROWS))
    (tmp_path / "t.csv").write_text(text)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(text.encode()))
    table = pa.table({"n": range(ROWS), "text": [f"row {n}" for n in range(ROWS)]})
    pq.write_table(table, tmp_path / "t.parquet", 1000)
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            requests.append(self.path)
            if not (path := tmp_path / self.path[1:]).exists():
                self.send_error(404)
                return
            body, span = path.read_bytes(), re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers["Range"] or "")
            self.send_response(206 if span else 200)
            if span:
                first, last = int(span[1]), min(int(span[2] or len(body)), len(body) - 1)
                self.send_header("Content-Range", f"bytes {first}-{last}/{len(body)}")
                body = body[first : last + 1]
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_GET = do_HEAD = answer  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


def rows(loader):
    return [row for batch in loader for row in zip(batch["n"].tolist(), batch["text"], strict=True)]


@pytest.mark.parametrize(("name", "shards"), [("t.parquet", 3), ("t.csv", 1), ("t.csv.gz", 1)])
def test_a_url_gives_the_local_batches_with_one_request_a_shard(served, tmp_path, name, shards):
    url, requests = served
    with hr.TableLoader(f"{url}/{name}", shuffle=True, shuffle_buffer=100) as loader:
        requests.clear()
        assert rows(loader) == rows(hr.TableLoader(tmp_path / name, shuffle=True, shuffle_buffer=100))
    assert len(requests) == shards


@pytest.mark.parametrize("name", ["t.parquet", "t.csv", "t.csv.gz"])
def test_a_table_that_vanishes_is_never_skipped(served, tmp_path, name):
    with hr.TableLoader(f"{served[0]}/{name}", on_error="skip") as loader:
        (tmp_path / name).unlink()
        with pytest.raises(RemoteError, match="no such file"):
            rows(loader)

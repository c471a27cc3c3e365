"""Servers that keep to HTTP, or nearly, in ways that are seldom seen."""

import gzip
import itertools
import random
import subprocess
import sys
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from headrace import Loader, TableLoader
from headrace._loading.remote import Address, Remote
from headrace._loading.remote.read_ahead import Sequel

pytestmark = pytest.mark.usefixtures("small_blocks")


def samples(source, **options):
    with Loader(source, fields=("key", "encoded", "txt", "label"), batch_size=5, **options) as loader:
        return [row for batch in loader for row in zip(*batch, strict=True)]


def ask_for(request, span):
    """Makes the server answer as if that had been the range."""
    del request.headers["Range"]
    if span:
        request.headers["Range"] = span


@pytest.mark.parametrize("ignored", [2, 3, 5, 9, 14])
def test_a_server_may_stop_honouring_ranges_at_any_request(web, numbered, tmp_path, ignored):
    shards, turns = numbered(80, per_shard=40), itertools.count(1)
    web.fault = lambda request: (
        ask_for(request, None) if request.headers["Range"] and next(turns) >= ignored else None
    )
    url = web.publish(shards)
    assert samples(url, cache_dir=tmp_path) == samples(url, cache_dir=tmp_path) == samples(shards)


def test_blocks_of_one_long_answer_may_be_asked_for_in_any_order(web):
    (web.root / "a").write_bytes(content := random.Random(0).randbytes(9000))
    file = Remote().file(Address.of(f"{web.url}/a"))
    file.look()
    stream = Sequel(file, lambda: False)
    for start in (3000, 0, 6000):
        assert b"".join(stream.read(start, start + 3000)) == content[start : start + 3000]


@pytest.mark.parametrize("length", [1000, 10**9])
def test_ranges_that_are_cut_short_or_run_on_do_not_cost_a_whole_file_each(web, numbered, length):
    def fault(request):
        if span := request.headers["Range"]:
            first = int(span.removeprefix("bytes=").partition("-")[0])
            ask_for(request, f"bytes={first}-{first + length}")

    shard, web.fault = numbered(40, per_shard=40) / "shard-000.tar", fault
    assert samples(web.publish(shard)) == samples(shard)
    assert len(web.requests) < 10


def test_an_answer_that_is_longer_than_its_range_is_an_error(web, numbered):
    def fault(request):
        if span := request.headers["Range"]:
            request.send_response(206)
            request.send_header("Content-Range", f"{span.replace('=', ' ')}/{len(whole)}")
            request.send_header("Content-Length", str(len(whole)))
            request.end_headers()
            request.wfile.write(whole)
            raise ConnectionResetError

    shard = numbered(4) / "shard-000.tar"
    whole, web.fault = shard.read_bytes(), fault
    with pytest.raises(OSError, match="more than the range"):
        samples(web.publish(shard), on_error="skip")


def test_redirects_are_followed_and_compression_is_told_by_content(web, numbered):
    shard = numbered(4) / "shard-000.tar"
    web.fault = lambda request: (302, {"Location": "/b.tar"}) if request.path == "/a.tar" else None
    (web.root / "b.tar").write_bytes(gzip.compress(shard.read_bytes()))
    assert samples(f"{web.url}/a.tar") == samples(shard)


def test_what_a_path_says_does_not_make_a_failure_final(web, numbered):
    shard, turns = numbered(4) / "shard-000.tar", itertools.count()
    (web.root / "certificates.tar").write_bytes(shard.read_bytes())

    def fault(request):
        if request.command == "GET" and not next(turns):
            raise ConnectionResetError

    web.fault = fault
    assert samples(f"{web.url}/certificates.tar") == samples(shard)


def test_a_busy_bucket_does_not_look_as_if_it_lacked_the_file(web):
    (web.root / "bucket").mkdir()
    pq.write_table(pa.table({"n": [1, 2]}), web.root / "bucket" / "t.parquet")
    faults = iter([503])
    web.fault = lambda request: next(faults, None)
    with TableLoader("s3://bucket/t.parquet", storage_options={"endpoint": web.url}) as loader:
        assert [batch["n"].tolist() for batch in loader] == [[1, 2]]


def test_whole_files_are_not_copied_to_disk_for_want_of_ranges(web, monkeypatch):
    web.has_ranges = False
    monkeypatch.delattr("tempfile.TemporaryFile")
    for name in "abc":
        (web.root / f"{name}.jpg").write_text(name)
    with Loader(f"{web.url}/{{a,b,c}}.jpg", fields=("encoded",)) as loader:
        assert list(loader) == list(loader) == [([b"a", b"b", b"c"],)]


@pytest.mark.parametrize("ending", ["loader.close()", ""])
@pytest.mark.parametrize("field", ["encoded", "txt"])
def test_retries_end_with_the_loader_or_the_process(web, ending, field):
    script = f"""if True:
        import sys, headrace
        options = {{"retries": 10**6}}
        loader = headrace.Loader(sys.argv[1], fields=("{field}",), batch_size=1, storage_options=options)
        next(batches := iter(loader))
        sys.stdin.read()
        {ending}
    """
    for name in ("a.jpg", "a.txt", "b.jpg"):
        (web.root / name).write_text(name)
    refused = threading.Event()

    def fault(request):
        if request.command == "GET" and request.path.startswith("/b"):
            return refused.set() or 503
        return None

    web.fault = fault
    with subprocess.Popen(
        [sys.executable, "-c", script, f"{web.url}/{{a,b}}.jpg"], stdin=subprocess.PIPE
    ) as child:
        try:
            assert refused.wait(30)
            child.stdin.close()
            assert child.wait(8) == 0
        finally:
            child.kill()


def test_exit_does_not_wait_for_a_block_that_was_never_started():
    script = """if True:
        import threading, time
        from headrace._loading.runtime.threads import Threads, is_ending
        fetchers, reader, waiting = Threads(1, "fetch"), Threads(1, "stream"), threading.Event()

        def retry():
            while not is_ending():
                time.sleep(0.01)

        def read():
            fetchers.start(retry)
            queued = fetchers.start(int)
            waiting.set()
            fetchers.result(queued)

        reader.start(read)
        waiting.wait()
    """
    subprocess.run([sys.executable, "-c", script], check=True, timeout=30)

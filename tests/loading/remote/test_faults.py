"""HTTP servers that fail, and the cache."""

import random
import subprocess
import sys
import threading
import time
import traceback

import pytest

from headrace import Loader
from headrace._loading.remote import Address, Remote
from headrace._loading.runtime.threads import Task

pytestmark = pytest.mark.usefixtures("small_blocks")
FIELDS = ("key", "encoded", "txt", "label")


def samples(source, **options):
    with Loader(source, fields=FIELDS, batch_size=5, **options) as loader:
        return [row for batch in loader for row in zip(*batch, strict=True)]


def gets(web):
    return [request for request in web.requests if request.command == "GET"]


@pytest.mark.parametrize("has_ranges", [True, False])
@pytest.mark.parametrize("has_tags", [True, False])
@pytest.mark.parametrize("compressed", [False, True])
def test_no_sample_is_lost_or_doubled_whatever_fails(web, numbered, has_ranges, has_tags, compressed):
    shards, dice = numbered(40, per_shard=10, compressed=compressed), random.Random(0)
    web.has_ranges, web.has_tags = has_ranges, has_tags
    web.fault = lambda request: dice.choice([None, None, None, "drop", "drop", 503, 500, 429])
    assert samples(web.publish(shards), storage_options={"retries": 50}) == samples(shards)


@pytest.mark.parametrize("fault", ["drop", "stall"])
def test_a_broken_answer_goes_on_where_it_stopped(web, numbered, fault, monkeypatch):
    monkeypatch.setattr("headrace._loading.remote.file._CHUNK_BYTES", 1)
    shard, faults = numbered(1) / "shard-000.tar", iter([fault])
    web.fault = lambda request: next(faults, None) if request.command == "GET" else None
    assert samples(web.publish(shard), storage_options={"timeout": 0.3}) == samples(shard)
    assert [request.headers["Range"] for request in gets(web)[:2]] == ["bytes=0-2999", "bytes=2000-2999"]
    assert web.sent == shard.stat().st_size


def test_a_server_that_stays_down_is_an_error_even_under_skip(web, numbered):
    loader = Loader(
        web.publish(numbered(4, compressed=True)), on_error="skip", storage_options={"retries": 2}
    )
    web.fault = lambda request: 503
    with pytest.raises(OSError, match=r"shard-000\.tar\.gz: HTTP 503 Service Unavailable, 3 times in a row"):
        list(loader)
    assert loader.errors == []


@pytest.mark.parametrize(
    ("status", "kind"), [(401, PermissionError), (403, PermissionError), (404, FileNotFoundError)]
)
def test_a_refusal_is_not_retried_and_shows_no_secret(web, status, kind):
    web.fault, secret = lambda request: status, "hunter" + "2"
    url = web.url.replace("//", f"//me:{secret}@") + f"/a.tar?signature={secret}"
    with pytest.raises(kind, match=rf"^{web.url}/a\.tar: .*HTTP {status}") as refusal:
        Loader(url, storage_options={"headers": {"X-Token": secret}})
    assert secret not in "".join(traceback.format_exception(refusal.value))
    (request,) = gets(web)
    assert (request.path, request.headers["X-Token"]) == (f"/a.tar?signature={secret}", secret)
    assert request.headers["Authorization"].startswith("Basic ")


def test_a_signed_url_that_refuses_head_works(web, numbered):
    shards, web.fault = numbered(6), lambda request: 403 if request.command == "HEAD" else None
    assert samples(web.publish(shards) + "?signature=a%2Fb") == samples(shards)


@pytest.mark.parametrize("has_ranges", [True, False])
@pytest.mark.parametrize(
    "change", [lambda old: old[::-1], lambda old: old[:100], lambda old: old + bytes(512)]
)
def test_a_file_that_changes_while_it_is_read_is_an_error(web, numbered, change, has_ranges):
    url, path = web.publish(numbered(10, per_shard=10) / "shard-000.tar"), web.root / "shard-000.tar"
    original, web.has_ranges = path.read_bytes(), has_ranges

    def fault(request):
        if len(gets(web)) == 3:
            (web.root / "new").write_bytes(change(original))
            (web.root / "new").replace(path)
        return "drop"

    web.fault = fault
    with pytest.raises(OSError, match="the file changed"):
        samples(url, on_error="skip")


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("ftp://127.0.0.1/a.tar", "ftp:// cannot be read"),
        ("http://127.0.0.1/shards/", "HTTP cannot list files"),
        ("http://127.0.0.1/*.tar", "HTTP cannot list files"),
        ("http://me:hun/ter2@127.0.0.1/a.tar", "percent-encode"),
        ("s3://me:hunter2@bucket/a.tar", "pass them in storage_options"),
    ],
)
def test_urls_that_cannot_work_are_refused_without_a_request(url, message):
    with pytest.raises(ValueError, match=message) as refusal:
        Loader(url)
    assert "ter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"config": {"region": "eu-west-1"}}, "config"),
        ({"default_region": "eu-west-1"}, "default_region"),
        ({"client_options": {"allow_http": False}}, "allow_http"),
        ({"client_options": {"timeout": "5s"}}, "timeout"),
    ],
)
def test_an_option_that_would_have_no_effect_is_refused(web, options, name):
    with pytest.raises(ValueError, match=f"has no option '{name}'"):
        Loader("s3://bucket/a.tar", storage_options={"endpoint": web.url, **options})
    assert web.requests == []


def test_a_missing_extra_gives_the_install_command(monkeypatch, web):
    monkeypatch.setitem(sys.modules, "urllib3", None)
    with pytest.raises(ImportError, match="`pip install urllib3`"):
        Loader(f"{web.url}/a.tar")


@pytest.fixture
def wait_until_idle(monkeypatch):
    """Waits until the loader's threads have done every task, those that other tasks started included."""
    unfinished, create, run = set(), Task.__init__, Task.run

    def create_and_note(task, work):
        create(task, work)
        unfinished.add(task)

    def run_and_note(task, wanted):
        run(task, wanted)
        unfinished.remove(task)

    def wait():
        deadline = time.monotonic() + 60
        while unfinished:
            assert time.monotonic() < deadline, "the loader's threads never came to rest"
            time.sleep(0.001)

    monkeypatch.setattr(Task, "__init__", create_and_note)
    monkeypatch.setattr(Task, "run", run_and_note)
    return wait


def loader_threads():
    return {thread for thread in threading.enumerate() if thread.name.startswith("headrace")}


def test_read_ahead_is_bounded_and_ends_with_the_loader(web, numbered, wait_until_idle):
    sample_bytes, block_bytes, earlier_threads = 3 * 1024, 3000, loader_threads()
    with Loader(web.publish(numbered(400, per_shard=100)), batch_size=1, workers=1) as loader:
        batches = iter(loader)
        for taken in range(1, 41):
            next(batches)
            wait_until_idle()
            ahead = (web.sent - taken * sample_bytes) / block_bytes
            # Of 400 blocks: 11 to 27 in batches, 8 that wait to be read, and up to 16 of a long request.
            assert 16 < ahead < 60
        web.fault = lambda request: 503
        next(batches)  # It is at hand, and the reads behind it are still being tried when the loader closes.
        assert loader_threads() - earlier_threads
    assert loader_threads() <= earlier_threads


@pytest.mark.parametrize("has_ranges", [True, False])
@pytest.mark.parametrize("cached", [False, True])
def test_any_range_and_any_seek_gives_the_files_bytes(web, tmp_path, has_ranges, cached):
    dice, web.has_ranges = random.Random(1), has_ranges
    (web.root / "a").write_bytes(content := dice.randbytes(20_000))
    file = Remote(None, tmp_path / "cache" if cached else None).file(Address.of(f"{web.url}/a"))
    file.look()
    with file.open() as opened:
        for start, size in ((dice.randrange(21_000), dice.randrange(9000)) for _ in range(15)):
            opened.seek(start)
            assert opened.read(size) == file.read(start, start + size) == content[start : start + size]


def test_a_forked_child_reads_beside_its_parent(web, numbered):
    script = """if True:
        import os, sys, signal, headrace
        loader = headrace.Loader(sys.argv[1], fields=("txt",))
        list(loader)
        child = os.fork()
        signal.alarm(20)
        os.write(1, "".join(*next(iter(loader))).encode())
        if child:
            os.wait()
    """
    assert (
        subprocess.check_output([sys.executable, "-c", script, web.publish(numbered(8))]) == b"01234567" * 2
    )


def cached_bytes(folder):
    return sum(path.stat().st_size for path in folder.glob("*.block"))


@pytest.mark.parametrize("has_ranges", [True, False])
def test_a_cache_serves_later_loaders_until_the_file_changes(web, numbered, tmp_path, has_ranges):
    shards, web.has_ranges = numbered(8), has_ranges
    url = web.publish(shards)
    assert samples(url, cache_dir=tmp_path) == samples(shards)
    web.requests.clear()
    assert (samples(url, cache_dir=tmp_path), gets(web)) == (samples(shards), [])
    for root in (shards, web.root / shards.name):
        (root / "shard-000.tar").write_bytes((root / "shard-001.tar").read_bytes())
    assert samples(url, cache_dir=tmp_path) == samples(shards)


def test_a_full_cache_keeps_what_is_in_use_and_only_removes_its_own_files(web, numbered, tmp_path):
    (tmp_path / "mine.txt").write_bytes(bytes(50_000))
    for shards in (numbered(20), numbered(24)):
        url, total = web.publish(shards), sum(path.stat().st_size for path in shards.iterdir())
        for _ in range(2):
            with Loader(url, cache_dir=tmp_path, cache_size="30kB") as loader:
                list(loader)
                web.sent = 0
                list(loader)
            assert 27_000 < cached_bytes(tmp_path) <= 30_000
            assert web.sent <= total - 26_000
    kept = set(tmp_path.rglob("*"))
    Loader(url, cache_dir=tmp_path, cache_size=1e30)
    assert set(tmp_path.rglob("*")) >= kept
    Loader(url, cache_dir=tmp_path, cache_size=0)
    assert (cached_bytes(tmp_path), (tmp_path / "mine.txt").exists()) == (0, True)


def test_damaged_blocks_are_fetched_again(web, numbered, tmp_path):
    url = web.publish(shards := numbered(8))
    samples(url, cache_dir=tmp_path)
    for number, path in enumerate(tmp_path.glob("*.block")):
        path.write_bytes([b"", path.read_bytes()[:-9], path.read_bytes()[::-1]][number % 3])
    assert samples(url, cache_dir=tmp_path) == samples(shards)


def test_a_kill_in_the_middle_of_a_write_leaves_the_cache_usable(web, numbered, tmp_path):
    script = """if True:
        import os, pathlib, sys, headrace
        pathlib.Path.replace = lambda *_: os.kill(os.getpid(), 9)
        list(headrace.Loader(sys.argv[1], cache_dir=sys.argv[2]))
    """
    url = web.publish(shards := numbered(8))
    assert subprocess.run([sys.executable, "-c", script, url, tmp_path], check=False).returncode == -9
    assert (tmp_path / "unfinished.block").exists()
    assert samples(url, cache_dir=tmp_path) == samples(shards)
    assert int.from_bytes((tmp_path / "blocks.size").read_bytes()) == cached_bytes(tmp_path)

"""Servers that are busy, slow or gone, and a process that runs short. None of that is bad data."""

import signal
import subprocess
import sys
import threading
import time
from email.utils import formatdate

import pytest

from headrace import Loader, TableLoader

PAGE = (200, {"Content-Type": "text/html; charset=utf-8"}, "\n<!DOCTYPE html><title>Back soon</title>")


def texts(source, **options):
    with Loader(source, fields=("txt",), on_error="skip", **options) as loader:
        return "".join(text for (batch,) in loader for text in batch)


@pytest.mark.parametrize(
    ("status", "command", "wait"),
    [
        (429, "HEAD", lambda: "0.4"),
        (403, "GET", lambda: "0.4"),
        (503, "GET", lambda: formatdate(time.time() + 1.4, usegmt=True)),
    ],
)
def test_retry_after_is_honoured(web, numbered, status, command, wait):
    times = []

    def fault(request):
        if times or request.command == command:
            times.append(time.monotonic())
            return (status, {"Retry-After": wait()}) if len(times) == 1 else None
        return None

    web.fault = fault
    assert texts(web.publish(numbered(4)), storage_options={"retries": 1}) == "0123"
    assert times[1] - times[0] >= 0.4


def test_a_wait_of_hours_is_reported(web):
    web.fault = lambda request: (429, {"Retry-After": "7200"})
    with pytest.raises(OSError, match="with a wait of 7,200 s"):
        Loader(f"{web.url}/a.tar")
    assert len(web.requests) == 1


@pytest.mark.parametrize("trouble", ["trickling body", "trickling headers", "silence", "a wait"])
def test_ctrl_c_ends_a_download(web, trouble):
    script = """if True:
        import sys, headrace
        with headrace.Loader(sys.argv[1], storage_options={"timeout": 600}) as loader:
            list(loader)
    """
    (web.root / "a.tar").write_bytes(bytes(1_000_000))
    started, over = threading.Event(), threading.Event()

    def fault(request):
        if request.command == "HEAD":
            return None
        started.set()
        if trouble == "a wait":
            return 503, {"Retry-After": "600"}
        if trouble == "trickling body":
            request.reply(206, {"Content-Range": "bytes 0-999999/1000000", "Content-Length": 1_000_000})
        while not over.wait(0.05):
            request.wfile.write(b"" if trouble == "silence" else b"H")
        raise ConnectionResetError

    web.fault = fault
    with subprocess.Popen(
        [sys.executable, "-c", script, f"{web.url}/a.tar"], stderr=subprocess.DEVNULL
    ) as child:
        try:
            assert started.wait(60)
            child.send_signal(signal.SIGINT)
            assert child.wait(20) == -signal.SIGINT
        finally:
            over.set()
            child.kill()


@pytest.mark.parametrize(("kind", "name"), [(Loader, "a.tar"), (Loader, "a.jpg"), (TableLoader, "a.csv")])
@pytest.mark.parametrize("is_redirect", [False, True])
def test_a_web_page_in_a_files_place_is_not_skipped(web, kind, name, is_redirect):
    web.fault = lambda request: (302, {"Location": "/in"}) if is_redirect and request.path != "/in" else PAGE
    with pytest.raises(OSError, match=f"{name}: a web page came in its place"):
        list(kind(f"{web.url}/{name}", on_error="skip"))


def test_a_file_that_is_merely_called_html_is_read(web, numbered):
    web.fault = lambda request: (*PAGE[:2], shard)
    shard = (numbered(4) / "shard-000.tar").read_bytes()
    assert texts(f"{web.url}/a.tar") == "0123"


def test_a_missing_image_is_skipped_but_not_all_of_them(web, folder):
    url = web.publish(root := folder({f"{n}.jpg": b"%d" % n for n in range(4)}))
    with Loader(url, fields=("encoded",), batch_size=1, on_error="skip") as loader:
        (web.root / root.name / "0.jpg").unlink()
        assert [files for (files,) in loader] == [[b"1"], [b"2"], [b"3"]]
        web.fault = lambda request: 404
        with pytest.raises(FileNotFoundError, match="others are gone too"):
            list(loader)
        assert len(loader.errors) == 1


@pytest.mark.parametrize("fault", [403, 503, PAGE])
@pytest.mark.parametrize("name", ["a.jpg", "a.tar"])
def test_an_outage_after_the_start_is_not_skipped(web, numbered, name, fault):
    (web.root / name).write_bytes((numbered(4) / "shard-000.tar").read_bytes())
    options = {"fields": ("encoded",), "on_error": "skip", "storage_options": {"retries": 0}}
    with Loader(f"{web.url}/{name}", **options) as loader:
        web.fault = lambda request: fault
        with pytest.raises(OSError, match=name):
            list(loader)
        assert loader.errors == []


@pytest.mark.parametrize("name", ["a.jpg", "a.tar"])
def test_running_out_of_descriptors_is_not_skipped(web, numbered, name):
    script = """if True:
        import errno, resource, sys, headrace
        loader = headrace.Loader(sys.argv[1], fields=("encoded",), on_error="skip")
        list(loader)
        resource.setrlimit(resource.RLIMIT_NOFILE, (0, 0))
        try:
            list(loader)
        except OSError as error:
            print(errno.errorcode[error.errno], loader.errors)
    """
    content = (numbered(4) / "shard-000.tar").read_bytes()
    web.fault = lambda request: (200, {"Connection": "close"}, content)
    assert subprocess.check_output([sys.executable, "-c", script, f"{web.url}/{name}"]) == b"EMFILE []\n"

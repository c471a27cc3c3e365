"""Two servers on 127.0.0.1: a real MinIO, and one for plain HTTP that misbehaves on request."""

import os
import re
import shutil
import socket
import subprocess
import threading
import time
import urllib.error
import urllib.request
import zlib
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote

import pytest
from botocore.session import Session

ROOT = Path(__file__).parents[3]


@pytest.fixture(autouse=True)
def no_credentials(monkeypatch, tmp_path):
    """Those of whoever runs the tests must not be found."""
    for name in [name for name in os.environ if re.match("(?i)AWS_|GOOGLE_|.*_proxy$", name)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.fixture
def small_blocks(monkeypatch):
    """So that a tiny shard takes many requests."""
    for module in ("read_ahead", "file"):
        monkeypatch.setattr(f"headrace._loading.remote.{module}.BLOCK_BYTES", 3000)
    monkeypatch.setattr("headrace._loading.remote.file._CHUNK_BYTES", 700)
    monkeypatch.setattr("headrace._loading.remote.server._FIRST_PAUSE", 0.001)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def answer(self):
        server, path = self.server, self.server.root / unquote(self.path[1:].partition("?")[0])
        self.body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        server.requests.append(
            SimpleNamespace(command=self.command, path=self.path, headers=self.headers, body=self.body)
        )
        fault = server.fault(self)
        if isinstance(fault, tuple):
            self.reply(*fault)
            return
        if isinstance(fault, int) or not path.is_file():
            self.send_error(fault or 404, explain=f"{self.path} {self.headers}")
            return
        body = path.read_bytes()
        tag, span = zlib.crc32(body), re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
        if span and server.has_ranges:
            first, last = int(span[1]), min(int(span[2]), len(body) - 1)
            if first > last:
                self.send_error(416)
                return
            self.send_response(206)
            self.send_header("Content-Range", f"bytes {first}-{last}/{len(body)}")
            body = body[first : last + 1]
        else:
            self.send_response(200)
        if server.has_tags:
            self.send_header("ETag", f'"{tag}"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            body = body[: len(body) * 2 // 3] if fault else body
            server.sent += len(body)
            self.wfile.write(body)
            time.sleep(1 if fault == "stall" else 0)
            self.close_connection = bool(fault)

    def reply(self, status, headers, body=""):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body.encode() if isinstance(body, str) else body)

    do_GET = do_HEAD = do_POST = do_PUT = answer  # noqa: N815


class Web(ThreadingHTTPServer):
    """`fault` gives each request None, a status, "drop", "stall", or a status, headers and a body."""

    request_queue_size = 128

    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), Handler)
        self.root, self.url = root, f"http://127.0.0.1:{self.server_port}"
        self.requests, self.sent, self.fault = [], 0, lambda request: None
        self.has_ranges = self.has_tags = True

    def handle_error(self, *_):
        """Clients hang up on purpose."""

    def publish(self, path):
        """The URL of a copy of the file, or a pattern for the files of a folder."""
        if path.is_file():
            return f"{self.url}/{shutil.copy(path, self.root) and path.name}"
        shutil.copytree(path, self.root / path.name)
        names = sorted(str(each.relative_to(path)) for each in path.rglob("*") if each.is_file())
        return f"{self.url}/{path.name}/" + (f"{{{','.join(names)}}}" if names[1:] else names[0])


def serving(root):
    with Web(root) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def web(tmp_path_factory):
    yield from serving(tmp_path_factory.mktemp("served"))


@pytest.fixture
def other_web(web):
    """Another party, with the same files."""
    yield from serving(web.root)


class Minio:
    """It has the buckets `private` and `public`."""

    KEY, SECRET = "tester", "open-sesame-1234"

    def __init__(self, url):
        self.url = url
        self.options = {"endpoint": url, "access_key_id": self.KEY, "secret_access_key": self.SECRET}
        self.client = Session().create_client(
            "s3", "us-east-1", endpoint_url=url, aws_access_key_id=self.KEY, aws_secret_access_key=self.SECRET
        )

    def publish(self, path, bucket="private"):
        """The URL of a copy of the folder."""
        for file in filter(Path.is_file, path.rglob("*")):
            self.client.put_object(
                Bucket=bucket, Key=str(file.relative_to(path.parent)), Body=file.read_bytes()
            )
        return f"s3://{bucket}/{path.name}"


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    program = shutil.which("minio", path=f"{ROOT}/build/minio/bin:{os.environ['PATH']}")
    if not program:
        pytest.skip("MinIO is not installed: run `make minio`")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    folder, server = tmp_path_factory.mktemp("minio"), Minio(f"http://{address}")
    settings = {"MINIO_ROOT_USER": Minio.KEY, "MINIO_ROOT_PASSWORD": Minio.SECRET, "HOME": str(folder)}
    settings |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    with subprocess.Popen(
        [program, "server", folder / "data", "--address", address, "--quiet"], env=settings
    ) as process:
        try:
            while process.poll() is None:
                with (
                    suppress(urllib.error.URLError),
                    urllib.request.urlopen(f"{server.url}/minio/health/cluster"),
                ):
                    break
                time.sleep(0.05)
            server.client.create_bucket(Bucket="private")
            server.client.create_bucket(Bucket="public")
            server.client.put_bucket_policy(
                Bucket="public",
                Policy='{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Principal": "*", '
                '"Action": ["s3:GetObject", "s3:ListBucket"], "Resource": "arn:aws:s3:::public*"}]}',
            )
            yield server
        finally:
            process.kill()

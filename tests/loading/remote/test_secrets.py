"""A header, a query or a password reaches only the host that it was meant for."""

import logging

import pytest

from headrace import Loader, TableLoader

SECRET = "hunter" + "2"
HEADERS = {"PRIVATE-TOKEN": SECRET, "Cookie": SECRET}


def count(source, **options):
    with Loader(source, fields=("key",), **options) as loader:
        return sum(len(keys) for (keys,) in loader)


def heard(server):
    assert server.requests
    return "".join(f"{request.path}\n{request.headers}" for request in server.requests)


@pytest.fixture
def shard(web, numbered):
    """Its path on both servers."""
    return web.publish(numbered(4)).removeprefix(web.url)


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_a_redirect_to_another_host_carries_nothing_along(web, other_web, shard, status):
    web.fault = lambda request: (status, {"Location": f"{other_web.url}{shard}?its=own"})
    url = web.url.replace("//", f"//me:{SECRET}@") + f"/a.tar?signature={SECRET}"
    assert count(url, storage_options={"headers": HEADERS}) == 4
    assert {request.path for request in other_web.requests} == {f"{shard}?its=own"}
    names = {name.lower() for request in other_web.requests for name in request.headers}
    assert names == {"host", "user-agent", "accept-encoding", "range"}


@pytest.mark.parametrize(
    ("scheme", "credentials"),
    [("s3", {"key": SECRET, "secret": "mine", "token": SECRET}), ("gs", {"bearer_token": SECRET})],
)
def test_a_buckets_redirect_carries_no_credentials(web, other_web, shard, scheme, credentials):
    web.fault = lambda request: (307, {"Location": other_web.url + shard})
    options = {"endpoint": web.url, "headers": {"X-Token": SECRET}, **credentials}
    assert count(f"{scheme}://bucket/a.tar", storage_options=options) == 4
    assert SECRET in web.requests[0].headers["Authorization"]
    assert SECRET not in heard(other_web)


def test_a_redirect_within_the_host_keeps_the_headers(web, shard):
    web.fault = lambda request: (302, {"Location": shard}) if request.path == "/a.tar" else None
    assert count(f"{web.url}/a.tar", storage_options={"headers": HEADERS}) == 4
    assert {request.headers["PRIVATE-TOKEN"] for request in web.requests} == {SECRET}


@pytest.mark.parametrize(
    ("target", "message"), [("/a.tar", "more than 10 redirects"), ("file:///a.tar", "other than an http")]
)
def test_a_redirect_that_leads_nowhere_is_an_error(web, target, message):
    web.fault = lambda request: (302, {"Location": target})
    with pytest.raises(OSError, match=message):
        Loader(f"{web.url}/a.tar")


def test_plain_http_can_be_forbidden(web, shard):
    with pytest.raises(OSError, match="plain HTTP is not allowed"):
        Loader(web.url + shard, storage_options={"allow_http": False, "headers": HEADERS})
    assert web.requests == []


def test_each_source_keeps_its_query_and_password_to_itself(web, other_web, shard):
    private = web.url.replace("//", f"//me:{SECRET}@") + f"{shard}?signature={SECRET}"
    assert count([private, other_web.url + shard]) == 8
    assert SECRET not in heard(other_web)
    assert "Authorization" not in heard(other_web)


@pytest.mark.parametrize("between", [False, True])
def test_headers_for_several_hosts_are_refused_before_any_request(web, other_web, shard, between):
    sources = [web.url + shard, *[f"{web.root}{shard}"] * between, other_web.url + shard]
    with pytest.raises(ValueError, match="say whose they are") as refusal:
        Loader(sources, storage_options={"headers": HEADERS})
    assert (web.requests, other_web.requests, SECRET in str(refusal.value)) == ([], [], False)


def test_a_table_loader_refuses_them_too(web, other_web):
    with pytest.raises(ValueError, match="say whose they are"):
        TableLoader([f"{web.url}/a.csv", f"{other_web.url}/a.csv"], storage_options={"headers": HEADERS})
    assert web.requests == other_web.requests == []


def test_headers_may_name_their_host(web, other_web, shard):
    options = {"headers": {web.url.upper(): HEADERS}}
    assert count([web.url + shard, other_web.url + shard], storage_options=options) == 8
    assert {request.headers["PRIVATE-TOKEN"] for request in web.requests} == {SECRET}
    assert SECRET not in heard(other_web)


def test_a_manifest_on_another_host_gets_no_headers(web, other_web, shard):
    (web.root / "sizes.json").write_text('{"shard-000.tar": 4}')
    manifest = f"{other_web.url}/sizes.json"
    assert count(web.url + shard, manifest=manifest, storage_options={"headers": HEADERS}) == 4
    assert SECRET not in heard(other_web)


def test_one_endpoint_does_not_get_the_credentials_of_two_clouds(web):
    with pytest.raises(ValueError, match="both s3:// and gs://"):
        Loader(["s3://bucket/a.tar", "gs://bucket/a.tar"], storage_options={"endpoint": web.url})
    assert web.requests == []


def test_a_proxy_alone_gets_its_password(web, other_web, shard, monkeypatch):
    other_web.fault = lambda request: (200, {}, (web.root / shard[1:]).read_bytes())
    monkeypatch.setenv("http_proxy", other_web.url.replace("//", "//me:mine@"))
    assert (count(web.url + shard), web.requests) == (4, [])
    seen = {(request.path, request.headers["Proxy-Authorization"]) for request in other_web.requests}
    assert seen == {(web.url + shard, "Basic bWU6bWluZQ==")}
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert count(web.url + shard) == 4
    assert "proxy" not in heard(web).lower()


def test_the_libraries_log_no_secret(web, shard, caplog):
    caplog.set_level(logging.DEBUG)
    count(f"{web.url}{shard}?signature={SECRET}")
    count(
        f"s3:/{shard}", storage_options={"endpoint": web.url, "key": "me", "secret": "mine", "token": SECRET}
    )
    assert SECRET not in caplog.text


def test_a_header_with_a_line_break_is_refused_without_its_value(web):
    with pytest.raises(ValueError, match="X-Token holds a line break") as refusal:
        Loader(f"{web.url}/a.tar", storage_options={"headers": {"X-Token": SECRET + "\n"}})
    assert SECRET not in str(refusal.value)

"""Buckets whose keys are no tidy paths, which MinIO would not store, and answers that are malformed."""

from contextlib import suppress
from urllib.parse import quote_plus, unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from headrace import Loader
from headrace._loading.remote import answers
from headrace._loading.remote.failures import RequestError


def listing(keys):
    entries = "".join(f"<Contents><Key>{quote_plus(k)}</Key><Size>{len(k)}</Size></Contents>" for k in keys)
    start = '<ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/">'
    return f"{start}<EncodingType>url</EncodingType>{entries}</ListBucketResult>"


@pytest.mark.parametrize("source", ["s3://bucket/data", "gs://bucket/data/", "s3://bucket/data/*/*.jpg"])
def test_keys_with_empty_parts_are_listed_and_read(web, source):
    keys = ["data//cat/1.jpg", "data/cat//2 +.jpg", "data/dog/", "data/dog/3.jpg", "data/logs//../\x01.txt"]

    def answer(request):
        if (key := unquote(request.path.removeprefix("/bucket/"))) in keys:
            return 200, {}, key
        return (200, {}, listing(keys)) if "?" in request.path else 404

    web.fault = answer
    loader = Loader(source, fields=("key", "encoded", "label"), storage_options={"endpoint": web.url})
    assert list(zip(*next(iter(loader)), strict=True)) == [
        ("cat/1.jpg", b"data//cat/1.jpg", 0),
        ("cat/2 +.jpg", b"data/cat//2 +.jpg", 0),
        ("dog/3.jpg", b"data/dog/3.jpg", 1),
    ]


@pytest.mark.parametrize(
    "body",
    [
        "<html>Welcome</html>",
        listing(["a.jpg"])[:-9],
        listing(["a.jpg"]).replace("<Contents>", "<IsTruncated>true</IsTruncated><Contents>"),
    ],
)
def test_a_listing_that_is_not_whole_is_an_error(web, body):
    web.fault = lambda request: (200, {}, body)
    with pytest.raises(OSError, match="not a bucket's listing"):
        Loader("s3://bucket/", storage_options={"endpoint": web.url})


@given(st.integers(0, 200), st.integers(0, 9), st.binary(max_size=9))
def test_a_damaged_listing_raises_only_our_error(at, lost, added):
    body = listing(["a.jpg", "b.jpg"]).encode()
    with suppress(RequestError):
        objects, _ = answers.listing_page(body[:at] + added + body[at + lost :])
        assert all(key and version.size >= 0 for key, version in objects.items())


NAMES = st.sampled_from(["content-length", "content-range", "date", "etag", "last-modified", "retry-after"])
NUMBERS = st.integers(0, 9) | st.integers(0, 10**25)
FORMS = st.sampled_from(["{}", "bytes {}-{}/{}", "Mon, {} Feb {} {}:00:00 GMT"])
VALUES = st.text("-.e1 ,:é", max_size=9) | st.builds(str.format, FORMS, NUMBERS, NUMBERS, NUMBERS)


@given(st.dictionaries(NAMES, VALUES), st.sampled_from([200, 206]))
def test_any_headers_give_sound_values(headers, status):
    assert answers.refusal(503, headers, b"").wait >= 0
    assert answers.version_of(headers, 5).size == 5
    with suppress(RequestError):
        if span := answers.span_of(status, headers, 0, 5):
            assert span[:2] == (0, min(5, span[2]))

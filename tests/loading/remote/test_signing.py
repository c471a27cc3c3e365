"""Our signatures are botocore's."""

import time
from unittest.mock import patch
from urllib.parse import quote, urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from headrace._loading.remote.aws_credentials import Keys
from headrace._loading.remote.signing import signed
from headrace._loading.remote.urls import Url

auth = pytest.importorskip("botocore.auth")
awsrequest = pytest.importorskip("botocore.awsrequest")

TEXT = st.text(st.characters(codec="utf-8"), max_size=12)
VALUE = st.text(" aZ=/,", max_size=8)
HOSTS = ["b.s3.amazonaws.com", "Store.Example:443", "store.example:80", "127.0.0.1:9000", "[::1]:9000"]


@given(
    method=st.sampled_from(["GET", "HEAD"]),
    scheme=st.sampled_from(["http", "https"]),
    host=st.sampled_from(HOSTS),
    key=TEXT | st.just("a//../b c+.jpg"),
    query=st.dictionaries(st.sampled_from(["prefix", "list", "list-type", "continuation-token"]), TEXT),
    headers=st.dictionaries(
        st.sampled_from(["x-amz-request-payer", "x-amz-a", "content-type", "host"]), VALUE
    ),
    secret=TEXT,
    service_and_token=st.sampled_from([("s3", None), ("s3", "to/ken="), ("s3express", "to/ken=")]),
)
def test_a_request_is_signed_as_by_botocore(
    method, scheme, host, key, query, headers, secret, service_and_token
):
    service, token = service_and_token
    keys = Keys("id", secret, token)
    url = Url(scheme, host, quote(key), query=f"?{urlencode(query, quote_via=quote)}" if query else "")

    request = awsrequest.AWSRequest(method, f"{url}{url.query}", headers)
    if service == "s3":
        signer = auth.S3SigV4Auth(keys, service, "eu-west-1")
    else:
        signer = auth.S3ExpressAuth(keys, service, "eu-west-1", identity_cache=None)
    signer.add_auth(request)
    then = time.strptime(request.headers["x-amz-date"], "%Y%m%dT%H%M%SZ")
    with patch("time.gmtime", return_value=then):
        ours = signed(method, url, headers, keys, "eu-west-1", service)
    assert ours == {name.lower(): value for name, value in request.headers.items()}

"""Whose token goes to GCS. Local servers stand in for the bucket, the token service and the metadata host."""

import json
import os
import subprocess
import sys

import pytest

from headrace import Loader

TOKEN = (
    200,
    {"Content-Type": "application/json"},
    '{"access_token": "issued", "expires_in": 3600, "email": "me"}',
)


@pytest.fixture
def bearer(web, monkeypatch):
    """Opens a file, and gives the Authorization header of its request."""
    (web.root / "bucket").mkdir()
    (web.root / "bucket/a.jpg").write_text("a")
    monkeypatch.setenv("GOOGLE_BASE_URL", web.url)

    def ask(**options):
        Loader("gs://bucket/a.jpg", storage_options=options).close()
        return web.requests[-1].headers["Authorization"]

    return ask


def test_given_credentials_go_before_the_environments(bearer, other_web, monkeypatch, tmp_path):
    other_web.fault = lambda request: TOKEN
    key = subprocess.run(["openssl", "genrsa", "2048"], check=True, capture_output=True, text=True).stdout
    account = json.dumps({"private_key": key, "client_email": "me", "token_uri": f"{other_web.url}/token"})
    (tmp_path / "account.json").write_text(account)
    monkeypatch.setenv("GOOGLE_BEARER_TOKEN", "exported")
    assert bearer() == "Bearer exported"
    assert bearer(service_account_key=account) == bearer(service_account="~/account.json") == "Bearer issued"
    assert bearer(bearer_token="given") == bearer(headers={"Authorization": "Bearer given"}) == "Bearer given"
    assert bearer(anon=True) is None


def test_gclouds_login_is_found_and_not_quoted(bearer, tmp_path):
    (login := tmp_path / ".config/gcloud/application_default_credentials.json").parent.mkdir(parents=True)
    login.write_text("hunter2")
    with pytest.raises(ValueError, match=r"from ~/\.config/gcloud/\S+ is neither") as refusal:
        bearer()
    assert (refusal.value.__context__, "hunter2" in str(refusal.value)) == (None, False)


def test_the_metadata_host_is_asked_only_on_request(bearer, web, other_web):
    script = """if True:
        import headrace
        for options in ({}, {"instance_credentials": True}):
            headrace.Loader("gs://bucket/a.jpg", storage_options=options)
    """
    asked_after = set()
    other_web.fault = lambda request: asked_after.add(len(web.requests)) or TOKEN
    # google-auth reads these as it is imported.
    host = dict.fromkeys(("GCE_METADATA_HOST", "GCE_METADATA_IP"), other_web.url.removeprefix("http://"))
    subprocess.run([sys.executable, "-c", script], env=os.environ | host, check=True)
    assert [request.headers["Authorization"] for request in web.requests] == [None, "Bearer issued"]
    assert asked_after == {1}

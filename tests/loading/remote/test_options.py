"""What obstore is told. No test here makes a request."""

import pytest

from headrace._loading.remote.options import Options
from headrace._loading.remote.urls import Url

S3, GCS = Url("s3", "bucket", ""), Url("gs", "bucket", "")


@pytest.mark.parametrize("url", [S3, GCS])
@pytest.mark.parametrize("given", [None, {"anon": False}, {"instance_credentials": "false"}])
def test_without_credentials_obstore_is_told_not_to_look_for_any(url, given):
    assert Options(given).for_store(url)[0]["skip_signature"] is True


@pytest.mark.parametrize("name", ["web_identity_token_file", "container_credentials_full_uri"])
def test_credentials_that_obstore_would_pass_over_are_refused(name):
    with pytest.raises(ValueError, match=f"{name} needs "):
        Options({name: "given"}).for_store(S3)


def test_gclouds_login_is_handed_over(tmp_path):
    (login := tmp_path / ".config/gcloud/application_default_credentials.json").parent.mkdir(parents=True)
    login.write_text("{}")
    assert Options(None).for_store(GCS)[0]["application_credentials"] == str(login)


@pytest.mark.parametrize("name", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"])
def test_a_line_break_after_a_key_is_named(monkeypatch, name):
    for each, value in {
        "AWS_ACCESS_KEY_ID": "me",
        "AWS_SECRET_ACCESS_KEY": "mine",
        name: "hunter2\n",
    }.items():
        monkeypatch.setenv(each, value)
    with pytest.raises(ValueError, match="holds a line break") as refusal:
        Options(None).for_store(S3)
    assert "hunter2" not in str(refusal.value)

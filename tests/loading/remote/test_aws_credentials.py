"""Whose keys sign a request, for which region. Local servers stand in for S3, STS and the metadata host."""

import json
import re
import sys
from datetime import UTC, datetime, timedelta

import pytest

from headrace import Loader

GIVEN = {"key": "given", "secret": "mine"}
ROLE = "arn:aws:iam::123456789012:role/reader"
TEMPORARY = {"AccessKeyId": "temporary", "SecretAccessKey": "mine", "Expiration": "2999-01-01T00:00:00Z"}
TEMPORARY_XML = "".join(f"<{n}>{v}</{n}>" for n, v in (TEMPORARY | {"SessionToken": "its-token"}).items())


@pytest.fixture
def signer(web, monkeypatch):
    """Opens a file, and gives the key, region and token of its request, or None if it was unsigned."""
    (web.root / "bucket").mkdir()
    (web.root / "bucket/a.jpg").write_text("a")
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", web.url)

    def sign(**options):
        Loader("s3://bucket/a.jpg", storage_options=options).close()
        headers = web.requests[-1].headers
        found = re.search(r"Credential=(\w+)/\d+/([\w-]+)/", headers["Authorization"] or "")
        return found and (*found.groups(), headers["X-Amz-Security-Token"])

    return sign


@pytest.fixture
def aws(tmp_path):
    """The folder of AWS's tools."""
    (tmp_path / ".aws").mkdir()
    return tmp_path / ".aws"


@pytest.fixture
def exported(monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
        monkeypatch.setenv(name, "exported")


@pytest.fixture
def metadata_host(other_web, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", other_web.url)
    monkeypatch.delenv("AWS_EC2_METADATA_DISABLED")
    keys = json.dumps(TEMPORARY | {"Token": "its-token"})
    other_web.fault = lambda request: (200, {}, keys if request.path.endswith("/reader") else "reader")
    return other_web


@pytest.fixture
def sts(other_web, monkeypatch):
    def answer(request):
        action = re.search(r"Action=(\w+)", request.body.decode())[1]
        result = f"<{action}Result><Credentials>{TEMPORARY_XML}</Credentials></{action}Result>"
        return 200, {}, f"<{action}Response>{result}</{action}Response>"

    monkeypatch.setenv("AWS_ENDPOINT_URL_STS", other_web.url)
    other_web.fault = answer
    return other_web


def keys(name):
    return f"aws_access_key_id = {name}\naws_secret_access_key = mine\n"


def test_given_credentials_are_not_mixed_with_the_environments(signer, web, aws, exported):
    (aws / "credentials").write_text(f"[work]\n{keys('work')}")
    assert signer() == ("exported", "us-east-1", "exported")
    assert signer(**GIVEN) == ("given", "us-east-1", None)
    assert signer(profile="work") == ("work", "us-east-1", None)
    assert signer(anon=True) is None
    signer(headers={"Authorization": "Bearer given"})
    assert web.requests[-1].headers["Authorization"] == "Bearer given"
    assert "exported" not in str(web.requests[-1].headers)


@pytest.mark.parametrize("name", ["key", "secret", "token", "role_arn", "web_identity_token_file"])
def test_half_of_a_pair_is_not_completed_from_the_environment(signer, web, exported, name):
    with pytest.raises(ValueError, match=r"needs \w+ too"):
        signer(**{name: "given"})
    assert web.requests == []


def test_profiles_come_from_both_files_with_their_region(signer, aws, monkeypatch):
    (aws / "credentials").write_text(f"[default]\n{keys('usual')}[work]\n{keys('work')}")
    (aws / "config").write_text(
        "[default]\nregion = eu-west-1\n[profile work]\nregion = ap-south-1\n"
        f"[profile play]\n{keys('play')}aws_session_token = its-token\n"
    )
    assert signer() == ("usual", "eu-west-1", None)
    assert signer(profile="play") == ("play", "us-east-1", "its-token")
    monkeypatch.setenv("AWS_PROFILE", "work")
    assert signer() == ("work", "ap-south-1", None)
    for name, region in {"AWS_DEFAULT_REGION": "us-west-1", "AWS_REGION": "us-west-2"}.items():
        monkeypatch.setenv(name, region)
        assert signer() == ("work", region, None)
    assert signer(region="sa-east-1") == ("work", "sa-east-1", None)


def test_a_profile_may_name_the_endpoint_and_a_program_for_its_keys(signer, web, aws, monkeypatch):
    monkeypatch.delenv("AWS_ENDPOINT_URL_S3")
    (aws / "keys.py").write_text(f"print({json.dumps(TEMPORARY | {'Version': 1})!r})")
    program = f"{sys.executable} -S {aws / 'keys.py'}"
    (aws / "config").write_text(f"[default]\nendpoint_url = {web.url}\ncredential_process = {program}\n")
    assert signer() == ("temporary", "us-east-1", None)


def test_a_profile_may_assume_a_role(signer, sts, aws):
    (aws / "config").write_text(
        f"[default]\n{keys('usual')}[profile work]\nrole_arn = {ROLE}\nsource_profile = default"
    )
    assert signer(profile="work") == ("temporary", "us-east-1", "its-token")
    assert ["Credential=usual/" in request.headers["Authorization"] for request in sts.requests] == [True]


def test_a_web_identity_is_exchanged_for_keys(signer, sts, aws, monkeypatch):
    for name in ("given", "exported"):
        (aws / name).write_text(f"{name}-identity")
    monkeypatch.setenv("AWS_WEB_IDENTITY_TOKEN_FILE", str(aws / "exported"))
    monkeypatch.setenv("AWS_ROLE_ARN", ROLE)
    given = {"web_identity_token_file": str(aws / "given"), "role_arn": ROLE}
    assert signer() == signer(**given) == ("temporary", "us-east-1", "its-token")
    assert [re.search(rb"(\w+)-identity", each.body)[1] for each in sts.requests] == [b"exported", b"given"]


def test_an_unknown_profile_is_an_error(signer, web, aws, monkeypatch):
    (aws / "credentials").write_text(f"[default]\n{keys('usual')}[keyless]\n")
    with pytest.raises(ValueError, match="storage_options names the profile 'wrok', which is not in"):
        signer(profile="wrok")
    with pytest.raises(ValueError, match="no keys come from the profile 'keyless'"):
        signer(profile="keyless")
    monkeypatch.setenv("AWS_PROFILE", "wrok")
    with pytest.raises(ValueError, match="AWS_PROFILE names the profile 'wrok'"):
        signer()
    assert web.requests == []
    assert signer(**GIVEN) == ("given", "us-east-1", None)


def test_a_malformed_file_is_named_and_not_quoted(signer, aws):
    (aws / "credentials").write_text("[default]\nhunter2\n")
    with pytest.raises(ValueError, match="credentials cannot be parsed") as refusal:
        signer()
    assert (refusal.value.__context__, "hunter2" in str(refusal.value)) == (None, False)


@pytest.mark.parametrize("name", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"])
def test_a_line_break_after_a_key_is_named(signer, exported, monkeypatch, name):
    monkeypatch.setenv(name, "hunter2\n")
    with pytest.raises(ValueError, match=f"^{name} holds a line break") as refusal:
        signer()
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("is_container", [False, True])
def test_the_metadata_host_is_asked_only_on_request(signer, metadata_host, monkeypatch, is_container):
    monkeypatch.setenv("AWS_DEFAULTS_MODE", "auto")
    if is_container:
        monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", f"{metadata_host.url}/reader")
    assert signer() is signer(anon=False) is signer(instance_credentials="false") is None
    assert metadata_host.requests == []
    assert signer(instance_credentials=True) == ("temporary", "us-east-1", "its-token")


def test_a_profile_does_not_lead_to_the_metadata_host(signer, metadata_host, aws, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL_STS", metadata_host.url)
    (aws / "config").write_text(
        f"[default]\nrole_arn = {ROLE}\nsource_profile = machine\n"
        f"[profile machine]\nrole_arn = {ROLE}\ncredential_source = Ec2InstanceMetadata\n"
    )
    with pytest.raises(ValueError, match="set storage_options' instance_credentials"):
        signer()
    assert metadata_host.requests == []


@pytest.mark.parametrize(("seconds", "last"), [(3600, "first"), (1, "second")])
def test_a_providers_keys_are_renewed_before_they_expire(signer, web, seconds, last):
    names, faults = iter(["first", "second"]), iter([503])
    web.fault = lambda request: next(faults, None)

    def provider():
        expiry = datetime.now(UTC) + timedelta(seconds=seconds)
        return {
            "access_key_id": next(names),
            "secret_access_key": "mine",
            "token": None,
            "expires_at": expiry,
        }

    assert signer(credential_provider=provider) == (last, "us-east-1", None)


def test_an_express_bucket_is_read_with_its_sessions_keys(signer, web):
    session = f"<CreateSessionResult><Credentials>{TEMPORARY_XML}</Credentials></CreateSessionResult>"
    web.fault = lambda request: (200, {}, session) if request.path.endswith("?session") else None
    assert signer(**GIVEN, endpoint=web.url, s3_express=True) == ("temporary", "us-east-1", None)
    assert web.requests[-1].headers["x-amz-s3session-token"] == "its-token"


def test_a_bucket_in_another_region_says_which(signer, web):
    web.fault = lambda request: (301, {"x-amz-bucket-region": "eu-west-3"})
    with pytest.raises(OSError, match="the bucket is in eu-west-3"):
        signer()

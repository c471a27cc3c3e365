"""A bucket of S3, or of a service that speaks like it."""

import hashlib
import os
from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from headrace._loading.remote.aws_credentials import (
    CREDENTIAL_SETTINGS,
    Keys,
    find_credentials,
    open_profile,
    provided_keys,
)
from headrace._loading.remote.connections import Connections
from headrace._loading.remote.options import Options, is_true
from headrace._loading.remote.service import UNSIGNED, in_bucket, obtain, parse_endpoint
from headrace._loading.remote.signing import signed
from headrace._loading.remote.urls import Url

_SETTINGS = (
    *CREDENTIAL_SETTINGS,
    *("token", "skip_signature", "region", "endpoint", "virtual_hosted_style_request"),
    *("request_payer", "s3_express", "sse_customer_key_base64"),
)


class S3Bucket:
    def __init__(self, url: Url, options: Options) -> None:
        given = options.settings("s3", _SETTINGS)
        if "token" in given:
            given["session_token"] = given.pop("token")
        session = open_profile(given)
        self._region = (
            given.get("region")
            or os.environ.get("AWS_REGION")
            or session.get_config_variable("region")  # AWS_DEFAULT_REGION, else the profile's.
            or "us-east-1"
        )
        session.set_config_variable("region", self._region)
        self.connections = Connections(options, "s3://", session.get_config_variable("ca_bundle"))
        is_express = is_true(_setting(given, "s3_express"))
        self._bucket = _bucket_url(url.host, self._region, session, given, is_express)
        self._headers = _extra_headers(given)

        self._credentials = found = find_credentials(session, given, options.instance_credentials)
        self.advice = f"check the credentials from {found.source}" if found else UNSIGNED
        self._service = "s3express" if is_express else "s3"
        if found and is_express:
            opening = partial(_express_session, session, found.current, url.host, given.get("endpoint"))
            self._credentials = found._replace(current=provided_keys(opening))

    def locate(self, url: Url) -> Url:
        return in_bucket(self._bucket, url)

    def authorize(self, method: str, location: Url, headers: dict[str, str]) -> dict[str, str]:
        headers = self._headers | headers
        if self._credentials is None or "authorization" in headers:
            return headers
        keys = obtain(self._credentials.current, self._credentials.source)
        return signed(method, location, headers, keys, self._region, self._service)


def _setting(given: Mapping[str, Any], name: str) -> Any:
    return given.get(name, os.environ.get(f"AWS_{name.upper()}"))


def _bucket_url(bucket: str, region: str, session: Any, given: Mapping[str, Any], is_express: bool) -> Url:
    endpoint = given.get("endpoint") or _configured_endpoint(session)
    is_in_host = is_true(_setting(given, "virtual_hosted_style_request"))
    if endpoint and is_in_host:  # Such an endpoint names the bucket itself.
        return parse_endpoint(endpoint)
    name = f"s3express-{bucket.removesuffix('--x-s3').rpartition('--')[2]}" if is_express else "s3"
    domain = "amazonaws.com.cn" if region.startswith("cn-") else "amazonaws.com"
    service = parse_endpoint(endpoint or f"https://{name}.{region}.{domain}")
    style = (session.get_config_variable("s3") or {}).get("addressing_style")
    if is_in_host or style == "virtual" or (is_express and not endpoint):
        return replace(service, host=f"{bucket}.{service.host}")
    return in_bucket(service, Url("s3", bucket, bucket))


def _configured_endpoint(session: Any) -> str | None:
    """In the order in which AWS's tools look."""
    if session.get_config_variable("ignore_configured_endpoint_urls"):
        return None
    profile = session.get_scoped_config()
    services = session.full_config.get("services", {}).get(profile.get("services"), {})
    places = [
        *map(os.environ.get, ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")),
        services.get("s3", {}).get("endpoint_url"),
        profile.get("endpoint_url"),
    ]
    return next(filter(None, places), None)


def _extra_headers(given: Mapping[str, Any]) -> dict[str, str]:
    headers = {}
    if is_true(payer := _setting(given, "request_payer")) or str(payer).lower() == "requester":
        headers["x-amz-request-payer"] = "requester"
    if text := _setting(given, "sse_customer_key_base64"):
        key, prefix = b64decode(text), "x-amz-server-side-encryption-customer"
        headers[f"{prefix}-algorithm"] = "AES256"
        headers[f"{prefix}-key"] = b64encode(key).decode()
        headers[f"{prefix}-key-md5"] = b64encode(hashlib.md5(key, usedforsecurity=False).digest()).decode()
    return headers


def _express_session(
    session: Any, keys: Callable[[], Keys], bucket: str, endpoint: str | None
) -> dict[str, Any]:
    """A bucket of S3 Express One Zone is read with short-lived keys of its own."""
    key, secret, token = keys()
    client = session.create_client(
        "s3",
        endpoint_url=endpoint,
        aws_access_key_id=key,
        aws_secret_access_key=secret,
        aws_session_token=token or None,
    )
    found = client.create_session(Bucket=bucket, SessionMode="ReadOnly")["Credentials"]
    return {
        "access_key_id": found["AccessKeyId"],
        "secret_access_key": found["SecretAccessKey"],
        "token": found["SessionToken"],
        "expires_at": found["Expiration"],
    }

"""`storage_options`, and whose credentials a request carries.

Left to itself, obstore asks the instance metadata host whenever it finds no credentials. Here requests go
unsigned instead, unless `instance_credentials` asks for that.
"""

import configparser
import os
from base64 import b64encode
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes

from headrace._arguments import real_numbers, whole_number
from headrace._loading.remote.urls import Url

_RETRIES, _STALL_SECONDS = 10, 20.0
_NO_DEADLINE = timedelta(days=1)  # A long answer is no fault, but a silent one is.

# The names that fsspec and boto3 use.
_ALIASES = {
    "key": "access_key_id",
    "secret": "secret_access_key",
    "anon": "skip_signature",
    "endpoint_url": "endpoint",
    "region_name": "region",
}
_GIVEN_CREDENTIALS = {
    "s3": ("access_key_id", "web_identity_token_file", "container_credentials_", "credential_provider"),
    "gs": ("service_account", "application_credentials", "bearer_token", "credential_provider"),
}
_ENVIRONMENT_CREDENTIALS = {
    "s3": ("AWS_ACCESS_KEY_ID", "AWS_WEB_IDENTITY_TOKEN_FILE"),
    "gs": (
        *("GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_BEARER_TOKEN", "GOOGLE_SERVICE_ACCOUNT"),
        *("GOOGLE_SERVICE_ACCOUNT_KEY", "GOOGLE_SERVICE_ACCOUNT_PATH"),
    ),
}
# Without its partner, obstore passes over each of these and goes on to the metadata host.
_PARTNERS = {
    "web_identity_token_file": "role_arn",
    "container_credentials_full_uri": "container_authorization_token_file",
}
_ONE_LINE = {"s3": ("access_key_id", "secret_access_key", "session_token"), "gs": ("bearer_token",)}
_GCLOUD_LOGIN = "~/.config/gcloud/application_default_credentials.json"


class Options:
    def __init__(self, given: Mapping[str, Any] | None) -> None:
        if given is not None and not (isinstance(given, Mapping) and all(isinstance(n, str) for n in given)):
            raise TypeError(f"storage_options must be a dictionary, not a {type(given).__name__}")
        names = {name: name.lower().removeprefix("aws_").removeprefix("google_") for name in given or {}}
        rest = {_ALIASES.get(names[n], names[n]): v for n, v in (given or {}).items() if v is not None}
        self.retries = whole_number("storage_options' retries", rest.pop("retries", _RETRIES), 0)
        (stall,) = real_numbers("storage_options' timeout", rest.pop("timeout", _STALL_SECONDS), 1)
        if stall <= 0:
            raise ValueError(f"storage_options' timeout must be more than 0 seconds, not {stall}")
        self._instance = _is_true(rest.pop("instance_credentials", False))
        if not isinstance(headers := rest.pop("headers", {}), Mapping):
            raise TypeError(f"storage_options' headers must be a dictionary, not a {type(headers).__name__}")
        self._client = {
            "allow_http": rest.pop("allow_http", True),  # Only a URL or endpoint that says so uses it.
            "timeout": _NO_DEADLINE,
            "connect_timeout": timedelta(seconds=stall),
            "read_timeout": timedelta(seconds=stall),
            "default_headers": dict(headers),
            **rest.pop("client_options", {}),
        }
        self._config = rest

    def for_store(self, url: Url) -> tuple[dict[str, Any], str]:
        """The arguments of obstore's store, and what to say of the credentials if they are refused."""
        scheme, client = url.scheme, dict(self._client)
        if url.user:
            basic = b64encode(unquote_to_bytes(url.user if ":" in url.user else f"{url.user}:")).decode()
            client["default_headers"] = {"Authorization": f"Basic {basic}", **client["default_headers"]}
        arguments = {"client_options": client, "retry_config": {"max_retries": 0}}
        if scheme not in _GIVEN_CREDENTIALS:
            return arguments, "check the URL's signature, or storage_options' headers"
        config = dict(self._config)
        if "token" in config and scheme == "s3":
            config["session_token"] = config.pop("token")
        if "endpoint" in config and scheme == "gs":
            config["base_url"] = config.pop("endpoint")
        unsigned = _is_true(config.get("skip_signature"))
        source = None if unsigned else self._find_credentials(scheme, config)
        if source is None:
            remedy = "the request was unsigned: give credentials in storage_options or the environment"
            return {**config, **arguments, "skip_signature": True}, remedy
        for name in _ONE_LINE[scheme]:  # obstore would panic, or sign wrongly.
            variable = f"{'AWS' if scheme == 's3' else 'GOOGLE'}_{name.upper()}"
            if not str(config.get(name, os.environ.get(variable))).isprintable():
                raise ValueError(f"{name if name in config else variable} holds a line break or the like")
        return config | arguments, f"check the credentials from {source}"

    def _find_credentials(self, scheme: str, config: dict[str, Any]) -> str | None:
        """Where they come from. Any that obstore would not find are put into `config`."""
        if any(name.startswith(_GIVEN_CREDENTIALS[scheme]) for name in config):
            for name, partner in _PARTNERS.items():
                if name in config and partner not in config and not os.environ.get(f"AWS_{partner.upper()}"):
                    raise ValueError(f"storage_options' {name} needs {partner} too")
            return "storage_options"
        profile = config.pop("profile", None) if scheme == "s3" else None
        if not profile:
            for name in filter(os.environ.get, _ENVIRONMENT_CREDENTIALS[scheme]):
                if name != "AWS_WEB_IDENTITY_TOKEN_FILE" or os.environ.get("AWS_ROLE_ARN"):
                    return name
        if self._instance:
            return "this instance"
        if scheme == "gs":
            if not (login := Path(_GCLOUD_LOGIN).expanduser()).is_file():
                return None
            config["application_credentials"] = str(login)  # Without $HOME, obstore would not find it.
            return _GCLOUD_LOGIN
        return _read_profile(profile, config)


def _is_true(setting: object) -> bool:
    """Settings often come as text, in which "false" must not count as true."""
    return str(setting).lower() in ("true", "1", "yes", "on")


def _read_profile(profile: str | None, config: dict[str, Any]) -> str | None:
    path = Path(os.environ.get("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")).expanduser()
    name, profiles = profile or os.environ.get("AWS_PROFILE", "default"), configparser.RawConfigParser()
    try:
        profiles.read(path, encoding="utf-8-sig")
    except (configparser.Error, UnicodeError):  # Its message would quote the line.
        raise ValueError(f"{path} is not a file of AWS credentials") from None
    if not profiles.has_option(name, "aws_access_key_id"):
        if profile:
            raise ValueError(f"{path} has no keys for the profile {profile!r}")
        return None
    for key in ("access_key_id", "secret_access_key", "session_token"):
        if value := profiles.get(name, f"aws_{key}", fallback=None):
            config[key] = value
    return f"the profile {name} in {path}"

"""A bucket of Google Cloud Storage, read through its XML API. google-auth gets the tokens.

The instance metadata host is asked only under `instance_credentials`.
"""

import json
import os
from collections.abc import Callable, Mapping
from datetime import UTC
from pathlib import Path
from types import ModuleType
from typing import Any

from headrace._loading.extras import require
from headrace._loading.remote.connections import Connections
from headrace._loading.remote.options import Options, is_true, one_line
from headrace._loading.remote.service import UNSIGNED, Renewing, in_bucket, obtain, parse_endpoint
from headrace._loading.remote.urls import Url

_CREDENTIALS = ("bearer_token", "service_account_key", "service_account", "application_credentials")
_VARIABLES = {f"GOOGLE_{name.upper()}": name for name in _CREDENTIALS} | {
    "GOOGLE_SERVICE_ACCOUNT_PATH": "service_account"
}
_GIVEN = ("credential_provider", *_CREDENTIALS)
_GCLOUD_LOGIN = "~/.config/gcloud/application_default_credentials.json"
_ENDPOINT = "https://storage.googleapis.com"
_TOKEN_HOST = Url("https", "oauth2.googleapis.com", "")
_SCOPES = ["https://www.googleapis.com/auth/devstorage.read_only"]


class GcsBucket:
    def __init__(self, url: Url, options: Options) -> None:
        given = options.settings("gs", (*_GIVEN, "endpoint", "skip_signature"))
        self.connections = Connections(options, "gs://")
        self._source, kind, value = _find_credentials(given, options.instance_credentials)
        account: Mapping[str, Any] = {}
        self._token: Renewing | None = None
        if kind == "credential_provider":
            self._token = Renewing(value)
        elif kind == "bearer_token":
            token = one_line(f"the bearer token from {self._source}", value)
            self._token = Renewing(lambda: {"token": token})
        elif kind == "instance":
            machine = _google("auth.compute_engine").Credentials()
            self._token = _tokens(machine, require("urllib3", "remote", "gs://").PoolManager)
        elif kind:
            account, login = _read_account(kind, value, self._source)
            self._token = login and _tokens(login, lambda: self.connections.manager(_TOKEN_HOST))
        self.advice = f"check the credentials from {self._source}" if self._token else UNSIGNED
        endpoint = given.get("endpoint") or os.environ.get("GOOGLE_BASE_URL") or account.get("gcs_base_url")
        self._bucket = in_bucket(parse_endpoint(endpoint or _ENDPOINT), url.at(url.host))

    def locate(self, url: Url) -> Url:
        return in_bucket(self._bucket, url)

    def authorize(self, method: str, location: Url, headers: dict[str, str]) -> dict[str, str]:
        if (token := self._token) is None or "authorization" in headers:
            return headers
        return headers | {"authorization": obtain(lambda: f"Bearer {token()['token']}", self._source)}


def _google(module: str) -> ModuleType:
    try:
        return require(f"google.{module}", "remote", "gs://")
    except ImportError:  # `require` would advise the package "google", which is another one.
        raise ImportError(
            "gs:// with credentials needs google-auth: run `pip install 'google-auth[requests,urllib3]'`, "
            "or `make remote` in a checkout"
        ) from None


def _find_credentials(given: Mapping[str, Any], use_instance: bool) -> tuple[str, str | None, Any]:
    """Where they come from, their kind and their value. The kind is None if requests are to go unsigned."""
    kind = next((name for name in _GIVEN if name in given), None)
    if is_true(given.get("skip_signature", not kind and os.environ.get("GOOGLE_SKIP_SIGNATURE"))):
        return "", None, None
    if kind:
        return "storage_options", kind, given[kind]
    for variable, name in _VARIABLES.items():
        if value := os.environ.get(variable):
            return variable, name, value
    if use_instance:
        return "this instance", "instance", None
    login = Path(_GCLOUD_LOGIN).expanduser()
    return _GCLOUD_LOGIN, "application_credentials" if login.is_file() else None, login


def _read_account(kind: str, value: Any, source: str) -> tuple[Mapping[str, Any], Any]:
    """The JSON of a service account or of gcloud's login, and google-auth's credentials for it, if any."""
    try:
        account = json.loads(
            value if kind == "service_account_key" else Path(value).expanduser().read_bytes()
        )
        if account.get("disable_oauth"):
            return account, None
        if account.get("type") == "authorized_user":
            return account, _google("oauth2.credentials").Credentials.from_authorized_user_info(account)
        accounts = _google("oauth2.service_account").Credentials
        return account, accounts.from_service_account_info(account, scopes=_SCOPES)
    except OSError as error:  # Its message would show the name, which may be a misplaced key.
        problem = f"cannot be read ({error.strerror})"
    except (ValueError, TypeError, AttributeError):
        problem = "is neither a service account's JSON key nor gcloud's login"
    raise ValueError(f"the {kind} from {source} {problem}")


def _tokens(credentials: Any, connect: Callable[[], Any]) -> Renewing:
    transport = _google("auth.transport.urllib3").Request

    def renew() -> dict[str, Any]:
        with connect() as pools:
            credentials.refresh(transport(pools))
        expiry = credentials.expiry
        return {"token": credentials.token, "expires_at": expiry and expiry.replace(tzinfo=UTC)}

    return Renewing(renew)

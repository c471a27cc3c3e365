"""Whose keys sign a request to S3. All of them come from one place, and botocore reads the profiles.

Left to itself, botocore asks the instance metadata host whenever it finds no credentials. Here requests go
unsigned instead, unless `instance_credentials` asks for that.
"""

import os
from collections.abc import Callable, Mapping
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

from headrace._loading.extras import require
from headrace._loading.remote.options import is_true, one_line
from headrace._loading.remote.service import Renewing

_KEYS = ("access_key_id", "secret_access_key", "session_token")
_CONTAINER = (
    "container_credentials_relative_uri",
    "container_credentials_full_uri",
    "container_authorization_token_file",
)
_GIVEN = (*_KEYS, *_CONTAINER, "credential_provider", "web_identity_token_file", "role_arn")
_PARTNERS = {
    "access_key_id": "secret_access_key",
    "secret_access_key": "access_key_id",
    "session_token": "access_key_id",
    "web_identity_token_file": "role_arn",
    "role_arn": "web_identity_token_file",
    "container_credentials_full_uri": "container_authorization_token_file",
    "container_authorization_token_file": "container_credentials_full_uri",
}
# By botocore's names for the places where it looks.
_INSTANCE_PROVIDERS = ("container-role", "iam-role")
_ENVIRONMENT_PROVIDERS = ("env", "assume-role-with-web-identity")
_OBSOLETE_PROVIDERS = (
    "ec2-credentials-file",
    "boto-config",
)  # Their keys would pass for a keyless profile's.

CREDENTIAL_SETTINGS = (*_GIVEN, "profile", "role_session_name", "sts_endpoint", "metadata_endpoint")


class Keys(NamedTuple):
    access_key: str
    secret_key: str
    token: str | None


class Credentials(NamedTuple):
    source: str
    """Where they come from, for an error to say."""
    current: Callable[[], Keys]
    """Renews them if they expire."""


def botocore(module: str) -> ModuleType:
    return require(f"botocore.{module}", "remote", "s3://")


def open_profile(given: Mapping[str, Any]) -> Any:
    """A botocore session whose profile is known to exist."""
    session, errors = _session(given), botocore("exceptions")
    files = " or ".join(map(session.get_config_variable, ("config_file", "credentials_file")))
    try:
        session.get_scoped_config()
        return session
    except errors.ProfileNotFound:
        needs_none = any(name in given for name in _GIVEN) or is_true(given.get("skip_signature"))
        if "profile" not in given and (needs_none or session.profile in ("", "default")):
            return _session(given, profile=(None, None, None, None))  # It has no variable to be read from.
        named_by = "storage_options" if "profile" in given else "AWS_PROFILE"
        problem = f"{named_by} names the profile {session.profile!r}, which is not in {files}"
    except errors.ConfigParseError:  # Its cause would quote the line.
        problem = f"{files} cannot be parsed; look for a byte-order mark or a line that is not `name = value`"
    raise ValueError(problem)


def find_credentials(session: Any, given: Mapping[str, Any], use_instance: bool) -> Credentials | None:
    """None if requests are to go unsigned."""
    is_given = any(name in given for name in _GIVEN)
    by_default = not (is_given or "profile" in given) and os.environ.get("AWS_SKIP_SIGNATURE")
    if is_true(given.get("skip_signature", by_default)):
        return None
    if is_given:
        return Credentials("storage_options", _given_keys(session, given))
    if "profile" not in given:
        for name in map("AWS_{}".format, map(str.upper, _KEYS)):
            one_line(name, os.environ.get(name, ""))
    return _found_credentials(session, "profile" in given, use_instance)


def provided_keys(provider: Callable[[], Any]) -> Callable[[], Keys]:
    """The keys of a function that returns `access_key_id`, `secret_access_key`, `token` and `expires_at`."""
    renewing = Renewing(provider)

    def current() -> Keys:
        found = renewing()
        return Keys(found["access_key_id"], found["secret_access_key"], found.get("token"))

    return current


def _session(given: Mapping[str, Any], **variables: object) -> Any:
    session = botocore("session").Session(variables, profile=given.get("profile"))
    session.set_config_variable("defaults_mode", "legacy")  # "auto" would ask the metadata host.
    if metadata_host := given.get("metadata_endpoint", os.environ.get("AWS_METADATA_ENDPOINT")):
        session.set_config_variable("ec2_metadata_service_endpoint", metadata_host)
    return session


def _given_keys(session: Any, given: Mapping[str, Any]) -> Callable[[], Keys]:
    for name, partner in _PARTNERS.items():
        if name in given and partner not in given:
            raise ValueError(
                f"storage_options' {name} needs {partner} too: the environment's is never mixed with it"
            )
    if "credential_provider" in given:
        return provided_keys(given["credential_provider"])
    if "access_key_id" in given:
        keys = Keys(*(one_line(name, given.get(name, "")) for name in _KEYS))
        return lambda: keys
    library = botocore("credentials")
    if "role_arn" in given:
        role = library.AssumeRoleWithWebIdentityCredentialFetcher(
            partial(
                session.create_client, endpoint_url=given.get("sts_endpoint"), region_name=given.get("region")
            ),
            botocore("utils").FileWebIdentityTokenLoader(given["web_identity_token_file"]),
            given["role_arn"],
            {"RoleSessionName": given.get("role_session_name", "headrace")},
        )
        return partial(_frozen, library.DeferredRefreshableCredentials(role.fetch_credentials, "role"))
    container = library.ContainerProvider({f"AWS_{n.upper()}": given[n] for n in _CONTAINER if n in given})
    loaded = Renewing(lambda: {"credentials": container.load()})
    return lambda: _frozen(loaded()["credentials"])


def _found_credentials(session: Any, has_profile: bool, use_instance: bool) -> Credentials | None:
    """Searches as AWS's tools do: the environment unless a profile is given, the profile, the instance."""
    name = session.profile or "default"
    profile = f"the profile {name!r}"
    uses_profile = has_profile or not os.environ.get("AWS_ACCESS_KEY_ID")
    if uses_profile and not use_instance and _needs_instance(session.full_config["profiles"], name):
        raise ValueError(
            f"{profile} takes its role from this instance; "
            "set storage_options' instance_credentials to allow that"
        )
    try:
        found, failure = _resolver(session, use_instance).load_credentials(), None
    except (botocore("exceptions").BotoCoreError, ValueError) as error:  # It may quote a program's output.
        found, failure = None, type(error).__name__
    if failure:
        raise ValueError(
            f"no usable keys come from {profile if uses_profile else 'the AWS_* variables'} ({failure})"
        )
    if found is None:
        if use_instance or has_profile:
            raise ValueError(f"no keys come from {'this instance' if use_instance else profile}")
        return None
    sources = {"env": "AWS_ACCESS_KEY_ID", **dict.fromkeys(_INSTANCE_PROVIDERS, "this instance")}
    if not has_profile and os.environ.get("AWS_WEB_IDENTITY_TOKEN_FILE"):
        sources["assume-role-with-web-identity"] = "AWS_WEB_IDENTITY_TOKEN_FILE"
    return Credentials(sources.get(found.method, profile), partial(_frozen, found))


def _resolver(session: Any, use_instance: bool) -> Any:
    """botocore's chain of places to look. The instance, if asked for, goes before an unnamed profile."""
    resolver = session.get_component("credential_provider")
    places = {provider.METHOD for provider in resolver.providers}.difference(_OBSOLETE_PROVIDERS)
    if not use_instance:
        places.difference_update(_INSTANCE_PROVIDERS)
    elif not session.profile:
        places.intersection_update(_ENVIRONMENT_PROVIDERS + _INSTANCE_PROVIDERS)
    resolver.providers = [provider for provider in resolver.providers if provider.METHOD in places]
    return resolver


def _needs_instance(profiles: Mapping[str, Mapping[str, str]], name: str) -> bool:
    """Whether the profile, or one from which it takes its keys, reads a metadata host."""
    for _ in profiles:  # A longer chain would be a loop.
        profile = profiles.get(name, {})
        if profile.get("credential_source", "environment").lower() != "environment":
            return True
        name = profile.get("source_profile", "")
    return False


def _frozen(credentials: Any) -> Keys:
    return Keys(*credentials.get_frozen_credentials()[:3])

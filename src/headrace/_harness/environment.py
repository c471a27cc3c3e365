"""The environment that a worker gets: a few known variables, and nothing that tunes by accident."""

import json
import os
from collections.abc import Iterable

from headrace._results.errors import InputError
from headrace._results.redaction import GIVEN

# These say where things are. Those that change speed (OMP_NUM_THREADS, LD_PRELOAD, MALLOC_*) stay behind.
_INHERITED = {
    *("PATH", "HOME", "USER", "LOGNAME", "LANG", "TZ", "TMPDIR", "XDG_CACHE_HOME"),
    *("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "VIRTUAL_ENV", "CONDA_PREFIX", "LD_LIBRARY_PATH"),
    *("CUDA_HOME", "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
}
_INHERITED_PREFIXES = ("LC_", "HEADRACE_", "AWS_", "GOOGLE_")


def worker_environment(extra: Iterable[str] = ()) -> dict[str, str]:
    """The allow-listed variables, and each `NAME` or `NAME=VALUE` of `extra`."""
    inherited = {k: v for k, v in os.environ.items() if k in _INHERITED or k.startswith(_INHERITED_PREFIXES)}
    return inherited | named_variables(extra)


def named_variables(entries: Iterable[str]) -> dict[str, str]:
    """The variables that `--env` gives, and a list of their names, by which their values are kept secret."""
    chosen = {}
    for entry in entries:
        name, given, value = entry.partition("=")
        if not name:
            raise InputError("--env: the variable has no name; write NAME=VALUE")
        if not given and name not in os.environ:
            raise InputError(f"--env {name}: no such variable is set; export it, or write NAME=VALUE")
        chosen[name] = value if given else os.environ[name]
    return chosen | {GIVEN: json.dumps(sorted(chosen))} if chosen else {}

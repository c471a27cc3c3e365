"""The built-in suites. Each is an ordinary benchmark module, which only worker processes import."""

_NAMES = ("loader", "conv", "model", "storage", "pipeline", "transforms", "pytest", "command")

SUITES = {name: f"headrace._suites.{name}" for name in _NAMES}
"""The module of each, in the order of the dashboard's tabs and of `headrace list`."""

_WORKERS = {"pipeline": "parallelism", "storage": "in_flight", "conv": "threads", "model": "threads"}


def axis_name(target: str | None, given: str) -> str:
    """Each suite calls its parallelism what its libraries do, and `workers` is understood in all."""
    return _WORKERS.get(target or "", given) if given == "workers" else given

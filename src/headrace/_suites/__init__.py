"""The built-in suites. Each is an ordinary benchmark module, which only worker processes import."""

SUITES = {
    "loader": "headrace._suites.loader",
    "transforms": "headrace._suites.transforms",
    "pipeline": "headrace._suites.pipeline",
    "storage": "headrace._suites.storage",
    "conv": "headrace._suites.conv",
}

EXAMPLES = {
    "loader": "--data photos/ --library headrace,pytorch --workers 1,2,4",
    "transforms": "--transform Resize,ColorJitter --image-size 384",
    "pipeline": "--shape map --library threads --parallelism 1,2,4",
    "storage": "--shape 256,256,256 --box 1,0,0 --library all",
    "conv": "--layer alexnet --batch-size 16 --quick",
}
"""Flags that show what each suite is for, in `--help`."""

CODE_AXES = {"loader": "mine"}
"""A suite's axis whose value is code of the user's to run, as FILE.py:FUNCTION."""

_WORKERS = {"pipeline": "parallelism", "storage": "in_flight", "conv": "threads"}


def axis_name(target: str | None, given: str) -> str:
    """Each suite calls its parallelism what its libraries do, and `workers` is understood in all."""
    return _WORKERS.get(target or "", given) if given == "workers" else given

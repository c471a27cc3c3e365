"""What the parent runs: `python -P boot.py REQUESTS REPLIES LIFELINE HEARTBEAT GRACE SCRATCH`."""

import importlib.util
import os
import sys


def _import_our_headrace() -> None:
    """Import the package that this file is in, without exposing its neighbours to another interpreter."""
    package = os.path.abspath(__file__).rsplit(os.sep, 3)[0]  # noqa: PTH100 (pathlib is slow to import)
    spec = importlib.util.spec_from_file_location("headrace", f"{package}/__init__.py")
    assert spec
    assert spec.loader
    sys.modules["headrace"] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)


def _confine_imports() -> None:
    if "_HEADRACE_TREE" in os.environ:  # Only the workers of `headrace ab` pay for the import.
        from headrace._harness.worker.own_tree import confine_imports

        confine_imports()


if __name__ in ("__main__", "__mp_main__"):  # The second is a child that multiprocessing has spawned.
    _import_our_headrace()

if __name__ == "__main__":
    from headrace._harness.worker.supervisor import fork_worker

    requests, replies, lifeline = map(int, sys.argv[1:4])
    heartbeat, grace = map(float, sys.argv[4:6])
    fork_worker(requests, replies, lifeline, grace, scratch=sys.argv[6])

    from headrace._harness.worker.serve import serve

    del sys.argv[1:]  # A benchmark's own argument parser should not see ours.
    _confine_imports()
    serve(requests, replies, heartbeat)
elif __name__ == "__mp_main__":
    _confine_imports()

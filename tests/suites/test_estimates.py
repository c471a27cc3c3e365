"""The suites say how long a trial will take, and say more for more work."""

from importlib import import_module

import pytest

from headrace._harness.worker.grid import plan
from headrace._suites import SUITES

STORAGE = {"library": "tensorstore", "repeat_reads": "1"}


def seconds(suite, flags, quick=False):
    benchmark = getattr(import_module(SUITES[suite]), suite)
    texts = {name: [value] for name, value in flags.items()}
    (planned,) = plan([benchmark], texts, None, lambda: None, quick)
    if reason := planned["cases"][0]["skip"]:
        pytest.skip(reason)
    return planned["cases"][0]["seconds"]


@pytest.mark.parametrize(
    ("suite", "flags", "more"),
    [
        ("loader", {"library": "headrace"}, {"samples": "50000"}),
        ("loader", {"library": "pillow"}, {"image_size": "512"}),
        ("conv", {"library": "headrace"}, {"iterations": "1000"}),
        ("transforms", {"library": "pillow"}, {"image_size": "1024"}),
        ("storage", STORAGE, {"repeat_reads": "100"}),
        ("storage", STORAGE, {"total_read_bytes": "-100"}),
    ],
)
def test_more_work_takes_longer(suite, flags, more):
    assert 0 < 1.5 * seconds(suite, flags) < seconds(suite, flags | more)


@pytest.mark.parametrize("suite", ["loader", "transforms", "storage", "conv"])
def test_a_quick_trial_is_shorter(suite):
    flags = {"library": "tensorstore" if suite == "storage" else "headrace"}
    flags |= {"layer": "resnet/conv2"} if suite == "conv" else {}
    assert 0 < seconds(suite, flags, quick=True) < seconds(suite, flags)

"""A pytest plugin for CI's two runs of the tests: one in a fresh checkout, and one with every extra.

It starts the longest files first, so that no core is left with one at the end, and spares the second run the
tests that could only repeat the first.
"""

from pathlib import Path

# Each entry is a file's path, or its start. The other files follow in their usual order.
LONGEST = (
    "tests/conv/test_other_builds.py",
    "tests/suites/loader/test_contenders.py",
    "tests/loading/test_other_builds.py",
    "tests/fuzz/",
    "tests/loading/datasets/",
    "tests/cli/test_ab.py",
    "tests/cluster/",
    "tests/dashboard/test_browser",
    "tests/suites/conv/test_conv_race.py",
    "tests/cli/test_manual.py",
    "tests/cli/test_tune.py",
    "tests/loading/remote/test_buckets.py",
    "tests/suites/loader/test_race.py",
)
# These do more when the rivals are installed, or are quick and show that the wheel is whole.
WORTH_REPEATING = (
    "tests/cli/test_check.py",
    "tests/conv/test_layer.py",
    "tests/install/",
    "tests/loading/test_epochs.py",
    "tests/loading/test_transforms.py",
    "tests/suites/conv/",
    "tests/suites/loader/test_contenders.py",
    "tests/suites/pipeline/",
    "tests/suites/storage/",
    "tests/suites/test_",
    "tests/suites/transforms/",
    "tests/test_",
)


def pytest_addoption(parser):
    parser.addoption("--save-passed", type=Path, help="list the tests that passed in this file")
    parser.addoption("--passed-before", type=Path, help="leave out most tests that this file lists")


def pytest_terminal_summary(terminalreporter, config):
    if path := config.getoption("--save-passed"):
        path.write_text("".join(f"{report.nodeid}\n" for report in terminalreporter.stats.get("passed", [])))


def pytest_collection_modifyitems(config, items):
    if path := config.getoption("--passed-before"):
        done = {test for test in path.read_text().splitlines() if not test.startswith(WORTH_REPEATING)}
        config.hook.pytest_deselected(items=[item for item in items if item.nodeid in done])
        items[:] = [item for item in items if item.nodeid not in done]

    def place(item):
        return next((n for n, start in enumerate(LONGEST) if item.nodeid.startswith(start)), len(LONGEST))

    items.sort(key=place)

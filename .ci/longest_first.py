"""A pytest plugin that starts the longest test files first, so that no core is left with one at the end."""

# A file's path, or its start. The other files follow in their usual order.
LONGEST = (
    "tests/conv/test_other_builds.py",
    "tests/suites/loader/test_contenders.py",
    "tests/loading/test_other_builds.py",
    "tests/fuzz/",
    "tests/cli/test_ab.py",
    "tests/cluster/",
    "tests/dashboard/test_browser",
    "tests/suites/conv/test_conv_race.py",
    "tests/cli/test_manual.py",
    "tests/cli/test_tune.py",
    "tests/loading/remote/test_buckets.py",
    "tests/suites/loader/test_race.py",
)


def pytest_collection_modifyitems(items):
    def place(item):
        return next((n for n, start in enumerate(LONGEST) if item.nodeid.startswith(start)), len(LONGEST))

    items.sort(key=place)

"""Settings for all tests: repeatable property tests, no outside hosts, and `--no-skips` for CI."""

import os

import pytest
from hypothesis import HealthCheck, settings

# TensorFlow and the AWS libraries would otherwise look for a cloud's metadata host.
os.environ.update(NO_GCE_CHECK="true", AWS_EC2_METADATA_DISABLED="true")

settings.register_profile(
    "headrace",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("headrace")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that skips, unless marked may_skip")


def forbid_skip(report, node):
    allowed = not node.config.getoption("--no-skips") or node.get_closest_marker("may_skip")
    if report.skipped and not hasattr(report, "wasxfail") and not allowed:
        report.outcome = "failed"
        report.longrepr = f"skipped under --no-skips: {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return forbid_skip((yield), item)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return forbid_skip((yield), collector)

"""For all tests: repeatable property tests, no outside hosts, `--no-skips`, native builds and a browser."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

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


class NativeBuilds:
    """Builds and runs the C++ programs that test the engines without Python."""

    SANITIZERS = "-O1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS"

    def __init__(self, folders):
        self.folders = folders

    def need(self, program):
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        return shutil.which(program, path=path) or pytest.skip(f"{program} is not installed")

    def build(self, source, flags, *settings):
        """The program of the CMake project in `source`, which is named as that folder is."""
        cmake, folder = self.need("cmake"), self.folders.mktemp(source.name)
        subprocess.run(
            [cmake, "-S", source, "-B", folder, f"-DCMAKE_CXX_FLAGS={flags} -Werror", *settings], check=True
        )
        subprocess.run([cmake, "--build", folder, "--parallel", str(os.cpu_count())], check=True)
        return folder / source.name

    def cross_build(self, source):
        """The emulator's command, and the program for the architecture that this machine is not."""
        machine = "aarch64" if platform.machine() == "x86_64" else "x86_64"
        emulator, compiler = self.need(f"qemu-{machine}"), self.need(f"{machine}-linux-gnu-g++")
        target = [
            "-DCMAKE_SYSTEM_NAME=Linux",
            f"-DCMAKE_SYSTEM_PROCESSOR={machine}",
            f"-DCMAKE_CXX_COMPILER={compiler}",
        ]
        return [emulator, "-cpu", "max"], self.build(source, "-O2 -static", *target)

    def output(self, *command, isa=""):
        # Leak checking needs ptrace, which containers often forbid.
        environment = os.environ | {"HEADRACE_ISA": isa, "ASAN_OPTIONS": "detect_leaks=0"}
        return subprocess.check_output(command, env=environment, text=True, timeout=600).split()


@pytest.fixture(scope="session")
def native(tmp_path_factory):
    return NativeBuilds(tmp_path_factory)


@pytest.fixture(scope="session")
def browser():
    """Headless Chromium from the PATH, without its own traffic to the outside."""
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or pytest.skip("chromium is not installed")
    features = [
        # The address bar's own web pages, which take seconds of CPU for each window even when headless.
        "InitialWebUI,PreloadTopChromeWebUI,WebUIReloadButton",
        "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup",
        # This list replaces Playwright's, so it repeats those that reach out or that steady the tests.
        "AimEnabled,DialMediaRouteProvider,LensOverlay,MediaRouter,NetworkTimeServiceQuerying",
        "OptimizationHints,PreconnectToSearch,SkipListAccountsWithoutGaiaCookies,Translate",
        "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsUpgrades,PaintHolding",
        "AvoidCorsURLLoaderRestartOnRedirect,HttpsFirstBalancedModeAutoEnable,ThirdPartyStoragePartitioning",
    ]
    arguments = [
        f"--disable-features={','.join(features)}",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-domain-reliability",
        "--disable-gpu",
        "--disable-sync",
        "--no-pings",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    ]
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=chromium, args=arguments)
        yield launched
        launched.close()

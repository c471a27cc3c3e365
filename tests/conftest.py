"""For all tests: repeatable property tests, no outside hosts, `--no-skips`, native builds and a browser."""

import gc
import os
import platform
import re
import shutil
import signal
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# TensorFlow and the AWS libraries would otherwise look for a cloud's metadata host.
os.environ.update(NO_GCE_CHECK="true", AWS_EC2_METADATA_DISABLED="true")

# Or each of the hundreds of commands that tests start would compile the package anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# PyTorch's threads would otherwise spin between its operators, on the cores that the other tests need.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

# A script's `pytest &` starts with Ctrl-C ignored, and the programs that tests interrupt would inherit that.
if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)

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


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Hides the tests' imports from the garbage collector, which takes most of a second for each search."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.collect()
        gc.freeze()
        gc.enable()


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


def memory_of(program, address, size):
    """What a static 64-bit ELF file puts there."""
    content = program.read_bytes()
    table, entry_bytes, entries = struct.unpack_from("<32xQ14xHH", content)
    segments = (struct.unpack_from("<8xQQ8xQ", content, table + i * entry_bytes) for i in range(entries))
    at = next(offset + address - start for offset, start, length in segments if 0 <= address - start < length)
    return content[at : at + size]


class NativeBuilds:
    """Builds and runs the C++ programs that test the engines without Python."""

    SANITIZERS = "-O1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS"
    # For a build that never runs the scalar kernels, which are by far the slowest to compile with checks.
    IDLE_SCALAR = "-DFLAGS_scalar=-O0;-fno-sanitize=all"

    def __init__(self, folders):
        self.folders = folders

    def need(self, program):
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        return shutil.which(program, path=path) or pytest.skip(f"{program} is not installed")

    def build(self, source, flags, *settings):
        """The program of the CMake project in `source`, which is named as that folder is."""
        folder = self.folders.mktemp(source.name)
        # Each library is compiled as one file, since most of a small file's time goes to its headers.
        settings += ("-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0")
        settings += (f"-DCMAKE_CXX_FLAGS={flags} -Werror",)
        subprocess.run([self.need("cmake"), "-S", source, "-B", folder, *settings], check=True)
        self.make(folder, source.name)
        return folder / source.name

    def make(self, folder, target):
        jobs = str(os.cpu_count())
        subprocess.run([self.need("cmake"), "--build", folder, "--target", target, "-j", jobs], check=True)

    def cross_build(self, source, *settings):
        """The emulator's command, and the program for the architecture that this machine is not."""
        machine = "aarch64" if platform.machine() == "x86_64" else "x86_64"
        emulator, compiler = self.need(f"qemu-{machine}"), self.need(f"{machine}-linux-gnu-g++")
        target = [
            "-DCMAKE_SYSTEM_NAME=Linux",
            f"-DCMAKE_SYSTEM_PROCESSOR={machine}",
            f"-DCMAKE_CXX_COMPILER={compiler}",
        ]
        program = self.build(source, "-O2 -static", *target, *settings)
        return [emulator, "-cpu", "max", "-d", "in_asm", "-D", program.with_suffix(".log")], program

    def kernels_run(self, program, tag):
        """Whether the emulator ran each function in a cross build's tables of kernels for `tag`."""
        listing = subprocess.check_output([self.need("nm"), "--demangle", "--print-size", program], text=True)
        symbols = re.findall(r"^(\w{16}) (\w{16}) (\w) (.*)$", listing, re.MULTILINE)
        functions = {int(address, 16): name for address, _, kind, name in symbols if kind in "tTwW"}
        ran = {int(a, 16) for a in re.findall(r"^0x(\w+):", program.with_suffix(".log").read_text(), re.M)}
        found = {}
        for address, size, _, name in symbols:
            if re.search(rf"::of\(headrace::simd::{tag}\)::\w+$", name):
                words = struct.iter_unpack("<Q", memory_of(program, int(address, 16), int(size, 16)))
                found |= {functions[word]: word in ran for (word,) in words if word in functions}
        return found

    def fixed_addresses(self):
        """A command's prefix. Older sanitizers cannot start among the random addresses of newer kernels."""
        prefix = ["setarch", platform.machine(), "-R"]
        return prefix if shutil.which("setarch") and not subprocess.call([*prefix, "true"]) else []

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

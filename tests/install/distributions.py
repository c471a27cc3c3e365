"""What the source distribution and the wheel hold."""

import email
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]


def sources(*paths):
    """The files there that git tracks, or would."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", *paths]
    listed = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
    return {name for name in listed if (ROOT / name).is_file()}


def test_the_source_distribution_holds_the_project_but_for_its_ci(sdist):
    tracked = subprocess.check_output(["git", "ls-tree", "--name-only", "HEAD"], cwd=ROOT, text=True).split()
    with tarfile.open(sdist) as archive:
        names = {member.name.partition("/")[2] for member in archive if member.isfile()}
    assert names == sources(*set(tracked) - {".ci", ".github"}) | {"PKG-INFO"}


def test_the_wheel_holds_the_package_and_a_compiled_module_for_each_stub(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name and name[-1] != "/"}
    compiled = {name for name in names if name.endswith(".so")}
    assert names - compiled == {name.removeprefix("src/") for name in sources("src")}
    assert "headrace/py.typed" in names
    compiled.remove("headrace/_suites/loader/storage/libheadrace_latency.so")  # Preloaded, and no module.
    compiled.remove("headrace/_suites/command/headrace_launcher.so")  # A program.
    assert {name.partition(".")[0] + ".pyi" for name in compiled} == {n for n in names if n.endswith(".pyi")}


def test_the_wheel_is_portable(wheel):
    _, _, python, abi, platforms = wheel.stem.split("-")
    assert (python, abi) == (("cp312", "abi3") if sys.version_info >= (3, 12) else ("cp311", "cp311"))
    assert all(platform.startswith("manylinux") for platform in platforms.split("."))
    with zipfile.ZipFile(wheel) as archive:
        modules = [name for name in archive.namelist() if Path(name).match("_*.so")]
    assert [name.endswith(".abi3.so") for name in modules] == [abi == "abi3"] * 2


def test_the_wheel_carries_its_licence_and_readme(wheel):
    (folder,) = (path for path in zipfile.Path(wheel).iterdir() if path.suffix == ".dist-info")
    metadata = email.message_from_string((folder / "METADATA").read_text())
    assert metadata["License-Expression"] == "MIT"
    assert (folder / "licenses/LICENSE").read_text() == (ROOT / "LICENSE").read_text()
    assert metadata.get_payload().strip() == (ROOT / "README.md").read_text().strip()

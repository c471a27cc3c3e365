"""The pytest suite, on real projects. Their tests bring their own timers, so no clock decides."""

import json
import subprocess
import sys

import pytest

import headrace as hr

INI = """
[pytest]
addopts = --strict-markers --strict-config -n 2 --cov=shop --cov-report term --junitxml=report.xml
    --benchmark-skip --benchmark-disable --benchmark-autosave
    --benchmark-columns=min,max --codspeed-mode walltime
required_plugins = pytest-benchmark
markers =
    slow
    anyio
filterwarnings =
    error
    ignore::pytest_benchmark.logger.PytestBenchmarkWarning
"""
CONFTEST = """
import random
import pytest

random.seed(7)

def pytest_benchmark_update_json(config, benchmarks, output_json):
    raise AssertionError

@pytest.fixture(scope="session")
def basket():
    return [3, 1, 2]

@pytest.fixture
def breaks_later():
    yield
    raise OSError("too late")

@pytest.fixture
def anyio_backend():
    return "asyncio"
"""
TESTS = """
import gc, random, unittest
import pytest
from pytest_benchmark.fixture import BenchmarkFixture
from pytest_codspeed import BenchmarkFixture as CodspeedFixture

now = [0]
def spend(seconds):
    now[0] += seconds
    return seconds
clocked = pytest.mark.benchmark(timer=lambda: now[0], group="clocked", disable_gc=True, min_rounds=9)

def test_no_benchmark():
    raise AssertionError

@clocked
@pytest.mark.parametrize("seconds", [2, 3], ids=["a, b [c]", "größe"])
def test_call(benchmark: BenchmarkFixture, seconds):
    assert benchmark(spend, seconds=seconds) == seconds
    assert seconds == benchmark.stats["mean"] == benchmark.stats.stats.min
    assert benchmark.enabled and not benchmark.disabled and benchmark.name.startswith("test_call[")
    benchmark.extra_info["cost"] = seconds

@clocked
def test_pedantic(benchmark):
    log = []
    def setup():
        spend(100)
        return (5,), {}
    target = lambda seconds: log.append(gc.isenabled()) or spend(seconds)
    teardown = lambda seconds: log.append(spend(100))
    assert benchmark.pedantic(target, setup=setup, teardown=teardown, rounds=3, warmup_rounds=1) == 5
    assert log == [False, 100] * 4

@clocked
def test_iterations(codspeed_benchmark):
    codspeed_benchmark.pedantic(spend, args=(7,), rounds=2, iterations=10)
    assert now[0] == 140

@clocked
def test_whole(basket):
    spend(len(basket) + 8)

@clocked
def test_by_name(request):
    spend(100)
    request.getfixturevalue("benchmark")(spend, 17)

@pytest.fixture
def timed(request):
    return request.getfixturevalue("benchmark")
def test_by_name_in_a_fixture(timed):
    timed(int)

@clocked
class TestCase(unittest.TestCase):
    def setUp(self):
        spend(100)
    def test_method(self):
        spend(13)

@pytest.mark.anyio
@pytest.mark.benchmark
async def test_async():
    pass

class TestInput:
    @pytest.mark.parametrize("again", [1, 2])
    def test_changed(self, benchmark, basket, again, tmp_path):
        assert random.random() == random.Random(7).random() and not list(tmp_path.iterdir())
        @benchmark
        def first():
            basket.append(0)
            return len(basket)
        assert first == 4

def test_fails_before(benchmark, absent): ...
def test_fails_within(benchmark):
    benchmark(lambda: 1 / 0)
def test_fails_after(benchmark):
    assert benchmark(int) == 1
def test_fails_in_teardown(benchmark, breaks_later):
    benchmark(int)
def test_fails_by_saying_so(benchmark):
    pytest.fail("enough")
@pytest.mark.xfail(strict=True, reason="a bug")
def test_fails_by_passing(benchmark):
    benchmark(int)

@pytest.mark.slow
@pytest.mark.skipif(True, reason="not today")
def test_skipped(benchmark): ...
@pytest.mark.xfail(reason="a bug")
def test_xfail(benchmark):
    assert benchmark(int)
def test_unused(benchmark): ...
def test_caught(benchmark):
    with pytest.raises(ValueError):
        benchmark(int, 'x')
"""
PROJECT = {
    "pytest.ini": INI,
    "tests/conftest.py": CONFTEST,
    "tests/test_all.py": TESTS,
    "tests/test_optional.py": "import pytest\npytest.importorskip('absent')\ndef test_it(benchmark): ...",
}
CLOCKED = """
import pytest, shop
now = [0]
def work():
    now[0] += shop.COST
@pytest.mark.benchmark(timer=lambda: now[0])
def test_work(benchmark):
    benchmark.pedantic(work)
def test_{other}(benchmark):
    benchmark.pedantic(int)
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def files_in(folder):
    return {path for path in folder.rglob("*") if ".git" not in path.parts}


def git(folder, *words):
    command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", *words]
    return subprocess.check_output(command, cwd=folder, text=True).strip()


@pytest.fixture
def project(headrace, tmp_path):
    headrace.folder = tmp_path / "project"
    headrace.folder.mkdir()
    return headrace.folder


NO_PLUGINS = ("--env", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1")


def run(headrace, *flags):
    done = headrace("run", "pytest", "--quick", "--format", "json", *flags)
    assert done.stdout, done.stderr
    return {row["params"]["test"].rpartition("::")[2]: row for row in json.loads(done.stdout)}


def test_a_suite_runs_beside_the_plugins_and_leaves_nothing_behind(headrace, project):
    pytest.importorskip("pytest_benchmark")
    pytest.importorskip("pytest_codspeed")
    write(project, PROJECT)
    before = files_in(project)
    rows = run(headrace, "--tests", "tests")
    assert files_in(project) == before
    clocked = {"test_call[a, b [c]]": 2, r"test_call[gr\xf6\xdfe]": 3, "test_pedantic": 5}
    clocked |= {"test_iterations": 7, "test_whole": 11, "test_method": 13, "test_by_name": 17}
    assert {name: rows[name]["seconds"] for name in clocked} == clocked
    assert rows["test_call[a, b [c]]"]["facts"] == {"pytest": {"group": "clocked", "extra_info": {"cost": 2}}}
    assert rows["test_whole"]["params"] == {"test": "tests/test_all.py::test_whole"}
    ok = {name for name, row in rows.items() if row["status"] == "ok"}
    assert ok == {*clocked, "test_async", "test_by_name_in_a_fixture", "test_changed[1]", "test_changed[2]"}
    expected = {
        "test_fails_before": ("failed", "in setup: fixture 'absent' not found"),
        "test_fails_within": ("failed", "ZeroDivisionError: division by zero (test_all.py:"),
        "test_fails_after": ("failed", "assert 0 == 1"),
        "test_fails_in_teardown": ("failed", "in teardown: OSError: too late (conftest.py:"),
        "test_fails_by_saying_so": ("failed", "enough"),
        "test_fails_by_passing": ("failed", "XPASS(strict)"),
        "test_skipped": ("skipped", "not today"),
        "test_xfail": ("skipped", "expected to fail: a bug"),
        "test_unused": ("skipped", "without calling"),
        "test_caught": ("skipped", "which the test caught"),
        "tests/test_optional.py": ("skipped", "absent"),
    }
    assert rows.keys() == ok | expected.keys()
    for name, (status, reason) in expected.items():
        assert (rows[name]["status"], reason in rows[name]["reason"]) == (status, True), rows[name]


def test_a_suite_runs_without_the_plugins_and_selects_as_pytest_does(headrace, project, tmp_path):
    hidden = "import sys; sys.modules.update(pytest_benchmark=None, pytest_codspeed=None, xdist=None)"
    write(tmp_path, {"hiding/sitecustomize.py": hidden})
    write(project, PROJECT)
    flags = ["--tests", "tests/test_all.py", "--tests", "tests/test_all.py::test_whole", *NO_PLUGINS]
    flags += ["--env", f"PYTHONPATH={tmp_path / 'hiding'}", "-k", "whole or pedantic or skipped"]
    rows = run(headrace, *flags, "-m", "not slow")
    assert {name: row["seconds"] for name, row in rows.items()} == {"test_whole": 11, "test_pedantic": 5}


@pytest.mark.parametrize(
    ("files", "flags", "message"),
    [
        ({}, ["--tests", "nowhere"], "--tests nowhere: no such file or folder"),
        ({}, ["-k", "absent"], "-k 'absent': no test there uses the benchmark fixture or marker"),
        ({}, ["--race", "size"], "--race: no selected test has the parameter 'size'"),
        ({}, ["-k", "a and"], "Wrong expression passed to '-k'"),
        ({"test_b.py": "import absent"}, [], "test_b.py cannot be collected: ModuleNotFoundError"),
        ({"conftest.py": "1 / 0"}, [], "conftest.py cannot be imported: ZeroDivisionError"),
    ],
)
def test_bad_input_gets_one_line(headrace, project, files, flags, message):
    write(project, {"test_a.py": "def test_it(benchmark): benchmark(int)", **files})
    done = headrace("run", "pytest", "--tests", ".", *flags, *NO_PLUGINS)
    assert (done.returncode, done.stderr.count("\n"), message in done.stderr) == (2, 1, True), done.stderr


def test_a_raced_parameter_is_ranked_within_each_value_of_the_others(headrace, project):
    tests = """
import pytest
now = [0]
def once(n): now[0] += n
def twice(n): now[0] += 2 * n
@pytest.mark.benchmark(timer=lambda: now[0])
@pytest.mark.parametrize("n", [1, 5])
@pytest.mark.parametrize("k", [twice, once])
def test_it(benchmark, k, n):
    benchmark.pedantic(k, args=[n])
@pytest.mark.parametrize("library", [pytest])
@pytest.mark.parametrize("k", [once])
def test_named(benchmark, k, library):
    benchmark.pedantic(int)
def test_other(benchmark):
    benchmark.pedantic(int)
"""
    write(project, {"test_a.py": tests})
    done = headrace(
        "run", "pytest", "--tests", ".", "--race", "k", "--quick", "--format", "json", *NO_PLUGINS
    )
    found = {tuple(row["params"].values()): row["seconds"] for row in json.loads(done.stdout)}
    assert found.pop(("test_a.py::test_other", None)) > 0
    assert found.pop(("test_a.py::test_named[library=pytest]", "test_a.once")) > 0
    costs = {"test_a.once": 1, "test_a.twice": 2}
    assert found == {(f"test_a.py::test_it[n={n}]", k): n * cost for n in (1, 5) for k, cost in costs.items()}


def test_tests_whose_import_starts_a_thread_keep_it(headrace, project):
    tests = """
from concurrent.futures import ThreadPoolExecutor
import pytest
pool, seen = ThreadPoolExecutor(1), []
pool.submit(int).result()
@pytest.mark.parametrize("again", [1, 2])
def test_it(benchmark, again):
    seen.append(again)
    benchmark.pedantic(lambda: pool.submit(int).result(timeout=5))
    assert seen == [again]
"""
    write(project, {"test_a.py": tests})
    assert [row["status"] for row in run(headrace, "--tests", ".", *NO_PLUGINS).values()] == ["ok", "ok"]


def test_each_side_collects_its_own_tests_and_imports_its_own_code(headrace, project, tmp_path):
    log = f"import os\nwith open({str(tmp_path / 'parents')!r}, 'a') as log: print(os.getpid(), file=log)\n"
    write(project, {"src/shop.py": "COST = 2", "tests/test_a.py": log + CLOCKED.format(other="removed")})
    git(project, "init", "-qb", "main")
    git(project, "add", ".")
    git(project, "commit", "-qm", "First")
    write(project, {"src/shop.py": "COST = 3", "tests/test_a.py": log + CLOCKED.format(other="added")})
    before = files_in(project)
    flags = ["--old", "main", "--max-pairs", "8", "--format", "json", "-o", tmp_path / "out", *NO_PLUGINS]
    done = headrace("ab", "pytest", "--tests", project / "tests", "--new-python", sys.executable, *flags)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert [(row["old"], row["new"], row["verdict"]) for row in found["rows"]] == [(2, 3, "slower")]
    for change in ("added", "removed"):
        assert [case["params"] for case in found[change]] == [{"test": f"tests/test_a.py::test_{change}"}]
    assert files_in(project) == before
    # Each side collects once to plan, and once a round: a round's tests share a parent, but no two pairs do.
    assert len((tmp_path / "parents").read_text().split()) == 2 * (1 + 8)
    old, new = (hr.load(tmp_path / "out" / f"{side}.json") for side in ("old", "new"))
    assert (new.project.folder, new.file) == (str(project), "pytest")
    assert (old.commit.id, old.commit.dirty, new.commit.dirty) == (
        git(project, "rev-parse", "main"),
        False,
        True,
    )


def test_a_run_is_not_resumed_once_the_project_has_changed(headrace, project, tmp_path):
    write(project, {"shop.py": "COST = 2", "test_a.py": CLOCKED.format(other="other")})
    git(project, "init", "-q")
    git(project, "add", "shop.py")
    git(project, "commit", "-qm", "First")
    flags = ["run", "pytest", "-o", tmp_path / "run.json", *NO_PLUGINS]
    assert headrace(*flags, "--tests", ".", "--rounds", "1").returncode == 0
    assert headrace(*flags, "--resume", "--rounds", "2").returncode == 0
    for edited in (project / "shop.py", project / "test_a.py"):  # Git tracks only the first.
        before = edited.read_text()
        edited.write_text(before + "\nCOST = 3")
        assert "code has changed" in headrace(*flags, "--resume", "--rounds", "3").stderr
        edited.write_text(before)

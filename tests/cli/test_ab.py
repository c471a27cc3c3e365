"""`headrace ab`, on real git repositories. The code under test states its cost, so no clock decides."""

import json
import shutil
import signal
import time
import venv

import psutil
import pytest

import headrace as hr

from .repositories import BENCH, HEADER, Repository, is_alive, write

CHILD = "int(subprocess.check_output([sys.executable, '-Pc', 'import shop; print(shop.COST)']))"
COST = ("--max-pairs", "8", "--metric", "cost:lower", "--format", "json")
# As scikit-build-core and meson-python install one: ahead of the path.
EDITABLE_HOOK = """
import importlib.machinery, sys
class Hook:
    def find_spec(self, name, path=None, target=None):
        if name in ("shop", "extra"):
            return importlib.machinery.PathFinder.find_spec(name, [{folder!r}])
sys.meta_path.insert(0, Hook())
"""


@pytest.fixture
def repo(headrace):
    return Repository(headrace)


def environment(folder, **site_files):
    """A virtual environment without Headrace. Gives its interpreter."""
    venv.create(folder, symlinks=True)
    write(next(folder.glob("lib/*/site-packages")), site_files)
    return folder / "bin/python"


def costs(found):
    return [(row["old"], row["new"], row["verdict"]) for row in found["rows"]]


def test_an_uncommitted_slowdown_trips_the_gate_and_the_tree_is_left_alone(repo):
    repo.commit({"bench.py": BENCH, "shop.py": "COST = 1"})
    write(repo.path, {"shop.py": "COST = 2", ".git/hooks/post-checkout": f"touch '{repo.path}/hooked'"})
    (repo.path / ".git/hooks/post-checkout").chmod(0o755)
    repo.shell.env["GIT_INDEX_FILE"] = str(repo.path / ".git/index")  # As inside a pre-commit hook.
    before = repo.state()
    found = repo.ab(
        "bench.py", "--old", "main", "--new", ".", "--n", "3", "--fail-if-slower", *COST, status=1
    )
    assert costs(found) == [(3, 6, "slower")]
    assert [found["rows"][0][key] for key in ("ratio", "low", "high")] == pytest.approx([2, 2, 2])
    assert repo.state() == before


def test_two_revisions_of_a_src_layout_are_compared_from_a_subfolder(repo):
    repo.commit({"benchmarks/bench.py": BENCH, "src/shop/__init__.py": "COST = 4"})
    repo.commit({"src/shop/__init__.py": "COST = 2"})
    write(repo.path, {"src/shop/__init__.py": "COST = 99"})
    repo.shell.folder = repo.path / "benchmarks"
    words = ("bench.py", "--old", "HEAD~1", "--new", "HEAD", "-o", repo.base / "saved")
    assert costs(repo.ab(*words, "--fail-if-slower", *COST)) == [(4, 2, "faster")]
    for side, revision in (("old", "HEAD~1"), ("new", "HEAD")):
        run = hr.load(repo.base / f"saved/{side}.json")
        assert (run.commit.id, run.commit.dirty) == (repo.git("rev-parse", revision).strip(), False)
        assert (run.project.name, run.file) == ("my project", "benchmarks/bench.py")


@pytest.mark.parametrize("install", ["path", "hook"])
def test_an_editable_install_of_the_users_tree_reaches_only_its_own_side(repo, install):
    shop = "try:\n    from extra import COST\nexcept ImportError:\n    from shop.plain import COST"
    repo.commit({"bench.py": BENCH, "lib/shop/__init__.py": shop, "lib/shop/plain.py": "COST = 1"})
    write(repo.path, {"lib/extra.py": "COST = 5", "lib/shop/plain.py": "COST = 2"})
    folder = str(repo.path / "lib")
    files = {"shop.pth": folder}
    if install == "hook":
        files = {"shop.pth": "import shop_hook", "shop_hook.py": EDITABLE_HOOK.format(folder=folder)}
    python = environment(repo.path / ".venv", **files)
    found = repo.ab("bench.py", "--old", "main", "--old-python", python, "--new-python", python, *COST)
    assert costs(found) == [(1, 5, "slower")]


def test_a_change_that_an_installed_copy_hides_does_not_pass_and_the_remedy_finds_it(repo):
    source = {"shop/__init__.py": "from shop.core import COST", "shop/core.py": "COST = 1"}
    repo.commit({"bench.py": BENCH} | {f"python/{name}": text for name, text in source.items()})
    write(repo.path, {"python/shop/core.py": "COST = 2"})
    python = environment(repo.base / "env", **source)
    words = ("bench.py", "--old", "main", "--old-python", python, "--new-python", python, "--fail-if-slower")
    [doubt] = repo.ab(*words, *COST, status=3)["undecided"]
    assert "copy of python/shop/core.py" in doubt
    assert "the folder python on PYTHONPATH" in doubt
    found = repo.ab(*words, *COST, "--env", "PYTHONPATH=python", status=1)
    assert (costs(found), found["undecided"]) == ([(1, 2, "slower")], [])


def test_the_fall_of_a_metric_that_is_better_high_trips_the_gate(repo):
    repo.commit({"bench.py": BENCH, "shop.py": "COST = 2"})
    write(repo.path, {"shop.py": "COST = 1"})
    words = ("--max-pairs", "8", "--metric", "cost:higher", "--format", "json", "--fail-if-slower")
    assert costs(repo.ab("bench.py", "--old", "main", *words, status=1)) == [(2, 1, "slower")]


def test_an_installed_copy_of_a_src_layout_hides_nothing(repo):
    repo.commit({"bench.py": BENCH, "src/shop.py": "COST = 1"})
    write(repo.path, {"src/shop.py": "COST = 2"})
    python = environment(repo.base / "env", **{"shop.py": "COST = 99"})
    found = repo.ab("bench.py", "--old", "main", "--old-python", python, "--new-python", python, *COST)
    assert (costs(found), found["undecided"]) == ([(1, 2, "slower")], [])


def test_a_module_beside_a_shared_file_does_not_hide_the_sides_own(headrace):
    files = {"bench.py": BENCH, "shop.py": "COST = 99", "a/shop.py": "COST = 1", "b/src/shop.py": "COST = 2"}
    write(headrace.folder, files)
    done = headrace("ab", "bench.py", "--old", "a", "--new", "b", *COST)
    assert costs(json.loads(done.stdout)) == [(1, 2, "slower")]


def test_a_relative_target_outside_the_repository_serves_both_sides(repo):
    repo.commit({"shop.py": "COST = 1"})
    write(repo.path, {"shop.py": "COST = 2", "../bench.py": BENCH})
    found = repo.ab("../bench.py", "--old", "main", *COST)
    assert costs(found) == [(1, 2, "slower")]
    assert "Neither side has ../bench.py, so both ran the same file." in found["notes"]


def test_a_child_interpreter_imports_its_sides_code(repo):
    repo.commit({"bench.py": BENCH.replace("shop.COST", CHILD), "src/shop.py": "COST = 1"})
    write(repo.path, {"src/shop.py": "COST = 2"})
    repo.shell.env["PYTHONPATH"] = f"{repo.path / 'src'}:{repo.shell.env.get('PYTHONPATH', '')}"
    assert costs(repo.ab("bench.py", "--old", "main", *COST)) == [(1, 2, "slower")]


def test_an_editable_installs_hook_does_not_lead_a_child_interpreter_to_the_users_tree(repo):
    shop = "import sitecustomize\nCOST = sitecustomize.UNIT * {}"
    repo.commit({"bench.py": BENCH.replace("shop.COST", CHILD), "lib/shop.py": shop.format(1)})
    write(repo.path, {"lib/shop.py": shop.format(2)})
    write(repo.base, {"custom/sitecustomize.py": "UNIT = 10"})
    repo.shell.env["PYTHONPATH"] = str(repo.base / "custom")
    files = {"shop.pth": "import shop_hook", "shop_hook.py": EDITABLE_HOOK.format(folder=f"{repo.path}/lib")}
    python = environment(repo.base / "env", **files)
    found = repo.ab("bench.py", "--old", "main", "--old-python", python, "--new-python", python, *COST)
    assert costs(found) == [(10, 20, "slower")]


def test_a_change_to_compiled_code_that_nothing_built_does_not_pass(repo):
    repo.commit({"bench.py": BENCH, "shop.py": "COST = 1", "kernel.cpp": "int n = 1;"})
    write(repo.path, {"kernel.cpp": "int n = 2;"})
    words = ("bench.py", "--old", "main", "--fail-if-slower", *COST)
    assert "nothing built: kernel.cpp" in repo.ab(*words, status=3)["undecided"][0]
    assert repo.ab(*words, "--setup", "true")["undecided"] == []


@pytest.mark.parametrize("flag", ["--setup", "--old-setup", "--new-setup"])
def test_a_set_up_may_not_replace_the_other_sides_packages(repo, flag):
    repo.commit({"bench.py": BENCH, "shop.py": "COST = 1"})
    python = environment(repo.base / "env", **{"shop-1.0.dist-info/RECORD": ""})
    [record] = (repo.base / "env").glob("lib/*/site-packages/shop-*")
    install = f"rm -r '{record}'; sleep 0.05; mkdir '{record}'"
    pythons = ("--old-python", python, "--new-python", python)
    done = repo.shell("ab", "bench.py", "--old", "main", *pythons, flag, install)
    assert (done.returncode, "replaced shop-1.0 in the" in done.stderr) == (2, True)


@pytest.mark.parametrize("verbose", [[], ["--verbose"]])
@pytest.mark.parametrize("ending", ["true", "false"])
def test_no_secret_is_saved_or_shown(repo, verbose, ending):
    source = "@hr.benchmark\ndef work(state):\n    print(key := os.environ['GIVEN'])\n    raise OSError(key)"
    repo.commit({"bench.py": source})
    repo.shell.env["INHERITED"] = "hush-inherited"
    setup = f"echo said $INHERITED HTTPS://me:hush-password@example.org/simple; {ending}"
    given = ("--env", "GIVEN=hush-given", "--env", "INHERITED", "--setup", setup, *verbose)
    done = repo.shell("ab", "bench.py", "--old", "main", *given)
    saved = [path.read_text() for path in repo.base.glob("runs/*")]
    assert (done.returncode, len(saved)) == ((1, 2) if ending == "true" else (2, 0))
    assert ("said $INHERITED" in done.stderr) == (bool(verbose) or ending == "false")
    assert "hush" not in "".join([done.stdout, done.stderr, *saved])


def test_a_run_keeps_its_files_to_itself_and_they_pass_no_gate_until_it_has_finished(repo):
    stalled, kept = repo.base / "stalled", repo.base / "kept"
    stall = f"""
    with open({str(repo.base / "count")!r}, "a") as count:
        if count.write("x") and count.tell() == 7:
            Path({str(stalled)!r}).touch()
            time.sleep(99)
"""
    repo.commit({"bench.py": BENCH + stall, "shop.py": "COST = 1"})
    process = repo.shell.start("ab", "bench.py", "--old", "main", "-o", kept, *COST)
    while not stalled.exists():
        assert process.poll() is None
        time.sleep(0.02)
    second = repo.shell("ab", "bench.py", "--old", "main", "-o", kept)
    assert (second.returncode, "another run is writing it" in second.stderr) == (2, True)
    process.send_signal(signal.SIGINT)
    process.wait(60)
    found = hr.compare(kept / "old.json", kept / "new.json", metric="cost")
    assert (found.counts["same"], found.passed, "did not finish" in found.undecided[0]) == (1, False, True)


def test_folders_have_their_own_interpreter_and_set_up_and_may_share_a_file(headrace):
    write(headrace.folder, {"bench.py": BENCH, "a/shop.py": "COST = 99", "b/README": ""})
    environment(headrace.folder / "a/env", **{"shop.py": "COST = 100"})
    sides = ("--old", "a", "--new", "b", "--old-python", "env/bin/python", "--old-setup", "true")
    done = headrace(
        "ab", "bench.py", *sides, "--setup", "echo COST = 108 | tee shop.py", "--threshold", "10%", *COST
    )
    assert costs(json.loads(done.stdout)) == [(100, 108, "same")]
    assert "Neither side has bench.py" in done.stdout


def test_no_case_vanishes(repo):
    source = """
@hr.benchmark
def work(state, case: str = hr.workload({cases}), data: Path = Path("data")):
    if case == "skips":
        state.skip("not here")
    assert case != {broken!r}
    state.one_pass([1])
"""
    shared = "'skips', 'breaks', 'mended'"
    repo.commit({"bench.py": source.format(cases=f"{shared}, 'goes'", broken="mended")})
    write(repo.path, {"bench.py": source.format(cases=f"{shared}, 'comes'", broken="breaks")})
    found = repo.ab("bench.py", "--old", "main", "--format", "json", status=1)
    listed = {
        case["params"]["case"]: (kind, case["old_status"], case["new_status"])
        for kind in ("added", "removed", "skipped", "failed")
        for case in found[kind]
    }
    assert listed == {
        "comes": ("added", None, "ok"),
        "goes": ("removed", "ok", None),
        "skips": ("skipped", "skipped", "skipped"),
        "breaks": ("failed", "ok", "failed"),
        "mended": ("failed", "failed", "ok"),
    }
    assert found["summary"]["newly_failing"] == 1


def test_a_change_that_mends_a_case_passes_and_the_case_is_shown(repo):
    repo.commit({"bench.py": BENCH, "shop.py": ""})
    write(repo.path, {"shop.py": "COST = 1"})
    found = repo.ab("bench.py", "--old", "main", "--fail-if-slower", "--format", "json")
    assert [(case["old_status"], case["new_status"]) for case in found["failed"]] == [("failed", "ok")]


def test_both_sides_are_saved_as_finished_runs_that_show_and_compare_open(repo):
    repo.commit({"bench.py": BENCH, "shop.py": "COST = 3"})
    found = repo.ab("bench.py", "--old", "main", "--env", "TOKEN=secret", *COST)
    assert "Both sides have the same files." in found["notes"]
    new, old = sorted((repo.base / "runs").iterdir())
    assert [(len(run.cases[0].trials), run.trials_left) for run in map(hr.load, (old, new))] == [(8, 0)] * 2
    assert "secret" not in old.read_text()
    assert "old side of an ab run: main at" in repo.shell("show", old).stdout
    again = hr.compare(old, new, metric="cost")
    assert ([(row.old, row.new) for row in again.rows], again.passed) == ([(3, 3)], True)


def test_help_lists_the_new_sides_axes(repo):
    source = BENCH.replace("n: int", "setup: int = hr.knob(1), n: int")
    write(repo.path, {"bench.py": source, "src/shop.py": ""})
    shown = repo.shell("ab", "bench.py", "--help").stdout
    assert all(text in shown for text in ("--max-pairs", "--n ", "--axis setup=…"))


def test_each_side_gets_its_own_commit_of_a_submodule(repo):
    library = repo.base / "library"
    repo.git("init", "-q", library)
    for cost in (1, 2):
        write(library, {"__init__.py": f"COST = {cost}"})
        repo.git("-C", library, "add", ".")
        repo.git("-C", library, "commit", "-qm", "A change")
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "shop")
    repo.commit({"bench.py": BENCH})
    repo.git("-C", "shop", "checkout", "-q", "HEAD~1")
    before = repo.state()
    assert costs(repo.ab("bench.py", "--old", "main", *COST)) == [(2, 1, "faster")]
    assert repo.state() == before
    repo.git("update-index", "--cacheinfo", f"160000,{'1' * 40},shop")
    repo.git("commit", "-qm", "A commit that was never fetched")
    assert f"run git -C shop fetch origin {'1' * 40}" in repo.shell("ab", "bench.py", "--old", "main").stderr
    repo.git("submodule", "deinit", "-q", "-f", "shop")
    found = repo.ab("bench.py", "--old", "main", "--format", "json", status=1)
    assert any("submodule shop of the old side was not filled" in note for note in found["notes"])


def test_two_copies_of_headrace_run_their_own_suite_once_they_are_compiled(headrace):
    suite = HEADER + BENCH.replace("import shop", "from headrace._loading import shop")
    for side, cost in (("a", 1), ("b", 2)):
        files = {"_suites/__init__.py": "", "_suites/loader.py": suite, "_loading/shop.py": f"COST = {cost}"}
        write(headrace.folder / side / "src/headrace", files | {"_loading/__init__.py": ""})
        shutil.copy(hr.__file__, headrace.folder / side / "src/headrace")
    words = ("ab", "loader", "--old", "a", "--new", "b", *COST)
    refused = headrace(*words)
    assert refused.returncode == 2
    assert "--old a: this side's Headrace is not compiled" in refused.stderr
    done = headrace(*words, "--setup", "touch src/headrace/_loading/_native.so", "-o", "kept")
    assert costs(json.loads(done.stdout)) == [(1, 2, "slower")]
    assert {path.name for path in (headrace.folder / "kept").iterdir()} == {"old.json", "new.json"}


def test_flags_reach_the_benchmarks_that_have_them_and_paths_are_the_users(repo):
    source = """
@hr.benchmark
def read(state, data: Path):
    state.one_pass([1])
    state.metric("cost", int(data.read_text()) + state.prepared)

@read.prepare
def prepare(run):
    return int(Path("offset").read_text())

@hr.benchmark
def unwanted(state):
    raise RuntimeError
"""
    repo.commit({"bench.py": source, "offset": "1"})
    write(repo.path, {"bench.py": source + BENCH, "shop.py": "COST = 1", "untracked": "10", "offset": "5"})
    flags = ("--data", "untracked", "--n", "7", "--benchmark", "read", "--benchmark", "work")
    found = repo.ab(repo.path / "bench.py", "--old", "main", *flags, *COST)
    assert costs(found) == [(11, 15, "slower")]
    assert [(case["benchmark"], case["params"]) for case in found["added"]] == [("work", {"n": 7})]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("bench.py --old mian", "--old mian: no such folder or git revision"),
        ("bench.py --old docs", "both a folder and a git revision"),
        ("fresh_bench.py --old main", "--old main: fresh_bench.py: no such file on this side"),
        ("loader --old main", "loader: both sides would run the same code"),
        ("bench.py --old main -o result.json", "-o result.json: ab saves old.json and new.json"),
        ("bench.py --old main --rounds 3", "--rounds: no such axis or option; the only axis is --n"),
        ("bench.py --old main --new-setup false", "--new .: the set-up command exited with status 1"),
        ("bench.py --old main --old-python none/python", "--old-python none/python: no such program"),
        ("bench.py --old main --n 1,2,3 --max-pairs 8", "a verdict takes at least 10 for 3 rows"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(repo, words, message):
    repo.commit({"bench.py": BENCH, "shop.py": "COST = 1", "docs/index": ""})
    repo.git("branch", "docs")
    write(repo.path, {"fresh_bench.py": BENCH})
    before = repo.state()
    done = repo.shell("ab", *words.split())
    [line] = [line for line in done.stderr.splitlines() if not line.startswith("setting up")]
    assert (done.returncode, done.stdout) == (2, "")
    assert message in line
    assert repo.state() == before


@pytest.mark.parametrize(
    ("number", "during"),
    [
        (signal.SIGINT, "trial"),
        (signal.SIGINT, "set-up"),
        (signal.SIGTERM, "trial"),
        (signal.SIGKILL, "set-up"),
    ],
)
def test_an_interruption_leaves_no_worktree_and_no_process(repo, number, during):
    stalled = repo.base / "stalled"
    stall = f"touch '{stalled}'; sleep 99"
    repo.commit({"bench.py": f"@hr.benchmark\ndef work(state):\n    os.system({stall!r})"})
    before = repo.state()
    process = repo.shell.start("ab", "bench.py", "--old", "main", *["--setup", stall] * (during == "set-up"))
    while not stalled.exists():
        assert process.poll() is None
        time.sleep(0.02)
    children = psutil.Process(process.pid).children(recursive=True)
    assert len(repo.git("worktree", "list").splitlines()) == 2
    process.send_signal(number)
    assert process.wait(60) == (-number if number == signal.SIGKILL else 128 + number)
    assert "Traceback" not in process.stderr.read()
    deadline = time.monotonic() + (30 if number == signal.SIGKILL else 0.5)
    while any(map(is_alive, children)):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    assert repo.state() == before

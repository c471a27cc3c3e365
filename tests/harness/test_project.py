"""Which files count as the same benchmark, and which commit a run records, in real repositories."""

import subprocess

import pytest

import headrace as hr
from headrace._harness.project import benchmark_id, current_commit
from headrace._harness.target_lookup import parse_target
from headrace._results.file import to_json
from headrace._results.series import BenchmarkId

BENCH = "import headrace as hr\n\n@hr.benchmark\ndef nap(state):\n    state.one_pass([1])\n"


def git(folder, *words):
    command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", *map(str, words)]
    return subprocess.check_output(command, cwd=folder, text=True, stderr=subprocess.DEVNULL).strip()


def repository(folder, first_message="Start"):
    (folder / "perf").mkdir(parents=True)
    for name in ("bench.py", "other.py"):
        (folder / "perf" / name).write_text(BENCH)
    git(folder, "init", "-b", "main")
    git(folder, "add", ".")
    git(folder, "commit", "-m", first_message)
    git(folder, "commit", "--allow-empty", "-m", "Go on")
    return folder


def nap(folder, file="perf/bench.py"):
    return benchmark_id(parse_target(str(folder / file), {}), "nap")


@pytest.fixture
def app(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    return repository(tmp_path / "app")


def test_clones_and_work_trees_are_one_project_and_other_repositories_are_not(app, tmp_path):
    git(app, "clone", app, tmp_path / "clone")
    git(app, "worktree", "add", tmp_path / "task")
    assert nap(app).matches(nap(tmp_path / "clone"))
    assert nap(app).matches(nap(tmp_path / "task"))
    assert nap(tmp_path / "task").project.name == "app"
    assert not nap(app).matches(nap(app, "perf/other.py"))

    before = nap(app)
    app.rename(tmp_path / "moved")
    assert before.matches(nap(tmp_path / "moved"))
    assert not before.matches(nap(repository(app, "Another project in the same place")))


def test_a_shallow_clone_is_known_by_its_remote_however_that_is_spelt(app, tmp_path):
    git(app, "clone", "--depth=1", app.as_uri(), shallow := tmp_path / "runner")
    git(app, "remote", "add", "origin", "git@example.org:Team/app.git")
    git(shallow, "remote", "set-url", "origin", "https://ci:s3cret@example.org:8443/team/app/")
    assert (nap(shallow).project.remote, nap(shallow).project.first_commit) == ("example.org/team/app", None)
    assert nap(app).matches(nap(shallow))
    git(shallow, "remote", "set-url", "origin", "https://example.org/team/other.git")
    assert not nap(app).matches(nap(shallow))


def test_without_git_a_project_is_its_folder_and_a_suite_is_the_same_everywhere(tmp_path, monkeypatch):
    for name in ("one/work", "two/work"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "bench.py").write_text(BENCH)
    plain = nap(tmp_path / "one/work", "bench.py")
    assert not plain.matches(nap(tmp_path / "two/work", "bench.py"))
    assert plain.matches(nap(repository(tmp_path / "one"), "work/bench.py"))

    suite = benchmark_id(parse_target("loader", {"loader": "any.module"}), "nap")
    assert not suite.matches(plain)
    monkeypatch.chdir(tmp_path / "one")
    assert suite.matches(benchmark_id(parse_target("loader::nap", {"loader": "any.module"}), "nap"))


def test_a_commit_is_dirty_when_tracked_code_changed_or_the_benchmark_is_not_tracked(app):
    (app / "results.json").write_text("{}")
    clean = current_commit(app, "perf/bench.py")
    assert (clean.id, clean.branch, clean.dirty) == (git(app, "rev-parse", "HEAD"), "main", False)
    assert clean.date.timestamp() == int(git(app, "log", "-1", "--format=%ct"))
    (app / "perf/new.py").write_text(BENCH)
    assert current_commit(app, "perf/new.py").dirty
    (app / "perf/other.py").write_text("")
    assert current_commit(app, "perf/bench.py").dirty


def test_a_run_records_its_project_and_is_dirty_once_resumed_at_another_commit(app, tmp_path):
    git(app, "remote", "add", "origin", "https://ci:s3cret@example.org/team/app.git")
    options = {"output": tmp_path / "run.json", "resume": True}
    first = hr.run(app / "perf/bench.py", rounds=1, **options)
    assert BenchmarkId.of(first, "nap") == nap(app)
    assert (first.file, first.commit.dirty) == ("perf/bench.py", False)
    assert "s3cret" not in to_json(first)
    git(app, "commit", "--allow-empty", "-m", "Later")
    resumed = hr.run(app / "perf/bench.py", rounds=2, **options)
    assert (resumed.commit.id, resumed.commit.dirty) == (first.commit.id, True)

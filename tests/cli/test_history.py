"""`headrace history`, on real repositories and on files that only name their commits."""

import json
import shlex
import shutil
import subprocess
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

import pytest

from headrace._cli import main
from headrace._harness.project import current_commit
from headrace._results.case import Case
from headrace._results.file import load, to_json
from headrace._results.project import Commit, Project
from headrace._results.run import BenchmarkRecord, Run
from headrace._results.trial import Measurement, Trial

SAMPLES = Path(__file__).parents[1] / "results"
MACHINE = load(SAMPLES / "version-2.json").machine
START = datetime(2026, 1, 1, tzinfo=UTC)


class Runs:
    def __init__(self, folder, capsys):
        self.folder, self._capsys, self._numbers = folder, capsys, count()
        self.project = Project(name="app", folder="/gone/app", first_commit="a1")
        folder.mkdir()

    def add(self, commit, seconds, *, trial=None, items=None, name="nap", **facts):
        number = next(self._numbers)
        measurement = Measurement(name="time", samples=[seconds], items=items)
        case = Case(
            benchmark=name, trials=[Trial(status="ok", measurements=[measurement], **trial or {})] * 2
        )
        facts = {"project": self.project, "file": "bench.py", "machine": MACHINE} | facts
        run = Run(started=START + timedelta(hours=number), commit=commit, cases=[case], **facts)
        (self.folder / f"{number}.json").write_text(to_json(run))

    def __call__(self, *flags, status=0):
        assert main(["history", "--runs", str(self.folder), *flags]) == status
        return self._capsys.readouterr()

    def series(self, *flags):
        return json.loads(self("--format", "json", *flags).out)

    def steps(self, *flags):
        return [(s["commit"], round(s["ratio"], 3)) for each in self.series(*flags) for s in each["steps"]]


@pytest.fixture
def runs(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("COLUMNS", raising=False)
    return Runs(tmp_path / "runs", capsys)


def commit(number, **fields):
    return Commit(**{"id": sha(number), "date": START + timedelta(days=number), "branch": "main"} | fields)


def sha(number):
    return f"{number:02x}" * 20


def git(folder, *words):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.org", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True)


@pytest.mark.parametrize("source", ["git", "depths", "parents"])
def test_commits_are_in_their_own_order_and_a_merged_branch_is_no_step(runs, tmp_path, monkeypatch, source):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2026-01-01T00:00:00Z")
    git(tmp_path, "init", "-b", "main", app := tmp_path / "app")
    runs.project = Project(name="app", folder=str(app), first_commit="a1")

    def made(*words):
        git(app, *words or ("commit", "--allow-empty"), "-m", str(next(runs._numbers)))
        return current_commit(app)

    line = [made() for _ in range(5)]
    git(app, "switch", "-c", "feature")
    feature = [made() for _ in range(3)]
    git(app, "switch", "main")
    line += [made(), made("merge", "--no-ff", "feature"), made()]
    lost = {"git": {"depth": None, "parent": None}, "depths": {"parent": None}, "parents": {"depth": None}}
    for place in (7, 0, 5, 2, 6, 3, 3, 1, 4):
        detached = {"branch": None} if place == 1 else {}
        runs.add(line[place].model_copy(update=lost[source] | detached), 2 if place >= 4 else 1)
    for each in feature:
        runs.add(each, 9)
    if source != "git":
        shutil.rmtree(app)

    (series,) = runs.series()
    assert [point["commit"] for point in series["points"]] == [each.id for each in line]
    assert [point["trials"] for point in series["points"]] == [2, 2, 2, 4, 2, 2, 2, 2]
    assert (runs.steps(), series["left_out"]) == ([(line[4].id, 2)], {"other_branch": 3})
    assert "headrace bisect" not in runs().out
    assert runs.series("--branch", "feature")[0]["points"][-1]["commit"] == feature[-1].id
    assert "no run is of a clean commit on 'nope'" in runs("--branch", "nope", status=2).err


@pytest.mark.parametrize(
    "change",
    [
        lambda n: {"commit": commit(n, dirty=True)},
        lambda n: {"commit": commit(n, branch="feature")},
        lambda n: {"commit": commit(n, branch=None)},
        lambda n: {"commit": None},
        lambda n: {"side": "new"},
        lambda n: {"machine": MACHINE.model_copy(update={"cores": 99})},
        lambda n: {"machine": MACHINE.model_copy(update={"python": "3.99.0"})},
        lambda n: {"benchmarks": {"nap": BenchmarkRecord(inputs={"/data": "new"})}},
        lambda n: {"project": Project(name="app", folder="/other/app", first_commit="b2")},
        lambda n: {"items": 20},
    ],
)
def test_only_the_code_makes_a_step(runs, change):
    usual = {
        "benchmarks": {"nap": BenchmarkRecord(inputs={"/data": "old"})},
        "trial": {"probe_seconds": 0.001},
    }
    for n in range(12):
        runs.add(
            **usual
            | {"commit": commit(n), "seconds": 1 + (n >= 6), "items": 10}
            | (change(n) if n >= 6 else {})
        )
    assert runs.steps() == []
    for n in range(6, 12):
        runs.add(commit(n + 6), 2, items=10, **usual)
    assert [ratio for _, ratio in runs.steps()] == [2]


@pytest.mark.parametrize(("probe", "steps"), [(1.9, []), (1.2, [(sha(6), 2)]), (0.5, [(sha(6), 2)])])
def test_a_step_that_the_probe_shares_is_the_machines(runs, probe, steps):
    for n in range(12):
        runs.add(commit(n), 1 + (n >= 6), trial={"probe_seconds": probe if n >= 6 else 1})
    assert runs.steps() == steps
    assert ("Put down to the machine" in runs().out) == (not steps)


def test_amendments_of_one_commit_are_a_history_until_one_of_them_has_a_child(runs):
    for n in (5, 4, 3, 2, 1, 0):
        runs.add(commit(n, depth=7, parent=sha(99)), 1 + (n >= 3))
    assert runs.steps() == [(sha(3), 2)]
    runs.add(commit(6, depth=8, parent=sha(4)), 2)
    assert [point["commit"] for point in runs.series()[0]["points"]] == [sha(4), sha(6)]


def test_the_worst_standing_slowdown_comes_first_and_filters_choose(runs):
    levels = {"flat": [1, 1, 1], "mended": [1, 5, 1], "mild": [1, 1, 1.2], "bad|name": [1, 2, 2]}
    for n in range(12):
        for name, own in levels.items():
            runs.add(commit(n, parent=sha(n - 1) if 0 < n < 6 else None), own[n // 4], name=name)

    def names(*flags):
        return [each["benchmark"] for each in runs.series(*flags)]

    assert names() == ["bad|name", "mild", "mended", "flat"]
    assert names("--verdict", "faster,same") == ["mended", "flat"]
    assert names("--benchmark", "m*", "--threshold", "mild=30%", "--verdict", "slower") == ["mended"]
    printed = runs().out
    assert "▁▁▁▁████████" in printed
    assert "2.00× (slower)   0404040\n" in printed
    (command,) = [shlex.split(line) for line in printed.splitlines() if "headrace bisect" in line]
    assert command[2:] == ["bench.py", "--good", sha(7)[:12], "--bad", sha(8)[:12], "--benchmark", "mild"]
    markdown = runs("--format", "markdown").out
    assert markdown.startswith("**4 steps in 3 of 4 series: 3 slower, 1 faster.**")
    assert "| bad\\|name | 12 |" in markdown
    assert len(runs("--format", "csv").out.splitlines()) == 49
    for flag in ("--benchmark=nope", "--axis=n=1", "--verdict=nope", "--metric=nope"):
        assert runs(flag, status=2).err.startswith(f"headrace: {flag.partition('=')[0]}: ")


def test_a_metric_has_steps_and_a_rate_has_the_ratio_of_its_times(runs):
    for n in range(8):
        runs.add(
            commit(n),
            1 if n < 5 else 4,
            items=10 + 10 * (n >= 5),
            trial={"peak_memory": 300 if n < 3 else 100},
        )
    assert runs.steps() == [(sha(5), 2)]
    assert runs.steps("--metric", "memory") == [(sha(3), 0.333)]


def test_other_tools_and_version_1_have_a_history_and_a_damaged_file_is_named(runs):
    for n in range(8):
        date, seconds = commit(n).date.isoformat(), 1 + (n >= 4)
        for python, factor in (("3.11", 1), ("3.12", 5 / seconds)):
            saved = {
                "machine_info": {"python_version": f"{python}.1"},
                "commit_info": {"id": sha(n), "time": date, "branch": "main", "dirty": False},
                "benchmarks": [{"name": "test_nap", "stats": {"mean": seconds * factor}}],
            }
            (folder := runs.folder / f"Linux-CPython-{python}-64bit").mkdir(exist_ok=True)
            (folder / f"{9 - n:04}.json").write_text(json.dumps(saved))
        metadata = {"name": "perf", "commit_id": sha(n), "commit_date": date}
        saved = {
            "version": "1.0",
            "metadata": metadata,
            "benchmarks": [{"runs": [{"values": [1 / seconds]}]}],
        }
        (runs.folder / f"pyperf-{n}.json").write_text(json.dumps(saved))
    for name in ("version-1.json", "version-1-ab.json"):
        shutil.copy(SAMPLES / name, runs.folder)
    (runs.folder / "cut.json").write_text('{"format": "headr')

    assert runs.steps() == [(sha(4), 2), (sha(4), 0.5)]
    assert [point["runs"] for point in runs.series()[-1]["points"]] == [["version-1.json"]]
    assert "cut.json: the file is cut off" in runs("--format", "json").err
    assert "cut.json: the file is cut off" in runs().out
    assert "1 run from ab" in runs().out


def test_a_folder_without_results_gets_one_line(runs):
    def complaint():
        out, err = runs(status=2)
        assert (out, err.count("\n")) == ("", 1)
        return err

    assert "holds no result files" in complaint()
    (runs.folder / "a.json").write_text("")
    assert "a.json: the file is empty" in complaint()
    shutil.rmtree(runs.folder)
    assert "no such folder" in complaint()

"""`headrace bisect`, on real git repositories. The code under test states its cost, so no clock decides."""

import json
import math
import signal
import time
from contextlib import closing
from functools import cache

import psutil
import pytest

from headrace._cli import main
from headrace._harness.bisection.builds import Builds
from headrace._harness.bisection.evidence import Step
from headrace._harness.bisection.history import History
from headrace._harness.bisection.search import Search

from .repositories import BENCH, Repository, is_alive, write

COST = ("--max-pairs", "8", "--metric", "cost:lower")


class Commits(Repository):
    def add(self, files, subject="A change"):
        write(self.path, files)
        self.git("add", ".")
        self.git("commit", "--allow-empty", "-qm", subject)
        return self.git("rev-parse", "HEAD").strip()

    def costs(self, *costs):
        return [self.add({"shop.py": f"COST = {cost}"}) for cost in costs]

    def bisect(self, *words, status=0):
        done = self.shell("bisect", *COST, "--format", "json", *words)
        assert done.returncode == status, done.stdout + done.stderr
        return json.loads(done.stdout)


@pytest.fixture
def repo(headrace):
    return Commits(headrace)


def test_the_culprit_is_found_past_broken_commits_and_a_changed_benchmark(repo):
    good = repo.add({"bench.py": BENCH, "shop.py": "COST = 1"})
    repo.add({"bench.py": BENCH.replace("* n", "* n * 10")})
    culprit = repo.add({"shop.py": "COST = 2"}, "Slow [red]down\x1b[2J")
    unbuildable = repo.add({"shop.py": "COST = 2", "broken": ""})
    (repo.path / "broken").unlink()
    repo.costs(2, 2, 2)
    repo.git("bisect", "start", "--no-checkout", "HEAD", good)
    write(repo.path, {"shop.py": "COST = 99"})
    before, log = repo.state(), repo.base / "log"
    setup = f"git rev-parse HEAD >> '{log}'; test ! -e broken"
    done = repo.shell("bisect", "bench.py", "--good", good, "--bad", "main", "--setup", setup, *COST)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.splitlines()[:3] == [
        f"{culprit} made it worse.",
        "  Subject: Slow [red]down\\x1b[2J",
        "  Author:  A",
    ]
    assert "2.00× (2.00–2.00, 8 pairs)" in done.stdout.splitlines()[3]
    assert f"Skipped {unbuildable[:7]}: the set-up command exited with status 1" in done.stdout
    assert "every commit ran the version of main" in done.stdout
    built = log.read_text().split()
    assert len(set(built)) == len(built)
    assert repo.state() == before


def test_a_benchmark_that_came_later_runs_on_the_good_commit_and_may_show_nothing(repo):
    good = repo.add({"shop.py": "COST = 1"})
    repo.add({"benchmarks/bench.py": "import helper" + BENCH, "benchmarks/helper.py": ""})
    found = repo.bisect("benchmarks/bench.py", "--good", good, status=3)
    assert (found["commit"], found["outcome"], found["candidates"]) == (None, "not slower", [])


class StatedCosts:
    """A bench on which a commit costs twice as much for each of its files whose name starts with "slow"."""

    def __init__(self, repo):
        self.cost = cache(lambda commit: repo.git("ls-tree", commit).count("\tslow") * math.log(2))

    def pair(self, old, new):
        return self.cost(new) - self.cost(old)

    def keep(self, commits):
        pass


@pytest.mark.parametrize("where", ["branch", "merge", "main"])
def test_the_culprit_is_found_on_either_side_of_a_merge_or_in_it(repo, monkeypatch, where):
    def add(place):
        return repo.add({f"slow-{place}" if place == where else place: ""}, place)

    repo.add({"slow-long-ago": ""})
    repo.git("checkout", "-qb", "feature")  # It lacks the speed-up that the good commit has.
    commits = {place: add(place) for place in ("early", "branch", "late")}
    repo.git("checkout", "-q", "main")
    repo.git("rm", "-q", "slow-long-ago")
    good, commits["main"] = add("good"), add("main")
    repo.git("merge", "-q", "--no-commit", "feature")
    commits["merge"], bad = add("merge"), add("bad")
    monkeypatch.chdir(repo.path)
    bench = StatedCosts(repo)
    whole = Step.of([bench.pair(good, bad)] * 10, 60)
    finding = Search(bench, History(), good, bad, whole, 60, lambda _: None).run()
    assert (finding.outcome, finding.candidates) == ("found", [commits[where]])
    assert finding.merge == (commits["merge"] if where == "branch" else None)


def test_the_least_wanted_worktrees_make_room(repo, monkeypatch):
    commits = repo.costs(*range(9))
    monkeypatch.chdir(repo.path)
    with closing(Builds(None, repo.path, repo.base / "tmp", None)) as builds:
        builds.wanted = commits[2:4]
        for commit in commits:
            builds.check_out(commit)
        assert set(builds.held) >= {*commits[:4], commits[-1]}
        assert len(repo.git("worktree", "list").splitlines()) == 1 + 6
    assert len(repo.git("worktree", "list").splitlines()) == 1


def test_a_broken_commit_before_the_culprit_leaves_two_candidates(repo):
    write(repo.base, {"bench.py": BENCH})
    good, broken, bad = repo.costs(1, "1 / 0", 2)
    found = repo.bisect("../bench.py", "--good", good, "--bad", bad, status=3)
    assert (found["commit"], found["outcome"]) == (None, "skipped")
    assert [commit["id"] for commit in found["candidates"]] == [broken, bad]
    assert "ZeroDivisionError" in found["skipped"][0]["reason"]


def test_a_slowdown_within_the_benchmarks_file_is_found_between_neighbours(repo):
    good = repo.add({"bench.py": BENCH, "shop.py": "COST = 1"})
    bad = repo.add({"bench.py": BENCH.replace("* n", "* n * 2")})
    found = repo.bisect("bench.py", "--good", good)
    assert (found["commit"], found["pairs"]) == (bad, 8)
    assert "each commit ran its own version" in found["notes"][0]
    assert "That step changes bench.py" in found["notes"][1]


def test_of_two_cases_the_slower_is_followed(repo):
    good = repo.add({"bench.py": BENCH.replace("* n", "** n"), "shop.py": "COST = 1"})
    repo.costs(2)
    done = repo.shell("bisect", "bench.py", "--good", good, "--n", "0,2", "--max-pairs", "9", *COST[2:])
    assert "work n=2 (cost) is worse, 1 to 4" in done.stdout.replace(".00", "")
    assert "the clearest of 2 rows" in done.stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--good main --bad main~1", "--good main comes after --bad main~1"),
        ("--good main --bad HEAD", "are the same commit"),
        ("--good lone --bad main", "share no history"),
        ("--good fork --bad main", "start where they part"),
        ("--good mian", "--good mian: no such git revision"),
        ("--good main~1 --python none/python", "--python none/python: no such program"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(repo, monkeypatch, capsys, words, message):
    repo.add({"bench.py": BENCH, "shop.py": "COST = 1"})
    for branch, parents in (("lone", ()), ("fork", ("-p", "HEAD"))):
        repo.git("branch", branch, repo.git("commit-tree", "HEAD^{tree}", "-m", branch, *parents).strip())
    repo.costs(2)
    before = repo.state()
    monkeypatch.chdir(repo.path)
    assert main(["bisect", "bench.py", *words.split()]) == 2
    [line] = "".join(capsys.readouterr()).splitlines()
    assert message in line
    assert repo.state() == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interruption_leaves_no_worktree_and_no_process(repo, number):
    stalled = repo.base / "stalled"
    good = repo.add(
        {"bench.py": f"@hr.benchmark\ndef work(state):\n    os.system(\"touch '{stalled}'; sleep 99\")"}
    )
    repo.add({})
    before = repo.state()
    process = repo.shell.start("bisect", "bench.py", "--good", good)
    while not stalled.exists():
        assert process.poll() is None
        time.sleep(0.02)
    children = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(number)
    assert process.wait(60) == (-number if number == signal.SIGKILL else 128 + number)
    deadline = time.monotonic() + 30
    while any(map(is_alive, children)):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    assert repo.state() == before

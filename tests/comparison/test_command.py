import csv
import io
import json
import re
from pathlib import Path

import pytest

import headrace as hr
from headrace._cli import main
from headrace._results.file import save

HOSTILE = "=cmd()|<b>[red]\x1b[2J"


@pytest.fixture
def compare(make, tmp_path, monkeypatch, capsys):
    """The command, on two files that have one of everything."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("COLUMNS", raising=False)
    both = [
        make.case(HOSTILE, 3e-9),
        make.case("noisy", [1.0, 1.4, 1.9]),
        make.mishap("gpu", "skipped", "no GPU"),
    ]
    old = [make.case("sort", 1e-3, params={"n": n}) for n in (10, 20)] + [
        make.case("gone"),
        make.case("breaks"),
    ]
    new = [make.case("sort", n * 1e-4, params={"n": n}) for n in (10, 20)]
    save(make.run(*old, *both), tmp_path / "old.json")
    save(make.run(*new, *both, make.case("fresh"), make.mishap("breaks", "failed")), tmp_path / "new.json")

    def run(*options, files=("old.json", "new.json")):
        return main(["compare", *files, *options]), *capsys.readouterr()

    return run


@pytest.mark.parametrize("format", ["table", "markdown"])
def test_the_table_accounts_for_every_case(compare, format):
    status, printed, _ = compare("--format", format)
    words = " ".join(printed.replace(" | ", " ").split())
    assert status == 0
    assert re.search(r"20 1.00 ms ±0.4% 2.00 ms ±0.4% \+1.00 ms 2.00× 1.9\d–2.0\d slower", words)
    for expected in (
        r"added:? fresh",
        r"removed:? gone",
        r"skipped:? gpu: skipped in both runs: no GPU",
        r"failed:? breaks: was ok, now failed: it broke",
        r"inconclusive¹ .*¹ Longer recordings",
        "not protected against drift",
        "1 slower, 2 same, 1 inconclusive. Geometric mean of new over old: 1.19×",
    ):
        assert re.search(expected, words)
    assert "\x1b" not in printed
    assert (r"=cmd()\|&lt;b&gt;\[red\]" if format == "markdown" else "=cmd()|<b>[red]") in printed


def test_a_sweep_skipped_for_one_reason_gets_one_line(make, tmp_path, capsys):
    sweep = [make.mishap("load", "skipped", "no DALI", library="dali", n=n) for n in range(12)]
    other = make.mishap("load", "skipped", "no FFCV", library="ffcv", n=1)
    file = tmp_path / "run.json"
    save(make.run(make.case("sort"), *sweep, other), file)
    main(["compare", str(file), str(file)])
    words = " ".join(capsys.readouterr().out.split())
    assert "load library=dali, 12 cases: skipped in both runs: no DALI" in words
    assert "load library=ffcv n=1: skipped in both runs: no FFCV" in words
    assert words.count("no DALI") == 1
    assert len(hr.compare(file, file).skipped) == 13


def test_a_narrow_terminal_gets_whole_numbers_in_two_tables(compare, monkeypatch):
    monkeypatch.setenv("COLUMNS", "50")
    printed = compare("--benchmark", "sort")[1]
    assert max(map(len, printed.splitlines())) <= 50
    assert re.search(r"\+1.00 ms\n.*2.00×", printed, re.DOTALL)


def test_json_is_what_python_gets(compare):
    document = json.loads(compare("--format", "json")[1])
    assert document == hr.compare("old.json", "new.json").to_dict()
    promised = {"benchmark": "sort", "params": {"n": 20}, "measurement": "time", "old": 1e-3, "new": 2e-3}
    assert document["rows"][1].items() >= (promised | {"ratio": 2, "verdict": "slower"}).items()
    assert [case["benchmark"] for case in document["added"] + document["removed"]] == ["fresh", "gone"]


def test_csv_has_every_case_and_no_formula(compare):
    _, printed, notes = compare("--format", "csv")
    lines = list(csv.DictReader(io.StringIO(printed)))
    assert [line["verdict"] for line in lines] == [
        *("same", "slower", "same", "inconclusive", "added", "removed", "skipped", "failed")
    ]
    assert (lines[1]["n"], float(lines[1]["ratio"])) == ("20", 2)
    assert lines[2]["benchmark"].startswith("'=cmd()")
    assert "drift" in notes


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("--benchmark sort", 1),
        ("--benchmark sort --verdict same", 1),
        ("--benchmark sort --axis n=10", 0),
        ("--benchmark sort --threshold sort=150%", 0),
        ("--benchmark breaks", 1),
        ("--benchmark noisy --benchmark gpu --benchmark fresh", 0),
        ("--benchmark noisy --benchmark gone", 3),
        ("--benchmark noisy --benchmark gone --allow-undecided", 0),
        ("--benchmark gone --allow-undecided", 1),
        ("--benchmark sort --axis n=10 --verdict slower", 0),
    ],
)
def test_the_gate(compare, options, status):
    assert compare("--fail-if-slower", *options.split())[0] == status


def test_the_gate_trips_when_nothing_was_compared(compare):
    options = ("--benchmark", "g*", "--benchmark", "fresh", "--format", "json")
    assert compare(*options)[0] == 0
    status, printed, complaint = compare(*options, "--fail-if-slower")
    assert json.loads(printed)["summary"].items() >= {"regressed": False, "passed": False}.items()
    assert (status, "no case has a figure on both sides" in complaint) == (1, True)


@pytest.mark.parametrize(
    ("old", "new", "cells"),
    [
        (0.4, 0.03999999, "400 ms 40.0 ms -360 ms 0.10×"),
        (1.0, 1e-9, "1.00 s 1.00 ns -1.00 s <0.0001×"),
        (1e-9, 1.0, "1.00 ns 1.00 s +1.00 s >10,000×"),
        (1e-5, 1e-7, "10.0 µs 100 ns -9.90 µs 0.010×"),
        (100e-9, 99e-9, "100 ns 99.0 ns -1.0 ns 0.99×"),
        (262e-9, 261.4e-9, "262 ns 261 ns -0.6 ns 1.00×"),
        (1e-8, 1e-8, "10.0 ns 10.0 ns 0.0 ns 1.00×"),
        (1.0, 9.999, "1.00 s 10.0 s +9.00 s 10.0×"),
    ],
)
def test_numbers_read_well(make, compare, tmp_path, old, new, cells):
    save(make.foreign(old), tmp_path / "old.json")
    save(make.foreign(new), tmp_path / "new.json")
    assert cells in " ".join(compare()[1].split())


@pytest.mark.parametrize(
    "words", ["old.json absent.json", "old.json", "old.json new.json --axis n", ". new.json"]
)
def test_bad_input_gets_one_line(compare, words):
    status, printed, complaint = compare(files=words.split())
    assert (status, printed, complaint.count("\n")) == (2, "", 1)


def test_a_table_says_what_a_time_is_for_and_leaves_out_unset_axes(capsys):
    race = str(Path(__file__).parents[1] / "results/version-1.json")
    assert main(["compare", race, race, "--format", "markdown"]) == 0
    printed = capsys.readouterr().out
    assert "| old (per image) | new (per image) |" in printed
    assert "### loader samples=128" in printed
    assert {row.per for row in hr.compare(race, race).rows} == {"image"}

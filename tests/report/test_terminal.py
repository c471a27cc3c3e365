import re

import pytest
from rich.cells import cell_len
from rich.text import Text

from headrace._report.units import number, quantity
from headrace._results.run import Run


@pytest.mark.parametrize("terminal", [False, True])
@pytest.mark.parametrize("width", [50, 80, 100, 120])
def test_the_loader_race_fits_with_every_number_whole(loader_race, table, width, terminal):
    lines = Text.from_ansi(table(loader_race, width, terminal)).plain.splitlines()
    assert max(map(cell_len, lines)) <= width
    assert sum(line.startswith("─") for line in lines) == (1 if width >= 80 else 3)
    for row in loader_race.rows():
        own = " ".join(line for line in lines if re.match(rf"\d=? +{row['params']['library']}[¹² ]", line))
        shown = [float(word.replace(",", "")) for word in own.split() if re.fullmatch(r"[\d,.]+", word)]
        metrics = row["metrics"]
        for figure in (row["rate"], metrics["peak_memory"] / 1e6, metrics["first_batch"] * 1e3):
            assert pytest.approx(figure, rel=0.005) in shown


def test_caveats_phases_and_notes_stand_under_the_table(loader_race, table):
    text = table(loader_race)
    assert "loader  data=synthetic  samples=128" in text
    assert "turboloader¹" in text
    assert "¹  does different work" in text
    assert re.search(r"phases  headrace, per image: read [\d.]+ µs \(4%\), decode", text)
    assert "note  The data is synthetic" in text


def test_a_row_is_named_by_its_words_and_then_its_other_settings(timed, table):
    def ending(*knobs):
        return table(Run(cases=[timed("b", n, own) for n, own in enumerate(knobs, 1)])).splitlines()[-1]

    mixed = [{"library": "a", "size": "auto"}, {"library": "a", "size": 2}, {"library": "b", "size": 2}]
    assert re.fullmatch(r"a \(size=auto\) is fastest .* as fast as a \(size=2\)\.", ending(*mixed))
    assert re.fullmatch(r"size=1 is fastest .* as fast as size=2\.", ending({"size": 1}, {"size": 2}))


def test_a_library_whose_cases_are_all_skipped_is_named_once(timed, table):
    cases = [timed("b", None, {"library": "a", "size": n}, blocked="absent") for n in (1, 2)]
    cases += [timed("b", 1, {"library": "b", "size": 1})]
    cases += [timed("b", None, {"library": "b", "size": 2}, blocked="absent")]
    assert "skipped  a, b (size=2): absent" in table(Run(cases=cases))


def test_the_last_sentence_says_what_won_and_how_surely(case, table):
    def ending(*cases):
        return table(Run(cases=list(cases))).splitlines()[-1]

    fast, slow = case("fast", [1, 1, 1, 1, 2]), case("slow", [4] * 5)
    assert ending(slow, fast) == "fast is fastest at 1.00 s per call: 4.00× (2.00–4.00) as fast as slow."
    assert ending(fast, case("also", [1.5] * 5), slow).startswith("fast and also are tied for fastest")
    assert "as fast as slow, the next with no caveat" in ending(
        fast, slow, case("cheat", [3] * 5, caveats=["c"])
    )
    assert ending(case("a", [1]), case("b", [2])).startswith("From one round, which gives no intervals, a is")
    assert "too close to call" in ending(case("a", [1]), case("b", [1.1]))
    assert ending(slow, case("cheat", [1], status="wrong")).startswith("Only slow could be ranked")
    assert ending(case("a", [1], status="failed")).startswith("Nothing won")
    assert "no winner" in ending(case("a", [1], size=1), case("a", [2], size=2))
    assert ending().startswith("Nothing could run")


def test_workloads_without_rivals_share_a_table_but_no_ranks_or_speed_ups(case, table):
    text = table(Run(cases=[case("a", [1], size=10), case("a", [2], size=20)]))
    assert re.findall(r"^ *(\d+) +([\d.]+)$", text, re.MULTILINE) == [("10", "1.00"), ("20", "2.00")]


def test_every_case_that_is_not_ok_is_shown_with_its_reason(case, table):
    statuses = ["skipped", "failed", "timeout", "wrong"]
    cases = [case(f"is-{status}", [1], status=status, reason=f"why {status}") for status in statuses]
    text = table(Run(cases=[*cases, case("waiting", [])]))
    assert all(f"{status}  is-{status}: why {status}" in text for status in statuses)
    assert "waiting: not run yet" in text
    assert "–  is-wrong (wrong)" in text


def test_users_text_stays_text_and_columns_stay_straight(case, table):
    names = ["[red]x[/blue]", "\x1b]0;title\x07\x9b2J", "two\nlines", "画像 :smile:", "\udce9\u202e"]
    text = table(Run(cases=[case(name, [n + 1], caveats=[name]) for n, name in enumerate(names)]))
    assert all(line.isprintable() for line in text.split("\n"))
    assert all(shown in text for shown in ["[red]x[/blue]", r"\x1b]0;title\x07", "two lines", "画像 :smile:"])
    assert len({cell_len(line) for line in text.splitlines() if line.endswith("×")}) == 1


def test_numbers_keep_three_digits_in_a_fitting_unit():
    values = [0, 9.996, 123456.7, -0.5, 0.002, 3e-6]
    assert list(map(number, values)) == ["0", "10.0", "123,457", "-0.500", "0.002", "3.00e-06"]
    measures = [(1.04e-7, "s"), (125, "s"), (2.5e9, "B/s"), (25e3, "images/s"), (3e6, "items/s")]
    expected = ["104 ns", "125 s", "2.50 GB/s", "25,000 images/s", "3.00 M items/s"]
    assert [quantity(*measure) for measure in measures] == expected


def test_the_phases_of_several_rows_are_a_table_named_by_what_tells_rows_apart(table):
    def case(library, algorithm, layout, seconds):
        measurements = [{"name": "time", "samples": [seconds]}]
        phases = {"first_half": seconds / 4, "rest": seconds * 3 / 4}
        knobs = {"library": library, "algorithm": algorithm, "layout": layout}
        trial = {"status": "ok", "measurements": measurements, "phases": phases}
        return {"benchmark": "conv", "knobs": knobs, "trials": [trial]}

    cases = [case("a", "fft", "x", 0.004), case("a", "direct", "x", 0.008), case("b", "fft", "y", 0.016)]
    text = " ".join(table(Run.model_validate({"cases": cases})).split())
    assert "a direct 8.00 2.00 25% 6.00 75%" in text
    assert "a fft is fastest" in text

"""The table that any benchmark gets for a fact of the kind `breakdown`."""

import re

import pytest

from headrace._report.markdown import to_markdown
from headrace._report.views import run_view
from headrace._results.run import Run


@pytest.fixture
def run_with(timed):
    def make(**shares):
        facts = {name: {"breakdown": {"of": "query", "shares": own}} for name, own in shares.items()}
        return Run(cases=[timed("b", n / 10, {"db": db}, facts=facts[db]) for n, db in enumerate(shares, 1)])

    return make


def test_each_case_has_a_column_with_its_share_of_its_own_time(run_with, table):
    run = run_with(one={"join": 1}, two={"scan": 0.25, "join": 0.75})
    (section,) = [each for each in run_view(run, {})["sections"] if each["id"] == "breakdown"]
    assert section["title"] == "Time by query"
    rows = [row["cells"] for row in section["tables"][0]["rows"]]
    assert rows == [["scan", "", "50.00"], ["join", "100.00", "150.00"]]
    assert "| join | 100.00 | 150.00 |" in to_markdown(run)
    assert re.search(r"\njoin +100\.00 +150\.00\n", table(run))


def test_a_terminal_adds_up_the_cheapest_parts(run_with, table):
    text = table(run_with(one={f"q{n}": n / 210 for n in range(1, 21)}))
    assert re.findall(r"^q(\d+) ", text, re.MULTILINE) == [str(n) for n in range(10, 21)]
    assert re.search(rf"\nthe other 9 +{100 * 45 / 210:.2f}\n", text)


@pytest.mark.parametrize("shares", [None, [], {}, {"join": "most"}, {"join": 7}])
def test_a_malformed_fact_gives_no_table(run_with, table, shares):
    assert "query" not in table(run_with(one=shares))

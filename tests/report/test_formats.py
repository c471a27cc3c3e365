import csv
import io
import json

from markdown_it import MarkdownIt

from headrace._report.formats import print_as
from headrace._report.markdown import to_markdown
from headrace._report.spreadsheet import to_csv
from headrace._results.run import Run

PROMISED = {"benchmark", "params", "measurement", "status", "reason", "caveats", "seconds", "per"}
PROMISED |= {"low", "high", "rate", "unit", "phases", "metrics"}


def test_json_has_every_promised_key_and_nulls_for_what_does_not_apply(case, capsys):
    print_as("json", Run(cases=[case("a", [2]), case("b", [1], status="skipped", reason="no GPU")]))
    once, skipped = json.loads(capsys.readouterr().out)
    assert once.keys() == skipped.keys() >= PROMISED
    assert (once["seconds"], once["per"], once["rate"], once["low"], once["high"]) == (
        2,
        "call",
        0.5,
        None,
        None,
    )
    assert {key for key in PROMISED if skipped[key]} == {"benchmark", "params", "status", "reason"}


def test_csv_has_the_same_figures_as_json(loader_race):
    lines = list(csv.DictReader(io.StringIO(to_csv(loader_race))))
    for line, row in zip(lines, loader_race.rows(), strict=True):
        assert (line["library"], float(line["seconds"])) == (row["params"]["library"], row["seconds"])
        assert float(line["metric:peak_memory"]) == row["metrics"]["peak_memory"]
    assert float(lines[0]["phase:decode"]) == loader_race.rows()[0]["phases"]["decode"]


def test_csv_keeps_formulas_as_text_and_negative_numbers_as_numbers(case):
    names = ["=cmd()", "\t@SUM(A1)", 'a,"b"', -3]
    lines = csv.DictReader(io.StringIO(to_csv(Run(cases=[case(name, [1]) for name in names]))))
    assert [line["name"] for line in lines] == ["'=cmd()", "' @SUM(A1)", 'a,"b"', "-3"]


def test_a_markdown_parser_finds_users_text_intact_in_its_own_cell(case):
    names = ["a|b", "<img onerror=x>", "**b** _i_ a_b", "[x](y) `z` \\", "&amp;"]
    run = Run(cases=[case(name, [2**n]) for n, name in enumerate(names)])
    tokens = MarkdownIt().enable("table").parse(to_markdown(run))
    starts = [index for index, token in enumerate(tokens) if token.type == "tr_open"][1:]
    second_cells = [tokens[start + 5].children for start in starts]
    assert [[(part.type, part.content) for part in cell] for cell in second_cells] == [
        [("text", n)] for n in names
    ]

import json
from contextlib import contextmanager

import pytest

from headrace._cli import main
from headrace._declaration import as_json
from headrace._results.file import save
from headrace._results.run import BenchmarkRecord, Run
from headrace.page import (
    Bars,
    Fastest,
    HeatMaps,
    Lines,
    Notice,
    Page,
    Phases,
    Ranking,
    Recommended,
    RunFact,
    SideBySide,
    Speedup,
)

HOSTILE = [
    "<img src=x onerror=alert(1)>",
    "</script><script>alert(1)</script>",
    '<a href="x.html">link</a>',
    "%{x} &lt; $a$ <!--",
    "var(--text)",
]
DRAWN = "[...document.querySelectorAll('.v-plot')].every((plot) => plot.querySelector('.main-svg'))"


@pytest.fixture
def opened(browser, tmp_path):
    """Opens the report of some runs, and fails on any error, dialog or request."""

    @contextmanager
    def open_report(*runs, **settings):
        files, report = [tmp_path / f"<b>{n}.json" for n in range(len(runs))], tmp_path / "report.html"
        for run, file in zip(runs, files, strict=True):
            save(run, file)
        assert main(["report", *map(str, files), "-o", str(report)]) == 0
        page, trouble = browser.new_page(offline=True, **settings), []
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", trouble.append)
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == report.as_uri() or trouble.append(request.url))
        page.goto(report.as_uri())
        yield page
        page.close()
        assert trouble == []

    return open_report


def test_a_report_draws_offline_fits_a_phone_and_follows_the_theme(opened, loader_race):
    with opened(loader_race, viewport={"width": 390, "height": 800}, color_scheme="dark") as page:
        assert page.evaluate(DRAWN)
        assert "Winner" in page.locator(".v-ranked").first.inner_text()
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        dark, light = (
            page.locator(f'.annotation-text[style*="{c}"]').first for c in ("232, 235, 240", "21, 26, 35")
        )
        dark.wait_for()
        page.get_by_role("button", name="Light or dark").click()
        light.wait_for()
        page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        page.get_by_role("button", name="Copy").click()
        page.get_by_role("button", name="Copied").wait_for()
        assert page.evaluate("navigator.clipboard.readText()") == loader_race.command


def test_hostile_names_stay_text(opened, timed):
    cases = [
        timed("b", n * k, {"name": name, HOSTILE[0]: n}) for k, name in enumerate(HOSTILE, 1) for n in (1, 9)
    ]
    record = BenchmarkRecord(notes=HOSTILE, conclusion=HOSTILE)
    generic = Run(cases=cases, command=HOSTILE[1], benchmarks={"b": record})
    tag, script, link = HOSTILE[:3]
    parts = [
        *(
            Notice(tag, when=tag),
            Fastest(script),
            Recommended(link),
            Speedup(tag, over=tag),
            RunFact(tag, tag),
        ),
        *(Ranking(figures={tag: link}), SideBySide(link, tag, values={"1": script}), Phases(script)),
        *(Bars(link, by="name", about=tag), Lines(tag), HeatMaps(rows=tag, columns="name")),
    ]
    declared = BenchmarkRecord(page=as_json(Page(parts, title=script, contender="name")))
    cases = [timed("b", n, {"name": name, tag: n}, phases={link: 1}) for name in (tag, link) for n in (1, 9)]
    with opened(generic, Run(cases=cases, benchmarks={"b": declared})) as page:
        assert page.evaluate(DRAWN)
        assert page.locator("main :is(img, script, b, a:not(nav a))").count() == 0
        first = page.locator("article").first
        labels = " ".join(first.locator(".annotation-text").all_text_contents())
        table = first.locator("table").inner_text()
        assert [name for name in HOSTILE if name not in labels or name not in table] == []
        page.evaluate(
            "Plotly.Fx.hover(document.querySelector('.v-plot'), [{curveNumber: 0, pointNumber: 3}])"
        )
        assert HOSTILE[3] in page.locator(".hovertext").text_content()


def test_paging_filtering_and_choosing_keep_the_focus_and_the_charts(opened, timed):
    cases = [timed("b", 1.1**n, {"name": f"case{n}"}, {"size": size}) for size in (1, 2) for n in range(60)]
    with opened(Run(cases=cases)) as page:
        chart, rows = page.locator(".main-svg").first.element_handle(), page.locator("tbody tr")
        page.get_by_role("button", name="Next").press("Enter")
        assert (rows.count(), page.evaluate("document.activeElement.textContent")) == (10, "Next")
        page.get_by_label("Filter the rows").fill("case5")
        page.get_by_text("11 in all").wait_for()
        assert page.evaluate("document.activeElement.value") == "case5"
        assert chart.evaluate("(chart) => chart.isConnected")
        page.get_by_label("Workload").select_option("2")
        assert page.locator(".v-settings").inner_text() == "size 2"


def test_another_tools_file_is_reported(tmp_path):
    file = tmp_path / "hyperfine.json"
    result = {"command": "sleep 1", "mean": 1.0, "stddev": 0.1, "times": [0.9, 1.1], "exit_codes": [0, 0]}
    file.write_text(json.dumps({"results": [result]}))
    assert main(["report", str(file), "-o", str(tmp_path / "new/report.html")]) == 0
    assert "sleep 1" in (tmp_path / "new/report.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run.json -o run.json", "one of the files"),
        ("run.json -o link.html", "one of the files"),
        ("run.json -o other.json", "ends in .html"),
        ("run.json -o run.json/report.html", "cannot write it"),
        ("absent.json -o report.html", "absent.json"),
        ("-o report.html", "at least one"),
        ("run.json", "--output"),
    ],
)
def test_bad_usage_writes_nothing(arguments, message, tmp_path, monkeypatch, capsys, case):
    monkeypatch.chdir(tmp_path)
    save(Run(cases=[case("a", [1])]), tmp_path / "run.json")
    (tmp_path / "link.html").symlink_to("run.json")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    assert main(["report", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before

"""Results as a cell's output, in a browser that runs no script."""

import pytest

import headrace as hr
from headrace._declaration import as_json
from headrace._harness.diagnosis.advice import Diagnosis
from headrace._results.run import BenchmarkRecord, Run
from headrace.page import Bars, HeatMaps, Lines, Page, Phases, Ranking, SideBySide

HOSTILE = ["<img src=x onerror=alert(1)>", '</style></svg>"><b>&lt;']
OUTSIDE = "<div id=outside class=card><h2>Title</h2><table><tr><td class=muted>1</td></tr></table></div>"
LOOKS = """[document.body, ...document.querySelectorAll('#outside, #outside *')].map(getComputedStyle)
    .map((s) => [s.font, s.color, s.background, s.margin, s.border, s.boxSizing])"""


def html(result):
    return result._repr_mimebundle_()["text/html"]


@pytest.fixture(scope="module")
def page(browser):
    page = browser.new_page(offline=True, java_script_enabled=False)
    yield page
    page.close()


def test_bars_are_as_long_as_their_figures_and_end_at_their_ticks(page, timed):
    page.set_content(html(Run(cases=[timed("b", seconds, {"name": f"n{seconds}"}) for seconds in (1, 4)])))
    short, long = (bar.bounding_box() for bar in page.locator("svg rect").all())
    tick = page.locator("svg text").get_by_text("4", exact=True).bounding_box()
    assert long["width"] == pytest.approx(4 * short["width"], rel=0.01)
    assert long["x"] + long["width"] == pytest.approx(tick["x"] + tick["width"] / 2, abs=2)


def test_names_stay_text_in_every_part(page, timed):
    tag, closer = HOSTILE
    parts = [Ranking(), Bars(closer), Lines(tag), Phases(tag), HeatMaps(rows=tag, columns="name")]
    declared = Page([*parts, SideBySide(closer, tag)], title=closer, contender="name")
    cases = [timed("b", n, {"name": name, tag: n}, phases={tag: 1}) for name in HOSTILE for n in (1, 900)]
    run = Run(cases=cases, benchmarks={"b": BenchmarkRecord(page=as_json(declared), notes=HOSTILE)})
    for result in (run, hr.compare(run, run)):
        page.set_content(html(result))
        assert page.locator("img, b, script").count() == 0
        for part in ("table", ".v-plot"):
            assert closer in " ".join(page.locator(part).all_text_contents())


def test_it_follows_the_dark_theme_and_restyles_nothing_else(page, loader_race):
    page.set_content(f"<!doctype html>{OUTSIDE}")
    plain = page.evaluate(LOOKS)
    for is_light, ink in (("true", "rgb(21, 26, 35)"), ("false", "rgb(232, 235, 240)")):
        page.set_content(
            f'<!doctype html><body data-jp-theme-light="{is_light}">{OUTSIDE}{html(loader_race)}'
        )
        assert page.evaluate(LOOKS) == plain
        assert page.locator(".headrace td").first.evaluate("(cell) => getComputedStyle(cell).color") == ink


def test_a_large_run_gives_a_small_output_that_says_what_it_leaves_out(timed):
    cases = [timed("b", 1 + n, {"n": n}, {"size": size}) for size in range(14) for n in range(60)]
    shown = html(Run(cases=cases))
    assert len(shown) < 1_000_000
    assert "The first 50 of 60" in shown
    assert "2 more workloads" in shown


def test_a_terminal_is_given_only_text():
    found = Diagnosis(0.5, 2, "Add workers.", 0.002, None, 0.001, 40)
    assert found._repr_mimebundle_(include=["text/plain"]) == {"text/plain": repr(found)}
    assert "Add workers." in html(found)

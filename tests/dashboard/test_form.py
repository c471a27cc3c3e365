"""A benchmark's form in a real browser, on users' files."""

import re
import shutil
from pathlib import Path

import pytest

expect = pytest.importorskip("playwright.sync_api").expect

SAMPLE = Path(__file__).parents[1] / "results/version-1.json"
BENCHMARKS = """
from pathlib import Path
from typing import Literal

import headrace as hr

FORM = hr.Form(
    title="Packing",
    sections={"Input": ["folder", "count", "window"], "Method": ["way"]},
    fields={
        "folder": hr.Field("Photos"),
        "count": hr.Field("How many", help="", control="slider", options=[100, 1000, 50_000]),
        "way": hr.Field(help="", control="segments"),
    },
    start={"way": "slow"},
    sweeps={"count": [100, 200]},
    samples={"A sample": "sample.json"},
)

@hr.benchmark(form=FORM)
def pack(
    state,
    folder: Path | None = hr.workload(None),
    count: int = hr.workload(1000),
    window: tuple[int, int] = hr.workload((3, 3)),
    way: Literal["fast", "slow", "absent"] = hr.knob("fast"),
    level: int = hr.knob(1),
):
    state.one_pass(range(count))

@pack.validate
def _has_photos(folder):
    if folder and not any(folder.iterdir()):
        raise ValueError(f"--folder {folder} is empty; fill it, or lower --count")

@pack.requires
def _installed(way):
    return "needs absent, so choose another --way" if way == "absent" else None

@hr.benchmark
def defaults(
    state,
    limit: int | None = hr.workload(None, 10),
    source: Path = hr.workload(Path("/a,b"), Path("/c; d")),
    spec: dict = hr.workload({"a": "; "}, {"b": 2}),
    mode: Literal["x", "y"] | None = hr.knob(None, "x"),
): ...

WIDTHS = {"a": 10, "b": 20, "c": 30}

@hr.benchmark(presets={"all": {"model": ["a", "b", "c"]}})
def merged(state, model: str = hr.workload("a"), width: int = hr.workload(lambda model: WIDTHS[model])): ...
"""
NAP = "import headrace as hr\n@hr.benchmark\ndef {}(state, {}: int = 1):\n    state.one_pass(range(3))\n"


@pytest.fixture(scope="module")
def dashboard(serve, tmp_path_factory):
    folder = tmp_path_factory.mktemp("forms")
    (folder / "forms.py").write_text(BENCHMARKS)
    (folder / "edited.py").write_text(NAP.format("nap", "n"))
    shutil.copy(SAMPLE, folder / "sample.json")
    return serve("forms.py", "edited.py", folder=folder, suites=False)


def box(page, label):
    return page.get_by_role("textbox", name=label, exact=True)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def expect_plan(page, size, flags):
    expect(page.locator(".estimate")).to_contain_text(size)
    expect(page.locator(".plan-details code")).to_have_text(re.compile(rf"\S+ {re.escape(flags)}$"))


def come_back(page):
    """As from another window."""
    page.evaluate("dispatchEvent(new Event('focus'))")


def test_a_users_file_lays_out_its_form_and_offers_its_own_samples(visit, dashboard):
    page = visit(dashboard)
    expect(page.get_by_role("heading", level=1)).to_have_text("Packing")
    expect(page.locator(".form-section h2")).to_have_text(["Input", "Method"])
    expect(page.get_by_role("radio", name="slow")).to_be_checked()
    expect(box(page, "Level")).to_be_hidden()
    page.get_by_role("slider", name="How many").press("End")
    expect_plan(page, "1 case", "--way slow --count 50000")
    expect(page.get_by_role("button", name="Run sweeps")).to_have_attribute("title", "How many: 100, 200")
    button(page, "Load sample results").click()
    expect(page.locator(".run-title")).to_contain_text("Sample results")

    page.get_by_role("link", name="defaults").click()
    expect(page.get_by_text("No runs yet")).to_be_visible()
    expect(button(page, "Load sample results")).to_have_count(0)


def test_numbers_are_read_as_people_type_them(visit, dashboard):
    page = visit(dashboard, refusals=[422])
    count = box(page, "How many")
    count.fill("1,500")
    expect(count).to_have_accessible_description(
        "Choose from 100 to 50000. Commas make a list: 1 and 500. For one number, write 1500."
    )
    count.fill("1,048,576")
    expect(count).to_have_accessible_description(re.compile("commas separate values"))
    count.fill("2,000")
    box(page, "Window").fill("5")
    page.get_by_label("Quick run").check()
    page.get_by_text("More settings").click()
    box(page, "Rounds").fill("3")
    expect_plan(page, "1 case · 3 trials", "--count 2,000 --window 5 --rounds 3 --quick")


def test_an_error_names_controls_stops_the_job_and_ends_with_its_cause(visit, dashboard, tmp_path):
    page = visit(dashboard, refusals=[422])
    photos, empty = box(page, "Photos"), tmp_path / "--count"
    empty.mkdir()
    photos.fill(str(empty))
    with page.expect_response("**/api/jobs"):
        button(page, "Run").click()
    expect(photos).to_have_accessible_description(f"“Photos” {empty} is empty; fill it, or lower “How many”")
    (empty / "1.jpg").touch()
    come_back(page)
    expect(page.locator(".estimate")).to_contain_text("1 case")
    expect(photos).to_have_accessible_description("")

    page.get_by_role("radio", name="absent").check()
    expect(page.locator(".estimate")).to_contain_text("Nothing can run")
    expect(page.get_by_text("absent: needs absent, so choose another “Way”")).to_be_visible()
    expect(button(page, "Run")).to_be_disabled()
    expect(page.get_by_role("button", name="Run sweeps")).to_be_disabled()
    answer = dashboard.api.post(
        "/api/jobs", json={"benchmark": "forms.py::pack", "axes": {"way": ["absent"]}}
    )
    assert (answer.status_code, "needs absent" in answer.json()["errors"][""]) == (422, True)
    assert dashboard.api.get("/api/jobs").json()["jobs"] == []
    page.get_by_role("radio", name="fast").check()
    expect(button(page, "Run")).to_be_enabled()


def test_every_default_survives_an_edit_of_its_field(visit, dashboard):
    page = visit(dashboard, "#/race?id=forms.py::defaults")
    expect(page.locator(".estimate")).to_contain_text("16 cases")
    for label, more in {"Limit": ", 20", "Source": "; /e;f", "Spec": '; {"c": 3}'}.items():
        box(page, label).fill(box(page, label).input_value() + more)
    page.get_by_role("checkbox", name="y").check()
    expect_plan(
        page,
        "81 cases",
        "--limit 'none, 10, 20' --source /a,b --source '/c; d' --source '/e;f' "
        """--spec '{"a": "; "}' --spec '{"b": 2}' --spec '{"c": 3}' --mode none,x,y""",
    )


def test_an_edit_of_a_presets_merged_list_changes_only_its_cases(visit, dashboard):
    page = visit(dashboard, "#/race?id=forms.py::merged")
    width = box(page, "Width")
    page.get_by_label("Preset").select_option("all")
    expect(width).to_have_value("10, 20, 30")
    width.fill("10, 25, 30")
    expect(width).to_have_accessible_description("The cases with 20 get 25.")
    page.reload()
    expect_plan(page, "3 cases", "--preset all --width 20=25")
    for typed, size, flags in [
        ("10, 30", "2 cases", "20="),
        ("7", "3 cases", "7"),
        ("7,8", "6 cases", "7,8"),
    ]:
        width.fill(typed)
        expect_plan(page, size, f"--width {flags}")


def test_the_page_follows_its_file(visit, dashboard):
    file, page = dashboard.folder / "edited.py", visit(dashboard, "#/race?id=edited.py", refusals=[422])
    heading, tabs = page.get_by_role("heading", level=1), page.locator("#navigation a")
    box(page, "N").fill("2")
    expect_plan(page, "1 case", "--n 2")

    file.write_text(NAP.format("first", "n") + NAP.format("nap", "size"))
    button(page, "Run").click()  # Before the page has heard of the edit.
    box(page, "Size").fill("3")
    expect(page.locator(".plan-details code")).to_have_text("headrace run edited.py::nap --size 3")
    expect(tabs).to_contain_text(["first", "nap"])

    file.write_text("import no_such_library\n")
    come_back(page)
    expect(page.locator(".import-error")).to_contain_text("No module named 'no_such_library'")
    answer = dashboard.api.post("/api/plan", json={"benchmark": "edited.py::nap"})
    assert (answer.status_code, "no_such_library" in answer.text) == (422, True)

    file.write_text("from shared import *\n")
    (dashboard.folder / "shared.py").write_text(NAP.format("doze", "n"))
    button(page, "Read the file again").click()
    expect(heading).to_have_text("doze")
    (dashboard.folder / "shared.py").write_text("exec(open(__file__ + '.txt').read())\n")
    (dashboard.folder / "shared.py.txt").write_text(NAP.format("doze", "width"))
    box(page, "N").fill("4")
    expect(page.locator(".estimate")).to_contain_text("1 case")
    expect(box(page, "Width")).to_have_value("1")
    (dashboard.folder / "shared.py.txt").write_text(NAP.format("doze", "depth"))  # No import names it.
    button(page, "Reset").click()
    expect(box(page, "Depth")).to_have_value("1")
    page.get_by_label("Quick run").check()
    button(page, "Run").click()
    expect(page.locator(".results .v-command")).to_contain_text("headrace run edited.py --quick")

"""The suites' pages in a real browser, each with a real run."""

import re

import pytest

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def dashboard(serve):
    return serve()


def box(page, label):
    return page.get_by_role("textbox", name=label, exact=True)


def choose_only(page, legend, *wanted):
    expect(page.locator(".estimate")).to_contain_text("trial")
    group = page.get_by_role("group", name=legend, exact=True)
    group.get_by_role("checkbox").evaluate_all(
        "(boxes, wanted) => boxes.forEach(box => box.checked === wanted.includes(box.value) || box.click())",
        list(wanted),
    )


def run_quickly(page, dashboard):
    """The results must appear under the command that the form promised, and fit a phone."""
    page.get_by_label("Quick run").check()
    promised = page.locator(".plan-details code")
    expect(promised).to_contain_text("--quick")
    with page.expect_response("**/api/jobs") as answer:
        page.get_by_role("button", name="Run", exact=True).click()
    job = dashboard.wait_for(answer.value.json())
    assert job["state"] == "done", job
    expect(page.locator(".job")).to_have_count(0)
    expect(page.locator(".results .v-command code")).to_have_text(promised.text_content())
    expect(page.locator(".viewer .js-plotly-plot").first).to_be_visible()
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 390")


def test_the_loader_page_races_the_chosen_contenders_and_queues_sweeps(visit, dashboard, tmp_path):
    page = visit(dashboard, "#/race?id=loader", refusals=[422])
    box(page, "Data source").fill(str(tmp_path))
    with page.expect_response("**/api/jobs"):
        page.get_by_role("button", name="Run", exact=True).click()
    expect(box(page, "Data source")).to_have_accessible_description(re.compile("holds no images"))
    assert dashboard.api.get("/api/jobs").json()["jobs"] == []
    box(page, "Data source").clear()
    choose_only(page, "Contenders", "headrace", "pillow")
    box(page, "Data set size").fill("100")
    box(page, "Workers").fill("17")
    expect(box(page, "Workers")).to_have_accessible_description("Choose from 1 to 16.")
    page.get_by_role("slider", name="Workers").press("Home")
    expect(box(page, "Workers")).to_have_value("1")
    page.get_by_role("radio", name="256").check()
    run_quickly(page, dashboard)
    expect(page.locator(".results code").first).to_contain_text(
        "--library headrace,pillow --samples 100 --workers 1 --image-size 256"
    )
    expect(page.locator(".viewer")).to_contain_text("pillow")

    page.get_by_role("checkbox", name="pillow").uncheck()
    box(page, "Workers").fill("3")
    box(page, "Batch size").fill("64")
    with page.expect_response("**/api/jobs") as answer:
        page.get_by_role("button", name="Run sweeps").click()
    job = answer.value.json()
    dashboard.api.delete(f"/api/jobs/{job['id']}")
    assert "--workers 3,1,2,4,8,16 --image-size 256 --batch-size 64,8,16,32,128,256" in job["command"]
    assert job["total"] == 6 + 5 - 1  # Batches of 128 and 256 are both the whole data set.
    dashboard.wait_for(job)


def test_a_layer_fills_in_sizes_that_can_be_edited(visit, dashboard):
    page = visit(dashboard, "#/race?id=conv")
    expect(box(page, "Input channels")).to_have_value("512")
    expect(page.locator(".estimate")).to_contain_text("trial")
    expect(page.locator(".plan-details")).not_to_contain_text("chooses its own algorithm")
    box(page, "Padding").fill("0")
    page.get_by_label("Layer").select_option("alexnet/conv2")
    expect(box(page, "Output channels")).to_have_value("192")
    expect(box(page, "Padding")).to_have_value("2")
    choose_only(page, "Contenders", "headrace")
    for label, value in {
        "Batch size": "1",
        "Input channels": "8",
        "Kernel size": "7",
        "Iterations": "2",
    }.items():
        box(page, label).fill(value)
    run_quickly(page, dashboard)
    for text in ("ft-8x8", "ft-16x16", "Winograd needs a 3×3 or 5×5 kernel"):
        expect(page.locator(".viewer")).to_contain_text(text)


def test_the_model_page_offers_networks_and_shows_its_sample_by_layer(visit, serve):
    pytest.importorskip("torchvision")
    page = visit(serve(), "#/race?id=model")
    choose_only(page, "Networks", "resnet18", "mobilenet_v2")
    expect(page.locator(".plan-details code")).to_contain_text("--model resnet18,mobilenet_v2")
    page.get_by_role("button", name="Load sample results").click()
    for text in ("Relative error", "Set-up", "Conv 3×3"):
        expect(page.locator(".viewer")).to_contain_text(text)
    expect(page.locator("[data-section=breakdown]")).to_contain_text("on 224×224")
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 390")


def test_the_storage_page_folds_its_rarer_axes(visit, dashboard):
    pytest.importorskip("tensorstore")
    page = visit(dashboard, "#/race?id=storage")
    expect(page.locator(".plan-details code")).to_contain_text("--strategy random,sequential")
    choose_only(page, "Strategy", "random")
    choose_only(page, "Contenders", "tensorstore")
    for label, value in {
        "Array shape": "32x32x32",
        "Box": "8,8,8",
        "Stored chunks": "8,8,8; 16x16x16",
    }.items():
        box(page, label).fill(value)
    expect(box(page, "In flight")).to_be_hidden()
    page.get_by_text("More settings").click()
    box(page, "In flight").fill("2")
    run_quickly(page, dashboard)
    expect(page.locator(".viewer")).to_contain_text(re.compile("16[x×]16[x×]16"))


def test_the_pipeline_page_sweeps_parallelism_and_buffer_size(visit, dashboard):
    page = visit(dashboard, "#/race?id=pipeline")
    choose_only(page, "Contenders", "threads")
    choose_only(page, "Shape", "map")
    for label, value in {"Work per element (k)": "64", "Parallelism": "1, 2", "Buffer size": "0, 2"}.items():
        box(page, label).fill(value)
    page.get_by_text("More settings").click()
    box(page, "Elements").fill("10")
    expect(page.locator(".estimate")).to_contain_text("4 cases")
    run_quickly(page, dashboard)
    expect(page.locator(".viewer .heatmaplayer image").first).to_be_visible()


def test_the_transforms_page_needs_one_transform_at_least(visit, dashboard):
    page = visit(dashboard, "#/race?id=transforms")
    choose_only(page, "Contenders", "headrace", "pillow")
    page.get_by_role("button", name="Clear").click()
    expect(page.get_by_role("group", name="Transforms")).to_contain_text("Choose at least one.")
    page.get_by_role("checkbox", name="Grayscale").check()
    run_quickly(page, dashboard)
    expect(page.locator(".viewer")).to_contain_text("Grayscale")

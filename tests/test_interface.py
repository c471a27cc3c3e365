"""What docs/reference/api.md promises.

These lists and signatures.txt are the interface of the last release, with what has been added since. To take
from them or change a default, name the change in CHANGED, and give its upgrade step in CHANGELOG.md.
"""

import inspect
import re
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import headrace as hr
from headrace._cli import main
from headrace._dashboard.running import running_routes
from headrace._dashboard.store_routes import store_routes
from headrace._dashboard.viewing import viewing_routes
from headrace._harness.plan import describe
from headrace._harness.process import WorkerOptions
from headrace._harness.sweep import DEFAULT_TIMEOUT
from headrace._harness.target_lookup import parse_target
from headrace._loading.order.state import VERSION as STATE_VERSION
from headrace._loading.samples.manifest import _VERSION as MANIFEST_VERSION
from headrace._results.run import VERSION as RESULT_VERSION
from headrace._results.tuning import Tuning
from headrace._suites import SUITES

HERE = Path(__file__).parent
SIGNATURES = dict(
    re.findall(r"^([\w.]+)(\(.*?\))$", (HERE / "signatures.txt").read_text(), re.MULTILINE | re.DOTALL)
)
ENUMS = {
    "AutoAugmentPolicy": "CIFAR10 IMAGENET SVHN",
    "InterpolationMode": "BICUBIC BILINEAR BOX HAMMING LANCZOS NEAREST NEAREST_EXACT",
}
TRIALS = "--preset --axis --quick --timeout --output -o --env --format --verbose"
COMPARING = "--threshold --fail-if-slower --metric --benchmark --verdict --ignore-devices --axis --format"
COMPARING += " --allow-undecided"
OPTIONS = {
    "run": f"{TRIALS} --rounds --one-at-a-time --resume --cluster",
    "list": "",
    "show": "--format",
    "compare": COMPARING,
    "ab": f"{TRIALS} {COMPARING} --old --new --max-pairs --setup --old-setup --new-setup "
    "--old-python --new-python",
    "tune": f"{TRIALS} --budget --max-memory --cluster",
    "report": "--output -o",
    "serve": "--port --host --allow-commands --runs",
    "check": "--labels --classes --column --root --medium --field --workers --format",
}
# Axes, presets and contenders.
RACES = {
    "loader": (
        "data synthetic samples image_size recipe cache simulated_latency_ms library workers batch_size",
        "tune progressive 12mp",
        "headrace pillow pytorch-naive pytorch torchvision tensorflow dali spdl turboloader ffcv "
        "headrace-pixel-cache headrace-cuda headrace-nvjpeg dali-mixed",
    ),
    "command": (
        "cmd name param scan race prepare setup cleanup warmup runs min_runs max_runs shell stdin stdout "
        "ignore_failure ok_status results",
        "",
        "",
    ),
    "transforms": ("transform image_size library", "", "headrace torchvision pillow"),
    "pipeline": (
        "shape k element_sleep_ms consumer_sleep_ms elements library parallelism buffer_size",
        "tensorflow tune",
        "tensorflow pytorch threads",
    ),
    "storage": (
        "data shape dtype box strategy store folder cache sync overwrite tensorstore_spec context_spec "
        "chunk_shape chunk_bytes total_read_bytes total_write_bytes repeat_reads repeat_writes "
        "alsologtostderr library store_format stored_chunks shards codec cache_size buffer_order in_flight",
        "overview",
        "tensorstore zarr zarrs h5py",
    ),
    "conv": (
        "layer batch_size input_channels output_channels input_size kernel_size padding stride iterations "
        "dilation groups library algorithm layout kernel_transform threads",
        "targets others vgg16 resnet18 resnet50 mobilenet_v2 networks",
        "headrace pytorch nnpack onnxruntime ncnn mnn openvino",
    ),
    "model": (
        "model batch_size image_size channels library threads",
        "targets",
        "headrace pytorch pytorch-compiled onnxruntime openvino",
    ),
}
ROUTES = [
    *("GET /benchmarks", "POST /plan", "POST /jobs", "GET /jobs", "DELETE /jobs/{job_id}", "GET /runs"),
    *("POST /runs/{run_id}/resume", "GET /runs/{run_id}/download", "POST /uploads", "POST /samples"),
    "GET /compare",
]
# What differs from signatures.txt: an argument's default today, or REMOVED.
REMOVED = object()
CHANGED = {
    f"{loader}:{argument}": None
    for loader in ("Loader", "TableLoader", "VideoLoader")
    for argument in ("repeat_samples", "shuffle_buffer")
}
LOADER = "errors sampler batch_sampler set_epoch state_dict load_state_dict stats close"
HOOKS = "defaults cases amend validate applies requires estimate process preload prepare conclude"


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def is_required(parameter):
    return parameter.default is parameter.empty and parameter.kind is not parameter.VAR_POSITIONAL


def test_the_public_names_are_the_promised_ones():
    promised = {name.partition(".")[0] for name in SIGNATURES}
    steps = {name.split(".")[1] for name in SIGNATURES if name.startswith("transforms.")}
    assert set(hr.__all__) == public(hr) == promised
    assert set(hr.transforms.__all__) == public(hr.transforms) == steps | ENUMS.keys()
    assert {f"page.{name}" for name in hr.page.__all__} == {n for n in SIGNATURES if n.startswith("page.")}
    for name, members in ENUMS.items():
        assert set(getattr(hr.transforms, name).__members__) == set(members.split())


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_call_that_worked_means_the_same(name):
    if name.startswith("DataLoader"):
        pytest.importorskip("torch")
    exec(f"def promised{SIGNATURES[name]}: pass", namespace := {})
    promised = inspect.signature(namespace["promised"]).parameters
    actual = {n: p for n, p in inspect.signature(attrgetter(name)(hr)).parameters.items() if n != "self"}
    for place, was in enumerate(promised.values()):
        default = CHANGED.get(f"{name}:{was.name}", was.default)
        if default is REMOVED:
            assert was.name not in actual
            continue
        now = actual[was.name]
        assert default is ... or now.default == default, was.name
        if was.kind is not was.KEYWORD_ONLY:
            assert (list(actual).index(was.name), now.kind) == (place, was.kind)
    assert [n for n, p in actual.items() if n not in promised and is_required(p)] == []


@pytest.mark.parametrize("change", CHANGED)
def test_the_changelog_has_an_upgrade_step_for_each_change(change):
    entries = re.split(r"\n- ", (HERE.parent / "CHANGELOG.md").read_text())
    argument = change.partition(":")[2]
    assert [entry for entry in entries if f"`{argument}" in entry and "Upgrade:" in entry]


@pytest.mark.parametrize(
    ("samples", "newest"),
    [
        ("results/version-{}.json", RESULT_VERSION),
        ("loading/state-version-{}.json", STATE_VERSION),
        ("loading/remote/manifest-version-{}.json", MANIFEST_VERSION),
    ],
)
def test_every_version_of_a_stored_format_has_a_sample(samples, newest):
    for version in range(1, newest + 1):
        assert re.search(rf'"version": ?{version}\b', (HERE / samples.format(version)).read_text())


def test_objects_have_the_promised_members_and_no_others(tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "1.jpg")
    loader, run = hr.Loader(tmp_path), hr.load(HERE / "results/version-1.json")
    comparison = hr.compare(run, run)
    for thing, members in [
        (loader, f"{LOADER} classes explain"),
        (hr.scan(tmp_path), "keys labels classes split"),
        (hr.VideoLoader, f"{LOADER} classes explain"),
        (hr.TableLoader, f"{LOADER} dtypes"),
        (
            loader.stats(),
            "samples skipped repeats indexed fallbacks read_ahead bytes_read read_seconds decode_seconds "
            "transform_seconds wait_seconds consumer_wait_seconds index_bytes pixel_cache_hits "
            "pixel_cache_bytes isa",
        ),
        (hr.Conv2d(np.ones((1, 1, 1, 1), np.float32)), "algorithm phases"),
        (hr.Defaults(), "rounds preset axes"),
        (hr.Process(), "cores env python group preload one_host"),
        (Tuning(run, []), "best rows run"),
        (
            comparison,
            "rows added removed skipped failed notes counts geometric_mean newly_failing regressed passed "
            "undecided cautions to_dict",
        ),
        (
            comparison.rows[0],
            "benchmark params measurement old new ratio low high verdict unit old_noise new_noise threshold "
            "rule advice file per suspect",
        ),
        (
            hr.diagnose(range(100), abs, seconds=0.01),
            "input_wait headroom advice loop_seconds loader_seconds step_seconds steps",
        ),
    ]:
        assert public(thing) == set(members.split())
    assert public(hr.SampleError("a", None, "b")) - public(Exception) == {"path", "member", "cause"}
    assert public(hr.benchmark(lambda state: None)) == {"name", *HOOKS.split()}
    assert public(run) >= {"rows", "trials_left", "cases", "machine", "request", "benchmarks", "origin"}


def test_a_state_and_a_preparation_have_the_promised_attributes():
    methods = {name.partition(".")[2] for name in SIGNATURES if name.startswith("State.")}
    assert public(hr.State(None, None, 0.0, False, None)) == methods | {"quick", "prepared"}
    given = {"cases", "scratch", "quick", "progress", "note", "metric", "depends_on"}
    assert public(hr.Preparation([], Path(), False, print)) == given


@pytest.mark.parametrize("command", OPTIONS)
def test_a_command_has_the_promised_options(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    assert main([command, "--help"]) == 0
    listed = re.findall(r"^\W\W[* ]*(--[a-z-]+)(?: (-o))?", capsys.readouterr().out, re.MULTILINE)
    assert {flag for flags in listed for flag in flags} >= set(OPTIONS[command].split())


@pytest.mark.parametrize("suite", RACES)
def test_a_suite_has_the_promised_axes_presets_and_contenders(suite):
    [found] = describe(parse_target(suite, SUITES), WorkerOptions(DEFAULT_TIMEOUT))
    axes, presets, contenders = (set(names.split()) for names in RACES[suite])
    assert {axis.name for axis in found.axes} >= axes
    assert found.presets.keys() >= presets
    assert {contender.params["library"] for contender in found.contenders} >= contenders


def test_the_dashboard_has_the_promised_routes_and_its_page_names_them():
    routers = [running_routes(None, None, None, ()), store_routes(None, None, None), viewing_routes(None)]
    routes = [route for router in routers for route in router.routes]
    assert {f"{method} {route.path}" for route in routes for method in route.methods} >= set(ROUTES)
    page = (HERE.parent / "docs/reference/measuring.md").read_text()
    assert [route for route in ROUTES if route.replace(" /", " /api/") not in page] == []

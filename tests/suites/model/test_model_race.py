"""`headrace run model` as a whole."""

import json

import pytest

import headrace as hr
from headrace._cli import main
from headrace._harness.worker.failure import RefusalError
from headrace._harness.worker.grid import plan
from headrace._report.views import run_view
from headrace._suites.model import model
from headrace._suites.model.conclusion import leads
from headrace._suites.model.contenders import CONTENDERS

LIBRARIES = ["headrace", "pytorch", "onnxruntime", "openvino"]
LAYERS = [
    "stem.0: 5×5 3→16 on 40×48",
    "mix: 3×3 16→16 on 20×24",
    "each: 3×3 depthwise on 20×24",
    "widen: 1×1 16→32 on 20×24",
    "head: linear 32→10",
]


def planned(preset=None, **flags):
    return plan([model], {name: [text] for name, text in flags.items()}, preset, lambda: None)[0]["cases"]


@pytest.fixture(scope="module")
def result(nets, tmp_path_factory):
    if missing := next(filter(None, (CONTENDERS[name].missing() for name in LIBRARIES)), None):
        pytest.skip(missing)
    path = tmp_path_factory.mktemp("model") / "race.json"
    axes = {"model": f"{nets}:small", "batch_size": [1, 7], "image_size": (40, 48), "library": LIBRARIES}
    hr.run("model", axes | {"threads": 2}, quick=True, output=path)
    return path


def test_every_contender_is_right_and_has_an_error_and_a_set_up_time(result):
    rows = hr.load(result).rows()
    assert [(row["status"], row["reason"]) for row in rows] == [("ok", None)] * 8
    assert all(0 < row["metrics"]["error"] < 1e-5 and row["metrics"]["setup"] >= 0 for row in rows)


def test_every_contenders_time_is_divided_among_the_same_layers_and_kinds(result):
    for case in hr.load(result).cases:
        shares = case.facts["breakdown"]["shares"]
        assert [name for name in shares if not name.startswith("between")] == LAYERS, case.params
        assert sum(shares.values()) == pytest.approx(1, abs=1e-3)
        assert case.phases().keys() >= {"conv 3×3", "conv 1×1", "other conv", "depthwise", "linear"}
        assert sum(case.phases().values()) == pytest.approx(case.timings()[0].seconds.value)


def test_the_terminal_and_the_page_show_errors_layers_and_the_lead(result, capsys):
    assert main(["show", str(result)]) == 0
    text, page = capsys.readouterr().out, json.dumps(run_view(hr.load(result), {}), ensure_ascii=False)
    for expected in ("error", "depthwise", LAYERS[1], "as fast as the fastest rival"):
        assert expected in text
        assert expected in page


def test_the_lead_is_over_the_fastest_rival_of_each_workload(result):
    run = hr.load(result)
    *notes, _ = run.benchmarks["model"].conclusion
    assert [lead.values["batch_size"] for lead in notes] == [1, 7]
    for lead in notes:
        rows = [row for row in run.rows() if row["params"]["batch_size"] == lead.values["batch_size"]]
        seconds = {row["params"]["library"]: row["seconds"] for row in rows}
        ours = seconds.pop("headrace")
        assert lead.values["ratio"] == pytest.approx(min(seconds.values()) / ours)


def test_the_conclusion_says_which_rivals_and_races_it_leaves_out():
    def row(batch_size, library, seconds, status="ok"):
        setting = {"model": "net", "image_size": [8, 8], "channels": 3, "threads": 1}
        params = setting | {"batch_size": batch_size, "library": library}
        return {"params": params, "seconds": seconds, "status": status}

    rows = [row(1, "headrace", 1), row(1, "pytorch", 8), row(1, "openvino", None, "skipped")]
    rows += [
        row(2, "headrace", 1),
        row(2, "pytorch", 2),
        row(3, "headrace", 1, "wrong"),
        row(3, "pytorch", 1),
    ]
    first, second, mean = leads(rows)
    assert first.endswith("8.00× as fast as the fastest rival, pytorch. That leaves out openvino (skipped).")
    assert second.endswith("2.00× as fast as the fastest rival, pytorch.")
    assert mean == "Over 2 of 3 races, the geometric mean is 4.00×."


def test_the_targets_are_four_networks_at_two_batch_sizes():
    pytest.importorskip("torchvision")
    cases = planned("targets", library="headrace")
    assert [(case["workload"]["batch_size"], case["knobs"]["threads"]) for case in cases] == [
        (16, 2),
        (1, 2),
    ] * 4


def test_a_missing_rival_is_skipped_with_its_install_command(monkeypatch):
    monkeypatch.setattr(
        "headrace._suites.installed._installed", lambda name: name in ("torch", "torchvision")
    )
    skips = {case["knobs"]["library"]: case["skip"] for case in planned()}
    assert skips["headrace"] is skips["pytorch"] is skips["pytorch-compiled"] is None
    assert "pip install openvino onnx onnxscript" in skips["openvino"]
    monkeypatch.setenv("PATH", "")
    assert "needs g++" in planned(library="pytorch-compiled")[0]["skip"]
    with pytest.raises(RefusalError, match=r"--model timm/resnet50 needs timm: run `pip install timm`"):
        planned(model="timm/resnet50")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"model": "absent.py:make"}, "--model: absent.py: no such file"),
        ({"model": "net.py"}, "expected FILE.py:FUNCTION, such as net.py:make_model"),
        ({"batch_size": "1000000"}, "GB of memory"),
    ],
)
def test_bad_values_are_refused_before_anything_is_imported(flags, message):
    pytest.importorskip("torchvision")
    with pytest.raises(RefusalError, match=message):
        planned(**flags)

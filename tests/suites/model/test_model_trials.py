"""Preparing a model and running its trials, in this process, which saves importing PyTorch for each."""

import os
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import headrace as hr
from headrace._harness.api.state import Failed, Findings, Skipped
from headrace._harness.api.timing import Timer
from headrace._suites.model.accuracy import fault_in, relative_error
from headrace._suites.model.contenders import CONTENDERS
from headrace._suites.model.images import batch_of
from headrace._suites.model.layers import Step, kind_of, median_run
from headrace._suites.model.runner import Runner, Way
from headrace._suites.model.trial import race

torch = pytest.importorskip("torch")

SHAPE = 3, 32, 32


@pytest.fixture(autouse=True)
def _restored(monkeypatch):
    """A trial takes its process for its own."""
    threads = torch.get_num_threads()
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("nets", None)
    torch.set_num_threads(threads)


def stage(folder, name, library="pytorch", sizes=(2,), shape=SHAPE):
    from headrace._suites.model.preparation import stage_all

    if missing := CONTENDERS[library].missing():
        pytest.skip(missing)
    case = {"model": name, "channels": shape[0], "image_size": shape[1:], "library": library}
    cases = [case | {"batch_size": size} for size in sizes]
    (staged,) = stage_all(hr.Preparation(cases, folder, True, lambda message: None)).values()
    return staged


def trial(contender, staged, batch_size=2):
    observer = SimpleNamespace(**dict.fromkeys(["progress", "open_window", "close_window"], lambda: None))
    state = hr.State(Timer(observer, time.perf_counter), findings := Findings(), 0.0, True, None)
    race(state, CONTENDERS.get(contender) if isinstance(contender, str) else contender, staged, batch_size, 1)
    return findings


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ("smal", "nets.py has no function smal; did you mean small?"),
        ("failing", r"failing failed: line \d+ raises FileNotFoundError: no checkpoint$"),
        ("needs_an_argument", "is called without arguments, but is missing a required argument: 'width'"),
        ("no_module", "returned a dict; return a torch.nn.Module"),
        ("grey", "fails on float32 images of 3x32x32: .* to have 1 channels.* --channels and --image-size$"),
        ("no_tensor", "returns a str; return a tensor"),
        ("random", "two of PyTorch's own runs differ"),
        ("in_place", "changes its input"),
        ("not_finite", "gives NaN or infinity"),
    ],
)
def test_a_function_that_cannot_race_is_refused_in_one_line(nets, tmp_path, function, message):
    with pytest.raises(ValueError, match=message) as refusal:
        stage(tmp_path, f"{nets}:{function}")
    assert str(refusal.value).startswith("--model")
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("resnet51", r"called 'resnet51'; did you mean resnet\d+\?"),
        ("fasterrcnn_resnet50_fpn", "has no classifier or segmenter"),
        ("timm/convnext_atom", r"did you mean timm/convnext_atto\?"),
        ("timm/hf-hub:timm/resnet50", "timm has no model called"),
    ],
)
def test_an_unknown_name_is_refused(tmp_path, name, message):
    pytest.importorskip("timm")
    with pytest.raises(ValueError, match=message):
        stage(tmp_path, name)


@pytest.mark.parametrize("name", ["mobilenet_v3_small", "timm/test_resnet", "timm/test_convnext"])
def test_a_named_network_keeps_its_activations_in_range_and_every_layer_counts(tmp_path, name):
    from headrace._suites.model import models

    pytest.importorskip("timm")
    staged = stage(tmp_path, name, shape=(3, 64, 64))
    model, expected = models.load(name, staged.model_file), staged.expected(2)
    images, modules, sizes = torch.from_numpy(batch_of(staged.shape, 2)), dict(model.named_modules()), []

    def fault(layer, hook):
        with modules[layer.name].register_forward_hook(hook), torch.no_grad():
            return fault_in(models.arrays_in(model(images)), expected, staged.error_bound)

    for layer in staged.layers:
        assert not fault(layer, lambda module, inputs, output: sizes.append(float(output.std())))
        assert fault(layer, lambda module, inputs, output: output * 0), layer.name
    assert 0.1 < min(sizes) <= max(sizes) < 10
    assert relative_error([expected[0][::-1]], expected) > 10 * staged.error_bound  # Two images swapped.
    (again := tmp_path / "again").mkdir()
    assert np.array_equal(stage(again, name, shape=staged.shape).expected(2)[0], expected[0])


def test_the_reference_of_a_batch_is_the_whole_batch_in_float64(nets, tmp_path):
    from headrace._suites.model import models

    staged = stage(tmp_path, f"{nets}:small", sizes=(1, 12))
    model = models.load(staged.name, staged.model_file).double()
    outputs = models.arrays_in(model(torch.from_numpy(batch_of(SHAPE, 12)).double()))
    assert (staged.images_apart, staged.takes_channels_last) == (True, True)
    assert relative_error(staged.expected(12), outputs) < 1e-12


def test_an_awkward_model_races_where_it_can_and_says_why_not_elsewhere(nets, tmp_path):
    staged = stage(tmp_path, f"{nets}:awkward", "onnxruntime")
    assert (staged.images_apart, staged.takes_channels_last) == (False, False)
    with pytest.raises(Skipped, match=r"^the model cannot be exported to ONNX: [^\n]+$"):
        trial("onnxruntime", staged)
    findings = trial("pytorch", staged)
    assert findings.failed_checks == []
    assert "has no batch norm folded" in findings.notes[0]["text"]


@pytest.fixture(scope="module")
def exported(nets, tmp_path_factory):
    return stage(tmp_path_factory.mktemp("staged"), f"{nets}:small", "onnxruntime", sizes=(3, 7))


def test_one_onnx_file_serves_every_batch_size_and_pools_as_the_runtimes_like(exported):
    import onnx

    assert exported.onnx.keys() == {1, 3, 7}
    (file,) = set(exported.onnx.values())
    onnx.checker.check_model(file, full_check=True)
    operators = {node.op_type for node in onnx.load(file).graph.node}
    assert operators & {"GlobalAveragePool", "ReduceMean", "BatchNormalization"} == {"GlobalAveragePool"}


@pytest.mark.parametrize("way", ["whole", "split"])
@pytest.mark.parametrize("library", ["onnxruntime", "openvino"])
def test_a_runtime_is_right_with_the_batch_whole_and_split(exported, library, way):
    contender = CONTENDERS[library]
    if missing := contender.missing():
        pytest.skip(missing)
    only = SimpleNamespace(name=library + way, reads_onnx=True)
    only.ways = lambda problem: [contender.ways(replace(problem, threads=2))[way == "split"]]
    findings = trial(only, exported, batch_size=7)
    assert findings.failed_checks == []
    assert findings.phases.keys() >= {"conv 3×3", "depthwise", "pooling"}


def test_the_compiled_model_is_frozen_and_right(nets, tmp_path, monkeypatch):
    from torch._inductor import config

    monkeypatch.setitem(os.environ, "TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    settings = config.get_config_copy()
    config.cpp.vec_isa_ok = True  # Trying the compiler's instruction sets would take half a minute.
    try:
        findings = trial("pytorch-compiled", stage(tmp_path, f"{nets}:tiny"))
    finally:
        config.load_config(settings)
    assert (findings.failed_checks, findings.notes) == ([], [])
    assert findings.phases.keys() == {"conv 3×3", "conv 1×1"}  # Batch norm and ReLU are fused.


class Pretender(Runner):
    """Gives the expected outputs, changed by `spoil`, after `seconds`."""

    def __init__(self, problem, spoil, seconds, set_ups):
        super().__init__(problem)
        self.spoil, self.seconds, self.set_ups = spoil, seconds, set_ups

    def set_up(self):
        self.set_ups.append(self.spoil)

    def run(self):
        time.sleep(self.seconds)

    def outputs(self):
        return [self.spoil(output) for output in self.problem.model.expected(len(self.problem.images))]

    def profile(self, runs):
        return []

    def close(self):
        pass


def pretending(name, set_ups, *ways):
    def made(problem):
        return [Way(text, partial(Pretender, problem, spoil, s, set_ups)) for text, spoil, s in ways]

    return SimpleNamespace(name=name, reads_onnx=False, ways=made)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda output: output.astype(np.float16), "past the bound of 1e-04"),
        (lambda output: output[::-1], "past the bound"),
        (lambda output: output * np.nan, "not finite"),
        (lambda output: output[1:], "have the shapes"),
    ],
    ids=["half precision", "swapped", "nan", "shape"],
)
def test_a_wrong_output_fails_the_check(exported, spoil, reason):
    (failure,) = trial(pretending(f"cheat {id(spoil)}", [], ("only", spoil, 0.05)), exported, 3).failed_checks
    assert reason in failure


def test_a_faster_way_that_is_wrong_never_races_and_later_trials_keep_the_first_ones_choice(exported):
    set_ups = []
    contender = pretending("two ways", set_ups, ("quick", np.negative, 0.001), ("right", np.positive, 0.05))
    first = trial(contender, exported, 3)
    set_ups.clear()
    later = trial(contender, exported, 3)
    assert (first.failed_checks, first.notes[0]["text"], set_ups) == ([], "right", [np.positive])
    assert (later.notes, later.metrics["setup"]) == (first.notes, first.metrics["setup"])


def test_a_trial_fails_once_the_users_file_has_changed(nets, tmp_path):
    (file := tmp_path / "edited_nets.py").write_text(Path(nets).read_text())
    staged = stage(tmp_path, f"{file}:tiny")
    file.write_text(file.read_text() + "\nWIDTH = 2\n")
    with pytest.raises(Failed, match=r"edited_nets\.py has changed since the run began"):
        trial("pytorch", staged)


@pytest.mark.parametrize(
    ("kind", "operators"),
    [
        ("other conv", "aten::conv2d mkldnn::_convolution_pointwise_ FusedConv GroupConvolution"),
        ("linear", "aten::linear mkl::_mkl_linear aten::addmm FusedMatMul Gemm FullyConnected"),
        ("pooling", "aten::max_pool2d aten::adaptive_avg_pool2d GlobalAveragePool ReduceMean"),
        ("elementwise", "aten::batch_norm aten::hardtanh_ aten::mul HardSigmoid Subgraph"),
        ("copies", "aten::contiguous ReorderOutput Reorder Concat"),
        ("other", "aten::upsample_bilinear2d Convert Resize"),
    ],
)
def test_the_libraries_names_for_an_operator_have_one_kind(kind, operators):
    assert {kind_of(operator) for operator in operators.split()} == {kind}


def test_our_own_steps_outside_a_layer_have_the_kinds_of_the_rivals():
    kinds = list(map(kind_of, ["conv 3×3", "depthwise 3×3", "grouped 3×3", "pool", "restore layout"]))
    assert kinds == [*["other conv"] * 3, "pooling", "copies"]


def test_an_interrupted_run_does_not_show_in_a_profile():
    runs = [[Step("Conv", 2), Step("Relu", first), Step("Relu", 1)] for first in (1, 50, 2)]
    steps = [Step("Reorder", 6), *(step for run in runs for step in run)]
    assert median_run(steps, 3) == [Step("Reorder", 2), Step("Conv", 2), Step("Relu", 3)]

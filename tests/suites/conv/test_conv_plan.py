"""From the flags of `headrace run conv` to its cases."""

from functools import partial
from pathlib import Path

import pytest

import headrace as hr
from headrace._conv.algorithms import ALGORITHMS
from headrace._conv.geometry import window_of
from headrace._harness.worker.failure import RefusalError
from headrace._harness.worker.grid import plan
from headrace._results.case import Case
from headrace._suites.conv import conv
from headrace._suites.conv.layers import GROUPS, LAYERS
from headrace._suites.conv.networks import NETWORKS


def cases(preset=None, **flags):
    flags = {name: [str(value)] for name, value in flags.items()}
    planned = plan([conv], flags, preset, lambda: None)[0]["cases"]
    return [case["workload"] | case["knobs"] | {"skip": case["skip"]} for case in planned]


def ours(**flags):
    return cases(library="headrace", algorithm="auto", **flags)


def test_layers_come_singly_by_network_or_all_together():
    counts = {group: len(ours(layer=group)) for group in ("vgg-a", "alexnet", "overfeat", "all")}
    assert counts == {"vgg-a": 7, "alexnet": 4, "overfeat": 4, "all": 15}
    assert [case["layer"] for case in ours()] == ["vgg-a/conv5"]
    assert {(case["batch_size"], case["threads"]) for case in cases("targets")} == {(16, 2)}


def test_an_edited_layer_loses_its_name_unless_only_the_batch_changed():
    (case,) = ours(layer="alexnet/conv2", batch_size=2, padding=2)
    assert (case["layer"], case["batch_size"], case["kernel_size"]) == ("alexnet/conv2", 2, [5, 5])
    (case,) = ours(layer="alexnet/conv2", stride=2)
    assert (case["layer"], case["batch_size"], case["output_channels"]) == ("custom", 128, 192)


def test_flags_alone_describe_a_custom_layer():
    (case,) = ours(input_channels=8, input_size="20x30")
    assert (case["layer"], case["input_size"], case["padding"]) == ("custom", [20, 30], 0)


@pytest.mark.parametrize("flags", [{}, {"groups": ["1"], "dilation": ["1"]}])
def test_the_cases_of_a_released_file_without_groups_and_dilation_are_still_the_same(flags):
    released = hr.load(Path(__file__).parents[2] / "results/version-1-conv.json.gz")
    (planned,) = plan([conv], flags | {"threads": ["2"]}, None, lambda: None)
    today = [
        Case(benchmark="conv", workload=case["workload"], knobs=case["knobs"]) for case in planned["cases"]
    ]
    assert {case.key for case in released.cases} < {case.key for case in today}


@pytest.mark.parametrize("network", NETWORKS)
def test_a_networks_preset_has_each_of_its_shapes_in_torchvision_once(network):
    torch, torchvision = pytest.importorskip("torch"), pytest.importorskip("torchvision")
    with torch.device("meta"):
        model, shapes = torchvision.models.get_model(network).eval(), {}

    def note(name, layer, inputs):
        window = layer.kernel_size, layer.padding, layer.stride, layer.dilation, layer.groups
        shapes.setdefault((layer.in_channels, layer.out_channels, inputs[0].shape[2:], *window), name)

    for name, module in model.named_modules():
        if isinstance(module, torch.nn.Conv2d):
            module.register_forward_pre_hook(partial(note, f"{network}/{name}"))
    model(torch.empty(1, 3, 224, 224, device="meta"))
    listed = [
        (
            (
                *(case["input_channels"], case["output_channels"]),
                *(tuple(case[size]) for size in ("input_size", "kernel_size")),
                *((case["padding"],) * 2, (case["stride"],) * 2, (case["dilation"] or 1,) * 2),
                case["groups"] or 1,
            ),
            case["layer"],
        )
        for case in cases(network, library="headrace")
    ]
    assert listed == list(shapes.items())


def test_the_networks_together_race_a_shape_that_two_share_once():
    together = {LAYERS[case["layer"]]: case for case in cases("networks", library="headrace")}
    assert len(together) == len(cases("networks", library="headrace"))
    assert together.keys() == {LAYERS[name] for network in NETWORKS for name in GROUPS[network]}


def test_a_library_without_groups_or_dilation_says_so():
    def unsuited(**flags):
        return {case["library"] for case in cases(algorithm="auto", **flags) if is_unsuited(case)}

    assert unsuited(layer="mobilenet_v2/features.1.conv.0.0") == unsuited(dilation=2) == {"nnpack"}
    assert unsuited(groups=4) == {"nnpack", "mnn"}


def is_unsuited(case):
    return bool(case["skip"]) and case["skip"].kind == "does_not_apply"


def test_only_algorithms_that_apply_run_and_the_others_say_why():
    def algorithms(**flags):
        return [case["algorithm"] for case in cases(**flags) if not is_unsuited(case)]

    assert algorithms(library="headrace", kernel_size="9x3") == ["auto", "ft-16x16", "direct"]
    assert algorithms(library="headrace,nnpack", stride=2) == ["auto", "direct", "auto"]
    assert algorithms(library="headrace", groups=2) == algorithms(library="headrace", dilation=2)
    assert algorithms(library="headrace", groups=2) == ["auto", "direct"]
    own, rival = cases(layer="alexnet/conv2", library="headrace,nnpack", algorithm="wt-8x8")
    assert (own["skip"], rival["skip"]) == (None, "Winograd needs a 3×3 kernel, not 5×5")


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("kernel", [(1, 1), (3, 3), (3, 2), (5, 5), (8, 8), (2, 9), (16, 16), (17, 1)])
def test_the_race_and_the_engine_agree_on_what_applies(kernel, stride):
    window = window_of((1, 1, *kernel), None, stride, 0)
    planned = cases(library="headrace", kernel_size="{}x{}".format(*kernel), stride=stride)
    possible = {algorithm.name for algorithm in ALGORITHMS if not algorithm.objection(window)}
    assert {case["algorithm"] for case in planned if not case["skip"]} == possible | {"auto"}
    assert {case["algorithm"] for case in planned if is_unsuited(case)} == {
        algorithm.name for algorithm in ALGORITHMS
    } - possible


def test_each_library_has_its_best_layout_and_says_where_its_kernel_transform_is():
    assert {(case["library"], case["layout"], case["kernel_transform"]) for case in cases()} == {
        ("headrace", "channels-last", "timed"),
        ("pytorch", "channels-last", "kept"),
        ("nnpack", "nchw", "timed"),
        ("onnxruntime", "blocked", "kept"),
        ("ncnn", "blocked", "kept"),
        ("mnn", "blocked", "kept"),
        ("openvino", "channels-last", "kept"),
    }
    assert len(cases(library="nnpack", layout="best,nchw")) == 3


def test_a_missing_rival_is_skipped_with_its_install_command(monkeypatch):
    monkeypatch.setattr("headrace._suites.installed.find_spec", lambda name: None)
    for case in cases():
        assert case["skip"] is None if case["library"] == "headrace" else "pip install" in case["skip"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"layer": "vgg"}, "--layer: got 'vgg'"),
        ({"layer": "resnet50/layer1.0.conv4"}, "the closest choices are resnet50/layer1.0.conv3"),
        ({"groups": 5}, "--groups 5 does not divide 512 → 512 channels"),
        ({"dilation": 8}, "3x3 at --dilation 8 is larger than --input-size 14x14"),
        ({"batch_size": 0}, "at least 1"),
        ({"padding": -1}, "at least 0"),
        ({"iterations": 0}, "at least 1"),
        ({"input_size": "56x56x3"}, "--input-size"),
        ({"input_size": "4x4", "kernel_size": "5x3"}, "5x3 is larger than --input-size 4x4"),
        ({"batch_size": 10**6, "input_size": "9000x9000"}, "GB of memory"),
    ],
)
def test_bad_values_are_refused(flags, message):
    with pytest.raises(RefusalError, match=message):
        cases(**flags)

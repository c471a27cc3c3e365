"""The module that `hr.optimize` returns: any call, and all that one does with a module."""

import collections
import copy
import io
import math
import pickle
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import headrace as hr

torch = pytest.importorskip("torch")
nn = torch.nn


def test_headrace_imports_without_torch():
    code = "import sys, headrace as hr; hr.optimize, hr.conv2d; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_explain_and_profile_name_the_models_layers(net, x):
    fast = hr.optimize(net(lambda m, x: m.b(m.norm(m.a(x)).relu().tanh()).sum() + m.a(x[0]).sum()), x)
    lines = [" ".join(line.split()) for line in fast.explain().splitlines()]
    assert lines[0] == "Headrace runs 2 layers in 2 stretches, and PyTorch 6 other parts."
    assert {"a conv 3×3 + batch norm + relu", "a conv 3×3 since its input has no batch dimension"} < set(
        lines
    )
    rows = [row for row in fast.profile(x) if row.kind in ("conv 1×1", "tanh")]
    assert [row[:4] for row in rows] == [
        ("", "tanh", "pytorch", None),
        ("b", "conv 1×1", "headrace", "direct"),
    ]
    assert all(row.seconds > 0 for row in rows)


def test_what_cannot_be_optimized_is_refused(model, net, x):
    model[1].train()
    with pytest.raises(ValueError, match=r"submodule 1 is in training mode.*model\.eval\(\)"):
        hr.optimize(model, x)
    with pytest.raises(ValueError, match="the model is in training mode"):
        hr.optimize(model.train(), x)
    with pytest.raises(TypeError, match=r"must be a torch\.nn\.Module"):
        hr.optimize(torch.relu, x)
    with pytest.raises(TypeError, match=r"cannot be copied.*lock.*torch\.compile"):
        hr.optimize(net(None, lock=threading.Lock()), x)
    with pytest.raises(ValueError, match="lazy layers"):
        hr.optimize(nn.LazyConv2d(4, 1).eval(), x)
    with pytest.raises(ValueError, match="weights on meta"):
        hr.optimize(model.eval().to("meta"), x)


def test_an_exported_program_is_judged_by_its_graph(model, x, same):
    fast = hr.optimize(torch.export.export(model, (x,)).module(), x)
    assert "batch norm" in fast.explain()
    same(fast(x), model(x))
    with pytest.raises(ValueError, match="exported in training mode"):
        hr.optimize(torch.export.export(model.train(), (x,)).module(), x)


def test_a_bad_input_gets_the_models_own_error_and_does_no_harm(model, x, capfd):
    fast = hr.optimize(model, x)
    for channels in range(5, 10):
        with pytest.raises(RuntimeError, match="to have 4 channels"):
            fast(torch.randn(2, channels, 6, 6))
    assert "1 stretch" in fast.explain(x[:1])
    assert capfd.readouterr().err == ""


def test_the_model_and_the_result_are_independent(model, x, same):
    before, expected = copy.deepcopy(model.state_dict()), model(x).detach()
    fast = hr.optimize(model, x)
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert all(weight.requires_grad for weight in model.parameters())
    assert not any("forward" in vars(module) for module in model.modules())
    for tensor in (*model.state_dict().values(), *fast.state_dict().values()):
        tensor.zero_()
    same((fast(x), fast(x[:1])), (expected, expected[:1]))


def test_shapes_choose_the_branch_and_sizes_are_computed(net, same, in_engine):
    def forward(m, x):
        y = m.a(x) if x.shape[2] % 2 else m.b(x).relu()
        y = y + x[:, :, : x.shape[3]].sum(2, keepdim=x.shape[0] > 0) if len(x) > 2 else y
        return y.view(x.shape[0], -1) / x.shape[3] ** 0.5, x.shape[2] * 2

    model = net(forward).requires_grad_(False)
    fast = hr.optimize(model, torch.randn(2, 4, 6, 6))
    for shape in [
        (2, 4, 7, 6),
        (2, 4, 8, 9),
        (2, 4, 9, 5),
        (3, 4, 9, 5),
        (2, 4, 10, 4),
        (2, 4, 1, 1),
        (2, 4, 6, 6),
    ]:
        x = torch.randn(shape)
        same(fast(x), model(x))
        assert in_engine(fast, x) == ["a" if shape[2] % 2 else "b"]


def test_a_residual_that_broadcasts_only_at_some_sizes(net, same):
    model = net(lambda m, x, y: m.a(x) + y).requires_grad_(False)
    fast = hr.optimize(model, (torch.randn(2, 4, 6, 6), torch.randn(2, 4, 6, 6)))
    for first, second in [(3, 3), (4, 4), (4, 1), (1, 4), (5, 5)]:
        x, y = torch.randn(first, 4, 6, 6), torch.randn(second, 4, 6, 6)
        same(fast(x, y), model(x, y))
    with pytest.raises(RuntimeError, match="must match"):
        fast(torch.randn(3, 4, 6, 6), torch.randn(4, 4, 6, 6))


def test_many_sizes_share_a_few_recordings_and_one_set_of_kernels(net, same, monkeypatch):
    from headrace._models import networks

    made, recordings, network = [], [], networks.Network
    monkeypatch.setattr(networks, "Network", lambda *arguments: made.append(1) or network(*arguments))

    def forward(m, x):
        recordings.append(1)
        y = nn.functional.pad(m.norm(m.a(x)), [0, max(math.ceil(x.shape[3] / 3), 2)])
        return nn.functional.interpolate(y, x.shape[2:], mode="bilinear")

    fast = hr.optimize(net(forward), torch.randn(2, 4, 6, 6))
    for size in range(7, 50):
        assert fast(torch.randn(2 + size % 3, 4, size, size + 1)).shape[2:] == (size, size + 1)
    assert len(made) == 1
    assert len(recordings) < 10


def test_the_kernels_go_with_the_model(model, x, monkeypatch):
    from headrace._models import networks

    made, network = weakref.WeakSet(), networks.Network
    monkeypatch.setattr(networks, "Network", lambda *args: made.add(new := network(*args)) or new)
    fast = hr.optimize(model, x)
    assert len(made) == 1
    del fast
    assert len(made) == 0


def test_any_strides_are_taken(model, x, same):
    fast = hr.optimize(model.requires_grad_(False), x)
    for view in (
        x.mT,
        x[:, :, ::2],
        x[:1].expand(3, -1, -1, -1),
        x.flip(0)[1:],
        torch._neg_view(x),
        x[0].permute(2, 1, 0).contiguous().permute(2, 1, 0)[None],
    ):
        same(fast(view), model(view))


@torch.no_grad()
def test_crops_share_recordings_unless_the_model_can_tell(net, x, same):
    recordings, image = [], torch.randn(2, 4, 20, 20)
    model = net(lambda m, x: recordings.append(1) or m.a(x.contiguous()) + x.contiguous().view(-1)[9])
    fast, crops = hr.optimize(model, x), [image[:, :, 1:size, 2:size] for size in range(5, 20)]
    results = list(map(fast, crops))
    assert len(recordings) < 5
    same(results, list(map(model, crops)))
    for forward in (
        lambda m, x: m.a(x.contiguous().relu_()),
        lambda m, x: m.a(x) + x.as_strided([3], [7]),
        lambda m, x: (m.a(x), x.contiguous()),
    ):
        model, given = net(forward), image.clone()
        same((hr.optimize(model, crops[0])(given[:, :, 1:5, 2:5]), given), (model(crops[0]), image))


def test_keywords_plain_values_and_nesting(net, x, same, in_engine):
    def forward(m, images, *, scale=1, mode=None):
        y = m.a(images["left"]) * scale
        return {"y": [y, None], "z": (m.b(images["right"][0]) if mode == "both" else 3, mode)}

    model, images = net(forward).requires_grad_(False), {"left": x, "right": [x + 1]}
    fast = hr.optimize(model, {"images": images, "scale": 2})
    for options in ({}, {"scale": 2}, {"scale": 2.5, "mode": "both"}, {"scale": -1, "mode": "both"}):
        same(fast(images, **options), model(images, **options))
    assert in_engine(fast, images=images, mode="both") == ["a", "b"]


def pruned(layer):
    from torch.nn.utils import prune

    prune.l1_unstructured(layer, "weight", 0.5)


@pytest.mark.filterwarnings("ignore:.*weight_norm")
@pytest.mark.parametrize(
    "norm", [nn.utils.weight_norm, nn.utils.spectral_norm, nn.utils.parametrizations.weight_norm, pruned]
)
def test_reparametrised_weights_are_folded(model, x, same, trained, norm):
    norm(model[0])
    fast = hr.optimize(model.eval(), x)
    same([fast(x), fast(-x)], [model(x).detach(), model(-x).detach()])
    assert "2 layers in 1 stretch" in fast.explain()
    fast.load_state_dict(trained(model).state_dict())
    same(fast(x), model(x).detach())


def test_an_input_gets_its_gradient(model, x, same):
    fast = hr.optimize(model, x.requires_grad_())
    same(*(torch.autograd.grad(each(x).square().sum(), x) for each in (fast, model)))
    same(*(torch.func.vmap(each)(x[:, None]) for each in (fast, model)))
    assert not fast(x.detach()).requires_grad


def test_autocast_and_inference_mode(model, x, same, left_to_pytorch):
    with torch.inference_mode():
        fast = hr.optimize(model, x.clone())
        same(fast(x.clone()), model(x))
        assert "conv2d" not in left_to_pytorch(fast, x.clone())
    assert not fast(x).is_inference()
    with torch.no_grad(), torch.autocast("cpu"):
        same(fast(x), model(x))


def test_threads_may_call_it_while_it_records_new_sizes(model, same):
    fast = hr.optimize(model.requires_grad_(False), torch.randn(1, 4, 5, 5))
    inputs = [torch.randn(1 + index % 3, 4, 5 + index % 4, 5) for index in range(48)]
    with ThreadPoolExecutor(4) as pool:
        for ours, theirs in pool.map(lambda x: (fast(x), model(x)), inputs):
            same(ours, theirs)


def saved_and_loaded(module):
    torch.save(module, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m)), saved_and_loaded]
)
def test_a_copy_works_alone(model, x, same, duplicate, in_engine):
    fast = hr.optimize(model.requires_grad_(False), x)
    twin = duplicate(fast)
    fast.load_state_dict({name: value * 0 for name, value in model.state_dict().items()})
    same(twin(x), model(x))
    assert in_engine(twin, x) == ["0", "3.0"]


def test_loading_tells_layers_the_version_of_their_state(model, x):
    versions = []
    model[1].register_load_state_dict_pre_hook(lambda _, state, prefix, about, *rest: versions.append(about))
    fast = hr.optimize(model, x)
    for each in (fast, nn.Sequential(fast)):
        each.load_state_dict(each.state_dict())
    assert versions == [{"version": model[1]._version}] * 2


def test_a_setting_takes_effect_or_is_refused(net, x, same):
    model = net(lambda m, x: m.a(x) * m.scale * m.config["scale"], scale=1, config={"scale": 1})
    fast = hr.optimize(model.requires_grad_(False), x)
    with pytest.raises(AttributeError, match=r"setting 'scale' would have no effect.*original model"):
        fast.scale = 2
    fast.config["scale"], fast.label = 3, "mine"
    same((fast(x), fast.label), (model(x) * 3, "mine"))


def test_the_example_may_be_any_mapping(model, x):
    assert "1 stretch" in hr.optimize(model, collections.UserDict(input=x)).explain()


def test_state_dicts_are_the_models(model, x, same, trained):
    parent = nn.Sequential(hr.optimize(model.requires_grad_(False), x))
    torch.testing.assert_close(parent.state_dict(), nn.Sequential(model).state_dict())
    parent.load_state_dict(nn.Sequential(trained(model)).state_dict())
    same(parent(x), model(x))
    with pytest.raises(RuntimeError, match=r"Missing key.*0\.weight"):
        parent[0].load_state_dict({})


def test_it_stays_a_float32_model_for_inference(model, x):
    model.classes = ["cat", "dog"]
    fast = hr.optimize(model, x)
    assert fast.eval().cpu().float().to(memory_format=torch.channels_last) is fast
    assert (fast.training, fast.classes) == (False, ["cat", "dog"])
    with pytest.raises(RuntimeError, match="cannot be trained"):
        fast.train()
    with pytest.raises(RuntimeError, match=r"cannot become torch\.float16 on cpu"):
        fast.half()
    with pytest.raises(AttributeError, match="does not expose 'append'"):
        fast.append(nn.ReLU())


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize(
    "record",
    [
        lambda fast, x: torch.export.export(fast, (x,)).module(),
        lambda fast, x: torch.export.export(fast, (x,), strict=True).module(),
        lambda fast, x: torch.jit.trace(fast, x),
        lambda fast, x: torch.compile(fast, backend="eager"),
        lambda fast, x: hr.optimize(fast, x),
        lambda fast, x: hr.optimize(nn.Sequential(fast).eval(), x),
    ],
    ids=["export", "strict export", "trace", "compile", "optimize", "optimize a parent"],
)
@torch.no_grad()
def test_recording_it_again_never_keeps_a_result(model, x, same, record):
    same(record(hr.optimize(model, x), x)(-x), model(-x))

"""Tensors go in and come out, with the meaning that torch gives each argument."""

import pytest

import headrace as hr

torch = pytest.importorskip("torch")


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize(
    ("kernel", "stride", "padding"),
    [((3, 3), 1, 1), ((4, 2), 1, "same"), ((5, 5), (1,), "valid"), ((7, 3), (2, 3), [3, 0]), ((1, 1), 2, 0)],
)
def test_the_result_is_torchs(normal, layout, kernel, stride, padding):
    x = torch.from_numpy(normal(2, 24, 19, 23)).contiguous(memory_format=layout)
    weight = torch.from_numpy(normal(40, 24, *kernel)).contiguous(memory_format=layout)
    bias = torch.from_numpy(normal(40))
    y = hr.conv2d(x, weight, bias, stride, padding)
    torch.testing.assert_close(
        y, torch.nn.functional.conv2d(x, weight, bias, stride, padding), atol=1e-3, rtol=0
    )
    assert y.is_contiguous(memory_format=layout)


def test_a_tensor_is_filled_in_place():
    out = torch.zeros(1, 2, 3, 3)
    assert hr.conv2d(torch.ones(1, 1, 3, 3), torch.ones(2, 1, 1, 1), out=out) is out
    torch.testing.assert_close(out, torch.ones(1, 2, 3, 3))


def test_gradients_are_never_dropped_silently():
    module, x = torch.nn.Conv2d(3, 4, 3), torch.ones(1, 3, 5, 5)
    with pytest.raises(ValueError, match=r"weight requires a gradient.*no_grad"):
        hr.conv2d(x, module.weight, module.bias)
    layer = hr.Conv2d(module.weight, module.bias)
    with pytest.raises(ValueError, match="input requires a gradient"):
        layer(x.clone().requires_grad_())
    with torch.no_grad():
        torch.testing.assert_close(hr.conv2d(x, module.weight, module.bias), module(x))
    torch.testing.assert_close(layer(x), module(x))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"dtype": torch.bfloat16}, "not torch.bfloat16"), ({"device": "meta"}, "on the CPU")],
)
def test_other_tensors_are_refused(options, message):
    with pytest.raises(TypeError, match=message):
        hr.conv2d(torch.ones(1, 3, 5, 5, **options), torch.ones(4, 3, 3, 3))


class Model(torch.nn.Module):
    def __init__(self, convolve):
        super().__init__()
        self.convolve = convolve

    def forward(self, x):
        return self.convolve(x + 1) * 2


def recorded_by_make_fx(model, inputs):
    from torch.fx.experimental.proxy_tensor import make_fx

    return make_fx(model)(*inputs)


WEIGHT = torch.arange(18.0).reshape(2, 1, 3, 3)
CONVOLUTIONS = {"function": lambda x: hr.conv2d(x, WEIGHT), "layer": hr.Conv2d(WEIGHT)}


@pytest.mark.filterwarnings("ignore:.*torch.jit.trace")
@pytest.mark.parametrize("kind", CONVOLUTIONS)
@pytest.mark.parametrize("record", [torch.jit.trace, torch.export.export, recorded_by_make_fx])
def test_a_trace_never_holds_the_result_as_a_constant(kind, record):
    with pytest.raises(RuntimeError, match="cannot be traced or exported"):
        record(Model(CONVOLUTIONS[kind]), (torch.ones(1, 1, 5, 5),))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", CONVOLUTIONS)
def test_a_compiled_model_convolves_each_input(normal, kind):
    compiled = torch.compile(Model(CONVOLUTIONS[kind]), backend="aot_eager")
    for seed in range(2):
        x = torch.from_numpy(normal(1, 1, 5, 5, seed=seed))
        torch.testing.assert_close(compiled(x), torch.conv2d(x + 1, WEIGHT) * 2, atol=1e-3, rtol=0)


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
def test_a_tangent_is_never_dropped_silently():
    forward_ad, x = torch.autograd.forward_ad, torch.ones(1, 1, 5, 5)
    with forward_ad.dual_level(), pytest.raises(ValueError, match="input has a tangent"):
        hr.conv2d(forward_ad.make_dual(x, x), WEIGHT)


def test_a_backward_pass_notices_that_out_was_overwritten():
    out, scale = torch.zeros(1, 2, 3, 3), torch.ones(1, requires_grad=True)
    loss = (out * scale).sum()
    hr.conv2d(torch.ones(1, 1, 5, 5), WEIGHT, out=out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.inference_mode():
        assert hr.conv2d(torch.ones(1, 1, 5, 5), WEIGHT, out=torch.zeros(1, 2, 3, 3)).all()

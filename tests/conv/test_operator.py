"""PyTorch can record and differentiate the convolution, and `headrace.nn.Conv2d` is one of its modules."""

import copy
import subprocess
import sys

import pytest

import headrace as hr

torch = pytest.importorskip("torch")
F = torch.nn.functional
pytest.importorskip("headrace.nn")

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit", "ignore:Using padding='same'")

ACTIVATIONS = {
    None: lambda y: y,
    "leaky_relu": lambda y: F.leaky_relu(y, 0.2),
    "gelu_tanh": lambda y: F.gelu(y, approximate="tanh"),
    **{
        name: getattr(F, name)
        for name in ("relu", "relu6", "silu", "hardswish", "gelu", "sigmoid", "hardsigmoid")
    },
}


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)
    torch.compiler.reset()


def close(actual, expected):
    torch.testing.assert_close(actual, expected, atol=2e-4, rtol=1e-4)


def operands(kernel=(3, 3), groups=1):
    shapes = (2, 4, 7, 6), (6, 4 // groups, *kernel), (6,)
    return [torch.randn(shape, requires_grad=True) for shape in shapes]


def operator(x, weight, bias, residual, activation, padding=(1, 1)):
    options = (1, 1), padding, (1, 1), 1, activation, 0.2, "auto", None, False
    return torch.ops.headrace.conv2d.default, (x, weight, bias, residual, *options)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_gradients_are_pytorchs_with_each_activation(activation):
    leaves = x, weight, bias, residual = *operands(), torch.randn(2, 6, 7, 6, requires_grad=True)
    expected = ACTIVATIONS[activation](F.conv2d(x, weight, bias, padding=1) + residual)
    gradient = torch.randn_like(expected)
    op, arguments = operator(*leaves, activation)
    options = {"residual": residual, "activation": activation, "negative_slope": 0.2}
    for y in (hr.conv2d(x, weight, bias, padding=1, **options), op(*arguments)):
        close(y, expected)
        close(*(torch.autograd.grad(each, leaves, gradient, retain_graph=True) for each in (y, expected)))


@pytest.mark.parametrize(
    ("kernel", "options"),
    [
        ((4, 3), {"padding": "same"}),
        ((2, 2), {"padding": "same", "dilation": (3, 2), "groups": 2}),
        ((3, 1), {"padding": (2, 0), "stride": (2, 3)}),
        ((1, 1), {"padding": "valid"}),
    ],
)
def test_first_and_second_derivatives_with_each_window(kernel, options):
    leaves = operands(kernel, options.get("groups", 1))

    def derivatives(convolve):
        y = convolve(leaves[0][1], *leaves[1:], **options).add_(1)
        first = torch.autograd.grad(y.tanh().mean(), leaves, create_graph=True)
        return first, torch.autograd.grad(first[0].square().sum(), leaves)

    close(derivatives(hr.conv2d), derivatives(F.conv2d))


def test_a_layer_passes_gradients_to_its_input():
    x, weight, bias = operands()
    ours, theirs = hr.Conv2d(weight, bias, activation="relu")(x), F.conv2d(x, weight, bias).relu()
    close(*(torch.autograd.grad(y.sum(), x) for y in (ours, theirs)))


def test_tangents_and_function_transforms_are_right():
    x, weight, bias = (each.detach() for each in operands())

    def results(convolve):
        with torch.autograd.forward_ad.dual_level():
            dual = convolve(x, torch.autograd.forward_ad.make_dual(weight, weight.cos()))
            tangent = torch.autograd.forward_ad.unpack_dual(dual).tangent
        return (
            tangent,
            torch.func.jvp(convolve, (x, weight), (x.sin(), weight.sin())),
            torch.func.vmap(convolve, (0, None))(x, weight),
            torch.func.vmap(torch.func.grad(lambda w, image: convolve(image, w).sum()), (None, 0))(weight, x),
        )

    close(
        results(lambda x, w: hr.conv2d(x, w, bias, activation="silu")),
        results(lambda x, w: F.silu(F.conv2d(x, w, bias))),
    )


@pytest.mark.parametrize(
    ("layout", "activation", "padding"),
    [(torch.contiguous_format, None, (1, 1)), (torch.channels_last, "silu", None)],
)
def test_pytorchs_own_checks_of_an_operator(layout, activation, padding):
    x, weight, bias = operands()
    x = x.detach().contiguous(memory_format=layout).requires_grad_()
    residual = torch.randn(2, 6, 7, 6, requires_grad=True)
    torch.library.opcheck(*operator(x, weight, bias, residual, activation, padding), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("shape", [(2, 1, 5, 5), (2, 4, 1, 1), (1, 1, 1, 1), (0, 4, 3, 3), (1, 4, 1, 5)])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_the_fake_kernel_has_the_real_strides(shape, layout):
    x, weight = torch.empty(shape, memory_format=layout).normal_(), torch.randn(3, shape[1], 3, 3)
    torch.library.opcheck(*operator(x, weight, None, None, None), test_utils="test_faketensor")


class Model(torch.nn.Module):
    """Uses the function, the layer and the module."""

    def __init__(self):
        super().__init__()
        self.module = hr.nn.Conv2d(4, 4, 3, padding=1, activation="relu")
        self.weight = torch.nn.Parameter(torch.randn(4, 2, 2, 2))
        self.constant = torch.randn(4, 4, 3, 3) / 6
        self.layer = hr.Conv2d(self.constant, stride=2, activation="gelu")

    def forward(self, x):
        y = hr.conv2d(self.module(x + 1), self.weight, padding="same", groups=2, residual=x)
        return self.layer(y) * 2

    def expected(self, x):
        y = F.conv2d(x + 1, self.module.weight, self.module.bias, padding=1).relu()
        return (
            F.gelu(F.conv2d(F.conv2d(y, self.weight, padding="same", groups=2) + x, self.constant, stride=2))
            * 2
        )


def exported(model, x, **options):
    free = torch.export.Dim.DYNAMIC
    return torch.export.export(model, (x,), dynamic_shapes=[{0: free, 2: free, 3: free}], **options)


def made_fx(model, x, **options):
    from torch.fx.experimental.proxy_tensor import make_fx

    return make_fx(model, **options)(x)


RECORDERS = {
    "export": lambda model, x: exported(model, x).module(),
    "strict export": lambda model, x: exported(model, x, strict=True).module(),
    "lowered export": lambda model, x: exported(model, x).run_decompositions().module(),
    "compile": lambda model, x: torch.compile(model, backend="aot_eager", fullgraph=True),
    "trace": lambda model, x: torch.jit.trace(model, x),
    "make_fx": made_fx,
    "pre-dispatch make_fx": lambda model, x: made_fx(model, x, pre_dispatch=True),
    "optimize": lambda model, x: hr.optimize(model.eval(), x),
}


@pytest.mark.parametrize("recorder", RECORDERS)
def test_a_recorded_model_convolves_each_input(recorder):
    model = Model()
    with torch.no_grad():
        recorded = RECORDERS[recorder](model, torch.randn(2, 4, 9, 8))
        for shape in [(2, 4, 9, 8), (3, 4, 12, 7)]:
            x = torch.randn(shape)
            close(recorded(x), model.expected(x))
    assert recorder == "optimize" or model.layer.algorithm == "direct"  # Its own kept kernel ran.
    x.requires_grad_()
    close(*(torch.autograd.grad(each(x).sum(), x) for each in (recorded, model.expected)))


@pytest.mark.parametrize("recorder", ["export", "compile", "trace", "make_fx"])
def test_a_recorded_call_fills_out(recorder):
    class Filling(torch.nn.Module):
        def forward(self, x):
            out = torch.zeros_like(x)
            hr.conv2d(x, torch.ones(4, 4, 1, 1), out=out)
            return out

    x = torch.randn(2, 4, 5, 6)
    close(RECORDERS[recorder](Filling(), x)(-x), -x.sum(1, keepdim=True).expand_as(x))


def test_another_process_compiles_first_and_loads_an_exported_program(tmp_path):
    model, x = Model(), torch.randn(2, 4, 9, 8)
    torch.export.save(exported(model, x), tmp_path / "model.pt2")
    torch.save((x, model.expected(x)), tmp_path / "data.pt")
    code = """if True:
        import headrace as hr
        import torch
        x, expected = torch.load("data.pt")
        summed = lambda x: hr.conv2d(x, torch.ones(1, 4, 1, 1))
        summed = torch.compile(summed, backend="eager", fullgraph=True)
        torch.testing.assert_close(summed(x), x.sum(1, keepdim=True))
        import headrace.nn
        torch.testing.assert_close(torch.export.load("model.pt2").module()(x), expected, atol=2e-4, rtol=0)
    """
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_bad_arguments_get_the_same_errors_with_gradients():
    x, weight, _ = operands()
    for options, kind, message in [
        ({"activation": "tanh"}, ValueError, "activation must be"),
        ({"padding": "full"}, ValueError, "padding must be"),
        ({"groups": 2}, ValueError, "has 4 channels, but weight takes 8"),
        ({"residual": x}, ValueError, "residual must have the output's shape"),
        ({"bias": torch.ones(6).double()}, TypeError, "bias must be float32"),
        ({"stride": 2, "algorithm": "wt-8x8"}, ValueError, "wt-8x8"),
    ]:
        with pytest.raises(kind, match=message):
            hr.conv2d(x, weight, **options)


@pytest.mark.parametrize("options", [{"padding": 1}, {"padding": 2, "padding_mode": "reflect", "groups": 2}])
def test_the_module_trains_as_pytorchs_does(options):
    theirs, x = torch.nn.Conv2d(4, 6, 3, **options), torch.randn(2, 4, 7, 6)
    ours = hr.nn.Conv2d(4, 6, 3, **options)
    ours.load_state_dict(theirs.state_dict())
    for _ in range(2):
        with torch.no_grad():
            close(ours(x), theirs(x))
        for module in (ours, theirs):
            module(x).square().mean().backward()
            torch.optim.SGD(module.parameters(), 0.5, fused=True).step()
    with torch.no_grad():
        close(copy.deepcopy(ours)(x), theirs(x))
        close(ours.double()(x.double()), theirs.double()(x.double()))


def test_torch_fx_traces_the_module():
    module, x = hr.nn.Conv2d(4, 6, 3, padding=1, activation="relu"), torch.randn(2, 4, 7, 6)
    traced = torch.fx.symbolic_trace(torch.nn.Sequential(module))
    close(traced(x), F.conv2d(x, module.weight, module.bias, padding=1).relu())


@torch.no_grad()
def test_the_module_keeps_its_kernel_until_its_weights_change(monkeypatch):
    from headrace._conv import _engine

    made, transform = [], _engine.KeptWeights
    monkeypatch.setattr(_engine, "KeptWeights", lambda *arguments: made.append(1) or transform(*arguments))
    module, x = hr.nn.Conv2d(4, 6, 3), torch.randn(2, 4, 7, 6)
    for count, change in enumerate(
        [module.weight.data.neg_, module.bias.data.neg_, module.reset_parameters], 1
    ):
        close([module(x), module(x)], [F.conv2d(x, module.weight, module.bias)] * 2)
        assert len(made) == count
        change()

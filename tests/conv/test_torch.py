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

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


def test_a_gradient_is_never_dropped_silently():
    module, x = torch.nn.Conv2d(3, 4, 3), torch.ones(1, 3, 5, 5)
    with pytest.raises(ValueError, match=r"weight requires a gradient, which a NumPy result cannot carry"):
        hr.conv2d(x.numpy(), module.weight, module.bias)
    with pytest.raises(ValueError, match="out= cannot be used where a gradient is needed"):
        hr.conv2d(x, module.weight, out=torch.zeros(1, 4, 3, 3))
    with torch.no_grad():
        torch.testing.assert_close(hr.conv2d(x, module.weight, module.bias), module(x))
    torch.testing.assert_close(hr.Conv2d(module.weight, module.bias)(x), module(x))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"dtype": torch.bfloat16}, "not torch.bfloat16"), ({"device": "meta"}, "on the CPU")],
)
def test_other_tensors_are_refused(options, message):
    with pytest.raises(TypeError, match=message):
        hr.conv2d(torch.ones(1, 3, 5, 5, **options), torch.ones(4, 3, 3, 3))


WEIGHT = torch.arange(18.0).reshape(2, 1, 3, 3)


def test_a_backward_pass_notices_that_out_was_overwritten():
    out, scale = torch.zeros(1, 2, 3, 3), torch.ones(1, requires_grad=True)
    loss = (out * scale).sum()
    hr.conv2d(torch.ones(1, 1, 5, 5), WEIGHT, out=out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.inference_mode():
        assert hr.conv2d(torch.ones(1, 1, 5, 5), WEIGHT, out=torch.zeros(1, 2, 3, 3)).all()

from importlib.util import find_spec

import pytest


@pytest.fixture(autouse=True)
def _seeded():
    if find_spec("torch"):
        import torch

        torch.manual_seed(0)


@pytest.fixture(scope="session")
def trained():
    """Puts a model in evaluation mode, with statistics and scales that a wrong fold cannot get right."""
    import torch

    @torch.no_grad()
    def trained(model):
        for name, tensor in model.state_dict().items():
            if name.endswith("running_mean"):
                tensor.normal_(0, 0.2)
            elif name.endswith("bias"):
                tensor.normal_(0, 0.1)
            elif tensor.is_floating_point() and tensor.squeeze().ndim <= 1:
                tensor.uniform_(0.5, 1.5)
            elif tensor.ndim in (2, 4):
                tensor.normal_(0, tensor[0].numel() ** -0.5)
        return model.eval()

    return trained


@pytest.fixture(scope="session")
def same():
    """Asserts that two nested results agree in values, to the engine's error, and in strides."""
    import torch
    from torch.utils._pytree import tree_flatten

    def same(actual, expected):
        (ours, nesting), (theirs, expected_nesting) = tree_flatten(actual), tree_flatten(expected)
        assert nesting == expected_nesting
        for one, other in zip(ours, theirs, strict=True):
            if not isinstance(other, torch.Tensor):
                assert (type(one), one) == (type(other), other)
            elif other.numel() == 0:
                assert one.shape == other.shape
            else:
                scale = float(other.detach().float().nan_to_num(0, 0, 0).abs().max())
                torch.testing.assert_close(one, other, rtol=0, atol=1e-4 * scale, equal_nan=True)
                steps = zip(one.stride(), other.stride(), other.shape, strict=True)
                assert all(mine == its for mine, its, size in steps if size > 1)

    return same


@pytest.fixture(scope="session")
def left_to_pytorch():
    """The names of the operators that PyTorch itself runs in a call, as its profiler sees them."""
    import torch

    def left_to_pytorch(model, *inputs):
        model(*inputs)
        with torch.autograd.profiler.profile() as profile:
            model(*inputs)
        return {event.name.removeprefix("aten::") for event in profile.function_events}

    return left_to_pytorch


@pytest.fixture(scope="session")
def net(trained):
    """Makes a model from its `forward`, which may use these layers and any that are given by name."""
    from torch import nn

    def net(forward, **layers):
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.a, self.b = nn.Conv2d(4, 4, 3, padding=1), nn.Conv2d(4, 4, 1, bias=False)
                self.norm, self.fc = nn.BatchNorm2d(4), nn.Linear(4, 4)
                for name, layer in layers.items():
                    setattr(self, name, layer)

        Net.forward = forward
        return trained(Net())

    return net


@pytest.fixture
def x():
    import torch

    return torch.randn(2, 4, 6, 6)


@pytest.fixture
def model(trained):
    from torch import nn

    block = nn.Sequential(nn.Conv2d(4, 4, 1), nn.ReLU())
    return trained(nn.Sequential(nn.Conv2d(4, 4, 3, padding=1), nn.BatchNorm2d(4), nn.Dropout(), block))


@pytest.fixture(scope="session")
def in_engine():
    """The names of the layers that the engine runs in a call of an optimized model."""

    def in_engine(fast, *args, **kwargs):
        return [row.name for row in fast.profile(*args, **kwargs) if row.engine == "headrace"]

    return in_engine

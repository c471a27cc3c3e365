"""`hr.optimize` on models whose Python no graph can hold: state, hooks, objects and globals."""

import collections
import dataclasses
import functools
import random

import numpy as np
import pytest

import headrace as hr

torch = pytest.importorskip("torch")
nn = torch.nn


@dataclasses.dataclass
class Box:
    content: object


def counts_calls(m, x):
    m.calls += 1
    return m.a(x) * m.calls


def counts_in_a_buffer(m, x):
    m.norm.running_mean += 1
    return m.norm(m.a(x))


def keeps_its_last_result(m, x):
    m.history.append(m.a(x))
    return sum(m.history)


def keeps_two_frames(m, x):
    m.frames.append(m.a(x))
    return sum(m.frames)


def counts_in_an_array(m, x):
    m.counts += 1
    return m.a(x) * float(m.counts[0])


def changes_a_child(m, x):
    m.a.padding = (int(x.sum() > 0),) * 2
    m.b.weight.data.mul_(1.5)
    return m.b(m.a(x))


def catches_errors(m, x):
    try:
        scale = float(x.sum())
    except Exception:
        scale = 1
    return m.a(x) * scale


def with_autocast(m, x):
    y = m.a(x)
    with torch.autocast("cpu"):
        return y, (x[0, 0] @ x[0, 0]).dtype


PYTHON = {
    "branch on values": (lambda m, x: m.a(x) if x.sum() > 0 else m.a(-x).relu(), "reads the values"),
    "numpy": (lambda m, x: m.a(x) * float(x.numpy().max()), "reads the values"),
    "mask": (lambda m, x: m.a(x)[x > 0].view(len(x[x > 0]), 1), "depends on the values"),
    "random": (lambda m, x: m.a(x) * random.random(), "random numbers"),
    "seeded": (lambda m, x: torch.manual_seed(3) and m.a(x) * torch.rand(6), "random numbers"),
    "attribute": (counts_calls, "changes its attribute calls"),
    "buffer": (counts_in_a_buffer, "writes to its own weights or buffers"),
    "list": (keeps_its_last_result, "changes its attribute history"),
    "deque": (keeps_two_frames, "changes its attribute frames"),
    "array": (counts_in_an_array, "changes its attribute counts"),
    "generator": (lambda m, x: m.a(x) * m.generator.random(), "changes its attribute generator"),
    "child": (changes_a_child, "reads the values"),
    "size": (lambda m, x: (m.a(x), x.shape), "returns a Size"),
    "caught": (catches_errors, "reads the values"),
    "autocast": (with_autocast, "autocast"),
}


@pytest.mark.parametrize("name", PYTHON)
@torch.no_grad()
def test_code_that_no_graph_can_hold_runs_around_the_layers(net, x, same, name, in_engine):
    forward, reason = PYTHON[name]
    state = {
        "frames": collections.deque(maxlen=2),
        "counts": np.zeros(1),
        "generator": np.random.default_rng(0),
    }
    model = net(forward, calls=0, history=[], **state)
    fast = hr.optimize(model, x)
    model(x)
    for seed, given in enumerate((x, -x, x)):
        results = []
        for each in (fast, model):
            random.seed(seed)
            results.append(each(given))
        same(*results)
    assert reason in fast.explain()
    assert "a" in in_engine(fast, x)


@torch.no_grad()
def test_objects_go_in_and_come_out(net, x, same):
    model = net(lambda m, x, box=None: Box(m.a(x if box is None else box.content)))
    fast = hr.optimize(model, x)
    same((fast(x).content, fast(x, Box(-x)).content), (model(x).content, model(x, Box(-x)).content))
    assert "it returns a Box" in fast.explain(x)
    assert "it is given a Box" in fast.explain(x, Box(x))


@torch.no_grad()
def test_a_tensor_from_outside_the_model_is_read_in_each_call(net, x, same):
    scale, kept = torch.ones(4, 1, 1), []
    model = net(lambda m, x: m.a(x) * scale)
    fast = hr.optimize(model, x)
    scale += 1
    same(fast(x), model(x))
    model = net(lambda m, x: kept.append(y := m.a(x)) or y)
    hr.optimize(model, x)(-x)
    same([kept[0], kept[-1]], [model.a(x), model.a(-x)])


@torch.no_grad()
def test_a_global_cache_is_left_with_real_tensors(net, x, same):
    ramp = functools.cache(lambda size: torch.arange(size) / 2)
    model = net(lambda m, x: m.a(x) + ramp(x.shape[3]))
    fast = hr.optimize(model, x)
    for given in (x, x[..., :5].clone()):
        same(fast(given), model.a(given) + torch.arange(given.shape[3]) / 2)
        same(model(given), fast(given))
        assert "Python" not in fast.explain(given)


@torch.no_grad()
def test_code_that_treats_a_symbolic_size_differently(net, x, same):
    model = net(lambda m, x: m.a(x).relu() if isinstance(x.shape[2], int) else m.a(x))
    same(hr.optimize(model, x)(y := torch.randn(2, 4, 7, 6)), model(y))


@torch.no_grad()
def test_a_number_that_keeps_changing_stops_being_recorded(net, x, same, in_engine):
    model = net(lambda m, x, scale: m.a(x) * scale)
    fast = hr.optimize(model, (x, 0.5))
    same([fast(x, scale) for scale in range(6)], [model(x, scale) for scale in range(6)])
    assert "keep changing" in fast.explain(x, 7)
    assert in_engine(fast, x, 7) == ["a"]


@torch.no_grad()
def test_hooks_run_in_every_call(model, x, same, in_engine):
    class Collector:
        def __init__(self):
            self.seen = []

        def collect(self, module, inputs, output):
            self.seen.append(output)

    collector = Collector()
    model[1].register_forward_hook(collector.collect)
    model[3].register_forward_pre_hook(lambda module, inputs: inputs[0] * 2)
    model.register_forward_hook(lambda module, inputs, output: output + 1)
    fast = hr.optimize(model, x)
    collector.seen.clear()
    same(fast(-x), model(-x))
    same(*collector.seen)
    assert in_engine(fast, x) == ["0", "3.0"]
    assert "since 1 has a hook" in fast.explain()


class Saver:
    def __init__(self, features):
        self.features = features

    def __call__(self, module, inputs, output):
        self.features["a"] = output

    def save(self, name, module, inputs, output):
        self.features[name] = output


SAVING_HOOKS = {
    "closure": lambda m: lambda module, inputs, output: m.saver.save("a", module, inputs, output),
    "default": lambda m: lambda module, inputs, output, to=m.saver.features: to.update(a=output),
    "method": lambda m: m.saver.__call__,
    "partial": lambda m: functools.partial(m.saver.save, "a"),
    "object": lambda m: m.saver,
    "object with the model's dictionary": lambda m: Saver(m.saver.features),
}


@pytest.mark.parametrize("hook", SAVING_HOOKS)
def test_a_hook_that_feeds_the_model_feeds_the_copy(net, x, same, hook):
    model = net(lambda m, x: m.b(m.a(x)) + m.saver.features["a"], saver=Saver({}))
    model.a.register_forward_hook(SAVING_HOOKS[hook](model))
    expected = model(-x).detach()
    model(x)
    kept = model.saver.features["a"]
    same(hr.optimize(model, x)(-x), expected)
    assert model.saver.features["a"] is kept


@torch.no_grad()
def test_functions_modules_and_lists_of_tensors_among_the_attributes(net, x, same):
    model = net(
        lambda m, x: m.library.relu(m.steps[0](x)) * m.scales[0], library=torch, scales=[torch.rand(6)]
    )
    model.idle = [np.ones(3), np.random.default_rng(0), np.random.RandomState(0), random.Random(0)]
    model.steps = [lambda x: model.a(x)]
    fast, expected = hr.optimize(model, x), model(x)
    model.a.weight.zero_()
    same(fast(x), expected)
    assert "Python" not in fast.explain()


def test_a_hook_for_all_modules_sees_them_all(model, x):
    fast, seen = hr.optimize(model, x), []
    with nn.modules.module.register_module_forward_hook(lambda module, *_: seen.append(type(module))):
        fast(x)
    assert nn.BatchNorm2d in seen

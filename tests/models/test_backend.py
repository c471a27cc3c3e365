"""`torch.compile(model, backend="headrace")` follows every change to the model."""

import copy
import gc
import weakref

import pytest

torch = pytest.importorskip("torch")
nn = torch.nn


@pytest.fixture(autouse=True)
def _fresh_compiler():
    torch.compiler.reset()


@pytest.fixture
def model(net):
    return net(lambda m, x: m.b(m.norm(m.a(x)).relu_()).flatten(1))


def compiled(model, **options):
    return torch.compile(model, backend="headrace", **options)


@pytest.mark.parametrize("dynamic", [None, True])
@torch.no_grad()
def test_other_sizes(net, same, left_to_pytorch, dynamic):
    model = net(lambda m, x: (m.norm(m.a(x)) + x).view(len(x), -1, x.shape[3]) if x.shape[2] < 9 else m.b(x))
    fast = compiled(model, dynamic=dynamic, fullgraph=True)
    for shape in [(2, 4, 6, 6), (3, 4, 7, 5), (3, 4, 8, 3), (1, 4, 10, 6), (0, 4, 10, 6)]:
        x = torch.randn(shape)
        same(fast(x), model(x))
        assert len(x) == 0 or not {"conv2d", "batch_norm"} & left_to_pytorch(fast, x)


def step(model, **options):
    model(torch.randn(2, 4, 6, 6)).square().mean().backward()
    torch.optim.Adam(model.parameters(), 0.1, **options).step()


def gather_statistics(model):
    model.train()(torch.randn(2, 4, 6, 6) + 3)
    model.eval()


def doubled_state(model):
    return {name: value * 2 for name, value in model.state_dict().items()}


CHANGES = {
    "load_state_dict": lambda m: m.load_state_dict(doubled_state(m)),
    "assign": lambda m: m.load_state_dict(doubled_state(m), assign=True),
    "optimizer": step,
    "fused optimizer": lambda m: step(m, fused=True),
    "statistics": gather_statistics,
    "one value through data": lambda m: m.a.weight.data[1, 2, 1, 1].add_(3),
    "new data": lambda m: setattr(m.b.weight, "data", m.b.weight.data * 2),
    "new parameter": lambda m: setattr(m.a, "bias", nn.Parameter(m.a.bias + 1)),
    "numpy": lambda m: m.norm.running_var.numpy().__imul__(2),
    "shared memory": lambda m: m.share_memory().a.weight.data.mul_(2),
    "epsilon": lambda m: setattr(m.norm, "eps", m.norm.eps + 1),
}


@pytest.mark.parametrize("change", CHANGES)
def test_no_change_leaves_a_stale_result(model, x, same, change):
    fast = compiled(model)
    for _ in range(2):
        with torch.no_grad():
            before = [fast(x), fast(x[:1])]
        CHANGES[change](model)
        with torch.no_grad():
            same([fast(x), fast(x[:1])], [model(x), model(x[:1])])
            assert not torch.allclose(before[0], model(x), atol=1e-2)


@torch.no_grad()
def test_a_write_behind_pytorchs_back_is_seen(model, x, same):
    array, fast = model.a.weight.detach().numpy(), compiled(model)
    fast(x)
    array[0, 0, 0, 0] += 5
    same(fast(x), model(x))


def test_weights_made_in_inference_mode(model, x, same):
    with torch.inference_mode():
        model = copy.deepcopy(model)
        fast = compiled(model)
        fast(x)
        model.a.weight.mul_(2)
        same(fast(x), model(x))


@torch.no_grad()
def test_instances_keep_their_own_kernels_and_only_while_they_live(model, x, same, trained, monkeypatch):
    from headrace._models import networks

    made, network = [], networks.Network

    def counted(*arguments):
        made.append(weakref.ref(result := network(*arguments)))
        return result

    monkeypatch.setattr(networks, "Network", counted)
    models = [model, trained(copy.deepcopy(model))]
    for index in (0, 1, 0, 1):
        same(compiled(models[index])(x), models[index](x))
    assert len(made) == 2
    del models[1]
    gc.collect()
    assert [each() is not None for each in made] == [True, False]


def test_training_mode_is_refused(model, x):
    with pytest.raises(
        Exception, match=r"training mode, in which it updates the statistics.*model\.eval\(\)"
    ):
        compiled(model.train())(x)
    with pytest.raises(Exception, match="applies dropout"):
        compiled(nn.Sequential(nn.Conv2d(4, 4, 1), nn.Dropout()))(x)


def test_gradients_are_right_and_the_forward_pass_is_ours(model, x, same, left_to_pytorch):
    leaves = [x.requires_grad_(), model.a.weight, model.norm.bias]

    def derivatives(model):
        first = torch.autograd.grad(model(x).tanh_().sum(), leaves, create_graph=True)
        return first, torch.autograd.grad(first[0].square().sum(), leaves)

    same(derivatives(compiled(model)), derivatives(model))
    assert "conv2d" not in left_to_pytorch(compiled(model), x)


def test_an_unused_result_adds_nothing_to_the_gradients(net, x, same):
    model = net(lambda m, x: (y := m.a(x), (m.b(y) * 0).sqrt()))
    weights = [model.a.weight, model.b.weight]
    results = (each(x)[0].sum() for each in (compiled(model), model))
    same(*(torch.autograd.grad(result, weights, allow_unused=True) for result in results))


@torch.no_grad()
def test_graph_breaks_writes_and_autocast(net, x, same, left_to_pytorch):
    def forward(m, x):
        y = m.a(x)
        view = y.view(-1)
        x.add_(1)
        if y.sum() > -1e9:
            view[::2] = 0
        return m.b(y) + x

    model = net(forward)
    fast, ours, theirs = compiled(model), x.clone(), x.clone()
    same((fast(ours), ours), (model(theirs), theirs))
    assert "conv2d" not in left_to_pytorch(fast, x)
    with torch.autocast("cpu"):
        same(fast(x.clone()), model(x.clone()))


def test_a_gradient_flows_through_a_write_to_an_input(net, x, same):
    def forward(m, x, out):
        out.copy_(m.a(x))

    model, gradients = net(forward), []
    for each in (compiled(model), model):
        each(x, out := torch.zeros_like(x))
        gradients.append(torch.autograd.grad(out.sum(), model.a.weight))
    same(*gradients)


def test_no_grad_within_the_model(net, x, same, left_to_pytorch):
    model = net(torch.no_grad()(lambda m, x: m.a(x)))
    fast = compiled(model)
    same(fast(x), model(x))
    assert not fast(x).requires_grad
    assert torch.is_grad_enabled()
    assert "conv2d" not in left_to_pytorch(fast, x)

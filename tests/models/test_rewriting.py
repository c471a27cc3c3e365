"""A rewritten graph means what the original meant, whatever that does with layouts and memory."""

import random

import pytest

import headrace as hr

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional

ACTIVATIONS = [nn.ReLU, nn.ReLU6, nn.SiLU, nn.Hardswish, nn.Hardsigmoid]
ACTIVATIONS = [kind(inplace) for kind in ACTIVATIONS for inplace in (False, True)]
ACTIVATIONS += [nn.LeakyReLU(0.3, True), nn.GELU(), nn.GELU("tanh"), nn.Sigmoid()]


@pytest.fixture
def check(same):
    """Optimizes a model, compares its results and what becomes of its input, and says what ran where."""

    @torch.no_grad()
    def check(model, x=None):
        x = 3 * torch.randn(2, 4, 6, 6) if x is None else x
        fast, ours, theirs = hr.optimize(model, x), x.clone(), x.clone()
        same((fast(ours), ours), (model(theirs), theirs))
        rows = fast.profile(x.clone())
        assert "Python" not in [row.kind for row in rows], fast.explain()
        return {
            engine: [row.kind for row in rows if row.engine == engine] for engine in ("headrace", "pytorch")
        }

    return check


@pytest.mark.parametrize("activation", ACTIVATIONS, ids=repr)
def test_norm_residual_and_activation_are_one_layer(net, check, activation):
    model = net(lambda m, x: m.act(m.norm(m.a(x)).add_(x)), act=activation)
    assert check(model) == {"headrace": ["conv 3×3"], "pytorch": ["restore layout"]}


FUSED = {
    "numbers": lambda m, x: ((m.a(x) * 2 - 1) / 3 + 0.5).clamp(0, 6),
    "per channel": lambda m, x: m.norm.weight.view(4, 1, 1) * m.b(x) - m.fc.bias[None, :, None, None].exp(),
    "two norms": lambda m, x: m.norm(m.norm(m.b(x))).clamp_min(0),
    "bare norm": lambda m, x: F.batch_norm(m.b(x), m.norm.running_mean, m.norm.running_var, eps=0.5),
    "shared weights": lambda m, x: m.a(m.norm(m.a(x))) + m.a(x) * 2,
    "computed weights": lambda m, x: F.conv2d(x, m.a.weight.flip(2) - m.a.weight.mean(), padding="same"),
    "options": lambda m, x: F.conv2d(
        x, m.a.weight.view(16, 1, 3, 3).repeat(2, 2, 1, 1), None, (2, 1), (3, 1), (2, 1), groups=2
    ),
    "several users": lambda m, x: m.b(y := m.a(x)) + y,
    "residual is the input": lambda m, x: m.b(y := m.a(x).relu()).add(y).relu(),
    "pools": lambda m, x: m.fc(F.max_pool2d(m.a(x), 3, 2, 1, ceil_mode=True).mean((2, 3))),
    "permuted linear": lambda m, x: (m.fc(m.a(x).permute(0, 2, 3, 1)) * m.fc.bias).permute(0, 3, 1, 2) + x,
    "tokens": lambda m, x: F.gelu(m.fc(x[:, :, 0, :4].mT)),
    "rows": lambda m, x: m.norm.weight * m.fc(m.fc(row := x[0, :, 0, :4]).relu()) + row,
    "transposed image": lambda m, x: m.a(m.a(x).transpose(2, 3)),
    "transposed residual": lambda m, x: (y := m.a(x)).transpose(2, 3) + m.b(y),
    "batch moved": lambda m, x: m.fc(m.a(x).permute(2, 3, 0, 1)).relu(),
    "two batch sizes": lambda m, x: (m.a(x), m.a(x[:1])),
    "unused result": lambda m, x: (m.a(x).tanh(), m.b(x))[1],
}


@pytest.mark.parametrize("name", FUSED)
def test_all_arithmetic_runs_in_the_engine(net, check, name):
    assert set(check(net(FUSED[name]))["pytorch"]) <= {"restore layout", "select", "slice", "mT"}


# What must not be fused, with the operator that PyTorch therefore runs.
UNFUSED = {
    "broadcast residual": (lambda m, x: m.a(x) + x.mean((2, 3), keepdim=True), "add"),
    "broadcast result": (lambda m, x: m.b(x[:, :, :1, :1]) + x, "add"),
    "scaled residual": (lambda m, x: torch.add(m.a(x), x, alpha=2), "add"),
    "subtracted residual": (lambda m, x: x - m.a(x), "sub"),
    "float64 residual": (lambda m, x: m.a(x) + x.double(), "add"),
    "doubled": (lambda m, x: (y := m.a(x)) + y, "add"),
    "scale along rows": (lambda m, x: m.a(x[..., :4]) * m.fc.bias, "mul"),
    "divisor": (lambda m, x: m.fc.bias.view(4, 1, 1) / m.a(x).sigmoid(), "div"),
    "norm after residual": (lambda m, x: m.norm(m.a(x) + x), "batch_norm"),
    "norm after activation": (lambda m, x: m.norm(m.a(x).relu()), "batch_norm"),
    "norm of other axis": (lambda m, x: m.norm(m.a(x[:, :, :4]).transpose(1, 2)), "batch_norm"),
    "batch statistics": (lambda m, x: F.batch_norm(m.a(x), None, None, training=True), "batch_norm"),
    "value used before activation": (lambda m, x: ((y := m.a(x)).relu(), y), "relu"),
    "view used before activation": (
        lambda m, x: ((y := m.a(x)).mT.relu(), y.permute(0, 2, 3, 1).relu()),
        "relu",
    ),
    "other clamp": (lambda m, x: F.hardtanh(m.a(x), 0, 1), "hardtanh"),
    "dilated pool": (lambda m, x: F.max_pool2d(m.a(x), 2, dilation=2), "max_pool2d"),
    "mean of channels": (lambda m, x: m.a(x).mean((1, 2)), "mean"),
    "weights from the input": (lambda m, x: F.conv2d(m.a(x), x[:, :, :3, :3]), "conv 3×3"),
    "float64": (lambda m, x: F.conv2d(m.b(x).double(), m.a.weight.double()), "conv 3×3"),
    "small groups": (lambda m, x: F.conv2d(m.b(x), m.a.weight[:, :2], groups=2), "grouped 3×3"),
    "few channels": (lambda m, x: F.conv2d(m.b(x)[:, :3], m.a.weight[:3, :1], groups=3), "depthwise 3×3"),
    "wide dilation": (lambda m, x: F.conv2d(m.b(x), m.a.weight, padding=7, dilation=7), "conv 3×3"),
    "one image": (lambda m, x: m.a(m.b(x)[0]), "conv 3×3"),
    "transposed convolution": (lambda m, x: F.conv_transpose2d(m.a(x), m.a.weight), "conv_transpose2d"),
    "recurrent": (
        lambda m, x: torch.rnn_tanh(
            m.a(x)[..., 0, :4], x[:1, :, 0, :4], [m.fc.weight] * 2, False, 1, 0.5, False, False, False
        )[0],
        "rnn_tanh",
    ),
    "reflection": (lambda m, x: m.a(F.pad(m.a(x), [1] * 4, "reflect")), "pad"),
    "attention": (lambda m, x: F.scaled_dot_product_attention(*[m.a(x)] * 3), "scaled_dot_product_attention"),
}


@pytest.mark.parametrize("name", UNFUSED)
def test_the_rest_is_left_to_pytorch(net, check, name):
    forward, kind = UNFUSED[name]
    ran = check(net(forward))
    assert kind in ran["pytorch"]
    assert ran["headrace"]


def written_after_a_layer_read_it(m, x):
    y = x * 2
    z = m.a(y)
    y[:, :2] = 1
    return z + m.b(y)


def written_before_the_residual(m, x):
    y, z = m.a(x), x.clone()
    z[0].zero_()
    return y + z


def written_through_a_view(m, x):
    y = m.a(x)
    y.flatten(1)[:, ::3] = 5
    return m.b(y)


def written_under_a_view(m, x):
    y = m.a(x)
    view = y.reshape(2, -1)
    y.relu_()
    return view


def written_to_what_was_a_copy(m, x):
    y = m.a(x)
    y.permute(0, 2, 3, 1).reshape(-1, 4).relu_()
    copy = y.permute(0, 2, 3, 1).reshape(-1, 4)
    copy[0] = 9
    return y * 1, copy


def written_after_a_copy(m, x):
    y = m.a(x)
    copy = y.permute(0, 2, 3, 1).reshape(-1, 4)
    y.mul_(2)
    return copy + 1, y + 1


def written_with_out(m, x):
    y = m.a(x)
    z = m.b(y)
    torch.add(z, 1, out=y)
    return m.a(y) + z


def written_input(m, x):
    y = m.a(x)
    x.mul_(2).add_(y)
    return m.b(x) + y


def written_constant(m, x):
    scale = torch.tensor([1.0, 2, 3, 4])
    scale[1] += x.mean()
    return m.a(x) * scale.view(4, 1, 1)


def reshaped_in_place(m, x):
    return m.b(m.a(x).transpose_(2, 3)).unsqueeze_(0)


TRAPS = {
    "view": lambda m, x: m.a(x).view(2, -1),
    "view further on": lambda m, x: (m.a(x).tanh() * 2).contiguous().view(8, 36).softmax(1),
    "view_as": lambda m, x: m.a(x).view_as(x.flatten(1)),
    "as_strided": lambda m, x: m.a(x).tanh()[1].as_strided((5, 7), (11, 2)).clone(),
    "view as bytes": lambda m, x: (m.a(x) > 99).float().view(torch.uint8).float() + 1,
    "complex": lambda m, x: torch.view_as_complex(m.a(x).unflatten(3, (3, 2))).abs(),
    "asks for strides": lambda m, x: (y := m.a(x)) * (y.stride(1) + y.is_contiguous()),
    "returns a slice": lambda m, x: m.a(x)[:, 1:3, ::2],
    "returns channels-last": lambda m, x: m.a(x).contiguous(memory_format=torch.channels_last),
    "other activation in place": lambda m, x: m.b(F.elu(m.a(x), inplace=True)),
    "activation in place after a read": lambda m, x: m.b(y := m.a(x)) * y.relu_(),
    "chunks": lambda m, x: m.b(torch.cat(m.a(x).chunk(2, 1)[::-1], 1)),
}
TRAPS |= {name: value for name, value in globals().items() if name.startswith(("written_", "reshaped_"))}


@pytest.mark.parametrize("name", TRAPS)
def test_layouts_and_writes_keep_their_meaning(net, check, name):
    assert check(net(TRAPS[name]))["headrace"]


def test_the_result_has_the_layout_that_the_model_gives(net, check):
    model, x = net(lambda m, x: m.a(x)), torch.randn(2, 4, 6, 6)
    check(model, x.contiguous(memory_format=torch.channels_last))
    check(model.to(memory_format=torch.channels_last), x)


def test_results_share_memory_only_where_the_models_do(net):
    def forward(m, x):
        y = m.a(x)
        return y, y.view(-1), y.permute(0, 2, 3, 1).reshape(-1), x

    x = torch.randn(1, 4, 3, 3)
    fast = hr.optimize(net(forward), x)
    y, view, copy, given = fast(x)
    again = fast(x)[0]
    y.zero_()
    assert (bool(view.any()), bool(copy.all()), bool(again.all()), given is x) == (False, True, True, True)


def test_random_operators_draw_what_the_model_draws(net, same):
    model = net(lambda m, x: m.a(x + torch.rand(6)) * torch.rand_like(m.b(x)) + torch.rand(6))
    x = torch.randn(2, 4, 6, 6)
    results = []
    for each in (torch.compile(model.requires_grad_(False), backend="headrace"), model):
        torch.manual_seed(1)
        results.append(each(x))
    same(*results)


def test_a_missing_value_spreads_as_in_pytorch(net, check):
    x = torch.randn(2, 4, 12, 12)
    x[0, 1, 5, 5] = torch.nan
    check(net(lambda m, x: F.max_pool2d(m.norm(m.a(x)).relu(), 2)), x)


STEPS = [
    *[lambda m, x, y: m.a(x), lambda m, x, y: m.b(x)] * 2,
    lambda m, x, y: m.norm(x),
    lambda m, x, y: x + y,
    lambda m, x, y: x.add_(y * 1),
    lambda m, x, y: x.relu_(),
    lambda m, x, y: x.tanh_(),
    lambda m, x, y: x * 0.5,
    lambda m, x, y: x.transpose(2, 3),
    lambda m, x, y: x.permute(0, 2, 3, 1),
    lambda m, x, y: m.fc(x),
    lambda m, x, y: x.contiguous(),
    lambda m, x, y: x.reshape(2, -1).view_as(x),
    lambda m, x, y: (x[:, 1].mul_(-1), y)[1],
]


@pytest.mark.parametrize("seed", range(40))
def test_random_programs_of_layers_views_and_writes(net, check, seed):
    choose = random.Random(seed)
    program = [
        (choose.choice(STEPS), choose.choice([-1, -1, choose.randrange(n)]), choose.randrange(n))
        for n in range(1, 15)
    ]
    kept = choose.sample(range(15), 2)

    def forward(m, x):
        values = [x]
        for step, first, second in program:
            values.append(step(m, values[first], values[second]))
        return values[-1], values[kept[0]], values[kept[1]] * 1

    check(net(forward), torch.randn(2, 4, 4, 4))

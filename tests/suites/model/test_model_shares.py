"""How a contender's profile is divided among layers and kinds."""

from headrace._suites.model.layers import Layer, Step, shares_by_kind, shares_by_layer

STEM = Layer("stem", "conv 3×3", (8, 3, 3, 3), (3, 16, 16))
HEAD = Layer("head", "linear", (10, 8), (8,))


def test_a_layer_too_short_for_the_runtimes_clock_keeps_its_row():
    steps = [
        Step("Convolution", 3e-6, STEM),
        Step("Relu", 0),
        Step("Reorder", 1e-6),
        Step("FullyConnected", 0, HEAD),
    ]
    assert shares_by_layer(steps, [STEM, HEAD]) == {
        "stem: 3×3 3→8 on 16×16": 0.75,
        "head: linear 8→10": 0,
        "between layers: copies": 0.25,
    }
    assert shares_by_kind(steps) == {"conv 3×3": 0.75, "linear": 0, "copies": 0.25}

"""The loader race's GPU contenders, through the real harness and its pixel checks."""

import pytest

import headrace as hr
from headrace._suites.loader.contenders import CONTENDERS

pytestmark = pytest.mark.may_skip

CASES = [(name, recipe) for name, each in CONTENDERS.items() if each.needs_gpu for recipe in each.recipes]


@pytest.mark.parametrize(("library", "recipe"), CASES)
def test_it_delivers_the_right_pictures(library, recipe, photos):
    if missing := CONTENDERS[library].missing():
        pytest.skip(missing)
    axes = {"library": library, "recipe": recipe, "data": photos, "samples": 20, "batch_size": 8}
    (case,) = hr.run("loader", axes, quick=True).cases
    assert case.outcome.status == "ok", case.outcome
    assert case.metrics()["pixel_error"].value <= 2

"""The form offers the loaders and tests that the server was started with, and runs no other file."""

from dataclasses import replace

import pytest

from headrace._dashboard.catalogue import Catalogue

MARKING = "open(__file__ + '.imported', 'w').close()\ndef make(): ...\n"


def test_only_code_that_was_named_at_the_start_is_imported(serve, tmp_path):
    named, other = tmp_path / "named.py", tmp_path / "other.py"
    for file in (named, other):
        file.write_text(MARKING)
    tests = tmp_path / "test_named.py"
    tests.write_text("def test_one(benchmark): ...\ndef test_two(benchmark): ...")
    api = serve("--mine", f"{named}:make", "--mine", str(tests)).api
    [loader] = [each for each in api.get("/api/benchmarks").json()["benchmarks"] if each["id"] == "loader"]
    assert [axis["choices"] for axis in loader["axes"] if axis["name"] == "mine"] == [[None, f"{named}:make"]]

    def order(route, text):
        return api.post(route, json={"benchmark": "loader", "axes": {"library": ["pillow"], "mine": [text]}})

    assert order("/api/plan", f"{named}:make").json()["values"]["library"] == ["pillow", "mine"]
    for route in ("/api/plan", "/api/jobs"):
        for text in (f"{other}:make", f"{named}:make,{other}:make", f"{named}:open"):
            assert "is not on offer" in order(route, text).json()["errors"]["axes.mine"]

    def plan_tests(path):
        return api.post(
            "/api/plan", json={"benchmark": "pytest", "axes": {"tests": [str(path)], "k": ["two"]}}
        )

    assert plan_tests(tests).json()["cases"] == 1
    for path in (other, tmp_path, f"{named}:make"):
        assert "is not on offer" in plan_tests(path).json()["errors"]["axes.tests"]
    assert not (tmp_path / "other.py.imported").exists()


def test_without_any_the_form_has_no_such_field():
    loader = Catalogue([]).named("loader")
    fields = {axis["name"]: axis["field"] for axis in loader.to_json()["axes"]}
    assert "mine" not in [*fields, *fields["library"]["options"]]
    with pytest.raises(ValueError, match="name it in `headrace serve --mine`"):
        loader.check_code({"mine": ["train.py:make"]})


def test_the_model_form_offers_its_own_networks_and_the_named_functions():
    served = replace(Catalogue([]).named("model"), functions=["net.py:make"])
    (options,) = [axis["field"]["options"] for axis in served.to_json()["axes"] if axis["name"] == "model"]
    assert {"resnet50", "vgg16", "net.py:make"} < set(options)
    served.check_code({"model": options})
    for text in ("other.py:make", "resnet50,other.py:make"):
        with pytest.raises(ValueError, match="is not on offer"):
            served.check_code({"model": [text]})

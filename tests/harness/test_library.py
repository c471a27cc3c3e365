"""`import headrace` and `hr.run`."""

import subprocess
import sys

import pytest

import headrace as hr


@hr.benchmark
def shapes(state, shape: tuple[int, int] = hr.workload((1, 1)), n: int = hr.knob(1)):
    state.one_pass([1], name="cold")
    state.measure(int, name="warm", headline=True, iterations=1)
    state.check(isinstance(shape, tuple))


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=60)


def test_importing_the_package_imports_nothing_else():
    # Finding the package first loads whatever an editable install's finder needs.
    script = (
        "import importlib.util, sys; importlib.util.find_spec('headrace'); before = set(sys.modules); "
        "import headrace; print(set(sys.modules) - before)"
    )
    assert python("-c", script).stdout == "{'headrace'}\n"


def test_every_public_name_exists_and_no_other():
    assert all(getattr(hr, name) for name in hr.__all__)
    assert not hasattr(hr, "bechmark")


def test_a_benchmark_object_runs_and_its_file_reads_back_the_same(tmp_path):
    run = hr.run(shapes, {"shape": (2, 3), "n": range(2)}, rounds=2, output=tmp_path / "run.json")
    assert [case.params for case in run.cases] == [{"shape": [2, 3], "n": 0}, {"shape": [2, 3], "n": 1}]
    assert [(row["measurement"], row["status"]) for row in run.rows()] == [("warm", "ok"), ("cold", "ok")] * 2
    assert hr.load(tmp_path / "run.json") == run


def test_a_benchmark_that_workers_could_not_import_is_refused():
    with pytest.raises(ValueError, match="top level"):
        hr.run(hr.benchmark(lambda state: None))


def test_a_script_can_run_its_own_benchmark_only_under_the_main_guard(source):
    body = (
        "@hr.benchmark\ndef b(state): state.one_pass([1])\n{}print(hr.run(b, quick=True).rows()[0]['status'])"
    )
    assert python(source(body.format("if __name__ == '__main__': "))).stdout == "ok\n"
    assert "call hr.run under" in python(source(body.format(""))).stderr


def test_workers_is_understood_by_a_suite_that_has_another_name_for_it():
    with pytest.raises(ValueError, match="--threads: got 0"):
        hr.run("conv", {"workers": 0})

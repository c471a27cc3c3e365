"""Benchmarks in the cells of a real kernel, which all these tests share."""

import re
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import nbformat
import psutil
import pytest
from jupyter_client import KernelManager
from nbclient import NotebookClient

import headrace as hr
from headrace._cli import main
from headrace._results.series import BenchmarkId

ROOT = Path(__file__).parents[2]


class Notebook:
    def __init__(self, client, folder):
        self.client, self.folder = client, folder

    def outputs(self, source):
        cells = self.client.nb.cells
        cells.append(nbformat.v4.new_code_cell(dedent(source)))
        return self.client.execute_cell(cells[-1], len(cells) - 1).outputs

    def shown(self, source):
        """The forms of the cell's value. Nothing else may be left to see."""
        *others, last = self.outputs(source)
        assert last.output_type == "execute_result", last.get("evalue")
        assert [each for each in others if "data" not in each or any(each.data.values())] == []
        return last.data

    def run(self, source, call):
        self.shown(f"{dedent(source)}\nhr.run({call}, quick=True, output='run.json')")
        return hr.load(self.folder / "run.json")

    def error(self, source):
        return self.outputs(source)[-1].evalue


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cells")
    manager = KernelManager(ip="127.0.0.1", connection_file=str(folder / "kernel.json"))
    manager.client_class = "jupyter_client.asynchronous.AsyncKernelClient"
    client = NotebookClient(nbformat.v4.new_notebook(), km=manager, allow_errors=True, timeout=120)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IPYTHONDIR", str(folder / "ipython"))
        patch.setenv("JPY_SESSION_NAME", str(folder / "first.ipynb"))  # As Jupyter's server does.
        with client.setup_kernel(cwd=str(folder), cleanup_kc=True):
            cells = Notebook(client, folder)
            cells.outputs("import functools, threading, time, numpy as np, headrace as hr")
            yield cells


def test_the_manuals_cells_show_tables_and_charts(notebook):
    guide = (ROOT / "docs/guides/benchmarks.md").read_text()
    setup = re.search(r"```python\n(.*?)```", guide, re.DOTALL)[1]
    cells = re.search(r"```py\n(.*?)```", guide, re.DOTALL)[1].split("\n\n")
    assert notebook.outputs(setup) == []
    for cell, word in zip(cells, ["quicksort", "slower|faster|same|inconclusive", "gain"], strict=True):
        shown = notebook.shown(cell)
        assert re.search(word, shown["text/plain"])
        assert re.search(f"<td.*({word})", shown["text/html"])
        assert "<svg" in shown["text/html"]
        assert len(shown["text/html"]) < 50_000


def test_trials_get_what_the_cells_hold_now(notebook):
    (notebook.folder / "beside.py").write_text("SEVEN = 7")
    notebook.outputs("""
        import beside, dataclasses, pickle
        @dataclasses.dataclass
        class Box:
            size: int
        @functools.cache
        def fib(n):
            return n if n < 2 else fib(n - 1) + fib(n - 2)
        def helper():
            return "stale"
        box, view = Box(1), np.arange(40).reshape(4, 10)[::-1, 1::3]
        @hr.benchmark
        def held(state):
            state.measure(lambda: None)
            same = pickle.loads(pickle.dumps(box)) == box
            facts = [helper(), box.size, same, fib(10), beside.SEVEN, state.prepared, view.strides]
            state.note(str([*facts, view[0].tolist()]))
        @held.prepare
        def prepare(run):
            return "stale"
        @held.validate
        def check():
            raise ValueError("stale")
    """)
    changes = """
        def helper():
            return "new"
        box.size = 2
        @held.prepare
        def prepare(run):
            return "ready"
        @held.validate
        def check():
            pass
    """
    [case] = notebook.run(changes, "held").cases
    assert case.notes == ["['new', 2, True, 55, 7, 'ready', (-80, 24), [31, 34, 37]]"]


def test_large_data_counts_once_in_the_memory_and_a_note_says_so(notebook):
    source = """
        class Wasteful:
            def __reduce__(self):
                return eval, ("len(b'x' * 300_000_000)",)
        large, wasteful = np.ones(5_000_000), Wasteful()
        @hr.benchmark
        def heavy(state):
            state.measure(lambda: (large[0], wasteful))
            state.check(large.sum() == 5e6 and large.flags.writeable, "another array")
    """
    run = notebook.run(source, "heavy")
    assert run.cases[0].outcome.status == "ok"
    assert 40e6 < run.cases[0].trials[0].peak_memory < 150e6
    assert re.search(r"own copy of (40|38)\S* Mi?B", run.benchmarks["heavy"].notes[0])


@pytest.mark.parametrize(
    "value", ["threading.Lock()", "[open('kernel.json')]", "np.memmap('kernel.json', mode='r')"]
)
def test_what_cannot_be_sent_is_named(notebook, value):
    source = f"""
        culprit = {value}
        def inner():
            return [culprit for _ in range(1)]
        hr.run(hr.benchmark(lambda state: state.measure(inner)))
    """
    assert re.search("inner uses `culprit`.*create `culprit` inside the benchmark", notebook.error(source))


def test_a_magic_in_a_benchmark_is_refused(notebook):
    assert "magic" in notebook.error("@hr.benchmark\ndef timed(state):\n    %time 1\nhr.run(timed)")


def test_a_failure_shows_the_cells_lines_and_its_file_cannot_be_resumed(notebook, tmp_path, capsys):
    run = notebook.run("@hr.benchmark\ndef broken(state):\n    return 1 / 0  # <here>", "broken")
    assert re.fullmatch(r"ZeroDivisionError.*\(Cell In\[\d+\]:3\)", run.cases[0].outcome.reason)
    assert "return 1 / 0  # &lt;here&gt;" in notebook.shown("hr.load('run.json')")["text/html"]
    assert run.file == "first.ipynb"

    assert "cannot be resumed" in notebook.error("hr.run(broken, output='run.json', resume=True)")
    (tmp_path / "bench.py").touch()
    assert main(["run", str(tmp_path / "bench.py"), "-o", str(notebook.folder / "run.json"), "--resume"]) == 2
    assert "in a cell cannot be resumed" in capsys.readouterr().err
    assert "%%writefile" in notebook.error("hr.run(broken, cluster='tcp://127.0.0.1:1')")


def test_an_interrupt_leaves_no_process_and_no_file(notebook):
    source = """
        import os
        kernel = os.getpid()
        @hr.benchmark
        def stuck(state):
            os.kill(kernel, 2)
            time.sleep(100)
        hr.run(stuck)
    """
    kernel = psutil.Process(int(notebook.shown("import os; os.getpid()")["text/plain"]))
    files = kernel.open_files()
    assert notebook.outputs(source)[-1].ename == "KeyboardInterrupt"
    assert kernel.children(recursive=True) == []
    assert {file.fd for file in kernel.open_files()} <= {file.fd for file in files}


def test_sessions_without_a_notebook_run_and_share_no_series(tmp_path):
    program = "import headrace as hr, sys\ndef nap(state): state.measure(int)\n"
    program += "hr.run(hr.benchmark(nap), quick=True, output=sys.argv[1])"
    for name in "ab":
        subprocess.run([sys.executable, "-c", program, name], cwd=tmp_path, check=True)
    one, other = (hr.load(tmp_path / name) for name in "ab")
    assert one.cases[0].outcome.status == "ok"
    assert one.benchmarks["nap"].source == other.benchmarks["nap"].source
    assert not BenchmarkId.of(one, "nap").matches(BenchmarkId.of(other, "nap"))

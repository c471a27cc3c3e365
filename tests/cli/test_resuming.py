"""`--resume` pools only trials that belong together, and a result file has one writer."""

import json
import os
import shutil
import time

import pytest

import headrace as hr
from headrace._harness.worker import inputs
from headrace._results.file import new_file

BENCH = """
    from pathlib import Path
    import kernel

    @hr.benchmark
    def read(state, data: Path | None = None, log: Path | None = None):
        state.one_pass([1])
        if log:
            with log.open("a") as file:
                file.write("x")
"""


class Saved:
    """A benchmark whose every call runs one more round into the same file."""

    def __init__(self, shell):
        self.shell, self.file, self.data = shell, shell.folder / "run.json", shell.folder / "data"
        (self.data / "cats").mkdir(parents=True)
        (self.data / "cats/a.jpg").write_text("cat")
        shell.write(BENCH)
        shell.write("SIZE = 1", "kernel.py")

    def round(self, axes=None, **options):
        rounds = 1 + (len(hr.load(self.file).cases[0].trials) if self.file.exists() else 0)
        run = hr.run(
            self.shell.folder / "bench.py", axes, rounds=rounds, output=self.file, resume=True, **options
        )
        assert [trial.status for trial in run.cases[0].trials] == ["ok"] * rounds

    def refuses(self, cause, **options):
        before = self.file.read_bytes()
        with pytest.raises(ValueError, match=cause):
            self.round(**options)
        assert self.file.read_bytes() == before

    def edit(self, change):
        document = json.loads(self.file.read_text())
        change(document)
        self.file.write_text(json.dumps(document))


@pytest.fixture
def saved(headrace):
    return Saved(headrace)


def as_first_released(document):
    del document["conditions"], document["request"]["hidden"], document["benchmarks"]["read"]["inputs"]


def test_other_variables_are_refused_and_the_same_ones_resume(saved, monkeypatch):
    saved.round(env=["THREADS=1", "MODE=a"])
    saved.refuses("add --env MODE=VALUE", env=["THREADS=1"])
    saved.refuses("ran without MORE", env=["THREADS=1", "MODE=a", "MORE=1"])
    saved.refuses("another value of .*THREADS", env=["THREADS=2", "MODE=a"])
    monkeypatch.setenv("THREADS", "1")
    saved.round(env=["MODE=a", "THREADS"])
    monkeypatch.setenv("HEADRACE_MINE", "1")
    saved.refuses("HEADRACE_MINE", env=["MODE=a", "THREADS"])


def test_the_same_secret_has_another_digest_in_each_run(saved):
    runs = [hr.run(saved.shell.folder / "bench.py", quick=True, env=["TOKEN=abc"]) for _ in range(2)]
    assert runs[0].conditions.digest != runs[1].conditions.digest


def test_other_code_or_packages_are_refused(saved):
    saved.round()
    saved.shell.write("SIZE = 2", "kernel.py")
    saved.refuses("code has changed")
    saved.shell.write("SIZE = 1  # As before.", "kernel.py")
    saved.round()
    saved.edit(lambda document: document["conditions"]["packages"].update(numpy="0.1"))
    saved.refuses(r"numpy \S+, not 0\.1")


def test_other_data_is_refused_and_a_copy_of_the_same_resumes(saved, tmp_path):
    saved.file = saved.data / "run.json"
    saved.round({"data": saved.data, "log": tmp_path / "log"})
    image = saved.data / "cats/a.jpg"
    times = image.stat().st_atime_ns, image.stat().st_mtime_ns
    image.write_text("dog")
    os.utime(image, ns=times)
    saved.refuses("data has changed")
    shutil.rmtree(image.parent)
    saved.refuses("data has changed")
    image.parent.mkdir()
    image.write_text("cat")
    saved.round()
    saved.round()


@pytest.mark.parametrize("version", [1, 2])
def test_a_run_on_a_relative_folder_resumes_from_elsewhere(saved, monkeypatch, tmp_path, version):
    monkeypatch.chdir(tmp_path)
    saved.round({"data": "data"})
    if version == 1:
        saved.edit(lambda document: (document.update(version=1), document["request"].pop("folder")))
    (tmp_path / "elsewhere/data").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "elsewhere")
    saved.round()
    assert hr.load(saved.file).cases[0].params["data"] == str(saved.data)


def test_a_hook_names_the_data_in_place_of_the_paths(saved, tmp_path):
    version = tmp_path / "version"
    hook = f"read.prepare(lambda run: run.depends_on('s3://b/a', Path({str(version)!r}).read_text()))"
    saved.shell.write(f"{BENCH}\n    {hook}")
    version.write_text("1")
    saved.round({"data": saved.data})
    (saved.data / "output").write_text("written")
    saved.round()
    version.write_text("2")
    saved.refuses("s3://b/a has changed")


def test_large_data_is_known_by_every_files_size_and_time(tmp_path, monkeypatch):
    monkeypatch.setattr(inputs, "_READ_WHOLE_FILES", 2)
    monkeypatch.setattr(inputs, "_SAMPLED_FILES", 1)
    for name in "abc":
        (tmp_path / name).write_text(name)
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe")

    def digests():
        return {"data": inputs.digest_of(tmp_path, lambda: None)}

    before = digests()
    assert digests() == before
    os.utime(tmp_path / "c", (1, 1))
    assert digests() != before
    assert inputs.without_times(digests()) == inputs.without_times(before)  # As on two hosts.


def test_a_change_beyond_the_entries_that_a_digest_covers_is_found(saved):
    limit = "from headrace._harness.worker import inputs; inputs._MOST_ENTRIES = 3"
    saved.shell.write(f"{BENCH}\n    {limit}")
    (saved.data / "cats/z.jpg").write_text("cat")
    saved.round({"data": saved.data})
    saved.round()
    (saved.data / "cats/z.jpg").write_text("dog")
    saved.refuses("data may have changed")


def test_a_text_axis_that_names_a_file_is_data_too(saved):
    saved.shell.write(BENCH.replace("data: Path | None = None", "data: str = '', separator: str = '/'"))
    saved.round({"data": str(saved.data)})
    assert list(hr.load(saved.file).benchmarks["read"].inputs) == [str(saved.data)]
    (saved.data / "cats/a.jpg").write_text("dog")
    saved.refuses("data has changed")


def test_results_never_replace_a_file_that_an_axis_names(saved):
    (labels := saved.data / "labels.json").write_text("[1]")
    with pytest.raises(ValueError, match="an axis names this file too"):
        hr.run(saved.shell.folder / "bench.py", {"data": labels}, quick=True, output=labels)
    assert labels.read_text() == "[1]"


@pytest.mark.parametrize(("edit", "trials"), [("SIZE = 2", 1), ("# A remark.", 2)])
def test_an_edit_of_the_code_stops_a_run_before_its_next_trial(headrace, edit, trials):
    headrace.write("SIZE = 1\n", "kernel.py")
    headrace.write(f"""
        import kernel

        @hr.benchmark
        def b(state):
            state.one_pass([kernel.SIZE])
            with open(kernel.__file__, "a") as file:
                print({edit!r}, file=file)
    """)
    done = headrace("run", "bench.py", "--rounds", 2, "-o", "run.json")
    assert ("its code was edited during the run" in done.stderr) == (done.returncode == 2) == (trials == 1)
    assert len(hr.load(headrace.folder / "run.json").cases[0].trials) == trials


def test_a_file_without_digests_resumes_only_where_nothing_can_have_changed(saved):
    time.sleep(0.02)  # Files' times are coarse.
    saved.round({"data": saved.data})
    saved.edit(as_first_released)
    saved.refuses("which --env", env=["THREADS=1"])
    saved.round()
    saved.edit(as_first_released)
    saved.edit(lambda document: document.update(command="headrace run bench.py --env SLOW"))
    saved.refuses("which --env")
    saved.edit(lambda document: document.update(command="headrace run bench.py"))
    (saved.data / "cats/a.jpg").write_text("dog")
    saved.refuses("data may have changed")


def test_a_file_that_a_run_is_writing_is_refused_to_every_other_until_it_dies(headrace):
    headrace.write("""
        @hr.benchmark
        def b(state, n: int = hr.knob(1)):
            if not os.path.exists("began"):
                open("began", "w")
                time.sleep(99)
            state.one_pass([1])
    """)
    folder = headrace.folder
    first = headrace.start("run", "bench.py", "--quick", "-o", "run.json")
    while not (folder / "began").exists() and first.poll() is None:
        time.sleep(0.02)
    (folder / "link.json").symlink_to("run.json")
    for words in (
        "run bench.py -o link.json",
        "run bench.py -o run.json --resume",
        "tune bench.py -o run.json",
    ):
        done = headrace(*words.split())
        assert (done.returncode, "another run is writing it" in done.stderr) == (2, True)
    for function in (hr.run, hr.tune):
        with pytest.raises(ValueError, match="another run is writing it"):
            function(folder / "bench.py", output=folder / "run.json")
    first.kill()
    first.wait()
    assert headrace("run", "bench.py", "-o", "run.json", "--resume").returncode == 0
    assert not list(folder.glob(".headrace*"))


def test_default_names_differ_within_one_second_and_one_process_id():
    assert len({new_file("bench.py") for _ in range(20)}) == 20

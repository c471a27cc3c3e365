"""A disk that really fills up in the middle of a run."""

import shutil
import subprocess
import sys

import headrace as hr

# The fourth trial takes away the room, from outside the process that saves.
BENCH = """
    import resource
    from pathlib import Path

    def fill_the_disk():
        with open("disk/ballast", "wb", buffering=0) as ballast:
            try:
                while ballast.write(bytes(4096)):
                    pass
            except OSError:
                pass

    def limit_file_sizes():
        resource.prlimit(int(Path("pid").read_text()), resource.RLIMIT_FSIZE, (100, resource.RLIM_INFINITY))

    @hr.benchmark
    def work(state, n: int = hr.knob(1)):
        with open("trials", "a") as log:
            log.write("x")
        if Path("trials").read_text() == "xxxx":
            {take_room}()
        state.one_pass([1])
"""
RUN = ["run", "bench.py", "--n", "1,2", "--rounds", "3", "-o", "disk/run.json"]
# The mount ends with the script, so that keeps copies of the disk.
SCRIPT = """
    sh -c 'echo $$ > pid && exec "$@"' sh "$@"
    echo "exit status $?" >&2
    rm -f disk/ballast && cp -a disk when-full
    "$@" --resume 2>&1 && cp -a disk when-resumed
"""
MOUNTED = ["unshare", "-Urm", "sh", "-c", 'mount -t tmpfs -o size=64k none disk && exec "$@"', "sh"]


def test_the_last_save_stays_whole_and_resume_finishes_it(headrace):
    folder = headrace.folder
    (folder / "disk").mkdir()
    if shutil.which("unshare") and subprocess.run([*MOUNTED, "true"], cwd=folder).returncode == 0:
        prefix, take_room, cause = MOUNTED, "fill_the_disk", "No space left on device"
    else:
        prefix, take_room, cause = [], "limit_file_sizes", "File too large"
    headrace.write(BENCH.format(take_room=take_room))
    command = [*prefix, "sh", "-c", SCRIPT, "sh", sys.executable, "-m", "headrace", *RUN]
    done = subprocess.run(command, cwd=folder, env=headrace.env, capture_output=True, text=True, timeout=300)

    *_, message, status = done.stderr.splitlines()
    assert f"disk/run.json: cannot save the run: {cause}" in message
    assert "--resume" in message
    assert status == "exit status 2"
    assert "Traceback" not in done.stderr
    assert [path.name for path in (folder / "when-full").iterdir()] == ["run.json"]
    before = hr.load(folder / "when-full/run.json")
    assert sum(len(case.trials) for case in before.cases) == 3

    assert done.returncode == 0, done.stdout
    for old, new in zip(before.cases, hr.load(folder / "when-resumed/run.json").cases, strict=True):
        assert [trial.round for trial in new.trials] == [0, 1, 2]
        assert new.trials[: len(old.trials)] == old.trials
    assert (folder / "trials").read_text() == "x" * 7  # Only the trial that found no room is run again.

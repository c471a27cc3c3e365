"""`headrace run loader` as a whole, with the contenders that are always there."""

import shutil
import subprocess
import sys

import pytest

import headrace as hr
from headrace._report.views.run import whole_views

SMALL = {"samples": 64, "batch_size": 16, "image_size": 96}


def headrace(*arguments, cwd):
    return subprocess.run(
        [sys.executable, "-m", "headrace", *arguments], capture_output=True, text=True, cwd=cwd
    )


def test_the_default_data_is_labelled_synthetic_and_the_instruction_set_is_named(tmp_path):
    done = headrace("run", "loader", "--quick", "--samples=16", "--library=headrace,pillow", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "The data is synthetic: 16 generated" in done.stdout
    with hr.Loader(next((tmp_path / "cache" / "headrace").iterdir())) as loader:
        assert f"Instruction set: {loader.stats().isa}" in done.stdout


def test_without_a_gpu_its_contenders_run_only_by_name_and_are_skipped_rows(photos, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    on_gpu = ["headrace-cuda", "headrace-nvjpeg", "dali-mixed"]
    run = hr.run("loader", SMALL | {"data": photos, "library": ["pillow", *on_gpu]}, quick=True)
    skipped = {
        case.knobs["library"]: case.outcome.reason for case in run.cases if case.outcome.status != "ok"
    }
    assert skipped == dict.fromkeys(on_gpu, "needs an NVIDIA GPU, and this machine shows none")
    code = "from headrace._suites.loader import DEFAULT_CONTENDERS as names; print(*names)"
    default = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "headrace" in default
    assert not set(default) & set(on_gpu)


def test_our_phases_add_up_to_the_time_per_image(photos):
    (case,) = hr.run("loader", SMALL | {"data": photos, "library": "headrace"}, quick=True).cases
    phases = case.phases()
    assert list(phases) == ["read", "decode", "transform", "wait"]
    assert min(phases["read"], phases["decode"], phases["transform"]) > 0
    assert sum(phases.values()) == pytest.approx(case.timings()[0].seconds.value, rel=0.1)


def test_the_contender_that_keeps_pixels_is_shown_but_is_never_the_headline(photos):
    axes = SMALL | {"data": photos, "library": ["headrace-pixel-cache", "pillow"]}
    run = hr.run("loader", axes, quick=True)
    pillow, ours = (row for row in run.rows() if row["headline"])
    assert (pillow["rank"], ours["rank"], ours["speedup"], ours["status"]) == (1, None, None, "ok")
    assert ours["unranked"] == ["it keeps pixels, so its later epochs do not decode the images"]
    assert ours["notes"] == []  # Which would say that some images were decoded.
    sections = {section["id"]: section for section in whole_views(run)[0]["sections"]}
    assert "pixel-cache" not in str([sections["headlines"], sections["verdict"]])
    assert sections["ranking"]["cards"][1]["caveats"] == [f"not ranked: {ours['unranked'][0]}"]


def test_scalar_kernels_get_a_caveat(photos):
    axes = SMALL | {"data": photos, "library": "headrace"}
    run = hr.run("loader", axes, quick=True, env=["HEADRACE_ISA=scalar"])
    assert run.cases[0].caveats == ["ran on its scalar kernels, without SIMD"]
    assert {"Instruction set: scalar", "SIMD transforms: none"} <= set(run.benchmarks["loader"].notes)


def test_a_sweep_of_workers_pins_each_trial_runs_a_plain_loop_once_and_records_the_machines_side(photos):
    axes = SMALL | {"data": photos, "library": ["headrace", "pillow"], "workers": [1, 2]}
    run = hr.run("loader", axes, quick=True)
    cases = {(case.knobs["library"], case.knobs["workers"]): case for case in run.cases}
    assert [key for key, case in cases.items() if case.outcome.status != "ok"] == [("pillow", 2)]
    assert cases["pillow", 2].outcome.reason == "has no workers, so it runs only once"
    assert [cases[library, 1].settings["workers"] for library in ("headrace", "pillow")] == [1, None]
    assert [cases["headrace", n].trials[0].cores for n in (1, 2)] == [1, min(2, run.machine.cores)]

    record = run.benchmarks["loader"]
    workload = run.cases[0].workload
    bandwidth = record.metric("read_bandwidth", workload)
    assert (bandwidth.unit, bandwidth.value > 0) == ("B/s", True)
    if record.note("instruction_set", workload).values["isa"] != "scalar":
        names = record.note("simd_transforms", workload).values["names"]
        assert names == ["RandomResizedCrop", "RandomHorizontalFlip", "ToTensor", "Normalize"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("absent", "no such file or folder; give a folder, tar or zip of images, a CSV or Parquet table"),
        ("empty", "holds no images"),
        ("notes.txt", "notes.txt"),
        ("broken", "none of its files can be raced, with 1 unreadable (a.jpg)"),
    ],
)
def test_bad_data_gets_one_message_and_runs_nothing(data, cause, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "notes.txt").write_text("not a tar")
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken" / "a.jpg").write_text("not a picture")
    done = headrace("run", "loader", "--library=pillow", f"--data={data}", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in " ".join(done.stderr.split())
    assert "Traceback" not in done.stderr


def test_resume_goes_on_with_the_same_images_and_refuses_others(photos, tmp_path):
    data = shutil.copytree(photos, tmp_path / "copied")

    def race(rounds):
        axes = SMALL | {"data": data, "library": "pillow"}
        return hr.run("loader", axes, quick=True, rounds=rounds, output=tmp_path / "run.json", resume=True)

    race(1)
    assert len(race(2).cases[0].trials) == 2
    first, second, *_ = sorted(data.glob("*/*"))
    first.write_bytes(second.read_bytes())
    with pytest.raises(ValueError, match=r"copied \(64 samples\) has changed"):
        race(3)


def test_a_rank_of_torchrun_races_all_samples_in_the_batches_that_it_reports(photos):
    axes = SMALL | {"data": photos, "library": "headrace", "batch_size": [64, 128]}
    [case] = hr.run("loader", axes, quick=True, env=["RANK=1", "WORLD_SIZE=2"]).cases
    assert (case.knobs["batch_size"], case.outcome.status) == (64, "ok")

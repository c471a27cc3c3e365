"""`hr.DataLoader` under Lightning, Accelerate, Hugging Face's Trainer and timm, in one process and on two.

The programs are in `frameworks/`. The reference is the same program with Pillow, torchvision and PyTorch's
DataLoader. One launch runs them all.
"""

import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

LAUNCH = Path(__file__).parent / "frameworks/launch.py"
SAMPLES = 17  # Two ranks get different numbers of samples, and of batches.
EACH_ONCE = list(range(SAMPLES))
SKIPPED = 2  # The batches of its epoch that a run has had before it resumes.
TOLERANCE = 2.01 / 255

PASSED_TO_LIGHTNING = ["lightning_with_arguments", "lightning_without_workers"]
PREPARED = ["accelerate_with_image_folder", "accelerate_without_workers"]
TRAINER = ["trainer_with_its_own_loader", "trainer_with_prepared_loader", "trainer_with_undecoded_bytes"]
TIMM = ["timm_with_fast_collate", "timm_with_mixup"]
GATHERING = [*PREPARED, "accelerate_with_state", "accelerate_with_dispatch", *TRAINER]
PROGRAMS = [*PASSED_TO_LIGHTNING, "lightning_with_hooks", *GATHERING, *TIMM]
STEPS_AT_ONCE = ["accelerate_without_workers", "trainer_with_its_own_loader", "timm_with_mixup"]
STAGES = ["trained", "resumed", "evaluated", "predicted", "mixed"]


@pytest.fixture(scope="module")
def results(tmp_path_factory, jpeg):
    for library in ("accelerate", "datasets", "lightning", "timm", "torchdata", "transformers"):
        pytest.importorskip(library)
    photos, results = tmp_path_factory.mktemp("photos"), tmp_path_factory.mktemp("results")
    for number in range(SAMPLES):
        (photos / f"{number:02}").mkdir()
        (photos / f"{number:02}/photo.jpg").write_bytes(jpeg(170 + 5 * number, 240 - 3 * number, seed=number))
    settings = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(results / "hub"), "OMP_NUM_THREADS": "1"}
    command = [sys.executable, LAUNCH, photos, results]
    with subprocess.Popen(command, env=os.environ | settings, start_new_session=True) as launch:
        try:
            assert launch.wait(timeout=600) == 0
        finally:
            if launch.returncode is None:
                os.killpg(launch.pid, signal.SIGKILL)
    return results


@pytest.fixture(params=[1, 2], ids=["one process", "two processes"])
def ranks(request, results):
    """What a program returned on each rank."""

    def read(program, library="headrace"):
        files = [results / f"{program}-{library}-{request.param}-{n}.pickle" for n in range(request.param)]
        returned = [pickle.loads(file.read_bytes()) for file in files]
        for result in returned:
            if isinstance(result, Exception):
                raise result
        return returned

    return read


def labels(batches):
    return [label for batch in batches for label in batch["labels"]]


def all_labels(ranks, stage):
    return sorted(label for rank in ranks for label in labels(rank[stage]))


def speeds(ranks):
    return {batch["fast"] for rank in ranks for stage in STAGES for batch in rank.get(stage, [])}


def second_epoch(batches):
    return batches[len(batches) // 2 :]


def assert_same_batches(batches, expected, tolerance=0):
    assert expected
    assert [batch["labels"] for batch in batches] == [batch["labels"] for batch in expected]
    for batch, reference in zip(batches, expected, strict=True):
        np.testing.assert_allclose(batch["images"], reference["images"], rtol=0, atol=tolerance, strict=True)


@pytest.mark.parametrize("program", PROGRAMS)
def test_each_rank_gets_the_batches_of_pytorchs_loader(ranks, program):
    for ours, theirs in zip(ranks(program), ranks(program, "pytorch"), strict=True):
        assert ours.keys() == theirs.keys()
        for stage in ours.keys() & STAGES:
            assert_same_batches(ours[stage], theirs[stage], TOLERANCE)


@pytest.mark.parametrize("program", PROGRAMS)
def test_where_the_speed_is_kept(ranks, program):
    assert speeds(ranks(program)) == {program not in STEPS_AT_ONCE}
    assert speeds(ranks(program, "pytorch")) == {False}


@pytest.mark.parametrize("program", GATHERING)
def test_gathered_metrics_count_each_sample_once(ranks, program):
    for rank in ranks(program):
        assert sorted(rank["gathered"]) == EACH_ONCE


@pytest.mark.parametrize("program", PASSED_TO_LIGHTNING)
def test_lightnings_own_sampler_shares_the_samples_and_pads_them(ranks, program):
    returned = ranks(program)
    padding = [0] * (SAMPLES % len(returned))
    assert all_labels(returned, "evaluated") == padding + EACH_ONCE
    assert len(all_labels(returned, "resumed")) == len(padding) + SAMPLES
    assert set(all_labels(returned, "resumed")) == set(EACH_ONCE)


def test_lightning_counts_each_sample_once_with_the_unrepeated_sampler(ranks):
    returned = ranks("lightning_with_hooks")
    assert all_labels(returned, "evaluated") == sorted(EACH_ONCE * 2)  # After each of two epochs.
    assert all_labels(returned, "predicted") == EACH_ONCE
    for rank in returned:
        assert rank["mean_label"] == pytest.approx(np.mean(EACH_ONCE))


def test_timm_counts_each_sample_once_with_a_range_as_sampler(ranks):
    assert all_labels(ranks("timm_with_fast_collate"), "evaluated") == EACH_ONCE


@pytest.mark.parametrize("program", ["lightning_with_hooks", "timm_with_fast_collate"])
def test_a_run_resumes_after_an_epoch(ranks, program):
    for rank in ranks(program):
        assert labels(rank["trained"]) != labels(rank["resumed"]) * 2
        assert_same_batches(rank["resumed"], second_epoch(rank["trained"]))


@pytest.mark.parametrize("program", PREPARED + TRAINER)
def test_a_run_resumes_in_mid_epoch_by_skipping_batches(ranks, program):
    for rank in ranks(program):
        assert_same_batches(rank["resumed"], second_epoch(rank["trained"])[SKIPPED:])


def test_a_stateful_loader_resumes_from_its_state(ranks):
    for rank in ranks("accelerate_with_state"):
        assert_same_batches(rank["resumed"], rank["trained"][SKIPPED:])


def test_a_dispatched_stream_resumes_by_skipping_batches(ranks):
    for rank in ranks("accelerate_with_dispatch"):
        assert_same_batches(rank["resumed"], rank["evaluated"][SKIPPED:])


def test_timms_mixup_can_be_turned_off_between_epochs(ranks):
    for ours, theirs in zip(ranks("timm_with_mixup"), ranks("timm_with_mixup", "pytorch"), strict=True):
        assert np.max(labels(ours["on"]), axis=1).min() < 1
        assert_same_batches(ours["off"], theirs["off"], TOLERANCE)

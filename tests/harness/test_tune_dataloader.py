"""`hr.tune(dataloader)`, on real DataLoaders whose Datasets cannot be pickled."""

import os
import random
import time
from itertools import cycle

import numpy as np
import psutil
import pytest

import headrace as hr
from headrace._harness.tuning.epoch_rate import worth_in_batches

torch = pytest.importorskip("torch")
DataLoader, BRIEF = torch.utils.data.DataLoader, {"budget": 1}


def dataset_of(get, length=8):
    return type("Local", (), {"__len__": lambda _: length, "__getitem__": lambda _, index: get(index)})()


def children():
    return {child.pid for child in psutil.Process().children(recursive=True)}


def test_the_answer_can_be_passed_on_and_all_of_the_callers_is_as_it_was(tmp_path):
    (tmp_path / "numbers").write_bytes(bytes(range(200)))
    generator = torch.Generator().manual_seed(1)
    with (tmp_path / "numbers").open("rb", buffering=0) as file:
        dataset = dataset_of(lambda _: len(file.read(1)) + random.random() + np.random.rand() + torch.rand(1))
        loader = DataLoader(dataset, 2, shuffle=True, generator=generator)

        def states():
            generators = generator.get_state().tolist(), torch.get_rng_state().tolist(), random.getstate()
            return generators, str(np.random.get_state()), dict(vars(loader)), file.tell(), children()

        before = states()
        tuning = hr.tune(loader, **BRIEF, output=tmp_path / "run.json")
        assert states() == before
        assert list(tuning.best) == ["num_workers", "prefetch_factor"]
        assert len(list(DataLoader(dataset, 2, **tuning.best))) == 4
    [row] = tuning.rows()
    assert row["unit"] == "batches/s"
    cases = hr.load(tmp_path / "run.json").cases
    assert (cases[0].knobs, cases[0].outcome.status) == ({"num_workers": 0, "prefetch_factor": None}, "ok")
    assert {1, 2, 4, 8} <= {case.knobs["num_workers"] for case in cases}


def test_persistent_workers_go_on_with_their_epoch_and_none_is_not_offered():
    loader = DataLoader(dataset_of(int), 2, num_workers=1, persistent_workers=True)
    epoch = iter(loader)
    first, workers = next(epoch), children()
    tuning = hr.tune(loader, **BRIEF)
    assert children() == workers
    assert torch.cat([first, *epoch]).tolist() == list(range(8))
    assert min(case.knobs["num_workers"] for case in tuning.run.cases) == 1
    assert tuning.best["num_workers"] >= 1


@pytest.mark.parametrize("kind", [DataLoader, hr.DataLoader])
def test_trials_have_the_settings_and_one_that_fails_never_wins(kind):
    def needs_two(index):
        assert torch.utils.data.get_worker_info().num_workers == 2
        return index

    tuning = hr.tune(
        kind(dataset_of(needs_two), 4), {"num_workers": [0, 2], "prefetch_factor": 3}, quick=True
    )
    assert tuning.best == {"num_workers": 2, "prefetch_factor": 3}
    assert [case.outcome.status for case in tuning.run.cases] == ["failed", "ok"]


def test_the_budget_ends_a_trial_that_hangs_and_all_its_workers(tmp_path):
    def hangs_in_a_worker(index):
        if torch.utils.data.get_worker_info():
            (tmp_path / str(os.getpid())).touch()
            time.sleep(3600)
        return index

    tuning = hr.tune(DataLoader(dataset_of(hangs_in_a_worker)), budget=2)
    assert tuning.best == {"num_workers": 0, "prefetch_factor": None}
    assert "budget" in tuning.rows()[0]["remark"]
    assert not any(psutil.pid_exists(int(file.name)) for file in tmp_path.iterdir())


def test_an_iterable_dataset_is_not_given_workers_that_may_repeat_its_samples():
    class Stream(torch.utils.data.IterableDataset):
        def __iter__(self):
            return iter(range(8))

    with pytest.warns(UserWarning, match="at most one worker"):
        tuning = hr.tune(DataLoader(Stream()), budget=0.1)
    assert {case.knobs["num_workers"] for case in tuning.run.cases} == {0, 1}


def test_what_cannot_be_tuned_is_refused():
    loader = DataLoader(range(4))
    with pytest.raises(ValueError, match="leave cluster out"):
        hr.tune(loader, cluster="scheduler.json")
    with pytest.raises(ValueError, match="did you mean --num-workers"):
        hr.tune(loader, {"workers": [1]})
    loader.iterator = iter(loader)
    with pytest.raises(ValueError, match="keeps the workers that it was made with"):
        hr.tune(loader)


class Simulated:
    """Four workers that start in 2 s, and deliver together every 0.4 s."""

    def __init__(self, length, persistent_workers):
        self.length, self.persistent_workers, self.now = length, persistent_workers, 0.0

    def __len__(self):
        return self.length

    def __iter__(self):
        self.now += 0 if self.persistent_workers and self.now else 2
        for _, wait in zip(range(self.length), cycle([0.4, 0, 0, 0]), strict=False):
            self.now += wait
            yield


@pytest.mark.parametrize("length", [8, 40, 100_000])
@pytest.mark.parametrize("persists", [False, True])
def test_the_rate_is_that_of_epoch_after_epoch(length, persists):
    loader = Simulated(length, persists)
    [batches] = worth_in_batches(loader, 4, 1.0, lambda: None, lambda: loader.now)
    assert batches / loader.now == pytest.approx(length / (length / 10 + (0 if persists else 2)))
    assert loader.now < 5

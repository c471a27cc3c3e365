"""`diagnose` on simulated loops, whose truth is known, and on a real DataLoader."""

import asyncio
import itertools
from collections import deque
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import headrace as hr
from headrace._harness.diagnosis.advice import Workers, interpret
from headrace._harness.diagnosis.loops import time_loops


class World:
    """A clock that only waiting moves, and an accelerator that works through a queue."""

    def __init__(self):
        self.now = self.busy_until = 0.0

    def wait_until(self, moment):
        self.now = max(self.now, moment)

    def sleep(self, seconds):
        self.now += seconds

    def enqueue(self, seconds):
        self.wait_until(self.busy_until - 3 * seconds)  # The queue holds a few steps.
        self.busy_until = max(self.busy_until, self.now) + seconds

    def sync(self):
        self.wait_until(self.busy_until)

    def serial(self, load):
        while True:
            self.sleep(load)
            yield

    def prefetched(self, load, workers=1, depth=2):
        """Each of the workers takes `workers` times as long, so batches come in bursts."""
        free, ready = [self.now] * workers, deque()
        for worker in itertools.cycle(range(workers)):
            free[worker] = max(free[worker], self.now) + load * workers
            ready.append(free[worker])
            if len(ready) > depth * workers:
                self.wait_until(ready.popleft())
                yield

    def diagnose(self, batches, step, sync=None):
        return interpret(time_loops(batches, step, sync, 2.0, lambda: self.now), synced=sync is not None)


def assert_near(found, loop, step):
    assert found.input_wait == pytest.approx(1 - step / loop, rel=0.1, abs=0.03)
    assert found.headroom == pytest.approx(loop / step, rel=0.1)


times = st.floats(0.01, 0.3)


@given(load=times, step=times)
def test_a_loop_without_prefetching(load, step):
    world = World()
    found = world.diagnose(world.serial(load), lambda _: world.sleep(step))
    assert_near(found, load + step, step)
    assert (found.loader_seconds, found.step_seconds) == pytest.approx((load, step))


@given(
    load=times,
    step=times,
    workers=st.integers(1, 8),
    depth=st.sampled_from([2, 4, 30]),
    compile=st.floats(0, 60),
)
def test_a_queue_that_filled_during_a_slow_first_step_hides_nothing(load, step, workers, depth, compile):
    world, extra = World(), [compile]
    found = world.diagnose(
        world.prefetched(load, workers, depth), lambda _: world.sleep(step + (extra.pop() if extra else 0))
    )
    assert_near(found, max(load, step), step)


@given(load=times, step=times)
def test_waiting_while_the_accelerator_works_costs_nothing(load, step):
    world = World()
    found = world.diagnose(world.serial(load), lambda _: world.enqueue(step), world.sync)
    assert found.input_wait == pytest.approx(1 - step / max(load, step), abs=0.07)
    assert found.headroom == pytest.approx(max(load, step) / step, rel=0.1)


@pytest.mark.parametrize(
    ("source", "load", "said", "unsaid"),
    [
        ("serial", 0.01, "Loading in the background would give 1.50×", "slower half"),
        ("serial", 0.06, "must be 3.0× as fast", "keeps up"),
        ("serial", 0.0201, "take turns", "slower half"),
        ("prefetched", 0.06, "must be 3.0× as fast", "take turns"),
        ("prefetched", 0.01, "keeps up, and could feed a step 2.0× as fast", "workers"),
    ],
)
def test_the_advice_names_the_cause(source, load, said, unsaid):
    world = World()
    advice = world.diagnose(getattr(world, source)(load), lambda _: world.sleep(0.02)).advice
    assert said in advice
    assert unsaid not in advice


def test_overlap_is_not_advised_where_it_could_save_next_to_nothing():
    """The real loop is slower than its two halves together, as it may be on a restless machine."""
    world = World()
    loops = time_loops(world.serial(1.0), lambda _: world.sleep(0.02), None, 60, lambda: world.now)
    advice = interpret(replace(loops, loader=0.9), synced=False).advice
    assert "slower half" in advice
    assert "take turns" not in advice


def test_slow_epoch_starts_are_named():
    world = World()

    class Epochs:
        def __iter__(self):
            world.sleep(0.2)
            return iter(range(10))

    found = world.diagnose(Epochs(), lambda _: world.sleep(0.02))
    assert_near(found, 0.04, 0.02)
    assert "persistent_workers" in found.advice


def test_a_setting_that_the_loader_has_is_not_advised():
    world = World()
    loops = time_loops(world.serial(0.02), lambda _: world.sleep(0.02), None, 2, lambda: world.now)
    assert "num_workers" in interpret(loops, synced=False).advice
    assert "despite the workers" in interpret(loops, synced=False, workers=Workers.RESTARTED).advice
    loops = replace(loops, real=loops.real._replace(restart=loops.real.wait))
    assert "persistent_workers" in interpret(loops, synced=False, workers=Workers.RESTARTED).advice
    assert "persistent_workers" not in interpret(loops, synced=False, workers=Workers.PERSISTENT).advice


def test_a_loader_that_slows_the_step_is_named():
    world, loading = World(), []

    def batches():
        while True:
            loading[:] = [True]
            yield

    found = world.diagnose(batches(), lambda _: world.sleep(0.03 if loading and loading.pop() else 0.02))
    assert (found.input_wait, found.headroom) == pytest.approx((0, 1.5))
    assert "takes 50% longer" in found.advice


def test_a_short_iterator_is_diagnosed_as_far_as_it_goes():
    world = World()
    found = world.diagnose(itertools.islice(world.serial(0.01), 12), lambda _: world.sleep(0.01))
    assert_near(found, 0.02, 0.01)
    assert found.loader_seconds is None
    assert "ended after 9 timed batches" in found.advice
    assert "load them in the background" in found.advice


def test_a_loop_that_does_nothing_is_not_said_to_wait():
    world = World()
    found = world.diagnose(world.serial(9e-6), lambda _: world.sleep(9e-6))
    assert (found.input_wait, found.headroom) == (0, 1)
    assert "too little to tell" in found.advice


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ({"batches": []}, ValueError, "ended after 0"),
        ({"batches": iter([1, 2])}, ValueError, "pass the loader itself"),
        ({"batches": 7}, TypeError, "not iterable"),
        ({"step": None}, TypeError, "must be functions"),
        ({"step": asyncio.sleep}, TypeError, "would not run it"),
        ({"batches": World().serial}, TypeError, "pass what it returns"),
        ({"seconds": 0}, ValueError, "positive"),
    ],
)
def test_bad_input(arguments, kind, message):
    with pytest.raises(kind, match=message):
        hr.diagnose(**{"batches": [1], "step": str} | arguments)


def test_a_real_dataloader_and_a_step_that_really_runs():
    torch = pytest.importorskip("torch")
    seen = []
    loader = torch.utils.data.DataLoader(range(4000), batch_size=4, num_workers=1)
    found = hr.diagnose(loader, seen.append, seconds=0.02)
    assert seen[0].tolist() == [0, 1, 2, 3]
    assert f"really ran, {len(seen):,} times" in repr(found)
    assert str(found).startswith(f"Waiting for data {found.input_wait:.0%} of the time.")


def test_a_loader_goes_on_from_where_it_was(tmp_path):
    for number in range(8):
        Image.new("RGB", (8, 8)).save(tmp_path / f"{number}.png")

    def resumed():
        loader = hr.Loader(tmp_path, fields=("key",), batch_size=2, shuffle=True)
        loader.load_state_dict(state)
        return loader

    with hr.Loader(tmp_path, fields=("key",), batch_size=2, shuffle=True) as first:
        batches = iter(first)
        next(batches), next(batches)
        state = first.state_dict()
    with resumed() as diagnosed, resumed() as untouched:
        hr.diagnose(diagnosed, lambda _: None, seconds=0.01)
        assert [list(diagnosed), list(diagnosed)] == [list(untouched), list(untouched)]

"""The timing loops, against a clock that moves only when the work says so."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headrace._harness.api.state import Findings, State
from headrace._harness.api.timing import Timer

CLOCK_COST = 50e-9


class Bench:
    """A State on a fake clock. Reading the clock takes time, as it really does."""

    def __init__(self, quick=True):
        self.now, self.calls, self.events = 0.0, 0, []
        self.findings = Findings()
        self.state = State(Timer(self, self.clock), self.findings, 0.0, quick, None)

    def clock(self):
        self.now += CLOCK_COST
        return self.now

    def work(self, seconds):
        self.now += seconds
        self.calls += 1

    def batches(self, durations):
        for seconds in durations:
            self.work(seconds)
            yield [None] * 8

    def progress(self):
        pass

    def open_window(self):
        self.events.append(("open", self.calls))

    def close_window(self):
        self.events.append(("close", self.calls))


def test_a_100_ns_call_is_not_swamped_by_the_clock():
    bench = Bench()
    assert bench.state.measure(lambda: bench.work(100e-9)) == pytest.approx(100e-9, rel=1e-3)


def test_a_10_s_call_runs_once_to_warm_up_and_once_to_be_timed():
    bench = Bench(quick=False)
    assert bench.state.measure(lambda: bench.work(10)) == pytest.approx(10)
    assert bench.events == [("open", 1), ("close", 2)]


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.floats(-5, 2), st.floats(0, 30))
def test_any_call_is_timed_truly_and_briefly_whatever_its_first_call_costs(exponent, first):
    bench, seconds = Bench(quick=False), 10**exponent
    measured = bench.state.measure(lambda: bench.work(seconds + (first if bench.calls == 0 else 0)))
    assert measured == pytest.approx(seconds, rel=1e-3)
    assert bench.now - first <= max(2.001 * seconds, 4)


def test_iterations_without_warm_up_is_exactly_that_many_calls():
    bench = Bench()
    bench.state.measure(lambda: bench.work(1e-6), iterations=7, warmup=False)
    assert bench.calls == len(bench.findings.measurements[0]["samples"]) == 7


def test_queued_work_is_counted_once_sync_has_waited_for_it():
    bench, queue = Bench(), [5.0]  # Left over from the set-up, and no part of the time.

    def sync():
        bench.work(sum(queue))
        queue.clear()

    assert bench.state.measure(lambda: queue.append(1e-3), sync=sync) == pytest.approx(1e-3, rel=1e-3)


def test_a_stream_is_timed_per_item_without_its_start_up():
    bench = Bench()
    batches = bench.batches(itertools.chain([30], itertools.repeat(0.004)))
    assert bench.state.stream(batches, count=len) == pytest.approx(0.004 / 8, rel=1e-3)


def test_a_full_prefetch_queue_does_not_flatter_a_slow_stream():
    bench = Bench()
    batches = bench.batches(itertools.chain([0.0, 0.2], [0.0] * 19, itertools.repeat(0.2)))
    assert bench.state.stream(batches, prefetch=20) == pytest.approx(0.2, rel=1e-3)


def test_windows_hold_whole_epochs():
    bench, epoch = Bench(), [0.09, 0.001, 0.001, 0.001, 0.07, 0.001, 0.001]
    bench.state.stream(bench.batches(itertools.cycle(epoch)), period=len(epoch))
    samples = bench.findings.measurements[0]["samples"]
    assert samples == pytest.approx([sum(epoch) / len(epoch)] * len(samples), rel=1e-3)
    assert bench.calls % len(epoch) == 0


def test_a_collection_is_streamed_again_and_again():
    bench = Bench()
    assert bench.state.stream([1, 2], count=lambda _: bench.work(0.01) or 1) == pytest.approx(0.01, rel=1e-3)
    assert bench.findings.caveats == []


def test_a_stream_that_ends_in_the_warm_up_is_timed_with_a_caveat():
    bench = Bench()
    assert bench.state.stream(bench.batches([1, 0.001, 0.001])) == pytest.approx(0.001, rel=1e-3)
    assert "warm-up" in bench.findings.caveats[0]


def test_one_pass_includes_the_start_up_and_takes_every_batch_once():
    bench = Bench()
    assert bench.state.one_pass(bench.batches([3, 0.5, 0.5]), count=len) == pytest.approx(4 / 24)
    assert bench.events == [("open", 0), ("close", 3)]


def test_what_happens_between_passes_is_not_timed():
    bench = Bench()

    def passes():
        for seconds in (1, 2):
            list(bench.batches([100]))
            yield bench.batches([seconds, seconds])

    assert bench.state.passes(passes(), item="box", nbytes=10) == pytest.approx([1, 2])


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda state: state.stream([]), "empty"),
        (lambda state: state.one_pass([]), "empty"),
        (lambda state: state.stream(iter([1])), "one_pass"),
        (lambda state: state.measure(3), "needs a function"),
        (lambda state: state.measure(lambda: (yield)), "does not run it"),
        (lambda state: state.measure(int, items=0), "positive"),
        (lambda state: [state.one_pass([1]), state.one_pass([1])], "its own name"),
        (lambda state: [state.one_pass([1], name=n, headline=True) for n in "ab"], "headline"),
        (lambda state: state.metric("error", float("nan")), "finite"),
        (lambda state: state.metric("peak_memory", 1), "another name"),
    ],
)
def test_misuse_is_explained(misuse, message):
    with pytest.raises((TypeError, ValueError), match=message):
        misuse(Bench().state)

"""Boxes, amplification, candidates, seeded data and the check, against plain NumPy."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headrace._suites.storage.boxes import Boxes, cube_of, slabs
from headrace._suites.storage.candidates import candidates
from headrace._suites.storage.content import Seeded
from headrace._suites.storage.operations import _pump
from headrace._suites.storage.store import Done
from headrace._suites.storage.verification import wrong_elements

few = settings(max_examples=40)


@st.composite
def arrays(draw, largest=9):
    """Some boxes, and a chunk shape for their array."""
    shape = tuple(draw(st.lists(st.integers(1, largest), min_size=1, max_size=3)))
    box, chunks = (tuple(draw(st.integers(1, size)) for size in shape) for _ in range(2))
    return Boxes(shape, box, draw(st.sampled_from(["random", "sequential"]))), chunks


def corners(boxes, count):
    return [tuple(part.start for part in region) for region in itertools.islice(boxes.regions("seed"), count)]


@pytest.mark.parametrize(("kib", "side"), [(16, 25), (512, 80), (1024, 101), (2048, 128), (4096, 161)])
def test_chunk_bytes_gives_the_cubes_of_ts_benchmark(kib, side):
    assert cube_of(kib << 10, (1024, 1024, 1024, 1)) == (side, side, side, 1)


@few
@given(arrays(300), st.integers(1, 10**6))
def test_the_cube_is_tensorstores_choice(ts, array, elements):
    shape = array[0].shape
    layout = ts.ChunkLayout(chunk_elements=elements)
    made = ts.open(
        {"driver": "zarr3", "kvstore": "memory://"},
        create=True,
        dtype="uint8",
        shape=shape,
        chunk_layout=layout,
    )
    assert cube_of(elements, shape) == made.result().chunk_layout.read_chunk.shape


def test_sequential_boxes_are_whole_and_wrap_round():
    assert corners(Boxes((5, 7), (2, 3), "sequential"), 5) == [(0, 0), (0, 3), (2, 0), (2, 3), (0, 0)]


def test_random_boxes_repeat_and_reach_the_last_index():
    boxes = Boxes((5, 3), (2, 3), "random")
    assert corners(boxes, 100) == corners(boxes, 100)
    assert set(corners(boxes, 100)) == {(0, 0), (1, 0), (2, 0), (3, 0)}


@few
@given(arrays())
def test_amplification_counts_the_chunks_under_every_box(array):
    boxes, chunks = array
    owner = np.stack([index // side for index, side in zip(np.indices(boxes.shape), chunks, strict=True)], -1)
    steps = boxes.box if boxes.strategy == "sequential" else [1] * len(chunks)
    along = [
        [slice(a, a + b) for a in range(0, n - b + 1, s)]
        for n, b, s in zip(boxes.shape, boxes.box, steps, strict=True)
    ]
    touched = [{tuple(c) for c in owner[r].reshape(-1, len(chunks))} for r in itertools.product(*along)]
    expected = np.mean(list(map(len, touched))) * math.prod(chunks) / math.prod(boxes.box)
    assert boxes.amplification(chunks) == pytest.approx(expected)
    if boxes.share_no_chunk(chunks):
        assert sum(map(len, touched)) == len(set().union(*touched))


@few
@given(arrays(), st.integers(1, 200))
def test_slabs_of_seeded_data_make_up_the_whole(array, elements):
    shape, content = array[0].shape, Seeded(array[0].shape, "uint8")
    built = np.zeros(shape, np.uint8)
    for region in slabs(shape, array[1], elements):
        built[region] += content(region)
    assert built.all()
    assert np.array_equal(built, content(tuple(slice(0, size) for size in shape)))


@few
@given(arrays(5000), st.sampled_from([1, 4]))
def test_candidates_fit_the_array_and_are_few(array, itemsize):
    found = candidates(array[0], itemsize)
    assert 1 <= len(found) <= 4
    for chunks in found:
        assert all(1 <= side <= size for side, size in zip(chunks, array[0].shape, strict=True))
        assert math.prod(chunks) * itemsize <= 32 << 20


@pytest.mark.parametrize("box", [(1, 1000, 900), (700, 1, 900), (700, 1000, 1), (700, 1, 1)])
def test_candidates_follow_the_box(box):
    boxes = Boxes((700, 1000, 900), box, "random")
    assert all(
        boxes.amplification(chunks) < boxes.amplification((64, 64, 64)) / 10
        for chunks in candidates(boxes, 2)
    )


@few
@given(arrays(), st.randoms(use_true_random=True))
def test_the_check_takes_writes_in_any_order_and_finds_one_bad_element(array, random):
    boxes, whole = array[0], tuple(slice(0, size) for size in array[0].shape)
    before = np.arange(math.prod(boxes.shape), dtype=float).reshape(boxes.shape)
    written = -1 - np.arange(math.prod(boxes.box), dtype=float).reshape(boxes.box)
    written.flat[0] = np.nan
    writes, after = list(itertools.islice(boxes.regions("seed"), 4)), before.copy()
    for region in random.sample(writes, 4):
        after[region] = written
    assert wrong_elements(whole, after, before, writes, written) == 0
    assert wrong_elements(whole, before, before, writes, written) >= written.size
    after.flat[random.randrange(after.size)] = 0.5
    assert wrong_elements(whole, after, before, writes, written) == 1


def test_no_more_than_the_limit_is_in_flight_however_many_boxes_there_are():
    started = []
    finished = _pump(lambda region: started.append(region) or Done(), iter(range(100)), 3)
    assert max(len(started) - done for done, _ in enumerate(finished)) == 3

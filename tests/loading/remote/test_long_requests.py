"""Several blocks come from one request while the server keeps up, with the same bytes whatever goes wrong."""

import itertools
import random

import pytest

from headrace._loading.remote import Address, Remote, long_requests
from headrace._loading.remote.long_requests import RequestLength

pytestmark = pytest.mark.usefixtures("small_blocks")

CONTENT = random.Random(0).randbytes(100 * 3000 + 17)


@pytest.fixture
def file(web, monkeypatch):
    """Its requests are long from the second on, however the threads are timed."""
    monkeypatch.setattr(RequestLength, "note_block_taken", lambda self, *_: setattr(self, "blocks", 16))
    (web.root / "a").write_bytes(CONTENT)
    return Remote().file(Address.of(f"{web.url}/a"))


def content_of(file, start=0):
    with file.open() as opened:
        opened.seek(start)
        return opened.read()


@pytest.mark.parametrize("start", [0, 7000])
def test_a_hundred_blocks_take_eight_requests_and_no_byte_twice(web, file, start):
    assert content_of(file, start) == CONTENT[start:]
    assert (len(web.requests), web.sent) == (8, len(CONTENT) - start // 3000 * 3000)


@pytest.mark.parametrize("faults", [["drop", None], [None, "drop", 503], ["drop", "drop", None]])
def test_a_failure_within_one_goes_on_from_where_it_stopped(web, file, faults):
    turns = itertools.cycle(faults)
    web.fault = lambda request: next(turns)
    assert content_of(file) == CONTENT


def test_one_that_was_idle_is_made_again(web, file, monkeypatch):
    monkeypatch.setattr(long_requests, "_IDLE_SECONDS", -1)
    assert content_of(file) == CONTENT
    assert len(web.requests) == 101


def test_a_file_that_changes_between_two_is_an_error(web, file):
    def change(request):
        if len(web.requests) == 4:
            (web.root / "b").write_bytes(CONTENT[::-1])
            (web.root / "b").replace(web.root / "a")

    web.fault = change
    with pytest.raises(OSError, match="the file changed"):
        content_of(file)


def lengths(*blocks, every=0.01, start=10.0):
    """After each block, which is the seconds that the reader waited and how many others were pending."""
    length, found = RequestLength(0), []
    for number, (waited, pending) in enumerate(blocks):
        length.note_block_taken(start + number * every, waited, pending)
        found.append(length.blocks)
    return found


def test_requests_grow_while_the_server_is_ahead_and_are_single_blocks_once_it_falls_behind():
    assert lengths(*[(0, 0)] * 6, (0, 2), (0, 4), (0, 1), (0.001, 0)) == [1, 2, 4, 8, 16, 16, 16, 1, 2, 1]
    assert lengths(*[(0, 0)] * 3, every=2) == [1, 1, 1]


def test_at_the_start_they_grow_for_a_near_server_and_not_for_a_distant_one():
    assert lengths(*[(0.005, 7)] * 4, every=0.2, start=0) == [2, 4, 8, 1]
    assert lengths((0.06, 0), (0.005, 7), (0, 6), start=0) == [1, 1, 1]

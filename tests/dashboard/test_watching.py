"""How the queue and the pages that watch it wait for each other."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from headrace._dashboard import idle_wait
from headrace._dashboard.jobs import JobQueue, StoppingError


def run(coroutine):
    """In a thread, since Playwright may have this one's loop."""
    with ThreadPoolExecutor() as threads:
        return threads.submit(asyncio.run, coroutine).result()


async def some_turns():
    for _ in range(10):
        await asyncio.sleep(0)


def test_a_server_that_is_stopping_refuses_to_be_watched():
    async def watch_and_stop():
        jobs = JobQueue(idle_wait.IdleWait().wait)
        watch = asyncio.create_task(jobs.listing((await jobs.listing(None, 0))["version"], 60))
        await some_turns()
        await jobs.close()
        await watch

    with pytest.raises(StoppingError):
        run(watch_and_stop())


def test_the_next_trial_waits_until_the_page_has_drawn_and_watches_again(monkeypatch):
    limits = {"_QUIET_SECONDS": 0, "_STEP": 0, "_LONGEST_WAIT": 600, "_LONGEST_GAP_BETWEEN_POLLS": 600}
    for name, seconds in limits.items():
        monkeypatch.setattr(idle_wait, name, seconds)

    async def draw_slowly():
        pause = idle_wait.IdleWait()
        with pause.serving_poll():
            waiting = asyncio.create_task(pause.wait())
        await some_turns()
        assert not waiting.done()
        with pause.serving_poll():
            await some_turns()
            assert waiting.done()

    run(draw_slowly())

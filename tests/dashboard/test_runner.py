"""The queue's side of the conversation with a runner."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from headrace._dashboard.jobs import Job, JobQueue, JobStatus
from headrace._harness.target import Target
from headrace._results.run import Request


def test_a_garbled_message_fails_its_job_and_the_queue_goes_on(tmp_path, monkeypatch):
    python = tmp_path / "python"
    python.write_text("""#!/bin/sh\necho '{"kind": "Work'\nexec cat >/dev/null\n""")
    python.chmod(0o755)
    monkeypatch.setattr("sys.executable", str(python))
    request, statuses = Request(target="b", rounds=1, timeout=1), [JobStatus("b", "") for _ in range(2)]

    async def run_both():
        queue = JobQueue(lambda: asyncio.sleep(0))
        for status in statuses:
            queue.add(Job(status, Target("b", "b"), request, tmp_path / "run.json", "run"))
        while statuses[-1].state in ("queued", "running"):
            await asyncio.sleep(0.01)
        await queue.close()

    with ThreadPoolExecutor() as other_thread:  # Playwright may have an event loop running on this one.
        other_thread.submit(asyncio.run, asyncio.wait_for(run_both(), 60)).result()
    for status in statuses:
        assert status.state == "failed"
        assert "garbled or cut off" in status.error

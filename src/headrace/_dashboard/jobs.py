"""The queue. Jobs run one at a time, since two at once would spoil each other's times."""

import asyncio
import secrets
import signal
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from headrace._dashboard.idle_wait import USUAL_PAUSE_SECONDS
from headrace._dashboard.run_store import NotFoundError
from headrace._harness import messages
from headrace._harness.messages import Message, MessageError, decode, encode
from headrace._harness.target import Target
from headrace._results.run import Request

MOST_WAITING = 16

_MOST_REMEMBERED = 50
_GRACE_SECONDS = 8.0
_LONGEST_LINE = 1 << 22
_STARTING = "starting"
_ACTIVE = ("queued", "running", "cancelling")


class QueueFullError(Exception):
    """Too many jobs are waiting."""


class StoppingError(Exception):
    def __init__(self) -> None:
        super().__init__("The server has been stopped.")


@dataclass
class JobStatus:
    """What the page is told of a job."""

    benchmark: str
    command: str
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    state: Literal["queued", "running", "cancelling", "done", "failed", "cancelled"] = "queued"
    run: str | None = None
    """The id of its result file, once that has been saved."""
    revision: int = 0
    """How often the file has been saved."""
    done: int = 0
    total: int = 0
    seconds_left: float | None = None
    text: str = ""
    error: str | None = None
    dismissed: bool = False
    """Whether the user has seen how it ended."""


@dataclass
class Job:
    """One run to make or to resume, in a `runner` process."""

    status: JobStatus
    target: Target
    request: Request
    output: Path
    run_id: str
    resumes: bool = False
    cancelled: asyncio.Event = field(default_factory=asyncio.Event)
    last_save: tuple[int, int] | None = None
    """The time and the size of its file."""


class JobQueue:
    def __init__(self, wait_for_idle: Callable[[], Awaitable[None]]) -> None:
        """`wait_for_idle` returns once the page has fetched what a change made it want."""
        self._wait_for_idle = wait_for_idle
        self._jobs: list[Job] = []
        self._version = secrets.randbelow(1 << 40)  # So that a page notices a restart.
        self._changed = asyncio.Event()
        self._worker: asyncio.Task[None] | None = None
        self._closing = False

    def check_room(self) -> None:
        if self._closing:
            raise StoppingError
        if sum(each.status.state == "queued" for each in self._jobs) >= MOST_WAITING:
            raise QueueFullError(f"{MOST_WAITING} jobs are waiting already; cancel one, or wait")

    def add(self, job: Job) -> JobStatus:
        """Queues a job, and forgets the oldest ones that have ended, unless a failure is yet to be seen."""
        self.check_room()
        ended = [each for each in self._jobs if each.status.state not in _ACTIVE]
        for old in ended[:-_MOST_REMEMBERED]:
            if old.status.state != "failed" or old.status.dismissed:
                self._jobs.remove(old)
        self._jobs.append(job)
        if not self._worker or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        self._notify()
        return job.status

    def writes(self, path: Path) -> bool:
        """Whether a job that is running or waiting has this result file."""
        return any(job.output == path and job.status.state in _ACTIVE for job in self._jobs)

    def cancel_or_dismiss(self, job_id: str) -> JobStatus:
        if not (job := next((job for job in self._jobs if job.status.id == job_id), None)):
            raise NotFoundError("no such job")
        if job.status.state in ("queued", "running"):
            job.status.state = "cancelled" if job.status.state == "queued" else "cancelling"
            job.cancelled.set()
        elif job.status.state != "cancelling":
            job.status.dismissed = True
        self._notify()
        return job.status

    async def listing(self, after: int | None, patience: float) -> dict[str, Any]:
        """Gives the jobs and a version. If that is `after`, it waits `patience` seconds for a change."""
        if after == self._version and not self._closing:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), patience)
        if self._closing:  # An answer would only be followed by the same question.
            raise StoppingError
        return {"version": self._version, "jobs": [asdict(job.status) for job in self._jobs]}

    async def close(self) -> None:
        """Cancels every job, and returns when the running one has ended."""
        self._closing = True
        for job in self._jobs:
            self.cancel_or_dismiss(job.status.id)
        self._notify()
        if self._worker:
            await self._worker

    def _notify(self) -> None:
        self._version += 1
        self._changed.set()
        self._changed = asyncio.Event()

    async def _work(self) -> None:
        while job := next((job for job in self._jobs if job.status.state == "queued"), None):
            status = job.status
            status.state, status.text = "running", _STARTING
            self._notify()
            try:
                code = await self._run(job)
            except OSError as error:
                code, status.error = 1, f"the job could not be started: {error}"
            if code == 0:
                status.state = "done"
            elif job.cancelled.is_set():
                status.state = "cancelled"
            else:
                status.state = "failed"
                status.error = status.error or f"the job ended with status {code}; see the server's terminal"
            status.text, status.seconds_left = "", None
            _note_save(job)
            self._notify()
            if not self._closing:
                await self._wait_for_idle()

    async def _run(self, job: Job) -> int:
        """Starts the runner, follows its messages, and gives its exit status."""
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "headrace._dashboard.runner"),
            stdin=pipe,
            stdout=pipe,
            start_new_session=True,  # Ctrl-C reaches it through `close`, once.
            limit=_LONGEST_LINE,
        )
        assert process.stdin is not None
        assert process.stdout is not None
        ending = asyncio.create_task(_end_when_cancelled(job, process))
        start = messages.RunJob(
            job.target, job.request.model_dump(), str(job.output), job.status.command, job.resumes
        )
        process.stdin.write(encode(start))
        try:
            async for line in process.stdout:
                message = decode(line)
                _update(job.status, message)
                waits = isinstance(message, messages.JobProgress)
                has_saved = _note_save(job)
                self._notify()
                if waits and has_saved and not job.cancelled.is_set():
                    await self._wait_for_idle()
                if waits and not process.stdin.is_closing():
                    process.stdin.write(encode(messages.Proceed()))
            return await process.wait()
        except MessageError as error:
            job.status.error = f"the job was stopped, since {error}"
            process.stdin.close()  # It stops as for Ctrl-C.
            await process.communicate()
            return 1
        finally:
            ending.cancel()
            process.stdin.close()


def _update(status: JobStatus, message: Message) -> None:
    """Take in what the runner says."""
    match message:
        case messages.Working(str(text)):
            status.text = text
        case messages.JobProgress(text, done, total, seconds_left):
            status.text, status.done, status.total = text, done, total
            status.seconds_left = seconds_left and seconds_left + (total - done) * USUAL_PAUSE_SECONDS
        case messages.Refused(reason):
            status.error = reason


async def _end_when_cancelled(job: Job, process: asyncio.subprocess.Process) -> None:
    """Interrupts the runner, so that it saves and cleans up, and later kills it. Its trials end with it."""
    await job.cancelled.wait()
    with suppress(ProcessLookupError):
        if job.status.text != _STARTING:  # Until it has spoken, it would answer with a traceback.
            process.send_signal(signal.SIGINT)
            await asyncio.sleep(_GRACE_SECONDS)
        process.kill()


def _note_save(job: Job) -> bool:
    """Counts a new revision if the run has been saved since the last call, and says whether it has."""
    try:
        found = job.output.stat()
    except OSError:
        return False
    if (saved := (found.st_mtime_ns, found.st_size)) == job.last_save:
        return False
    job.last_save, job.status.run = saved, job.run_id
    job.status.revision += 1
    return True

"""Carries out one of the dashboard's jobs, in a process of its own that takes messages on stdin.

After each trial it waits for `Proceed`, so that the server and the page do their work between trials.
When its input ends, the server is gone, and it stops as for Ctrl-C.
"""

import signal
import sys
from pathlib import Path
from queue import SimpleQueue

from headrace._harness.backend import LocalBackend
from headrace._harness.inbox import open_inbox
from headrace._harness.messages import JobProgress, Message, Refused, RunJob, Working
from headrace._harness.process import WorkerOptions
from headrace._harness.resume import working_folder
from headrace._harness.schedule import Progress
from headrace._harness.sweep import Sweep
from headrace._harness.worker.channel import Channel
from headrace._report.progress import CaseNames
from headrace._results.claim import claimed
from headrace._results.errors import InputError
from headrace._results.file import load
from headrace._results.run import Request


def main() -> int:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A server in the background ignores it.
    channel = Channel(sys.stdin.fileno(), sys.stdout.fileno())
    try:
        inbox = open_inbox(channel, at_end=signal.SIGINT)
        job = inbox.get()
        assert isinstance(job, RunJob)
        with claimed(Path(job.output)):
            _run(job, channel, inbox)
    except InputError as error:
        channel.send(Refused(str(error)))
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


def _run(job: RunJob, channel: Channel, inbox: SimpleQueue[Message]) -> None:
    channel.send(Working("planning"))
    request, output = Request.model_validate(job.request), Path(job.output)
    earlier = load(output) if job.resumes else None
    backend = LocalBackend(WorkerOptions(request.timeout, folder=working_folder(request)))
    sweep = Sweep(job.target, request, backend, command=job.command, earlier=earlier)
    name_of = CaseNames(sweep.run.cases)

    def report(progress: Progress) -> None:
        if progress.spec is None:
            channel.send(Working(progress.text))
            return
        left = sweep.expected_seconds if progress.seconds_left is None else progress.seconds_left
        channel.send(JobProgress(name_of(progress.spec), progress.done, progress.total, left))
        inbox.get()

    sweep.execute(output, report)


if __name__ == "__main__":
    sys.exit(main())

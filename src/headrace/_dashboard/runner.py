"""One job, in a process of its own: a line of JSON comes in, and one goes out for each step.

After each trial it waits for a line, so that the server and the page do their work between trials.
When its input ends, the server is gone, and it stops as for Ctrl-C.
"""

import json
import os
import signal
import sys
import threading
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from headrace._harness.backend import LocalBackend
from headrace._harness.process import WorkerOptions
from headrace._harness.resume import working_folder
from headrace._harness.schedule import Progress
from headrace._harness.sweep import Sweep
from headrace._harness.target import Target
from headrace._report.progress import CaseNames
from headrace._results.claim import claimed
from headrace._results.errors import InputError
from headrace._results.file import load
from headrace._results.run import Request


def main() -> int:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A server in the background ignores it.
    try:
        job = json.loads(sys.stdin.readline())
        with claimed(Path(job["output"])):
            _run(job)
    except InputError as error:
        _say(error=str(error))
        return 2
    except (KeyboardInterrupt, BrokenPipeError):
        return 128 + signal.SIGINT
    return 0


def _run(job: dict[str, Any]) -> None:
    go_on: SimpleQueue[None] = SimpleQueue()
    threading.Thread(target=_listen, args=(go_on,), daemon=True).start()
    _say(text="planning")
    request, output = Request.model_validate(job["request"]), Path(job["output"])
    earlier = load(output) if job["resumes"] else None
    backend = LocalBackend(WorkerOptions(request.timeout, folder=working_folder(request)))
    sweep = Sweep(Target(**job["target"]), request, backend, command=job["command"], earlier=earlier)
    name_of = CaseNames(sweep.run.cases)

    def report(progress: Progress) -> None:
        if progress.spec is None:
            return _say(text=progress.text)
        left = sweep.expected_seconds if progress.seconds_left is None else progress.seconds_left
        counts = {"done": progress.done, "total": progress.total, "seconds_left": left}
        _say(text=name_of(progress.spec), waits=True, **counts)
        return go_on.get()

    sweep.execute(output, report)


def _listen(go_on: "SimpleQueue[None]") -> None:
    while os.read(sys.stdin.fileno(), 1):
        go_on.put(None)
    os.kill(os.getpid(), signal.SIGINT)


def _say(**message: object) -> None:
    print(json.dumps(message), flush=True)


if __name__ == "__main__":
    sys.exit(main())

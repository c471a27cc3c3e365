"""The worker's end of its two pipes: one JSON object a line, each with a `kind`."""

import json
import os
import threading
from time import monotonic
from typing import Any


class Channel:
    """Also the `Observer` of a trial's timing loops."""

    def __init__(self, requests: int, replies: int) -> None:
        os.set_inheritable(requests, False)
        os.set_inheritable(replies, False)
        self.heartbeat = 0.0
        """The least time between two reports of progress."""
        self._requests = os.fdopen(requests, "rb")
        self._replies = replies
        self._writing = threading.Lock()
        self._quiet_until = 0.0

    def receive(self) -> Any:
        """The next request, or None when the parent has no more."""
        line = self._requests.readline()
        return json.loads(line) if line.endswith(b"\n") else None

    def send(self, kind: str, /, **fields: Any) -> None:
        data = json.dumps({"kind": kind, **fields}, allow_nan=False).encode() + b"\n"
        with self._writing:
            try:
                while data:
                    data = data[os.write(self._replies, data) :]
            except BrokenPipeError:
                pass  # The parent is gone, and a clean-up must still be able to finish.

    def progress(self) -> None:
        if (now := monotonic()) >= self._quiet_until:
            self._quiet_until = now + self.heartbeat
            self.send("progress")

    def log(self, text: str) -> None:
        self.send("log", text=text)

    def open_window(self) -> None:
        self.send("open")
        self.receive()  # Wait for the monitor's reading, so that it falls outside the samples.

    def close_window(self) -> None:
        self.send("close")
        self.receive()

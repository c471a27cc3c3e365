"""A child process's end of the two pipes over which it exchanges messages with its parent."""

import os
import threading
from contextlib import suppress
from time import monotonic

from headrace._harness.messages import Message, Printed, WindowBoundary, Working, decode, encode


class Channel:
    """Receives requests, and sends events and replies. Also the `Observer` of a trial's timing loops."""

    def __init__(self, requests: int, replies: int, heartbeat: float = 0) -> None:
        """`heartbeat` is the least time between two reports of progress."""
        os.set_inheritable(requests, False)
        os.set_inheritable(replies, False)
        self._requests = os.fdopen(requests, "rb")
        self._replies = replies
        self._heartbeat = heartbeat
        self._writing = threading.Lock()
        self._quiet_until = 0.0

    def receive(self) -> Message | None:
        """The next request, or None once the parent has closed its end or died."""
        line = self._requests.readline()
        return decode(line) if line.endswith(b"\n") else None

    def send(self, message: Message) -> None:
        """Does nothing once the parent is gone, so that a clean-up can still finish."""
        data = encode(message)
        with self._writing, suppress(BrokenPipeError):
            while data:
                data = data[os.write(self._replies, data) :]

    def ask(self, question: Message) -> Message | None:
        self.send(question)
        return self.receive()

    def progress(self) -> None:
        if (now := monotonic()) >= self._quiet_until:
            self._quiet_until = now + self._heartbeat
            self.send(Working())

    def log(self, text: str) -> None:
        self.send(Printed(text))

    def open_window(self) -> None:
        self.send(WindowBoundary(opens=True))
        self.receive()  # Wait for the monitor's reading, so that it falls outside the samples.

    def close_window(self) -> None:
        self.send(WindowBoundary(opens=False))
        self.receive()

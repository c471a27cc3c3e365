"""Receiving requests in the background, so that a busy process notices at once that its parent is gone."""

import signal
import threading
from queue import SimpleQueue

from headrace._harness.messages import Message, MessageError
from headrace._harness.worker.channel import Channel
from headrace._harness.worker_text import log


def open_inbox(channel: Channel, at_end: signal.Signals) -> SimpleQueue[Message]:
    """A queue that fills with the channel's requests. When they end, the main thread gets this signal."""
    inbox: SimpleQueue[Message] = SimpleQueue()

    def listen() -> None:
        try:
            while request := channel.receive():
                inbox.put(request)
        except MessageError as error:
            log(str(error))
        signal.pthread_kill(threading.main_thread().ident or 0, at_end)

    threading.Thread(target=listen, daemon=True).start()
    return inbox

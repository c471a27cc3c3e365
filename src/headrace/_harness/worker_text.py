"""What a worker says and prints, made fit to keep: first without its secrets, and then of bounded length.

In the other order, a cut could leave half of a secret, which nothing would recognise.
"""

import codecs
import re
import sys
from collections.abc import Callable
from typing import Any

from headrace._results.redaction import Redactor

KEPT_OUTPUT = 4000

_LONGEST_FAILURE = 400
_LONGEST_LINE = 1 << 16


def redacted(message: dict[str, Any], redactor: Redactor) -> dict[str, Any]:
    """Its texts and names. What only travels on to other workers, such as a prepared value, stays whole."""
    message = dict(message)
    for key in message.keys() & {"reason", "detail", "text", "note", "facts"}:
        message[key] = redactor.sentences(message[key])
    for key in message.keys() & {"notes", "caveats", "unranked", "paragraphs"}:
        message[key] = redactor.sentences(message[key])
    for key in message.keys() & {"metrics", "phases", "inputs"}:
        message[key] = {redactor.name(name): redactor.value(each) for name, each in message[key].items()}
    for key in message.keys() & {"name", "unit", "measurements", "ran_with"}:
        message[key] = redactor.value(message[key])
    for benchmark in message.get("benchmarks", ()):
        for case in benchmark.get("cases", ()):
            case["skip"] = redactor.sentences(case["skip"])
        for contender in benchmark.get("contenders", ()):
            contender["missing"] = contender["missing"] and redactor.text(contender["missing"])
    if "detail" in message:
        message["reason"] = _shortened(message["reason"])
    return message


def _shortened(failure: str) -> str:
    """The start of an exception's text, and the place that ends it."""
    place = re.search(r" \([^()]+:\d+\)$", failure)
    text = failure[: place.start()] if place else failure
    return failure if len(text) <= _LONGEST_FAILURE else f"{text[:_LONGEST_FAILURE]}…{failure[len(text) :]}"


class Printout:
    """A worker's stderr and stdout. Unless it is shown, it costs only a copy until it is wanted."""

    def __init__(self, redact: Callable[[str], str], show: bool) -> None:
        self._redact, self._show = redact, show
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._unshown, self._kept = "", b""

    def add(self, data: bytes) -> None:
        self._kept = (self._kept + data)[-_LONGEST_LINE:]
        if self._show:
            self._show_lines(self._unshown + self._decoder.decode(data))

    def flush(self) -> str:
        """Show the last line as it is, and give the end of all that was printed."""
        if self._unshown:
            sys.stderr.write(self._redact(self._unshown))
            self._unshown = ""
        return self._redact(self._kept.decode(errors="replace"))[-KEPT_OUTPUT:].strip()

    def _show_lines(self, text: str) -> None:
        """Whole lines only, since a read may end in the middle of a secret."""
        end = max(text.rfind("\n"), text.rfind("\r")) + 1
        if len(text) - end > _LONGEST_LINE:
            text = self._redact(text)
            end = max(0, len(text) - KEPT_OUTPUT)
        self._unshown = text[end:]
        sys.stderr.write(self._redact(text[:end]))

"""What a worker says and prints, made fit to keep: first without its secrets, and then of bounded length.

In the other order, a cut could leave half of a secret, which nothing would recognise.
"""

import codecs
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from headrace._harness import messages
from headrace._harness.messages import JsonObject, Message
from headrace._results.redaction import Redactor

KEPT_OUTPUT = 4000

_ERASE_LINE = "\r\x1b[K"
_LONGEST_FAILURE = 400
_LONGEST_PLACE = 80
_LONGEST_LINE = 1 << 16


def redacted(message: Message, redactor: Redactor) -> Message:
    """A worker's message without secrets. What only travels on, such as a prepared value, stays whole."""
    match message:
        case messages.Working(str(text)) | messages.Printed(text):
            return replace(message, text=redactor.text(text))
        case messages.NoteAdded(note):
            return messages.NoteAdded(redactor.sentences(note))
        case messages.MetricAdded(name, metric):
            metric = redactor.value(metric) | {"note": redactor.sentences(metric["note"])}
            return messages.MetricAdded(redactor.name(name), metric)
        case messages.BenchmarkList(benchmarks):
            for benchmark in benchmarks:
                for case in benchmark.get("cases", ()):
                    case["skip"] = redactor.sentences(case["skip"])
                    case["problem"] = redactor.sentences(case["problem"])
                for contender in benchmark.get("contenders", ()):
                    contender["missing"] = redactor.sentences(contender["missing"])
        case messages.Prepared(inputs=inputs):
            return replace(message, inputs=_redacted_table(inputs, redactor))
        case messages.TrialReport(trial):
            return replace(message, trial=_redacted_trial(trial, redactor))
        case messages.Concluded(paragraphs):
            return messages.Concluded(redactor.sentences(paragraphs))
        case messages.Refused(reason):
            return messages.Refused(redactor.text(reason))
        case messages.Failed(reason, detail):
            return replace(message, reason=_shortened(redactor.text(reason)), detail=redactor.text(detail))
    return message


def log(text: str) -> None:
    """Show a line on stderr, without secrets or control characters."""
    line = "".join(character if character.isprintable() else " " for character in Redactor().text(text))
    write_over_progress_bar(line + "\n")


def write_over_progress_bar(text: str) -> None:
    with suppress(OSError):
        sys.stderr.write(_ERASE_LINE + text if sys.stderr.isatty() else text)


def _redacted_trial(trial: JsonObject, redactor: Redactor) -> JsonObject:
    safe: JsonObject = {}
    for field, value in trial.items():
        if field in ("metrics", "phases"):
            safe[field] = _redacted_table(value, redactor)
        elif field in ("measurements", "ran_with"):  # In a name, a word may be a variable's value by chance.
            safe[field] = redactor.value(value)
        else:
            safe[field] = value if field == "status" else redactor.sentences(value)
    if "detail" in safe:
        safe["reason"] = _shortened(safe["reason"])
    return safe


def _redacted_table(table: JsonObject, redactor: Redactor) -> JsonObject:
    return {redactor.name(name): redactor.value(value) for name, value in table.items()}


def _shortened(failure: str) -> str:
    """The start of a long failure, and its last word, which says where an exception was raised."""
    if len(failure) <= _LONGEST_FAILURE + _LONGEST_PLACE:
        return failure
    last_word = failure[-_LONGEST_PLACE:].rpartition(" ")[2]
    return f"{failure[:_LONGEST_FAILURE]}… {last_word}"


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

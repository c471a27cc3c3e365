"""The graphs of one module: which fits a call, and when to record another."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

from headrace._models import snapshot
from headrace._models.capture import Capture, capture
from headrace._models.recording import NotRecordableError
from headrace._models.signatures import Call, Signature, form_of, is_dense, numbers_of, sizes_of, without_gaps

MOST_RECORDINGS = 32
MOST_NUMBERS = 3  # Of settings for numeric arguments. Each may be folded into a set of kernels of its own.
_MOST_FAILURES = 3  # For one form of call, after which its other sizes are not tried.
_MOST_SIGNATURES = 4096

recording_lock = threading.RLock()  # PyTorch's fake tensors share caches that have no lock.


class Captures:
    """The first graph is for the exact sizes of its call. Sizes that then vary become symbols in the next."""

    def __init__(self, module: Any, forward_of: Callable[[Any], Any]) -> None:
        self._module, self._forward_of = module, forward_of
        self._recordings = 0
        self._numbers: set[Signature] = set()
        self._failures: Counter[Signature] = Counter()  # By form, as are the next two.
        self._refusals: dict[Signature, str] = {}
        self._sizes: dict[Signature, list[int | None]] = {}  # None for a size that has varied.
        self._forget()

    def find(self, call: Call) -> Capture | str:
        """The graph for the call, or why there is none."""
        try:
            signature = call.signature()
        except NotRecordableError as refusal:
            return str(refusal)
        found = self._known.get(signature)
        if found is None:
            with recording_lock:
                found = self._known.get(signature) or self._search(call)
                if isinstance(found, Capture):
                    self._remember(signature, found)
        return found

    def note_refusal(self, call: Call, reason: str) -> None:
        """For a call that has run in Python. One that failed there too says nothing of others."""
        try:
            signature = call.signature()
        except NotRecordableError:
            return
        if signature not in self._known:
            self._remember(signature, reason)
            if self._reason_to_stop(call) is None:
                form = form_of(call)
                self._recordings += 1
                self._numbers.add(numbers_of(call))
                self._failures[form] += 1
                self._refusals[form] = reason

    def drop_if_stale(self) -> None:
        """Drops the graphs if Python code has changed the module since they were made."""
        attributes, captures = self._attributes, self._captures
        if attributes and (attributes.changed() is not None or not all(map(Capture.is_current, captures))):
            with recording_lock:
                self._forget()

    def _forget(self) -> None:
        self._known: dict[Signature, Capture | str] = {}
        self._captures: tuple[Capture, ...] = ()
        self._general: dict[Signature, list[Capture]] = defaultdict(list)  # Those with symbols, by form.
        self._attributes: snapshot.Attributes | None = None

    def _remember(self, signature: Signature, found: Capture | str) -> None:
        if len(self._known) >= _MOST_SIGNATURES:
            self._known = {}
        self._known[signature] = found

    def _search(self, call: Call) -> Capture | str:
        form, sizes, dense = form_of(call), sizes_of(call), is_dense(call)
        if not dense and (similar := without_gaps(call)):  # Or each stride of a crop would need a recording.
            found = self.find(similar)
            if isinstance(found, str) or found.program.takes_any_strides:
                return found
        for general in self._general.get(form, ()) if dense else ():
            if general.conditions and general.conditions.hold_for(sizes):
                return general
        if reason := self._reason_to_stop(call):
            return reason
        earlier = self._sizes.get(form, sizes)
        merged = [size if size == other else None for size, other in zip(sizes, earlier, strict=True)]
        is_free = [dense and kept is None and size > 1 for kept, size in zip(merged, sizes, strict=True)]
        try:
            new = capture(self._module, self._forward_of, call, is_free)
        except NotRecordableError as refusal:
            return str(refusal)
        self._recordings += 1
        self._numbers.add(numbers_of(call))
        self._sizes[form] = merged
        self._captures += (new,)
        self._attributes = self._attributes or snapshot.Attributes(self._module)
        if new.conditions:
            self._general[form].append(new)
        return new

    def _reason_to_stop(self, call: Call) -> str | None:
        """Why the call is not worth a recording."""
        if self._failures[form := form_of(call)] >= _MOST_FAILURES:
            return self._refusals[form]
        if len(self._numbers | {numbers_of(call)}) > MOST_NUMBERS:
            return "the numbers among its arguments keep changing"
        if self._recordings >= MOST_RECORDINGS:
            return f"it has been recorded {MOST_RECORDINGS} times already"
        return None

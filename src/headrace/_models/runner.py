"""Runs a module through the graph that fits each call, and through its Python code where none can."""

import contextvars
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.nn.modules import module as torch_module

from headrace._conv.tracing import is_traced
from headrace._models import snapshot
from headrace._models.capture import Capture
from headrace._models.recording import NotRecordableError
from headrace._models.report import LayerProfile, Part
from headrace._models.signatures import Call, Signature, form_of, is_dense, sizes_of

MOST_RECORDINGS = 32  # For one module. Calls that none of them fits then run in Python.
MOST_FAILURES = 3
_MOST_SIGNATURES = 4096

_recording = threading.RLock()  # PyTorch's fake tensors share caches that have no lock.


@dataclass
class Observer:
    """Collects what one call runs, and with `rows` also how long each part takes."""

    rows: list[LayerProfile] | None
    parts: list[list[Part]] = field(default_factory=list)
    accounted: float = 0.0  # The seconds that belong to finished graphs and modules.


observer: contextvars.ContextVar[Observer | None] = contextvars.ContextVar("observer", default=None)


class Runner:
    """Stands in for the `forward` of a module in our private copy of a model.

    The first graph is for the exact sizes of its call. Sizes that are then seen to vary become symbols in the
    next. A module that cannot be recorded runs its own code, and its children get runners of their own.
    """

    def __init__(self, module: Any, path: str) -> None:
        self.module, self.path = module, path
        self.own_forward = vars(module).get("forward")  # One that was set on the instance.
        self._start()

    def _start(self) -> None:
        self._recordings = self._failures = 0
        self._has_run_python = False
        self._is_split = False
        self.forget()

    def forget(self) -> None:
        """Drops the graphs, so that the next call records the module as it is then."""
        self._known: dict[Signature, Capture | str] = {}  # A graph, or why there is none.
        self._general: dict[Signature, list[Capture]] = defaultdict(list)  # By form.
        self._sizes: dict[Signature, list[int | None]] = {}  # By form. None for a size that has varied.
        self._attributes: snapshot.Attributes | None = None

    def remove(self) -> None:
        """Gives the module its own `forward` back."""
        del self.module.forward
        if self.own_forward:
            self.module.forward = self.own_forward

    def __getstate__(self) -> dict[str, Any]:
        return {"module": self.module, "path": self.path, "own_forward": self.own_forward}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_dynamo_compiling():
            return _python_forward(self.module)(*args, **kwargs)
        call = Call.of(args, kwargs)
        if reason := _reason_for_pytorch(call):
            return self._run_python(reason, args, kwargs)
        try:
            signature = call.signature()
        except NotRecordableError as refusal:
            return self._run_python(str(refusal), args, kwargs, split=True)
        found = self._known.get(signature)
        if found is None or ((self._has_run_python or self.path) and not self._is_current(found)):
            found = self._find(call, signature)
        if isinstance(found, str):
            result = self._run_python(found, args, kwargs, split=True)
            if (
                signature not in self._known
            ):  # Only now, so that a call with a bad input is not held against it.
                self._failures += 1
                self._remember(signature, found)
            return result
        if torch.is_grad_enabled() and found.needs_gradients():
            return self._run_python("a tensor that it uses needs a gradient", args, kwargs)
        watcher = observer.get()
        if watcher is None:
            return found(call.leaves, None)
        return self._run_observed(found, call, watcher)

    def _is_current(self, found: Capture | str) -> bool:
        """Python code that runs around a graph may have changed the module."""
        if isinstance(found, str):
            return True
        attributes = self._attributes
        if attributes and attributes.changed() is None and found.has_current_weights():
            return True
        self.forget()
        return False

    def _find(self, call: Call, signature: Signature) -> Capture | str:
        with _recording:
            if (found := self._known.get(signature)) is not None:
                return found
            form, sizes, dense = form_of(call), sizes_of(call), is_dense(call)
            for capture in self._general[form] if dense else ():
                if capture.conditions and capture.conditions.hold_for(sizes) and self._is_current(capture):
                    return self._remember(signature, capture)
            if self._failures >= MOST_FAILURES:
                return self._last_refusal
            if self._recordings >= MOST_RECORDINGS:
                return f"it has been recorded {MOST_RECORDINGS} times, for calls that differed"
            if self._attributes and self._attributes.changed() is not None:
                self.forget()
            earlier = self._sizes.get(form, sizes)
            merged = [size if size == other else None for size, other in zip(sizes, earlier, strict=True)]
            is_free = [dense and kept is None and size > 1 for kept, size in zip(merged, sizes, strict=True)]
            try:
                capture = self._capture(call, is_free)
            except NotRecordableError as refusal:
                self._last_refusal: str = str(refusal)
                return self._last_refusal
            self._recordings += 1
            self._sizes[form] = merged
            self._attributes = self._attributes or snapshot.Attributes(self.module)
            if capture.conditions:
                self._general[form].append(capture)
            return self._remember(signature, capture)

    def _capture(self, call: Call, is_free: list[bool]) -> Capture:
        if any(is_free):
            try:
                return Capture(self.module, _python_forward, call, is_free)
            except NotRecordableError:
                pass  # Some code takes only plain numbers for sizes.
        return Capture(self.module, _python_forward, call)

    def _remember(self, signature: Signature, found: Capture | str) -> Capture | str:
        if len(self._known) >= _MOST_SIGNATURES:
            self._known = {}
        self._known[signature] = found
        return found

    def _run_observed(self, capture: Capture, call: Call, watcher: Observer) -> Any:
        for parts in capture.program.parts():
            watcher.parts.append([part._replace(name=self._path_of(part.name)) for part in parts])
        if watcher.rows is None:
            return capture(call.leaves, None)
        rows: list[LayerProfile] = []
        started = time.perf_counter()
        result = capture(call.leaves, rows)
        watcher.rows += [row._replace(name=self._path_of(row.name)) for row in rows]
        watcher.accounted += time.perf_counter() - started
        return result

    def _run_python(self, reason: str, args: Any, kwargs: Any, split: bool = False) -> Any:
        """With `split`, its children may still use the engine."""
        self._has_run_python = True
        if split and not self._is_split:
            with _recording:
                _give_runners(self.module, self.path)
                self._is_split = True
        watcher = observer.get()
        if watcher is None or is_traced():
            return _python_forward(self.module)(*args, **kwargs)
        watcher.parts.append([Part(self.path, "Python", "pytorch", f"since {reason}")])
        started, accounted = time.perf_counter(), watcher.accounted
        result = _python_forward(self.module)(*args, **kwargs)
        seconds = time.perf_counter() - started - (watcher.accounted - accounted)
        watcher.accounted += seconds
        if watcher.rows is not None:
            watcher.rows.append(LayerProfile(self.path, "Python", "pytorch", None, seconds))
        return result

    def _path_of(self, name: str) -> str:
        return f"{self.path}.{name}".strip(".")


def runner_of(module: Any) -> Runner | None:
    forward = vars(module).get("forward")
    return forward if isinstance(forward, Runner) else None


def _python_forward(module: Any) -> Any:
    runner = runner_of(module)
    if runner is None:
        return module.forward
    return runner.own_forward or type(module).forward.__get__(module)


def _give_runners(parent: Any, path: str) -> None:
    """To each child that holds a layer which the engine could run, looking into lists and dictionaries."""
    for name, child in parent.named_children():
        child_path = f"{path}.{name}".lstrip(".")
        if runner_of(child) or isinstance(child, torch.jit.ScriptModule):
            continue
        if type(child).forward is torch.nn.Module.forward and "forward" not in vars(child):
            _give_runners(child, child_path)
        elif any(weight.ndim in (2, 4) for weight in child.parameters()):
            child.forward = Runner(child, child_path)


def _reason_for_pytorch(call: Call) -> str | None:
    """Why the state of this thread needs PyTorch to see every operator."""
    if is_traced():
        return "PyTorch is tracing or transforming the call"
    if torch.is_autocast_enabled("cpu"):
        return "autocast is on"
    if torch_module._global_forward_hooks or torch_module._global_forward_pre_hooks:
        return "a hook is registered for all modules"
    if torch.is_grad_enabled() and any(getattr(leaf, "requires_grad", False) is True for leaf in call.leaves):
        return "an input needs a gradient"
    return None

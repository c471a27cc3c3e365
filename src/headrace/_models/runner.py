"""Runs a module through the graph that fits each call, and through its Python code where none can."""

import contextvars
import time
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.nn.modules import module as torch_module

from headrace._conv.tracing import is_traced
from headrace._models.capture import Capture
from headrace._models.captures import Captures, recording_lock
from headrace._models.report import LayerProfile, Part
from headrace._models.signatures import Call


@dataclass
class Observer:
    """Collects what one call runs, and with `rows` also how long each part takes."""

    rows: list[LayerProfile] | None
    parts: list[list[Part]] = field(default_factory=list)
    accounted: float = 0.0  # The seconds that belong to finished graphs and modules.


observer: contextvars.ContextVar[Observer | None] = contextvars.ContextVar("observer", default=None)


class Runner:
    """Stands in for the `forward` of a module in our private copy of a model.

    A module that cannot be recorded runs its own code, and its children get runners of their own.
    """

    def __init__(self, module: Any, path: str) -> None:
        self.module, self.path = module, path
        self.own_forward = vars(module).get("forward")  # One that was set on the instance.
        self.reset()

    def reset(self) -> None:
        """Drops the graphs and their kernels."""
        self._captures = Captures(self.module, _python_forward)
        self._may_have_changed = False
        self._is_split = False

    def expect_change(self) -> None:
        """Has the next call check whether Python code has changed the module."""
        self._may_have_changed = True

    def __getstate__(self) -> dict[str, Any]:
        return {"module": self.module, "path": self.path, "own_forward": self.own_forward}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.reset()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_dynamo_compiling():
            return _python_forward(self.module)(*args, **kwargs)
        call = Call.of(args, kwargs)
        if reason := _reason_for_pytorch(call):
            return self._run_python(reason, args, kwargs)
        if self._may_have_changed or self.path:  # A child's parent is Python code.
            self._may_have_changed = False
            self._captures.drop_if_stale()
        found = self._captures.find(call)
        if isinstance(found, str):
            if not self._is_split:
                self._is_split = True
                with recording_lock:  # A recording copies the modules.
                    _give_runners(self.module, self.path)
            result = self._run_python(found, args, kwargs)
            self._captures.note_refusal(call, found)
            return result
        if torch.is_grad_enabled() and found.needs_gradients():
            return self._run_python("a tensor that it uses needs a gradient", args, kwargs)
        watcher = observer.get()
        if watcher is None:
            return found(call.leaves, None)
        return self._run_observed(found, call, watcher)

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

    def _run_python(self, reason: str, args: Any, kwargs: Any) -> Any:
        try:
            watcher = observer.get()
            if watcher is None or is_traced():
                return _python_forward(self.module)(*args, **kwargs)
            return self._run_python_observed(watcher, reason, args, kwargs)
        finally:
            self.expect_change()

    def _run_python_observed(self, watcher: Observer, reason: str, args: Any, kwargs: Any) -> Any:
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


def _runner_of(module: Any) -> Runner | None:
    forward = vars(module).get("forward")
    return forward if isinstance(forward, Runner) else None


def remove_runners(model: Any) -> None:
    """Gives each module its own `forward` back."""
    for module in model.modules():
        if runner := _runner_of(module):
            del module.forward
            runner.reset()
            if runner.own_forward:
                module.forward = runner.own_forward


def _python_forward(module: Any) -> Any:
    runner = _runner_of(module)
    if runner is None:
        return module.forward
    return runner.own_forward or type(module).forward.__get__(module)


def _give_runners(parent: Any, path: str) -> None:
    """To each child that holds a layer which the engine could run, looking into lists and dictionaries."""
    for name, child in parent.named_children():
        child_path = f"{path}.{name}".lstrip(".")
        if _runner_of(child) or isinstance(child, torch.jit.ScriptModule):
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

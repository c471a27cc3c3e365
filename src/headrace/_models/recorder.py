"""Records the PyTorch operators that a function calls, by running it on tensors that have no data.

`make_fx` and `torch.export` patch `nn.Module` for the whole process while they trace. A model meets new sizes
while other threads serve it, so this recorder uses only modes, which belong to one thread. In inference mode
they see operators such as `linear` and `reshape` before PyTorch takes them apart.
"""

import gc
import logging
import operator
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch._prims_common import suggest_memory_format
from torch._subclasses.fake_tensor import (
    DataDependentOutputException,
    DynamicOutputShapeException,
    FakeTensor,
    FakeTensorMode,
)
from torch.fx import Graph, Node
from torch.fx.node import map_aggregate
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.weak import WeakIdKeyDictionary

from headrace._conv import torch_operator
from headrace._models.recording import (
    DROPOUTS,
    PLAIN_TENSORS,
    Layout,
    NotRecordableError,
    Recording,
    aten,
    leaves_of,
)

_VIEW_TRACKING = torch._C.DispatchKeySet(torch._C.DispatchKey.ADInplaceOrView)  # It would touch real weights.
_READS_VALUES = "it reads the values of a tensor in Python"
_SIZE_QUERIES = {aten.sym_size, aten.sym_stride, aten.sym_numel, aten.size, aten.dim, aten.is_same_size}
_UNSEEN_ACCESS = {"numpy", "tolist", "__array__", "__dlpack__", "data_ptr", "untyped_storage", "__repr__"}
_UNSEEN_ACCESS |= {"storage_offset", "__format__", "__set__", "__reduce_ex__", "__deepcopy__"}


class Recorder(TorchDispatchMode):  # type: ignore[misc]
    """Makes one `Recording`. `module` is the name under which it files the operators that it sees."""

    def __init__(self, shape_env: Any = None) -> None:
        super().__init__()
        self.module = ""
        self._fake_mode = FakeTensorMode(shape_env=shape_env, allow_fallback_kernels=False)
        self._graph = Graph()
        self.recording = Recording(self._graph, [], {})  # So far.
        self._nodes = WeakIdKeyDictionary()  # The node that last gave each fake tensor.
        self._found: dict[int, Any] = {}  # The fake for each real tensor, by its id.
        self._refusal: str | None = None

    def record(self, function: Callable[..., Sequence[Any]], inputs: Sequence[Any]) -> Recording:
        """Calls `function` with a fake tensor for each `Layout` in `inputs`, and the others as they are."""
        with torch.inference_mode(), torch._C._ExcludeDispatchKeyGuard(_VIEW_TRACKING):
            try:
                self._call(function, inputs)
            except Exception as error:
                self._note(error)
        self._found.clear()
        if self._refusal:
            raise NotRecordableError(self._refusal)
        return self.recording

    def leaked(self) -> list[tuple[Any, Node]]:
        """The fake tensors that something still holds after the recording, with their nodes."""
        if self._nodes:
            gc.collect()
        return list(self._nodes.items())

    def refuse(self, reason: str) -> None:
        """Ends the recording, even if the function catches the error."""
        self._refusal = self._refusal or reason
        raise NotRecordableError(reason)

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if op is torch_operator.conv2d and isinstance(args[1], torch.nn.Parameter) and args[-3] == "auto":
            with self:  # So that `headrace.nn.Conv2d` is fused like any other convolution.
                return torch_operator.in_pytorch(*args).contiguous(
                    memory_format=torch_operator.layout_for(args[0])
                )
        given = _tensors_in((args, kwargs or {}))
        args, kwargs = map_aggregate((args, kwargs or {}), self._as_fake)
        if op.namespace in ("prim", "profiler") or op.overloadpacket in _SIZE_QUERIES:
            return op(*args, **kwargs)
        if op is aten.lift_fresh.default:  # `torch.tensor(...)`, which each call makes anew.
            op = aten.clone.default
        if torch.Tag.data_dependent_output in op.tags or op in (aten.item.default, aten.is_nonzero.default):
            self.refuse(_READS_VALUES)
        if torch.Tag.inplace_view in op.tags and not isinstance(given[0], FakeTensor):
            self.refuse("it reshapes one of its weights in place")
        try:
            with enable_python_dispatcher(), _without_logging():  # Symbolic sizes need the kernels in Python.
                result = op(*args, **kwargs)
        except (DataDependentOutputException, DynamicOutputShapeException):
            self.refuse(f"the result of {op.overloadpacket.__name__} depends on the values of a tensor")
        except Exception as error:  # Code that catches it would take a path that real tensors may not.
            self._note(error)
            raise
        if op is aten.batch_norm.default:  # The real kernel has two layouts, while the fake one keeps any.
            result = result.contiguous(memory_format=suggest_memory_format(args[0]))
        fakes = _tensors_in((args, kwargs))
        same = next((mine for mine, fake in zip(given, fakes, strict=True) if fake is result), None)
        is_idle = op.overloadpacket in DROPOUTS and not args[2]
        if same is None or (op._schema.is_mutable and not is_idle):  # Else it did nothing.
            operands = map_aggregate((tuple(args), dict(kwargs)), self._node_of)
            node = self._graph.call_function(op)
            node.args, node.kwargs = operands  # Given at once, symbolic sizes would draw a warning.
            self._track(result, node, [(fake.untyped_storage(), self._nodes[fake]) for fake in fakes])
        return result if same is None else same

    def _call(self, function: Callable[..., Sequence[Any]], inputs: Sequence[Any]) -> None:
        arguments = [self._fake(each) if isinstance(each, Layout) else each for each in inputs]
        self.recording.inputs.extend(map(self._placeholder, arguments))
        with self._fake_mode, self, _PythonAccess(self.refuse):
            results = function(*arguments)
        self._graph.output(None).args = ([self._node_of(self._as_fake(result)) for result in results],)

    def _note(self, error: Exception) -> None:
        cause = str(error).strip().partition("\n")[0]
        is_ours = isinstance(error, NotRecordableError)
        self._refusal = self._refusal or (cause if is_ours else f"recording it failed with: {cause}")

    def _track(self, result: Any, node: Any, operands: list[tuple[Any, Any]]) -> None:
        node.meta["module"] = self.module
        if isinstance(result, torch.Tensor):
            layout = node.meta["layout"] = Layout.of(result)
            if torch.fx.experimental.symbolic_shapes.free_unbacked_symbols(layout.shape):
                self.refuse("the shape of a tensor depends on the values of another")
            storage = result.untyped_storage()
            node.meta["base"] = next((base for other, base in operands if other is storage), None)
            self._nodes[result] = node
            operands.append((storage, node))  # The operator's next result may share it.
        elif isinstance(result, list | tuple):
            for place, part in enumerate(result):
                self._track(part, self._graph.call_function(operator.getitem, (node, place)), operands)
        elif result is not None:
            self.refuse(_READS_VALUES)

    def _placeholder(self, value: Any) -> Any:
        node = self._graph.placeholder("given")
        if isinstance(value, torch.Tensor):
            self._track(value, node, [])
        else:
            node.meta["size"] = value
        return node

    def _fake(self, layout: Layout) -> Any:
        with self._fake_mode:
            return torch.empty_strided(layout.shape, layout.strides, dtype=layout.dtype, device=layout.device)

    def _as_fake(self, value: Any) -> Any:
        if not isinstance(value, torch.Tensor) or value in self._nodes:
            return value
        if type(value) not in PLAIN_TENSORS:
            self.refuse(f"it uses a {type(value).__name__}")
        if id(value) not in self._found:
            fake = self._found[id(value)] = self._fake(Layout.of(value))
            self.recording.found[self._placeholder(fake)] = value
        return self._found[id(value)]

    def _node_of(self, value: Any) -> Any:
        if isinstance(value, torch.Generator | torch.ScriptObject):  # A graph's code could not spell it.
            self.refuse(f"it passes a {type(value).__name__} to an operator")
        return self._nodes[value] if isinstance(value, torch.Tensor) else value


class _PythonAccess(TorchFunctionMode):  # type: ignore[misc]
    """Refuses what a function can do with a tensor without calling an operator."""

    def __init__(self, refuse: Callable[[str], None]) -> None:
        super().__init__()
        self._refuse = refuse

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(function, "__name__", "")
        if name in _UNSEEN_ACCESS:
            self._refuse("it sets an attribute of a tensor" if name == "__set__" else _READS_VALUES)
        if torch.is_autocast_enabled("cpu"):
            self._refuse("it turns autocast on")
        return function(*args, **(kwargs or {}))


@contextmanager
def _without_logging() -> Iterator[None]:
    """Fake tensors log the traceback of each error that they raise, which we handle."""
    log, thread = logging.getLogger(FakeTensor.__module__), threading.get_ident()

    def is_from_elsewhere(record: logging.LogRecord) -> bool:
        return record.thread != thread

    log.addFilter(is_from_elsewhere)
    try:
        yield
    finally:
        log.removeFilter(is_from_elsewhere)


def _tensors_in(values: Any) -> list[Any]:
    return [leaf for leaf in leaves_of(values) if isinstance(leaf, torch.Tensor)]

"""Whole PyTorch models on the engine: `hr.optimize` and the `torch.compile` backend.

Only this file can be imported without PyTorch. The steps, in order:

- `recorder` runs the model on fake tensors and notes its operators. Unlike `torch.export` it patches nothing,
  so other threads keep running.
- `aliasing` finds the in-place writes that nothing may move past, and the strides that must stay.
- `matching` and `placement` find and fuse layers, and leave to PyTorch those that it runs faster.
- `stretches` and `emitting` order the work into the fewest turns between the engine and PyTorch, and write
  that graph.
- `networks` folds the weights, and shares them among graphs.
- `captures` and `runner` choose the graph for a call, or run the module in Python.
"""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from headrace._models.module import OptimizedModel


def optimize(model: Any, example: Any) -> "OptimizedModel":
    """A faster `torch.nn.Module` for CPU inference, made from a copy of `model`.

    `model` must be in evaluation mode. `example` is a tensor, a tuple of arguments or a dictionary of keyword
    arguments. The result takes whatever `model` takes, also in other sizes.

    **Recording.** It runs the model on a copy of the example and records its operators. A call with other
    sizes records it again with the sizes as variables, so a few recordings serve all sizes, and branches on
    shapes stay right. As with `torch.export`, a global variable that is not a tensor is read only while
    recording, and a `print` runs only then. `torch.compile` follows both.

    Some modules cannot be recorded. Such a module runs its own Python, and its children are optimized one by
    one. This happens if it:

    - reads a tensor's values, as in `if x.sum() > 0` or non-maximum suppression
    - changes its attributes or buffers, keeps a tensor, or draws random numbers
    - takes or returns anything but tensors, numbers, text, lists, tuples, dictionaries and registered pytree
      classes
    - contains a module with a forward hook
    - has been called with more than three settings of its numeric arguments, or recorded 32 times
    """
    if not find_spec("torch"):
        raise ImportError("optimize needs PyTorch: run `pip install torch`")
    from headrace._models.module import optimized

    return optimized(model, example)

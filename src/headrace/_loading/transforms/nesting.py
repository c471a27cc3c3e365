"""Refuses a nested list that could be meant as several views of an image."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from headrace._loading.transforms.origins import step_name

# A pipeline has at most one step of either kind, so two groups that both have one look like two pipelines.
_ONCE_IN_A_PIPELINE = (("RandomResizedCrop",), ("ToTensor", "PILToTensor", "ToImage"))


def refuse_views(items: Sequence[Any], flatten: Callable[[Any], Iterable[Any]], in_compose: bool) -> None:
    """Within a `Compose`, other `Compose`s plainly run one after another."""
    lists = [item for item in items if isinstance(item, Iterable) and not callable(item)]
    lists = [item for item in lists if not isinstance(item, str | bytes)]
    composed = [] if in_compose else [item for item in items if type(item).__name__ == "Compose"]
    ambiguous = len(lists) > 1
    if len(items) > 1 and len(lists) + len(composed) == len(items):
        names = [{step_name(step) for step in flatten(item)} for item in composed]
        ambiguous = (
            bool(lists)
            or len({id(item) for item in composed}) < len(composed)
            or any(sum(not each.isdisjoint(once) for each in names) > 1 for once in _ONCE_IN_A_PIPELINE)
        )
    if ambiguous:
        raise ValueError(
            "transform holds several lists of steps, which could be views of one image or parts of one "
            "pipeline. For an output from each, write T.Views([first, second]). To run one after the other, "
            "write T.Compose([*first, *second]), or T.Compose([first, second]) if each is a Compose"
        )

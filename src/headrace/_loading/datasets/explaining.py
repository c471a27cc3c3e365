"""The text of `DataLoader.explain`."""

from typing import Any

from headrace._loading.datasets.probing import Findings, probe

_OPENED = "Another library decodes images here. Use hr.open_image(path or bytes) in its place:"
_UNCONVERTED = "A transform that is not converted is called here. Make it with T.convert(transform):"
_TOUCHED = "Pixels are used here, so they are decoded on the spot. If you can, do this to the batch instead:"
_CAUGHT = (
    "A bad file's error would be caught here, so each image is decoded on the spot. Remove the bad files and "
    "the `try`, or catch only FileNotFoundError:"
)
_IN_A_LIBRARY = (
    "Where such a line is a library's, give its data set a converted transform, and loader=hr.open_image if "
    "it takes a loader. If it does not, override the method that opens the file."
)
_REPLAYED = (
    "The Dataset sets PyTorch's generator or Python's, so random steps run as they are, to make their own "
    "draws. To keep them native, give the transform its image and its mask in one call."
)
_NOT_AHEAD = "With num_workers=0 a batch is loaded when it is asked for. Set num_workers to load ahead."


def explain(loader: Any, threads: int) -> str:
    found = probe(loader)
    if found.error:
        return f"Samples could not be loaded to look at them: {found.error}"
    parts = [_verdict(found, loader.num_workers, threads), *found.recipes]
    advised = {
        _OPENED: found.opened_at,
        _UNCONVERTED: found.unconverted_at,
        _TOUCHED: found.touched_at,
        _CAUGHT: found.caught_at,
    }
    for advice, places in advised.items():
        if places:
            parts.append("\n  ".join([advice, *places]))
    if found.names_a_library:
        parts.append(_IN_A_LIBRARY)
    if found.replays:
        parts.append(_REPLAYED)
    if found.deferred and not loader.num_workers:
        parts.append(_NOT_AHEAD)
    return "\n\n".join(parts)


def _verdict(found: Findings, workers: int, threads: int) -> str:
    is_slowed = found.opened_at or found.unconverted_at or found.decodes_at_once
    if found.deferred:
        where = "one native thread" if threads == 1 else f"{threads} native threads"
        return f"{'Partly native' if is_slowed else 'Native'}: images are decoded and transformed on {where}."
    if found.recipes or found.decodes_at_once:
        where = "PyTorch's workers" if workers else "this process"
        return f"Partly native: images are handled one at a time in {where}, not on native threads."
    if is_slowed:
        return "Not native: this loads as under PyTorch's DataLoader, and at its speed."
    return "No image meets a known decoder or transform, so this loads as under PyTorch's DataLoader."

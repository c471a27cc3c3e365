"""Says when `hr.DataLoader` would speed a PyTorch DataLoader up, and what must change for that."""

import sys
from typing import Any

from headrace._harness.diagnosis.pixel_time import pixel_time

# Shares of the loading time.
_MOSTLY = 0.5
_SOME = 0.05


def native_advice(loader: Any) -> str | None:
    """Advice to use `hr.DataLoader`, if most of the loader's time goes on image work that it takes over."""
    from headrace._loading.datasets.known import is_known  # It needs NumPy and Pillow.

    time = pixel_time(loader)
    if time.decoding < _SOME or time.theirs + time.ours < _MOSTLY:
        return None
    ours = sys.modules.get("headrace._loading.datasets.loader")
    if ours and isinstance(loader, ours.DataLoader):
        if time.theirs < _MOSTLY / 2:
            return None
        return (
            f"Pillow or torchvision still take {time.theirs:.0%} of the loading time. Open images with "
            "hr.open_image and transform them with T.convert(transform): "
            "print(loader.explain()) names the lines."
        )
    advice = (
        f"Decoding and transforming images takes {time.theirs + time.ours:.0%} of the loading time. "
        "hr.DataLoader does that natively: use it in place of DataLoader"
    )
    if is_known(loader.dataset) or time.theirs < _SOME:
        return f"{advice}, with the same arguments."
    return (
        f"{advice}, and in your Dataset open "
        "images with hr.open_image and transform them with T.convert(transform)."
    )

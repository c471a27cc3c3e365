"""From `--data` and `--samples` to the one folder that every contender reads."""

from typing import Literal

Synthetic = Literal["progressive", "12mp"]
"""The kinds of generated photos, besides those like ImageNet's."""

WHAT_TO_GIVE = "give a folder, tar or zip of images, a CSV or Parquet table of them, a pattern or a URL"

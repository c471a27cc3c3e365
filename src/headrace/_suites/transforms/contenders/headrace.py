"""Headrace's transforms, called on one array."""

from typing import Any

import numpy as np

from headrace import transforms
from headrace._suites.transforms.tasks import Way


def ways(name: str, options: dict[str, Any], image: Any) -> list[Way]:
    return [Way(getattr(transforms, name)(**options), image, np.asarray)]

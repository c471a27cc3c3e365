"""AutoAugment's ImageNet policy, for the references that rivals are checked against."""

import runpy
from collections.abc import Sequence
from pathlib import Path

# Run and not imported: its package loads the native engine, which a contender's own interpreter may lack.
_TABLES = runpy.run_path(str(Path(__file__).parents[1] / "_loading" / "transforms" / "policies.py"))

IMAGENET_POLICY: Sequence[Sequence[tuple[str, float, int]]] = _TABLES["POLICIES"]["imagenet"]

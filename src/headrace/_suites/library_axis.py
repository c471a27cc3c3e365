"""`--library`, which reads the same in every suite."""

from collections.abc import Collection
from typing import Any

import headrace as hr


def library_axis(contenders: Collection[str], *defaults: Any, help: str = "") -> Any:
    """Without `defaults`, all the contenders race."""
    about = f"The contenders to race. {help}".strip()
    return hr.knob(*defaults, choices=contenders, groups={"all": list(contenders)}, help=about)

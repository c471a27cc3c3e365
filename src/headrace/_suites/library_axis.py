"""`--library`, which reads the same in every suite."""

from collections.abc import Collection
from typing import Any

import headrace as hr


def library_axis(
    contenders: Collection[str], *defaults: Any, help: str = "", by_name: Collection[str] = ()
) -> Any:
    """Without `defaults`, all the contenders race. Those of `by_name` are choices too, but not in `all`."""
    about = f"The contenders to race. {help}".strip()
    return hr.knob(*defaults, choices=[*contenders, *by_name], groups={"all": list(contenders)}, help=about)

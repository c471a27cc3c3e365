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


def library_field(offered: Collection[str] = ()) -> hr.Field:
    """The axis on the dashboard's form: a check box for each contender, or for those of `offered`."""
    return hr.Field("Contenders", help="", options=list(offered))

"""How a result shows as the value of a notebook's cell."""

from collections.abc import Collection
from importlib import import_module

_RENDERER = "headrace._report.notebook.output"


class Displayed:
    """Gives a result IPython's hook for rich output.

    Results lie below the reports, and work without them. So the renderer is named here and loaded when
    IPython asks, as the package's root loads its public names.
    """

    def _repr_mimebundle_(
        self, include: Collection[str] | None = None, exclude: Collection[str] | None = None
    ) -> dict[str, str]:
        forms = import_module(_RENDERER).FORMS
        return {
            kind: forms[kind](self) for kind in include or forms if kind in forms.keys() - (exclude or ())
        }

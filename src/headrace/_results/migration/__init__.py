"""Upgrading the JSON of a result file that an earlier release wrote, before it is validated.

A step changes the document in place. To add one, write a module beside this file and list it in `_STEPS`.
"""

from collections.abc import Callable
from typing import Any

from headrace._results.errors import InputError
from headrace._results.migration.interrupted_ab import mark_interrupted_ab
from headrace._results.migration.pages import add_pages
from headrace._results.migration.project import add_project
from headrace._results.migration.sentences import add_facts
from headrace._results.migration.working_folder import add_working_folder

Step = Callable[[dict[str, Any]], None]

_STEPS: dict[int, list[Step]] = {
    1: [
        add_project,
        mark_interrupted_ab,
        add_working_folder,
        add_pages,
        add_facts,
    ],
}
"""By the version that they start from, in the order in which they run."""


def migrate(document: dict[str, Any]) -> None:
    """Bring `document` to the current version. Raises InputError if it is too damaged for that."""
    version = document.get("version", 1)
    while isinstance(version, int) and version in _STEPS:
        try:
            for step in _STEPS[version]:
                step(document)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise InputError(f"damaged: it does not have the form of version {version} ({error})") from None
        version = document["version"] = version + 1

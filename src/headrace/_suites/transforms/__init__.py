"""The transform race: each transform on one image and one core, in Headrace, torchvision and Pillow.

Steps with a probability always happen. Where a step's parameters can be fixed, its output must be within one
level of Pillow's on average. Otherwise 100 outputs must vary as Pillow's do.
"""

from collections import defaultdict
from collections.abc import Iterator
from statistics import geometric_mean
from typing import Any

import headrace as hr
from headrace._suites.environments import KEEP_FREED_MEMORY
from headrace._suites.installed import missing
from headrace._suites.interpreter import own_python
from headrace._suites.library_axis import library_axis
from headrace._suites.transforms.contenders import NEEDS
from headrace._suites.transforms.form import FORM
from headrace._suites.transforms.page import PAGE
from headrace._suites.transforms.tasks import TASKS

_ENVIRONMENT = KEEP_FREED_MEMORY | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


@hr.benchmark(page=PAGE, form=FORM, example="--transform Resize,ColorJitter --image-size 384")
def transforms(
    state: hr.State,
    transform: str = hr.workload(choices=TASKS, help="The step, by its name in torchvision."),
    image_size: int = hr.workload(224, minimum=32, maximum=2048, help="The side of the output, in pixels."),
    library: str = library_axis(NEEDS),
) -> None:
    """Race image transforms, one image at a time."""
    from headrace._suites.transforms.trial import race  # Planning does without NumPy.

    race(state, transform, image_size, library)


@transforms.defaults
def _three_rounds(given: frozenset[str], preset: str | None) -> hr.Defaults:
    return hr.Defaults(rounds=None if "transform" in given else 3)


@transforms.requires
def _installed(library: str) -> str | None:
    return missing(NEEDS[library], extra="rivals", contender=library)


@transforms.process
def _one_core(library: str) -> hr.Process:
    return hr.Process(cores=1, env=_ENVIRONMENT, group=library, python=own_python(library))


@transforms.estimate
def _seconds(image_size: int, library: str, quick: bool) -> float:
    """Fast calls fill a fixed time, and slow ones are of a fixed number. Imports are shared out."""
    whole = 0.2 + (0.02 if library == "headrace" else 0.2) * (image_size / 224) ** 2
    return whole / 2 if quick else whole  # A fifth of the timed calls, but all of the checks.


@transforms.conclude
def _overall(rows: list[dict[str, Any]]) -> Iterator[str]:
    times: dict[tuple[str, int], dict[str, float]] = defaultdict(dict)
    for row in rows:
        if row["status"] == "ok":
            params = row["params"]
            times[params["transform"], params["image_size"]][params["library"]] = row["seconds"]
    leads = {
        task: min(seconds for name, seconds in race.items() if name != "headrace") / race["headrace"]
        for task, race in times.items()
        if "headrace" in race and len(race) > 1
    }
    if len(leads) > 1:
        least = min(leads, key=leads.__getitem__)
        yield (
            f"Over these {len(leads)} races, headrace is {geometric_mean(leads.values()):.2f}× as fast as "
            f"the faster rival in each (geometric mean), and least on {least[0]}: {leads[least]:.2f}×."
        )

"""Picks the algorithm and the blocking that the cost model finds cheapest."""

from functools import lru_cache

from headrace._conv.algorithms import Algorithm
from headrace._conv.blocking import Blocking, Machine, blockings
from headrace._conv.cost import nanoseconds
from headrace._conv.geometry import Geometry


@lru_cache(maxsize=4096)  # Weighing the choices takes a few milliseconds.
def plan(
    geometry: Geometry, candidates: tuple[Algorithm, ...], machine: Machine, kept: bool
) -> tuple[Algorithm, Blocking]:
    choices = (
        (algorithm, blocking)
        for algorithm in candidates
        for blocking in blockings(algorithm, geometry, machine)
    )
    return min(choices, key=lambda choice: nanoseconds(choice[0], geometry, choice[1], machine, kept))

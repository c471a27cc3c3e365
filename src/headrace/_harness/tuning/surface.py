"""What the trials so far say about every setting's time, tried or not.

Logarithms of times are a Gaussian process over the knobs, so neighbours vouch for one another as far as the
trials bear that out. The noise is not Gaussian: a shared machine has spells in which everything is much
slower. So each trial gets a chance of having been disturbed, from how it disagrees with all the others and
from the trials just before and after it, and counts for less accordingly.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

_NOISE = 0.035  # Of an undisturbed trial.
_DELAY, _DELAY_SPREAD = 0.42, 0.2  # Of a disturbed one.
_DISTURBED = 0.2  # The share of trials,
_PERSISTENCE = 0.6  # and the chance that a spell, or calm, carries over to the next trial.
_ITERATIONS = 4

# Candidates for how much of the surface is smooth, and how much is each setting's own.
_SMOOTH = (0.05, 0.3, 0.8)
_ROUGH = (0.015, 0.06, 0.15, 0.35)
_REACH = 0.45  # Of a numeric knob's range.
_BASE_SIMILARITY = 0.4  # Between the values of other knobs.
_LEVEL = 1.0


@dataclass(frozen=True)
class Belief:
    """The estimated logarithm of each setting's undisturbed time, and its standard deviation."""

    mean: Array
    spread: Array


class Surface:
    """A model of how the time depends on the knobs."""

    def __init__(self, settings: Sequence[Mapping[str, Any]]) -> None:
        self._count = len(settings)
        knobs = [[setting[name] for setting in settings] for name in settings[0]]
        self._knobs = [knob for knob in map(_similarity, knobs) if len(knob[1]) > 1]

    def belief(self, tried: Sequence[int], logs: Sequence[float]) -> Belief:
        """Fit the model to each trial's setting and the logarithm of its time, in the order of the trials."""
        indices, level = np.array(tried), float(np.mean(logs))
        seen, smooth = np.array(logs) - level, self._smooth(indices)
        own = (np.arange(self._count)[:, None] == indices).astype(float)
        fits = {
            (a, b): _fit(_LEVEL + a**2 * smooth[indices] + b**2 * own[indices], seen)
            for a, b in itertools.product(_SMOOTH, _ROUGH)
        }
        a, b = max(fits, key=lambda scales: fits[scales][0])
        _, inverse, weights = fits[a, b]
        across = _LEVEL + a**2 * smooth + b**2 * own
        variance = _LEVEL + a**2 + b**2 - ((across @ inverse) * across).sum(axis=1)
        return Belief(level + across @ weights, np.sqrt(np.maximum(variance, 1e-8)))

    def _smooth(self, indices: NDArray[np.int_]) -> Array:
        """How alike every setting is to those tried: half for each knob alone, half for all together."""
        each = [table[np.ix_(codes, codes[indices])] for codes, table in self._knobs]
        each = each or [np.ones((self._count, len(indices)))]
        alike: Array = (np.mean(each, axis=0) + np.prod(each, axis=0)) / 2
        return alike


def _similarity(values: list[Any]) -> tuple[NDArray[np.int_], Array]:
    """A code for each value, and how alike any two codes are. Numbers are as far apart as their ranks."""
    numbers = sorted({value for value in values if type(value) in (int, float)})
    names = [*map(repr, numbers), *sorted({repr(v) for v in values if type(v) not in (int, float)})]
    code = {name: index for index, name in enumerate(names)}
    table = _BASE_SIMILARITY + (1 - _BASE_SIMILARITY) * np.eye(len(names))
    ranks = np.arange(len(numbers))
    gaps = np.abs(ranks[:, None] - ranks) / max(_REACH * len(numbers), 1.5) * np.sqrt(5)
    near = (1 + gaps + gaps**2 / 3) * np.exp(-gaps)  # Matérn's, which allows for a knee.
    if len(numbers) == len(names):
        table = near
    else:
        table[: len(numbers), : len(numbers)] = _BASE_SIMILARITY + (1 - _BASE_SIMILARITY) * near
    return np.array([code[repr(value)] for value in values]), table


def _fit(covariance: Array, seen: Array) -> tuple[float, Array, Array]:
    """How well each trial is predicted by the others; the inverse covariance; and the trials' weights."""
    disturbed = np.full(len(seen), _DISTURBED)
    for _ in range(_ITERATIONS):
        delay = disturbed * _DELAY
        noise = _NOISE**2 + disturbed * (_DELAY_SPREAD**2 + (1 - disturbed) * _DELAY**2)
        inverse = np.linalg.inv(covariance + np.diag(noise))
        weights = inverse @ (seen - delay)
        # What all the other trials expect of each one.
        surprise = weights / inverse.diagonal() + delay
        doubt = np.maximum(1 / inverse.diagonal() - noise, 0) + _NOISE**2
        calm, slow = _density(surprise, doubt), _density(surprise - _DELAY, doubt + _DELAY_SPREAD**2)
        disturbed, score = _spells(calm, slow)
    return score, inverse, weights


def _density(gap: Array, variance: Array) -> Array:
    density: Array = np.exp(-(gap**2) / variance / 2) / np.sqrt(variance) + 1e-6
    return density


def _spells(calm: Array, slow: Array) -> tuple[Array, float]:
    """Each trial's chance of having been disturbed, and the log-likelihood, in a two-state Markov chain."""

    def expectations(pairs: list[tuple[float, float]]) -> Array:
        chance, before = _DISTURBED, []
        for if_calm, if_slow in pairs:
            before.append(chance)
            chance = chance * if_slow / (chance * if_slow + (1 - chance) * if_calm)
            chance = _PERSISTENCE * chance + (1 - _PERSISTENCE) * _DISTURBED
        return np.array(before)

    pairs = list(zip(calm.tolist(), slow.tolist(), strict=True))
    past, future = expectations(pairs), expectations(pairs[::-1])[::-1]
    odds = slow / calm * past / (1 - past) * future / (1 - future) * (1 - _DISTURBED) / _DISTURBED
    return odds / (1 + odds), float(np.log(past * slow + (1 - past) * calm).sum())

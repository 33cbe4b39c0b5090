"""Finds a dependable kick for each of many distances.

Every variation that is tried serves whichever distance it lands near, so one search fills the whole ladder.
Variations are screened with a few trials. Only those that hold up in many fresh ones are kept and bred from.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from kickabout.agents.search import Space

CHANGED = 0.25  # share of the parameters in one variation
LEAST, MOST = 0.3, 1.5  # size of a variation, in steps; drawn log-uniformly


class Trials(NamedTuple):
    """One row for each kick, and one column for each trial, in m."""

    distances: np.ndarray
    penalties: np.ndarray

    def misses(self, targets: np.ndarray) -> np.ndarray:
        """(targets, kicks): the mean miss, penalties included."""
        return (np.abs(self.distances - targets[:, None, None]) + self.penalties).mean(axis=2)


def climb(
    space: Space,
    targets: np.ndarray,
    screen: Callable[[np.ndarray], Trials],
    vet: Callable[[np.ndarray], Trials],
    population: int,
    step: float,
    rng: np.random.Generator,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """After each round, the parameters of the kicks that serve some target best, and their median distances.

    A round screens `population` kicks, and vets at most one for each target.
    """
    points = np.zeros((1, space.free.sum()))
    proven = vet(space.values(points))
    while True:
        misses = proven.misses(targets)
        parents = points[rng.choice(misses.argmin(axis=1), population)]
        sizes = step * np.exp(rng.uniform(np.log(LEAST), np.log(MOST), (population, 1)))
        children = parents + sizes * rng.standard_normal(parents.shape) * (rng.random(parents.shape) < CHANGED)
        hopes = screen(space.values(children)).misses(targets)
        if len(hopeful := np.unique(hopes.argmin(axis=1)[hopes.min(axis=1) < misses.min(axis=1)])):
            points = np.vstack([points, children[hopeful]])
            proven = Trials(*map(np.vstack, zip(proven, vet(space.values(children[hopeful])), strict=True)))
        best = np.unique(proven.misses(targets).argmin(axis=1))
        yield space.values(points[best]), np.median(proven.distances[best], axis=1)

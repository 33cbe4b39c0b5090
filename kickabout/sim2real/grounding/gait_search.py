"""The search for a faster gait. It goes on from round to round, while the simulator under it changes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kickabout.agents.optimisers import Cma
from kickabout.agents.parameterisations import weighted
from kickabout.agents.search import Generation, search
from kickabout.envs.rollouts import Episodes, Setting
from kickabout.sim2real.grounding.bench import walk
from kickabout.skills.nao.gait import PARAMETERS, WALK
from kickabout.skills.parameters import Space
from kickabout.skills.policy import Policy

SHORT_WALK = 5.0  # s; of an exploration, and of an episode of the search
SEARCH_TRIALS = 2  # simulated episodes for each gait
FIRST_SIZE = 1.5  # of the changes, in steps
RACE_ROUNDS = 3  # in which both kinds of gait are searched; after one they cannot yet be told apart
# Steps that are timed by the clock, and not by the shift of weight. Gaits between the two kinds are worse than either,
# so a search seldom crosses over by itself.
CLOCKED = {"earliest": 0.9, "patience": 0.0}

# Plays a population in a simulator and records it, under the name of a phase.
Simulate = Callable[[str, Setting, Policy, np.ndarray], Episodes]


@dataclass(frozen=True)
class Plan:
    rounds: int
    generations: int  # in a round
    population: int
    weights: Mapping[str, float]  # the user's; 0 freezes a parameter

    @property
    def episodes_a_round(self) -> int:
        return self.generations * self.population * SEARCH_TRIALS

    @property
    def most_episodes(self) -> int:
        return (self.rounds + min(self.rounds, RACE_ROUNDS)) * self.episodes_a_round


def _clocked(space: Space) -> Space:
    start = space.start.copy()
    for name, value in CLOCKED.items():
        column = list(PARAMETERS).index(name)
        if space.free[column]:
            start[column] = value
    return replace(space, start=start)


def _form(generations: Sequence[Generation]) -> float:
    """The best scores in the later half of a round. One generation's depend too much on the robots that it met."""
    later = generations[len(generations) // 2 :]
    return float(np.mean([generation.scores.max() for generation in later]))


class GaitSearch:
    """CMA-ES. At first a search of each kind of gait runs, and then only the better goes on."""

    def __init__(self, start: np.ndarray, simulate: Simulate, plan: Plan, rng: np.random.Generator) -> None:
        self.space = weighted(walk(start).skill.parameterisation(WALK), plan.weights).space
        self._simulate = simulate
        self._plan = plan
        self._rng = rng
        spaces = self.space, _clocked(self.space)
        self._rivals = [(space, Cma(space, plan.population, FIRST_SIZE, rng)) for space in spaces]
        self._rounds = 0

    def advance(self, grounded: Setting, margin: float) -> np.ndarray:
        """The gait that it now recommends. `margin` is the noise on the targets that a gait must bear, in rad."""
        setting = replace(grounded, options={"seconds": SHORT_WALK})

        def evaluate(gaits: np.ndarray, seeds: np.ndarray) -> np.ndarray:
            return self._simulate("train", setting, walk(gaits, margin), seeds)["score"]

        rounds = [
            list(search(space, optimiser, evaluate, self._plan.episodes_a_round, SEARCH_TRIALS, self._rng))
            for space, optimiser in self._rivals
        ]
        leader = int(np.argmax([_form(generations) for generations in rounds]))
        self._rounds += 1
        if self._rounds == RACE_ROUNDS:
            self._rivals = [self._rivals[leader]]
        return rounds[leader][-1].best

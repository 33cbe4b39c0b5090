"""Grounded simulation learning, after Farchy, Barrett, MacAlpine and Stone: ground, optimise, try, and again.

Each step is only as long as the simulator has earned by predicting the last one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kickabout.errors import InputError
from kickabout.seeds import training_seeds
from kickabout.sim2real.grounding.bench import Bench, Candidate, walk
from kickabout.sim2real.grounding.evidence import Evidence
from kickabout.sim2real.grounding.gait_search import SHORT_WALK, GaitSearch, Plan, Simulate
from kickabout.sim2real.grounding.grounder import Grounder
from kickabout.skills.nao.gait import SPEED
from kickabout.skills.policy import Policy

MEASURE = "timed_speed_mps"  # what the stopwatch gives, in the task's summary

FIRST_EXPLORATIONS = 3  # and then one after each fall
DITHER = 0.025  # rad of noise on the targets while exploring
STRONG_DITHER = 0.04
VARIATIONS = 3  # of the best gait, that are considered for an exploration

# The margin is the noise on the targets, in rad, under which gaits are searched and vetted.
FIRST_MARGIN = 0.025
WIDEST_MARGIN = 0.06
WIDENING = 1.3
SEARCH_STRESS = 1.4  # on the margin while searching, since a search goes on until its gaits begin to fall
EXPLAINED = 0.25  # risk at which the simulator counts as knowing why a gait fell

VETTING_WALK = 8.0  # s
VETTING_TRIALS = 40
MOST_RISK = 0.05  # of a gait that is tried on the robot
LEAST_GAIN = 0.015  # in worth, for which it is asked to
CAUTION = (0.93, 0.8)  # shares of the speed that is within reach, at which a gait that is too bold is vetted again
IDLE_ROUNDS = 4  # in a row with nothing worth trying, after which the search has no more to give

# The reach is the most that a step may add to the speed, as a share of it.
LONGEST_REACH = 0.6
SHORTEST_REACH = 0.05
CLOSE = 0.07  # error of a prediction, as a share of it, that earns a longer reach
BOLDER = 1.5
WARIER = 0.7


def _start_fell(when: str) -> InputError:
    """Every gait that the search could offer is bolder, so the robot is asked for no more."""
    return InputError(
        f"The starting gait fell {when}, so no faster one was tried; "
        "check the robot and the floor, and begin a new run --from a gait that stays up on it."
    )


def next_reach(reach: float, best: Candidate, tried: Candidate) -> float:
    """After a fall, the next gait lies at most halfway to the one that fell."""
    predicted = tried.predicted or tried.speed
    if tried.fell:
        reach = (predicted / best.expected - 1) / 2
    elif abs(tried.speed / predicted - 1) < CLOSE:
        reach *= BOLDER
    else:
        reach *= WARIER
    return float(np.clip(reach, SHORTEST_REACH, LONGEST_REACH))


@dataclass
class _Rounds:
    """The steps of a round, and what one round hands to the next."""

    best: Candidate
    bench: Bench
    grounder: Grounder
    search: GaitSearch
    simulate: Simulate
    rng: np.random.Generator
    margin: float = FIRST_MARGIN
    reach: float = LONGEST_REACH

    def explore(self, is_first: bool = False) -> None:
        if not self.grounder.explores or self.bench.spare <= self.bench.repeats:
            return
        plain = walk(self.best.parameters, DITHER)
        explorer = plain if is_first else self.grounder.most_telling([plain, *self._bolder_explorers()])
        trial = self.bench.trial("explore", explorer, SHORT_WALK)
        if trial.fell and is_first:
            raise _start_fell("while it explored, with a little noise on its targets")
        self.grounder.learn(Evidence.of(explorer, [trial]))

    def _bolder_explorers(self) -> list[Policy]:
        space = replace(self.search.space, start=self.best.parameters)
        variations = space.values(self.rng.standard_normal((VARIATIONS, space.free.sum())))
        return [walk(self.best.parameters, STRONG_DITHER), *(walk(gait, DITHER) for gait in variations)]

    def learn_from(self, candidate: Candidate) -> None:
        self.grounder.learn(Evidence.of(walk(candidate.parameters), candidate.trials, MEASURE))

    def _vet(self, gaits: Sequence[np.ndarray], number: int) -> list[Candidate]:
        """With the simulator's own speeds, of the walks in which they stay up."""
        setting = replace(self.grounder.setting, options={"seconds": VETTING_WALK})
        seeds = np.tile(training_seeds(self.rng, VETTING_TRIALS), len(gaits))
        vetted = self.simulate("vet", setting, walk(np.repeat(gaits, VETTING_TRIALS, axis=0), self.margin), seeds)
        speeds = vetted[MEASURE].reshape(len(gaits), -1)
        falls = vetted["fell"].reshape(len(gaits), -1)
        candidates = []
        for gait, speed, fell in zip(gaits, speeds, falls, strict=True):
            upright_speed = 0.0 if fell.all() else float(speed[~fell].mean())
            candidates.append(Candidate(gait, number, upright_speed, float(fell.mean())))
        return candidates

    def choose(self, goal: np.ndarray, number: int) -> Candidate | None:
        """The best safe step within reach, from the best gait so far towards the search's."""
        best = self.best
        simulated, whole, half = self._vet([best.parameters, goal, (best.parameters + goal) / 2], number)
        best.risk = simulated.risk
        # The simulator is taken to be as wrong about the new gaits as it is about the best one.
        scale = best.expected / simulated.expected if simulated.expected > 0 else 1.0
        fastest = best.expected * (1 + self.reach)

        steps = [whole, half]
        share = fastest / max(scale * whole.expected, fastest)
        if (share < 1 or whole.risk > MOST_RISK) and self.search.space.free[SPEED]:
            slowed = np.tile(goal, (len(CAUTION), 1))
            slowed[:, SPEED] *= share * np.array(CAUTION)
            steps += self._vet(list(slowed), number)

        steps = [replace(step, predicted=scale * step.expected) for step in steps]
        allowed = [step for step in steps if step.risk <= MOST_RISK and step.expected <= fastest]
        gaining = [step for step in allowed if step.worth > (1 + LEAST_GAIN) * best.worth]
        return max(gaining, key=lambda step: step.worth, default=None)

    def try_on_robot(self, candidate: Candidate) -> None:
        bench = self.bench
        bench.tried.append(bench.time("candidate", candidate, bench.repeats))
        self.reach = next_reach(self.reach, self.best, candidate)
        self.learn_from(candidate)
        if candidate.fell:
            self.explore()
            self._widen_margin(candidate)
        elif candidate.worth > self.best.worth:
            self.best = candidate

    def _widen_margin(self, fallen: Candidate) -> None:
        """Until this gait would fall in the simulator too, so that the search keeps clear of its like."""
        while self.margin * WIDENING <= WIDEST_MARGIN:
            (vetted,) = self._vet([fallen.parameters], fallen.round)
            if vetted.risk >= EXPLAINED:
                return
            self.margin *= WIDENING


def learn(
    start: Candidate, bench: Bench, grounder: Grounder, simulate: Simulate, plan: Plan, rng: np.random.Generator
) -> Iterator[Candidate]:
    """Yields the best gait after each round, until the budget or the rounds run out or there is no more to gain."""
    if bench.time("baseline", start, bench.repeats).fell:
        raise _start_fell("in a timed walk")
    rounds = _Rounds(start, bench, grounder, GaitSearch(start.parameters, simulate, plan, rng), simulate, rng)
    for count in range(FIRST_EXPLORATIONS):
        rounds.explore(is_first=count == 0)
    rounds.learn_from(start)  # last, since these walks are long and tell most once the fit is near

    last_tried = 0
    for number in range(1, plan.rounds + 1):
        if bench.spare < bench.repeats or number - last_tried > IDLE_ROUNDS:
            break
        goal = rounds.search.advance(grounder.setting, SEARCH_STRESS * rounds.margin)
        if candidate := rounds.choose(goal, number):
            rounds.try_on_robot(candidate)
            last_tried = number
        yield rounds.best

"""The robot's side of grounded simulation learning: its budget of trials, and the gaits that it has timed."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from kickabout.sim2real.trials import Trial
from kickabout.skills.nao.gait import WALK, Gait
from kickabout.skills.policy import Policy
from kickabout.skills.simple import Dithered

MOST_FALLS = 4  # in a whole run
LEARNING_FALLS = MOST_FALLS - 1  # after which the robot is spared any new gait; confirming one may cost a fall too
RISK_COST = 0.5  # a gait that falls in 10% of the simulator's stressed walks is worth 5% less
PREDICTION_WEIGHT = 1  # walks that a prediction counts for, since a stopwatch cannot tell close gaits apart


def walk(parameters: np.ndarray, dither: float = 0.0) -> Policy:
    """Of one gait, or of a population with a row for each."""
    gait = Gait(np.atleast_2d(parameters))
    return Policy("NaoWalk-v0", WALK, Dithered(gait, dither) if dither else gait)


@dataclass(eq=False)
class Candidate:
    parameters: np.ndarray
    round: int
    predicted: float | None = None  # m/s over the course, before the robot tried it
    risk: float = 0.0  # share of the simulator's stressed walks in which it falls
    trials: list[Trial] = field(default_factory=list)

    @property
    def fell(self) -> bool:
        return any(trial.fell for trial in self.trials)

    @property
    def speeds(self) -> list[float]:
        """By stopwatch, a fall counting as 0."""
        return [0.0 if trial.fell else trial.value for trial in self.trials]

    @property
    def speed(self) -> float:
        return float(np.mean(self.speeds))

    @property
    def expected(self) -> float:
        """The speed that the stopwatch and the prediction together point to."""
        predictions = [] if self.predicted is None else [self.predicted] * PREDICTION_WEIGHT
        return float(np.mean(self.speeds + predictions))

    @property
    def worth(self) -> float:
        return 0.0 if self.fell else self.expected * (1 - RISK_COST * self.risk)

    def beats(self, other: Candidate) -> bool:
        return not self.fell and self.speed > other.speed


@dataclass
class Bench:
    """The robot and its budget. `perform(purpose, policy, seconds)` runs and records one trial."""

    perform: Callable[[str, Policy, float], Trial]
    budget: int
    trials: int = 0
    falls: int = 0
    seconds: float = 0.0
    tried: list[Candidate] = field(default_factory=list)

    @property
    def repeats(self) -> int:
        """Timed walks for each new gait."""
        return int(np.clip(self.budget // 20, 2, 3))

    @property
    def confirmations(self) -> int:
        """Fresh walks for the gait that is chosen."""
        return int(np.clip(self.budget // 6, 3, 16))

    @property
    def spare(self) -> int:
        """Trials left for learning. Enough are held back to confirm one gait after another has fallen."""
        if self.falls >= LEARNING_FALLS:
            return 0
        held_back = 3 * self.confirmations // 2
        return self.budget - self.trials - held_back

    def trial(self, purpose: str, policy: Policy, seconds: float = np.inf) -> Trial:
        trial = self.perform(purpose, policy, seconds)
        self.trials += 1
        self.seconds += trial.seconds
        if trial.fell:
            self.falls += 1
        return trial

    def time(self, purpose: str, candidate: Candidate, walks: int) -> Candidate:
        """One fall rejects a gait, and ends its walks."""
        while len(candidate.trials) < walks and not candidate.fell:
            candidate.trials.append(self.trial(purpose, walk(candidate.parameters)))
        return candidate

    def confirm(self, start: Candidate) -> Candidate:
        """The best gait that stays up through fresh walks and beats the start in them, or else the start."""
        fewest_walks = max(self.confirmations // 2, 2)
        for candidate in sorted(self.tried, key=lambda each: -each.worth):
            walks = min(self.confirmations, self.budget - self.trials)
            if self.falls >= MOST_FALLS or walks < fewest_walks:
                break
            if candidate.beats(start):
                fresh = self.time("confirm", replace(candidate, trials=[]), walks)
                if fresh.beats(start):
                    return fresh
        return start

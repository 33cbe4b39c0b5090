"""Walks over changing floors, logged with the ground truth: to teach the adaptive trot, and to judge it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

import numpy as np

from kickabout.envs.aibo_walk import AiboWalk
from kickabout.envs.rollouts import Setting, Workers, play
from kickabout.envs.task import Summary
from kickabout.physics.surfaces import Course
from kickabout.robot import Sensors
from kickabout.skills.adaptive_trot import CHANNELS, MIX, READINGS, AdaptiveTrot, mixed_trot
from kickabout.skills.policy import Policy
from kickabout.skills.skill import Skill
from kickabout.skills.trot import PERIOD, TROT

HOLD = 2.0, 5.0  # s for which an explorer keeps to one gait
BLENDED = 0.15  # share of those spells that it spends on a blend


class Walks(NamedTuple):
    """Arrays are (walks, steps, ...). After a fall, samples are NaN and `underfoot` is -1."""

    samples: np.ndarray  # the joints' readings, then their commands
    gait: np.ndarray  # the one with the largest share, which led to that reading
    underfoot: np.ndarray  # the surface that all four paws are over, or -1
    errors: np.ndarray  # an adaptive trot's running ones, by surface
    unfamiliar: np.ndarray
    summaries: list[Summary]


@dataclass(frozen=True, eq=False)
class Guided(Skill):
    """Mixes gaits as it is told to. It uses ground truth, so it is a yardstick and never a policy."""

    kind = "guided-trot"
    gaits: np.ndarray
    guide: Callable[[np.ndarray], np.ndarray]  # rows of the batch to the share that each gait should have
    rows: np.ndarray

    @property
    def memory(self) -> int:  # type: ignore[override]
        return MIX + len(self.gaits)

    def act(self, sensors: Sensors, state: np.ndarray) -> np.ndarray:
        targets = np.empty((len(state), READINGS))
        for s, wanted, bearing, out in zip(state, self.guide(self.rows), sensors["bearing"], targets, strict=True):
            mixed_trot(self.gaits, wanted, s[MIX:], s, bearing[0], out)
        return targets

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, rows=self.rows[rows])


@dataclass(frozen=True, eq=False)
class _Watched(Skill):
    """Lends out another skill's memory."""

    skill: Skill
    seen: list[np.ndarray] = field(default_factory=list)

    @property
    def memory(self) -> int:  # type: ignore[override]
        return self.skill.memory

    def act(self, sensors: Sensors, state: np.ndarray) -> np.ndarray:
        self.seen[:] = state.copy(), state
        return self.skill.act(sensors, state)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, skill=self.skill.take(rows))


def _exploring(seed: int, count: int, steps: int) -> np.ndarray:
    """(steps, count) shares. The gait has nothing to do with the floor, so every pair is met."""
    rng, shares = np.random.default_rng([seed, 0x6A17]), np.empty((0, count))
    while len(shares) < steps:
        mix = rng.dirichlet(np.ones(count)) if rng.random() < BLENDED else np.eye(count)[rng.integers(count)]
        shares = np.vstack([shares, np.tile(mix, (round(rng.uniform(*HOLD) / PERIOD), 1))])
    return shares[:steps]


@dataclass(frozen=True, eq=False)
class Walker:
    """An adaptive trot; or gaits, one for each surface of the course, taken at random or as the floor calls for."""

    skill: AdaptiveTrot | np.ndarray
    guide: Literal["exploring", "told"] = "exploring"

    def start(self, task: AiboWalk, seeds: Sequence[int], steps: int) -> Skill:
        if isinstance(self.skill, AdaptiveTrot):
            return self.skill
        count, rows = len(self.skill), np.arange(len(seeds))
        if self.guide == "told":
            return Guided(self.skill, lambda rows: np.eye(count)[task.underfoot(rows)].mean(axis=1), rows)
        plans = np.array([_exploring(seed, count, steps) for seed in seeds])
        return Guided(self.skill, lambda rows: plans[rows, task.steps[rows]], rows)


def _walk_batch(job: tuple[Setting, Course, Walker, list[int]]) -> Walks:
    setting, course, walker, seeds = job
    task = setting.task(setting.width)
    assert isinstance(task, AiboWalk)
    shape = len(seeds), round(task.seconds / PERIOD)
    watched = _Watched(walker.start(task, seeds, shape[1]))
    count = len(walker.skill.gaits if isinstance(walker.skill, AdaptiveTrot) else walker.skill)
    samples, errors = np.full((*shape, CHANNELS), np.nan, np.float32), np.zeros((*shape, count), np.float32)
    (gait, underfoot), unfamiliar = np.full((2, *shape), -1), np.zeros(shape, bool)

    def log(rows: np.ndarray, actions: np.ndarray) -> None:
        at, paws, (before, after) = (rows, task.steps[rows]), task.underfoot(rows), watched.seen
        samples[at] = np.hstack([task.sensors["angles"][rows], TROT.to_targets(actions)])
        gait[at] = before[:, MIX : MIX + count].argmax(axis=1)
        underfoot[at] = np.where(np.ptp(paws, axis=1), -1, paws[:, 0])
        if isinstance(walker.skill, AdaptiveTrot):
            _, unfamiliar[at], errors[at], _ = walker.skill.belief(after)

    summaries = play(task, Policy(setting.env, TROT, watched), seeds, [{"surface": course}] * len(seeds), log)
    return Walks(samples, gait, underfoot, errors, unfamiliar, summaries)


def walk_batches(
    setting: Setting, course: Course, walker: Walker, seeds: np.ndarray, workers: Workers
) -> Iterator[Walks]:
    """One walk for each seed, a batch at a time. Batches are cut the same way for any number of workers."""
    batches = Workers().batches(len(seeds), setting.width) if len(seeds) else []
    return iter(workers.map(_walk_batch, [(setting, course, walker, seeds[batch].tolist()) for batch in batches]))


def walk(setting: Setting, course: Course, walker: Walker, seeds: np.ndarray, workers: Workers) -> Walks:
    *arrays, summaries = zip(*walk_batches(setting, course, walker, seeds, workers), strict=True)
    samples, gait, underfoot, errors, unfamiliar = map(np.concatenate, arrays)
    return Walks(samples, gait, underfoot, errors, unfamiliar, [each for batch in summaries for each in batch])


def with_gaps(samples: np.ndarray) -> np.ndarray:
    """The samples with NaN for each reading that only repeats the one before, as a lost one does."""
    marked = samples.copy()
    marked[:, 1:, :READINGS][(np.diff(samples[..., :READINGS], axis=1) == 0).all(axis=2)] = np.nan
    return marked

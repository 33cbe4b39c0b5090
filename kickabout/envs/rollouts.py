"""Plays whole episodes of a policy or a population, in batches, on any number of workers."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import cloudpickle
import numpy as np

from kickabout.envs.catalogue import has_robot, make_task
from kickabout.envs.robot_task import FilterFactory, RobotTask, SpecimenChoice
from kickabout.envs.task import Summary, Task
from kickabout.errors import one_of
from kickabout.skills.policy import Policy

WIDTH = {"pybullet": 12, "mujoco": 128}  # wider batches are no quicker, and on PyBullet they cost memory
Episodes = dict[str, np.ndarray]  # "score" (the sum of rewards), "steps" and the task's summary, by episode


@dataclass(frozen=True)
class Setting:
    """An env and its options."""

    env: str
    engine: str = "pybullet"
    specimen: SpecimenChoice = None
    command_filter: FilterFactory | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def width(self) -> int:
        one_of(self.engine, WIDTH, "engine")
        return WIDTH[self.engine]

    def task(self, size: int) -> Task:
        """A task that later calls in this process will reuse."""
        task = _cached_task(self.env, self.engine, size, cloudpickle.dumps(sorted(self.options.items())))
        if isinstance(task, RobotTask):
            task.configure(self.specimen, self.command_filter)
        return task


@lru_cache(maxsize=4)
def _cached_task(env: str, engine: str, size: int, options: bytes) -> Task:
    """The options are pickled, because a course or a surface may be a list or a mapping."""
    return make_task(env, size, **dict(cloudpickle.loads(options)), **({"engine": engine} if has_robot(env) else {}))


@dataclass(frozen=True)
class Workers:
    """Where batches run. `map` keeps their order, so results do not depend on `count`."""

    count: int = 1
    map: Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]] = map

    def batches(self, episodes: int, width: int) -> list[np.ndarray]:
        """Indices in even batches of at most `width`, the same number for each worker."""
        rounds = math.ceil(episodes / self.count / width)
        return np.array_split(np.arange(episodes), min(rounds * self.count, episodes))


def play(
    task: Task,
    policy: Policy,
    seeds: Sequence[int],
    options: Sequence[Mapping[str, Any]] | None = None,
    watch: Callable[[np.ndarray, np.ndarray], None] | None = None,
) -> list[Summary]:
    """One episode a row, with finished ones dropping out. `watch` sees the rows and actions before each step."""
    policy.check_fits(task.interface, type(task).__name__)
    for row, seed in enumerate(seeds):
        task.reset(row, np.random.default_rng(seed), options[row] if options else None)
    rows, scores, state = np.arange(len(seeds), dtype=np.int32), np.zeros(len(seeds)), None
    while len(rows):
        actions, state = policy.predict(task.observations[rows], state)
        if watch:
            watch(rows, actions)
        rewards, terminated, truncated = task.step(rows, task.checked(actions, rows.shape))
        scores[rows] += rewards
        if (terminated | truncated).any():
            going = np.flatnonzero(~(terminated | truncated))
            rows, state, policy = rows[going], (state[0][going],), policy.using(policy.skill.take(going))
    return [{"score": scores[row], "steps": task.steps[row], **task.summary(row)} for row in range(len(seeds))]


def _play_batch(job: tuple[Setting, Policy, Sequence[int], Sequence[Mapping[str, Any]] | None]) -> list[Summary]:
    setting, policy, seeds, options = job
    return play(setting.task(setting.width), policy, seeds, options)


def roll_out(
    setting: Setting,
    policy: Policy,
    seeds: Sequence[int] | np.ndarray,
    workers: Workers | None = None,
    options: Sequence[Mapping[str, Any]] | None = None,
) -> Episodes:
    """One episode for each seed. A population has one member for each seed; `options` are for `reset`."""
    workers, seeds = workers or Workers(), np.asarray(seeds)
    jobs = [
        (
            setting,
            policy.using(policy.skill.take(batch)),
            seeds[batch].tolist(),
            options and [options[i] for i in batch],
        )
        for batch in workers.batches(len(seeds), setting.width)
    ]
    summaries = [summary for batch in workers.map(_play_batch, jobs) for summary in batch]
    return {name: np.array([summary[name] for summary in summaries]) for name in summaries[0]}

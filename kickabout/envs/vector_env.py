"""A task as a Gymnasium vector env: what `gymnasium.make_vec` returns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils import EzPickle
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from kickabout.envs.catalogue import make_task
from kickabout.errors import InputError, one_of


class TaskVectorEnv(VectorEnv, EzPickle):
    """Row i of `reset(seed=s)` is bit-equal to a single env with seed s + i."""

    metadata = {"render_modes": ["rgb_array"], "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(self, env_id: str, num_envs: int, render_mode: str | None = None, **options: Any) -> None:
        EzPickle.__init__(self, env_id, num_envs, render_mode, **options)
        one_of(render_mode, [None, "rgb_array"], "render mode for a batch")
        self.task = make_task(env_id, num_envs, **options)
        self.num_envs, self.dt, self.render_mode = num_envs, self.task.interface.dt, render_mode
        self.metadata = self.metadata | {"render_fps": round(1 / self.dt)}
        self.single_observation_space, self.single_action_space = self.task.spaces()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._rngs = [np.random.default_rng() for _ in range(num_envs)]
        self._ended: np.ndarray | None = None

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        seeds = (
            seed if isinstance(seed, Sequence) else [seed if seed is None else seed + i for i in range(self.num_envs)]
        )
        if len(seeds) != self.num_envs:
            raise InputError(f"{self.num_envs} envs need one seed or {self.num_envs}, not {len(seeds)}.")
        options = dict(options or {})
        wanted = options.pop("reset_mask", np.ones(self.num_envs, bool))
        for row in np.flatnonzero(wanted).tolist():
            if seeds[row] is not None:
                self._rngs[row] = np.random.default_rng(seeds[row])
            self.task.reset(row, self._rngs[row], options)
        self._ended = ~wanted if self._ended is None else self._ended & ~wanted
        return self.task.observations.copy(), {}

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        task = self.task
        if self._ended is None:
            raise ResetNeeded("Call reset() before step().")
        actions = task.checked(actions, (self.num_envs,))
        rows = np.flatnonzero(~self._ended).astype(np.int32)
        rewards, (terminated, truncated) = np.zeros(self.num_envs), np.zeros((2, self.num_envs), bool)
        rewards[rows], terminated[rows], truncated[rows] = task.step(rows, actions[rows])
        for row in np.flatnonzero(self._ended).tolist():
            task.reset(row, self._rngs[row])
        self._ended = terminated | truncated
        infos: dict[str, Any] = {}
        for row in np.flatnonzero(self._ended).tolist():
            infos = self._add_info(infos, task.summary(row), row)
        return task.observations.copy(), rewards, terminated, truncated, infos

    def render(self) -> Any:
        return self.render_mode and tuple(self.task.render(row, self.render_mode) for row in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        self.task.close()

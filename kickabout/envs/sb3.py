"""A task as a Stable-Baselines3 VecEnv. Unlike Gymnasium's, it resets on the step that ends an episode."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from kickabout.envs.catalogue import Env, make_task


class TaskVecEnv(VecEnv):
    """`TaskVecEnv("AiboKickRamp-v0", 16, engine="mujoco")`. It logs episodes as SB3's Monitor does."""

    def __init__(self, env_id: Env, num_envs: int, render_mode: str | None = None, **options: Any) -> None:
        self.task = make_task(env_id, num_envs, **options)
        self.render_mode = render_mode
        super().__init__(num_envs, *self.task.spaces())
        self.metadata = cast(Any, self.metadata) | {"render_fps": round(1 / self.task.interface.dt)}
        self._rows = np.arange(num_envs, dtype=np.int32)
        self._rngs = [np.random.default_rng() for _ in range(num_envs)]
        self._returns = np.zeros(num_envs)

    def reset(self) -> np.ndarray:
        for row, (seed, options) in enumerate(zip(self._seeds, self._options, strict=True)):
            if seed is not None:
                self._rngs[row] = np.random.default_rng(seed)
            self.task.reset(row, self._rngs[row], options)
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = 0
        return self.task.observations.copy()

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = self.task.checked(actions, (self.num_envs,))

    def step_wait(self) -> VecEnvStepReturn:
        task = self.task
        rewards, terminated, truncated = task.step(self._rows, self._actions)
        self._returns += rewards
        ended = terminated | truncated
        infos: list[dict[str, Any]] = [{} for _ in self._rows]
        for row in np.flatnonzero(ended).tolist():
            infos[row] = {
                **task.summary(row),
                "terminal_observation": task.observations[row].copy(),
                "TimeLimit.truncated": bool(truncated[row]),
                "episode": {"r": float(self._returns[row]), "l": int(task.steps[row])},
            }
            self._returns[row] = 0
            task.reset(row, self._rngs[row])
        return task.observations.copy(), rewards.astype(np.float32), ended, infos

    def get_images(self) -> Sequence[np.ndarray | None]:
        return [self.task.render(row, "rgb_array") for row in range(self.num_envs)]

    def close(self) -> None:
        self.task.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        owner = self if attr_name == "render_mode" else self.task
        return [getattr(owner, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """The rows are one task, so this sets the attribute for all of them."""
        setattr(self.task, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        result = getattr(self.task, method_name)(*args, **kwargs)
        return [result for _ in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

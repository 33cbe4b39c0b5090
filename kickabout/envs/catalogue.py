"""The env ids, and how a task is made from one. Importing this loads neither an engine nor a task."""

import importlib
import inspect
from typing import TYPE_CHECKING, Any

from kickabout.errors import one_of

if TYPE_CHECKING:
    from kickabout.envs.task import Task

TASKS = {
    "AiboKickRamp-v0": "kickabout.envs.aibo_kick_ramp:AiboKickRamp",
    "AiboKickField-v0": "kickabout.envs.aibo_kick_field:AiboKickField",
    "NaoWalk-v0": "kickabout.envs.nao_walk:NaoWalk",
    "NaoGoalkeeper-v0": "kickabout.envs.nao_goalkeeper:NaoGoalkeeper",
}
COMMON_OPTIONS = ("engine", "specimen", "command_filter")


def task_class(env_id: str) -> "type[Task]":
    one_of(env_id, TASKS, "env")
    module, name = TASKS[env_id].split(":")
    return getattr(importlib.import_module(module), name)


def make_task(env_id: str, size: int, **options: Any) -> "Task":
    make = task_class(env_id)
    own = [name for name in inspect.signature(make).parameters if name not in ("common", "size")]
    for name in options:
        one_of(name, (*own, *COMMON_OPTIONS), f"{env_id} option")
    return make(size=size, **options)


def register_envs() -> None:
    import gymnasium

    for env_id in TASKS:
        gymnasium.register(
            env_id,
            entry_point="kickabout.envs.gym_env:TaskEnv",
            vector_entry_point="kickabout.envs.vector_env:TaskVectorEnv",
            kwargs={"env_id": env_id},
        )

"""The env ids, and how a task is made from one. Importing this loads neither an engine nor a task."""

import inspect
import pkgutil
from typing import TYPE_CHECKING, Any

from kickabout.errors import one_of

if TYPE_CHECKING:
    from kickabout.envs.task import Task

TASKS = {
    "AiboKickRamp-v0": "kickabout.envs.aibo_kick_ramp:AiboKickRamp",
    "AiboKickField-v0": "kickabout.envs.aibo_kick_field:AiboKickField",
    "AiboWalk-v0": "kickabout.envs.aibo_walk:AiboWalk",
    "NaoWalk-v0": "kickabout.envs.nao_walk:NaoWalk",
    "NaoOmniWalk-v0": "kickabout.envs.nao_omniwalk:NaoOmniWalk",
    "PenaltyKeeper2D-v0": "kickabout.envs.penalty_keeper_2d:PenaltyKeeper2D",
    "NaoGoalkeeper-v0": "kickabout.envs.nao_goalkeeper:NaoGoalkeeper",
    "NaoReach-v0": "kickabout.envs.nao_reach:NaoReach",
}
COMMON_OPTIONS = ("engine", "specimen", "command_filter")


def task_class(env_id: str) -> "type[Task]":
    one_of(env_id, TASKS, "env")
    return pkgutil.resolve_name(TASKS[env_id])


def has_robot(env_id: str) -> bool:
    """Whether it takes the options that every simulated robot has."""
    return "common" in inspect.signature(task_class(env_id)).parameters


def make_task(env_id: str, size: int, **options: Any) -> "Task":
    make = task_class(env_id)
    valid = [name for name in inspect.signature(make).parameters if name not in ("common", "size")]
    for name in options:
        one_of(name, (*valid, *COMMON_OPTIONS * has_robot(env_id)), f"{env_id} option")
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

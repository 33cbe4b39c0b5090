"""Carries the tasks and skills that a user registered to worker processes, which never ran the user's file."""

from collections.abc import Callable
from functools import partial
from typing import Any

from kickabout.envs.catalogue import TASKS
from kickabout.skills.library import SKILLS


def _run(tasks: dict[str, Any], skills: dict[str, Any], job: Callable[[Any], Any], item: Any) -> Any:
    TASKS.update(tasks)
    SKILLS.update(skills)
    return job(item)


def carrying(job: Callable[[Any], Any]) -> Callable[[Any], Any]:
    tasks, skills = ({name: c for name, c in table.items() if not isinstance(c, str)} for table in (TASKS, SKILLS))
    return partial(_run, tasks, skills, job)

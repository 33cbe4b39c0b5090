"""A stranger in place of hardware. It is served on loopback, and reached through the link and the safety layer."""

import numpy as np

from kickabout.envs.core.catalogue import task_class
from kickabout.sim2real.controller import Controller
from kickabout.sim2real.deployment import Deployment
from kickabout.sim2real.links.hardware import HARDWARE
from kickabout.sim2real.servers.start import served
from kickabout.sim2real.standin import LONGEST_WALK, OWN_STREAM, STOPWATCH_NOISE, TAPE_NOISE
from kickabout.sim2real.strangers.drawing import draw_stranger
from kickabout.sim2real.trials import Trial
from kickabout.skills.policy import Policy


class Stranger:
    """Each trial finds it at rest and cooled down, and is timed or measured as a person would."""

    def __init__(self, env_id: str, seed: int, engine: str) -> None:
        self._env_id = env_id
        self._seed = seed
        self._engine = engine
        self._course = task_class(env_id).course_m

    def trial(self, policy: Policy, number: int, seconds: float = np.inf) -> Trial:
        robot = policy.interface.robot
        link = HARDWARE[robot].default_link
        specimen = draw_stranger(link.spec, self._seed)
        deployment = Deployment(Controller(policy, link))
        walked = 0.0  # m, before it began to stop

        def has_crossed_the_line() -> bool:
            nonlocal walked
            walked = body.walked  # the server is in lock-step, so it waits for the next command
            return self._course is not None and walked >= self._course

        with served(robot, self._env_id, self._engine, specimen, number) as (body, address):
            deployment.run(address, min(seconds, LONGEST_WALK), is_over=has_crossed_the_line)

        facts = body.trials[-1] if body.trials else {}
        fell = deployment.fell or facts.get("fell", False)
        noise = np.random.default_rng([self._seed, number, OWN_STREAM]).standard_normal()
        if not self._course:
            value = facts.get("distance_m", 0.0) + TAPE_NOISE * noise
        elif walked >= self._course:
            value = self._course / (deployment.seconds + STOPWATCH_NOISE * noise)
        else:
            value = 0.0 if fell else (walked + TAPE_NOISE * noise) / deployment.seconds
        return Trial(float(value), bool(fell), deployment.seconds, deployment.recording)

"""One trial of a policy on a robot, as a learner is allowed to see it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from kickabout.robot import Robot, Sensors
from kickabout.robot_spec import RobotSpec
from kickabout.sim2real.logs import JointLog, Run
from kickabout.skills.interface import Interface
from kickabout.skills.loop import Actor, sense_and_act
from kickabout.skills.pacing import paced
from kickabout.skills.policy import Policy


@dataclass(frozen=True, eq=False)
class Recording:
    readings: np.ndarray  # (frames, observation size); each is sensed before the same frame's targets are sent
    targets: np.ndarray  # (frames, joints)

    def as_sent(self, interface: Interface, spec: RobotSpec) -> Recording:
        """With the targets held to the motors' speeds. A robot's are already, and a simulator's are those asked for."""
        joints = interface.joints
        wanted = np.ascontiguousarray(self.targets, float)
        sent = paced(wanted, np.array(interface.start), spec.strides(joints), *spec.limits(joints))
        return Recording(self.readings, sent)


@dataclass(frozen=True, eq=False)
class Trial:
    value: float  # by stopwatch (m/s) or tape measure (m)
    fell: bool
    seconds: float
    recording: Recording


class Referee(Protocol):
    """Whoever sets the robot up and holds the stopwatch: a person, or a stand-in's own bookkeeping."""

    def prepare(self, number: int) -> None: ...

    def is_over(self) -> bool: ...

    def measure(self) -> tuple[float, bool]:
        """The value, and whether the robot fell."""


def run_trial(robot: Robot, referee: Referee, policy: Policy, number: int, seconds: float = np.inf) -> Trial:
    """Until the referee ends it, or for `seconds`."""
    readings: list[np.ndarray] = []
    sent: list[np.ndarray] = []

    def note(sensors: Sensors, targets: np.ndarray) -> None:
        readings.append(sensors.values[0].copy())
        sent.append(targets[0])

    def elapsed() -> float:
        return len(readings) * policy.interface.dt

    referee.prepare(number)
    sense_and_act(robot, Actor(policy).targets, lambda: elapsed() >= seconds or referee.is_over(), note)
    value, fell = referee.measure()
    return Trial(value, fell, elapsed(), Recording(np.array(readings), np.array(sent)))


def joint_log(interface: Interface, recordings: Sequence[Recording]) -> JointLog:
    runs = (Run(each.targets, Sensors(interface.layout, each.readings)["angles"]) for each in recordings)
    return JointLog(interface.joints, interface.dt, tuple(runs))

"""Boils a recording down to numbers that two robots share if they move alike, however their steps drift apart.

Each sensor is described by its level, its spread, and how it goes with the main patterns in the commands.
"""

from dataclasses import dataclass

import numpy as np

from kickabout.robot import Sensors
from kickabout.robot_spec import RobotSpec
from kickabout.sim2real.trials import Recording
from kickabout.skills.interface import Interface

PATTERNS = 3  # principal components of the commands
RESPONSE_FRAMES = (1, 2, 3, 4, 5, 6, 8)  # after a change in a command, at which its joint's answer is noted
BODY_CHANNELS = ("tilt", "gyro", "accelerometer", "foot_pressure", "paws")
WHOLE_BODY = -1  # in place of the joint that a number speaks of
DESCRIBING = 4 + 2 * PATTERNS  # numbers for each signal: its level, three spreads, and each pattern and its rate
FEWEST_FRAMES = 3 * max(RESPONSE_FRAMES)
TINY = 1e-9  # keeps a share finite where nothing moves


def _centred(signals: np.ndarray) -> np.ndarray:
    return signals - signals.mean(axis=0)


def _described(signals: np.ndarray, patterns: np.ndarray) -> np.ndarray:
    """(numbers, signals), from (frames, signals) and (frames, patterns)."""
    varying = _centred(signals)
    roughness = np.abs(np.diff(signals, axis=0)).mean(axis=0)
    spreads = varying.std(axis=0), np.abs(varying).mean(axis=0), roughness
    with_patterns = patterns.T @ varying / len(signals)
    return np.vstack([signals.mean(axis=0), *spreads, with_patterns])


def _responses(commands: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """(delays, joints): the share of a sudden change in a command that shows in its joint's speed so much later."""
    jolts = np.diff(commands, n=2, axis=0)  # the smooth part of a motion has next to none
    speeds = np.diff(angles, axis=0)
    frames = len(jolts) - max(RESPONSE_FRAMES)
    jolts = jolts[:frames]
    power = (jolts**2).sum(axis=0) + TINY
    return np.array([(jolts * speeds[delay + 1 : delay + 1 + frames]).sum(axis=0) / power for delay in RESPONSE_FRAMES])


@dataclass(frozen=True, eq=False)
class Signature:
    """Call it on any recording of the motion that it was made `like`."""

    interface: Interface
    spec: RobotSpec
    directions: np.ndarray  # (joints, patterns)
    frames: int  # that are looked at

    @classmethod
    def like(cls, interface: Interface, spec: RobotSpec, recording: Recording, frames: int) -> Signature:
        _, _, directions = np.linalg.svd(_centred(recording.targets[:frames]), full_matrices=False)
        return cls(interface, spec, directions[:PATTERNS].T, frames)

    def fits(self, recording: Recording, fell: bool) -> bool:
        """An episode may end before the robot's trial did. Only a fall spoils it for that."""
        return len(recording.targets) >= (self.frames if fell else FEWEST_FRAMES)

    def _parts(self, recording: Recording) -> tuple[np.ndarray, np.ndarray]:
        """(numbers, joints), and the numbers of the whole body."""
        sensors = Sensors(self.interface.layout, recording.readings[: self.frames].astype(float))
        commands = recording.as_sent(self.interface, self.spec).targets[: self.frames]
        angles = sensors["angles"]
        places = _centred(commands) @ self.directions
        patterns = np.hstack([places, np.gradient(places, axis=0)])
        patterns /= patterns.std(axis=0) + TINY

        responses = _responses(commands, angles)
        of_joints = np.vstack([_described(commands - angles, patterns), responses])
        sensed = [sensors[name] for name in BODY_CHANNELS if name in self.interface.layout.slices]
        of_body = _described(np.hstack([*sensed, places]), patterns)
        return of_joints, np.concatenate([of_body.ravel(), responses.mean(axis=1)])

    def __call__(self, recording: Recording) -> np.ndarray:
        of_joints, of_body = self._parts(recording)
        return np.concatenate([of_joints.ravel(), of_body])

    def joint_error(self, first: np.ndarray, second: np.ndarray) -> float:
        """How far two signatures differ in the way that a joint trails its command, in rad."""
        joints = len(self.interface.joints)
        differences = (first - second)[: DESCRIBING * joints]
        return float(np.sqrt((differences**2).sum() / joints))

    def joints(self, recording: Recording) -> np.ndarray:
        """The joint that each number speaks of."""
        of_joints, of_body = self._parts(recording)
        _, columns = np.indices(of_joints.shape)
        return np.concatenate([columns.ravel(), np.full(len(of_body), WHOLE_BODY)])

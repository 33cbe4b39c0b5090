"""A learned model of what the physical servos leave over: a small correction to each command.

It is linear in the joint's own recent motion, with weights that all the joints share, since their firmware is the same.
Each member of an ensemble has weights of its own, so they are fitted, and doubted, like any other trait.
"""

from dataclasses import dataclass

import numpy as np

from kickabout.compiled import kernel
from kickabout.physics.specimen import Specimen
from kickabout.physics.world import World
from kickabout.robot import Sensors

# What the weights multiply, all in rad. The memories are of the command less the angle.
TERMS = ("short_memory", "long_memory", "angle_change", "command_change")
SHORT_MEMORY, LONG_MEMORY, ANGLE_CHANGE, COMMAND_CHANGE = range(len(TERMS))
SHORT_TIME = 0.06  # s
LONG_TIME = 0.4  # s
MOST_CORRECTION = 0.1  # rad

JOINT = np.dtype([("angle", float), ("command", float), ("short_memory", float), ("long_memory", float)])


@dataclass(frozen=True, eq=False)
class FittedSpecimen(Specimen):
    response: np.ndarray  # a weight for each of `TERMS`


@kernel
def _corrected(
    rows: np.ndarray, joints: np.ndarray, weights: np.ndarray, angles: np.ndarray, targets: np.ndarray, dt: float
) -> np.ndarray:
    corrected = np.empty_like(targets)
    for i, row in enumerate(rows):
        weight = weights[row]
        for column in range(targets.shape[1]):
            joint = joints[row, column]
            angle = angles[row, column]
            command = targets[i, column]
            error = command - angle
            joint.short_memory += dt / (dt + SHORT_TIME) * (error - joint.short_memory)
            joint.long_memory += dt / (dt + LONG_TIME) * (error - joint.long_memory)

            correction = weight[SHORT_MEMORY] * joint.short_memory + weight[LONG_MEMORY] * joint.long_memory
            correction += weight[ANGLE_CHANGE] * (angle - joint.angle)
            correction += weight[COMMAND_CHANGE] * (command - joint.command)
            corrected[i, column] = command + min(max(correction, -MOST_CORRECTION), MOST_CORRECTION)
            joint.angle = angle
            joint.command = command
    return corrected


class JointResponse:
    """Pass the class to an env as `command_filter`. It changes nothing for a specimen that was not fitted."""

    def __init__(self, world: World) -> None:
        self._robot = world.robots[0]
        self._joints = np.zeros((world.size, len(world.start_targets)), JOINT)
        self._weights = np.zeros((world.size, len(TERMS)))

    def reset(self, row: int, sensors: Sensors, rng: np.random.Generator) -> None:
        specimen = self._robot.specimens[row]
        self._weights[row] = specimen.response if isinstance(specimen, FittedSpecimen) else 0
        self._joints[row] = 0
        self._joints["angle"][row] = sensors["angles"][row]
        self._joints["command"][row] = self._robot.start_targets

    def __call__(self, rows: np.ndarray, sensors: Sensors, targets: np.ndarray) -> np.ndarray:
        return _corrected(rows, self._joints, self._weights, sensors["angles"], targets, self._robot.spec.period)

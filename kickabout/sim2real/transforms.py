"""Command filters that make simulated joints move as a robot's did: the GSL blend, GAT and stochastic GAT."""

from dataclasses import dataclass

import numpy as np

from kickabout.errors import InputError
from kickabout.models.joint_model import JointModel
from kickabout.physics.noise import normals
from kickabout.physics.world import World
from kickabout.robot import Sensors
from kickabout.sim2real.logs import same_rate

BLEND = 0.3  # of the prediction, as in the GSL paper
GAT_SHARE = 0.5  # of the full correction; more makes the grounded walk unstable
MOST_CORRECTION = 0.15  # rad
LONGEST_LOOK = 8  # frames


def _push(history: np.ndarray, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    history[rows] = newest = np.concatenate([history[rows, 1:], values[:, None]], axis=1)
    return newest


def look_ahead(
    model: JointModel, angles: np.ndarray, commands: np.ndarray, frames: int, noise: np.ndarray | None = None
) -> np.ndarray:
    """The angles `frames` later if the last command is held. `noise` makes the last frame a random draw."""
    past = model.past
    angles = np.concatenate([angles[:, -past:], angles[:, -1:].repeat(frames, axis=1)], axis=1)
    commands = np.concatenate([commands[:, -past:], commands[:, -1:].repeat(frames, axis=1)], axis=1)
    for i in range(frames):
        window = angles[:, i : past + i], commands[:, i : past + i]
        drawn = noise is not None and i == frames - 1
        angles[:, past + i] = model.sample(*window, noise) if noise is not None and drawn else model.predict(*window)
    return angles[:, -1]


@dataclass(frozen=True)
class Transform:
    """Pass it to an env as `command_filter`. With no `simulator` model it is the paper's 70/30 blend.

    With one, it is GAT: send the command under which the simulator's joints would get to where the robot's
    would. Both are compared as many frames ahead as the simulator's own delay makes necessary.
    """

    robot: JointModel
    simulator: JointModel | None = None
    stochastic: bool = False

    def __call__(self, world: World) -> "_Filter":
        for model in filter(None, (self.robot, self.simulator)):
            if model.joints != world.scene.joints or not same_rate(model.dt, world.scene.robot.period):
                raise InputError(
                    f"The joint model covers {', '.join(model.joints)} at {1 / model.dt:.3g} Hz, but this env "
                    f"drives {', '.join(world.scene.joints)} at {1 / world.scene.robot.period:.3g} Hz."
                )
        return _Filter(self, world)


class _Filter:
    def __init__(self, transform: Transform, world: World) -> None:
        self._robot, self._simulator, self._stochastic = transform.robot, transform.simulator, transform.stochastic
        past, self._start = max(self._robot.past, self._simulator.past if self._simulator else 0), world.start_targets
        self._angles, self._asked, self._sent = np.zeros((3, world.size, past, len(self._start)))
        self._streams = np.zeros(world.size, np.uint64)
        self._limits = world.scene.robot.limits(world.scene.joints)
        if self._simulator:
            held, nudge = np.tile(self._start, (2, past, 1)), 0.05
            commands = held.copy()
            commands[1, -1] += nudge
            for self._frames in range(1, LONGEST_LOOK + 1):
                still, moved = look_ahead(self._simulator, held, commands, self._frames)
                self._gain = np.maximum((moved - still) / nudge, 0.3)
                if np.median(self._gain) > 0.4:
                    break

    def reset(self, row: int, sensors: Sensors, rng: np.random.Generator) -> None:
        self._angles[row], self._asked[row], self._sent[row] = sensors["angles"][row], self._start, self._start
        self._streams[row] = rng.integers(1 << 63)

    def __call__(self, rows: np.ndarray, sensors: Sensors, targets: np.ndarray) -> np.ndarray:
        angles, asked = _push(self._angles, rows, sensors["angles"][rows]), _push(self._asked, rows, targets)
        if not self._simulator:
            return (1 - BLEND) * targets + BLEND * look_ahead(self._robot, angles, asked, 1)
        noise = normals(self._streams, rows, targets.shape[1])[rows] if self._stochastic else None
        wanted = look_ahead(self._robot, angles, asked, self._frames, noise)
        expected = look_ahead(self._simulator, angles, _push(self._sent, rows, targets), self._frames)
        correction = np.clip(GAT_SHARE * (wanted - expected) / self._gain, -MOST_CORRECTION, MOST_CORRECTION)
        self._sent[rows, -1] = sent = np.clip(targets + correction, *self._limits)
        return sent

"""A robot, a task and a skill that Kickabout does not ship. Importing this registers them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pybullet_data

import kickabout
from kickabout.assets import read_robot
from kickabout.envs.markings import distance_marks
from kickabout.envs.robot_task import RobotTask
from kickabout.physics.rotations import uprightness
from kickabout.physics.scene import SPL_TURF, Scene
from kickabout.physics.view import Camera
from kickabout.skills.interface import make_interface
from kickabout.skills.library import register_skill
from kickabout.skills.skill import Skill

A1 = read_robot(Path(__file__).with_name("a1.toml"), Path(pybullet_data.getDataPath(), "a1/a1.urdf"))
JOINTS = tuple(A1.motors)
INTERFACE = make_interface(A1, JOINTS, "stand", ("angles", "gyro", "tilt"))
TRACK = Scene(A1, JOINTS, "stand", SPL_TURF, markings=distance_marks(0, 0.5, 12, 2.0))


class A1Walk(RobotTask):
    """Rewards add up to the metres gained, less one for a fall."""

    interface = INTERFACE
    seconds = 4.0
    camera = Camera(distance=1.6, yaw=40, pitch=-18, offset=(0, 0, 0.2), follows="robot")

    def __init__(self, **common):
        super().__init__(TRACK, **common)
        self.reached = np.zeros(self.size)

    def _place(self, row, specimen, rng):
        self.world.reset(row, specimen, rng)
        self.reached[row] = 0

    def _judge(self, rows):
        gained, fell = self.world.base[rows, 0] - self.reached[rows], self.has_fallen(rows)
        self.reached[rows] += gained
        return gained - fell, fell

    def has_fallen(self, rows):
        base = self.world.base[rows]
        return (uprightness(base[..., 3:7]) < 0.7) | (base[..., 2] < 0.15)

    def summary(self, row):
        return {"distance_m": float(self.reached[row]), "fell": bool(self.has_fallen(row))}


@dataclass(frozen=True, eq=False)
class SineTrot(Skill):
    """Diagonal legs swing together, and each folds while it comes forward."""

    kind = "sine-trot"
    memory = 1  # the time
    parameters: np.ndarray  # (1 or batch, 4): Hz, then rad of swing, lift and lean

    def act(self, sensors, state):
        state += INTERFACE.dt
        hertz, swing, lift, lean = self.parameters.T[:, :, None]
        phase = 2 * np.pi * (hertz * state + [0, 0.5, 0.5, 0])
        fold = lift * np.maximum(np.sin(phase), 0)
        legs = np.stack([0 * phase, lean + swing * np.cos(phase) + fold, -2 * fold], axis=2)
        return INTERFACE.start + np.minimum(2 * state, 1) * legs.reshape(len(state), -1)


kickabout.register_task("A1Walk-v0", A1Walk)
register_skill(SineTrot)

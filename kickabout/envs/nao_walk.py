"""NaoWalk-v0: walk straight ahead for 15 s."""

from typing import Any

import numpy as np

from kickabout.assets import load_robot
from kickabout.envs.markings import distance_marks
from kickabout.envs.robot_task import RobotTask
from kickabout.envs.task import Summary
from kickabout.physics.rotations import uprightness
from kickabout.physics.scene import SPL_TURF, Scene
from kickabout.physics.specimen import Specimen
from kickabout.physics.view import Camera
from kickabout.skills.gait import LEGS, WALK

FALL_PENALTY = 1.0  # m
FALLEN_TILT = np.cos(np.radians(45))
FALLEN_HEIGHT = 0.2  # of the torso, m
TRACK = Scene(
    load_robot("nao"),
    LEGS,
    "walk-ready",
    SPL_TURF,
    markings=distance_marks(0, 0.5, 21, 2.0),
    floor_links=("LFoot", "RFoot"),  # the episode ends before anything else can touch
)


def has_fallen(base: np.ndarray) -> np.ndarray:
    return (uprightness(base[..., 3:7]) < FALLEN_TILT) | (base[..., 2] < FALLEN_HEIGHT)


class NaoWalk(RobotTask):
    """Rewards add up to the metres gained along x, less `FALL_PENALTY` for a fall."""

    interface = WALK
    seconds = 15.0
    camera = Camera(distance=1.15, yaw=50, pitch=-14, offset=(0, 0, 0.27), follows="robot")

    def __init__(self, **common: Any) -> None:
        super().__init__(TRACK, **common)
        self._reached = np.zeros(self.size)

    def _place(self, row: int, specimen: Specimen, rng: np.random.Generator, **options: Any) -> None:
        self.world.reset(row, specimen, rng)
        self._reached[row] = 0

    def _judge(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        base = self.world.base[rows]
        fell = has_fallen(base)
        rewards = base[:, 0] - self._reached[rows] - FALL_PENALTY * fell
        self._reached[rows] = base[:, 0]
        return rewards, fell

    def summary(self, row: int) -> Summary:
        """Speed is over the full 15 s, so falling early is slow."""
        distance = float(self._reached[row])
        return {
            "speed_mps": distance / self.seconds,
            "distance_m": distance,
            "fell": bool(has_fallen(self.world.base[row])),
        }

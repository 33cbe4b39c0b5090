"""Keyframe motions, and the Aibo's kick interface."""

from dataclasses import dataclass

import numpy as np

from kickabout.assets import load_robot
from kickabout.compiled import kernel
from kickabout.errors import InputError
from kickabout.robot import Channel, Sensors
from kickabout.skills.interface import make_interface
from kickabout.skills.skill import Skill

LONGEST_KICK = 5.0  # s
KICK = make_interface(
    "aibo",
    tuple(load_robot("aibo").motors),
    "grab",
    (
        *("angles", "accelerometer", "paws", "chest_range"),
        Channel("due", 1, 0, LONGEST_KICK + 1, "s"),  # when the next command should be reached
        Channel("target", 1, 0, 10, "m"),  # the distance asked for; 0 for as far as possible
    ),
)


@kernel
def interpolate(times: np.ndarray, poses: np.ndarray, time: float, out: np.ndarray) -> None:
    """Straight lines between poses; the last one holds."""
    after = min(max(int(np.searchsorted(times, time, side="right")), 1), len(times) - 1)
    share = min((time - times[after - 1]) / (times[after] - times[after - 1]), 1.0)
    for j in range(len(out)):
        out[j] = poses[after - 1, j] + share * (poses[after, j] - poses[after - 1, j])


@kernel
def _play(times: np.ndarray, poses: np.ndarray, due: np.ndarray) -> np.ndarray:
    targets = np.empty((len(due), poses.shape[2]))
    for row in range(len(due)):
        interpolate(times[row % len(times)], poses[row % len(poses)], due[row, 0], targets[row])
    return targets


@dataclass(frozen=True, eq=False)
class Keyframes(Skill):
    kind = "keyframes"
    times: np.ndarray  # (1 or batch, poses), s, rising from 0
    poses: np.ndarray  # (1 or batch, poses, joints); the first is the start pose

    def __post_init__(self) -> None:
        shaped = self.times.ndim == 2 and self.poses.ndim == 3 and self.times.shape[1] == self.poses.shape[1] > 1
        if not shaped or not (np.diff(self.times) > 0).all():
            raise InputError("A motion needs at least two poses, at times that rise.")

    def act(self, sensors: Sensors, state: np.ndarray) -> np.ndarray:
        return _play(self.times, self.poses, sensors["due"])

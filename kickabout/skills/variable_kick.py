"""A kick to a requested distance: a ladder of motions, each with the distance that it gives."""

from dataclasses import dataclass

import numpy as np

from kickabout.errors import InputError
from kickabout.robot import Sensors
from kickabout.skills.keyframes import Keyframes
from kickabout.skills.skill import Skill

RUNGS = 13
SLACK = 0.01  # m past either end that still counts as in reach


@dataclass(frozen=True, eq=False)
class VariableKick(Skill):
    """Blends the two rungs around the `target` channel. With no target it kicks as far as it can."""

    kind = "variable-kick"
    distances: np.ndarray  # (1 or batch, rungs), m, rising
    times: np.ndarray  # (1 or batch, rungs, poses)
    poses: np.ndarray  # (1 or batch, rungs, poses, joints)

    def __post_init__(self) -> None:
        if self.distances.shape[1:] != self.times.shape[1:2] or not (np.diff(self.distances) > 0).all():
            raise InputError("A variable kick needs one rising distance for each of its motions.")

    @property
    def reach(self) -> tuple[float, float]:
        return float(self.distances[:, 0].max()), float(self.distances[:, -1].min())

    def motions(self, targets: np.ndarray) -> Keyframes:
        """One plain motion for each target."""
        shortest, longest = self.reach
        targets = np.where(targets > 0, targets, longest)
        if (outside := (targets < shortest - SLACK) | (targets > longest + SLACK)).any():
            raise InputError(
                f"{targets[outside][0]:.2f} m is out of reach: this kick covers {shortest:.2f} to {longest:.2f} m."
            )
        rows = np.arange(len(targets)) % len(self.distances)
        above = (self.distances[rows, :-1] <= targets[:, None]).sum(axis=1).clip(1)
        low, high = self.distances[rows, above - 1], self.distances[rows, above]
        share = ((targets - low) / (high - low)).clip(0, 1)[:, None]
        return Keyframes(
            (1 - share) * self.times[rows, above - 1] + share * self.times[rows, above],
            (1 - share[..., None]) * self.poses[rows, above - 1] + share[..., None] * self.poses[rows, above],
        )

    def act(self, sensors: Sensors, state: np.ndarray) -> np.ndarray:
        return self.motions(sensors["target"][:, 0].astype(float)).act(sensors, state)


def _ladder(distances: np.ndarray, motions: Keyframes) -> VariableKick:
    """From the rungs, in order, that go further than all before them."""
    distances = np.maximum(distances, 0.05)
    rising = np.r_[True, distances[1:] > np.maximum.accumulate(distances)[:-1] + 1e-3]
    if rising.sum() < 2:
        raise InputError("The calibration kicks all went about as far, so this kick cannot vary its distance.")
    poses = np.broadcast_to(motions.poses, (len(distances), *motions.poses.shape[1:]))
    return VariableKick(distances[None, rising], motions.times[None, rising], poses[None, rising])


def slowed(kick: Keyframes, poses: np.ndarray, delays: np.ndarray) -> Keyframes:
    """Copies of a kick, each taking longer to reach one of its poses."""
    return Keyframes(kick.times + delays[:, None] * (np.arange(kick.times.shape[1]) >= poses[:, None]), kick.poses)


def by_quadratic(kick: Keyframes, striking: int, delays: np.ndarray, distances: np.ndarray) -> VariableKick:
    """Hausknecht's method: fit distance as a parabola in the striking pose's duration, and invert it."""
    grid = np.linspace(delays.max(), delays.min(), RUNGS)
    fitted = np.polyval(np.polyfit(delays, distances, 2), grid)
    grid, fitted = grid[fitted.argmin() :], fitted[fitted.argmin() :]
    return _ladder(fitted, slowed(kick, np.full(len(grid), striking), grid))


def recalibrated(kick: VariableKick, targets: np.ndarray, distances: np.ndarray) -> VariableKick:
    """Relabels the ladder with a smooth curve through what it really gave. A fluffed kick barely counts."""
    from scipy.optimize import least_squares

    def curve(terms: np.ndarray, asked: np.ndarray) -> np.ndarray:
        return asked + np.polyval(terms, (2 * asked - sum(kick.reach)) / np.ptp(kick.reach))

    terms = least_squares(lambda t: curve(t, targets) - distances, np.zeros(4), loss="soft_l1", f_scale=0.1).x
    grid = np.linspace(*kick.reach, RUNGS)
    return _ladder(curve(terms, grid), kick.motions(grid))

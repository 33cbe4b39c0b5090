"""The seam between controllers and robots: joint targets in, sensors out.

Frames are x forward, y left, z up. Units are SI, and angles are radians.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np

from kickabout.errors import one_of

GRAVITY = 9.81


@dataclass(frozen=True)
class Motor:
    """A position servo. Its torque falls in a line from `stall_nm` at rest to zero at `top_speed`."""

    lower: float
    upper: float
    stall_nm: float
    top_speed: float  # rad/s
    continuous_nm: float  # what it can hold without overheating


@dataclass(frozen=True)
class Pad:
    """A pressure sensor or button: it feels the contacts on its link that are nearest to it."""

    link: str
    x: float = 0.0
    y: float = 0.0


@dataclass(frozen=True, eq=False)
class RobotSpec:
    name: str
    urdf: Path
    motors: Mapping[str, Motor]  # in the hardware's order
    period: float  # between commands, s
    frames: int  # the hardware interpolates each command over this many frames
    substeps: int  # physics steps in a period
    delay: tuple[float, float]  # least and most time from command to motor, s
    full_drive_error: float  # the position error at which a servo gives all it has, rad
    encoder_step: float
    sensors: tuple[str, ...]  # the channels that the real robot has
    pads: tuple[Pad, ...]
    self_collisions: tuple[tuple[str, str], ...]  # pairs of links
    poses: Mapping[str, Mapping[str, float]]

    def pose(self, name: str, joints: Sequence[str] | None = None) -> np.ndarray:
        one_of(name, self.poses, f"{self.name} pose")
        return np.array([self.poses[name].get(joint, 0.0) for joint in joints or self.motors])

    def limits(self, joints: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        motors = [self.motors[joint] for joint in joints]
        return np.array([m.lower for m in motors]), np.array([m.upper for m in motors])


@dataclass(frozen=True)
class Channel:
    """One kind of reading. Values past the bounds are clipped, as a sensor saturates."""

    name: str
    size: int
    low: float
    high: float
    unit: str


@dataclass(frozen=True)
class Layout:
    """Channels side by side in one flat row."""

    channels: tuple[Channel, ...]

    @cached_property
    def slices(self) -> dict[str, slice]:
        ends = np.cumsum([channel.size for channel in self.channels]).tolist()
        return {c.name: slice(end - c.size, end) for c, end in zip(self.channels, ends, strict=True)}

    @cached_property
    def size(self) -> int:
        return sum(channel.size for channel in self.channels)

    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        sizes = [channel.size for channel in self.channels]
        low, high = np.array([(c.low, c.high) for c in self.channels], np.float32).T
        return low.repeat(sizes), high.repeat(sizes)


def sensor_channels(spec: RobotSpec, joints: Sequence[str], names: Sequence[str]) -> tuple[Channel, ...]:
    """The named channels of a robot on which `joints` are driven. Refuses what the hardware lacks."""
    known = {
        channel.name: channel
        for channel in (
            Channel("angles", len(joints), -np.pi, np.pi, "rad"),
            Channel("load", len(joints), -1, 1, "share of stall torque"),
            Channel("temperature", len(joints), 0, 120, "degC"),
            Channel("accelerometer", 3, -2 * GRAVITY, 2 * GRAVITY, "m/s^2"),  # z is +9.81 upright
            Channel("gyro", 3, -8.7, 8.7, "rad/s"),
            Channel("tilt", 2, -np.pi, np.pi, "rad"),  # roll, pitch
            Channel("foot_pressure", len(spec.pads), 0, 25, "N"),
            Channel("paws", len(spec.pads), 0, 1, "pressed"),
            Channel("chest_range", 1, 0.1, 0.9, "m"),
        )
    }
    for name in names:
        one_of(name, spec.sensors, f"{spec.name} sensor")
    return tuple(known[name] for name in names)


@dataclass(frozen=True)
class Sensors:
    """Readings of a batch of robots. `sensors["gyro"]` is a (batch, 3) view."""

    layout: Layout
    values: np.ndarray  # float32, (batch, layout.size)

    def __getitem__(self, name: str) -> np.ndarray:
        return self.values[:, self.layout.slices[name]]


class Robot(Protocol):
    """One robot, real or simulated, as a batch of one."""

    def begin(self) -> Sensors:
        """Take the start pose and return the first readings."""

    def step(self, targets: np.ndarray) -> Sensors:
        """Send (1, joints) targets and return the readings one period later."""

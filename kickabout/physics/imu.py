"""An inertial unit: an accelerometer and a gyro, which may be slower than the control cycle, and the tilt from both."""

import math

import numpy as np

from kickabout.compiled import kernel
from kickabout.geometry import X, Y, Z
from kickabout.physics.bodies import QUATERNION, SPIN, VELOCITY
from kickabout.physics.noise import noisy
from kickabout.physics.rotations import unrotate
from kickabout.physics.scene import Scene
from kickabout.physics.specimen import Specimen
from kickabout.physics.vectors import Vector, between, cross, length, minus, store, times, vector
from kickabout.robot_spec import GRAVITY, RobotSpec, Sensor

FLAWLESS = Sensor(range=(-1e9, 1e9))  # stands in for a part that the robot lacks
PART = np.dtype([("noise", np.float64), ("low", np.float64), ("high", np.float64), ("every", np.int64)])
# What is the same in every row.
IMU_MAKE = np.dtype(
    [
        ("accelerometer", PART),
        ("gyro", PART),
        ("filter_s", np.float64),
        ("gravity", np.float64, 3),
        ("period", np.float64),
    ]
)
IMU = np.dtype(
    [
        ("gyro_scale", np.float64, 3),
        ("gyro_offset", np.float64, 3),
        ("tilt_offset", np.float64, 2),
        ("cycle", np.int64),
        ("last_velocity", np.float64, 3),  # of the base
        # The latest readings, in the base's frame:
        ("acceleration", np.float64, 3),
        ("rate", np.float64, 3),
        ("up", np.float64, 3),  # a unit vector
    ]
)


def imu_make(spec: RobotSpec, scene: Scene) -> np.ndarray:
    make = np.zeros((), IMU_MAKE)
    for name in ("accelerometer", "gyro"):
        sensor = spec.sensors.get(name, FLAWLESS)
        make[name] = (sensor.noise, *sensor.range, sensor.every)
    make["filter_s"] = spec.sensors.get("tilt", FLAWLESS).filter_s
    make["gravity"] = scene.floor.gravity
    make["period"] = spec.period
    return make


def reset_imu(imu: np.void, specimen: Specimen, base: np.ndarray) -> None:
    imu["gyro_scale"] = specimen.gyro_scale
    imu["gyro_offset"] = specimen.gyro_offset
    imu["tilt_offset"] = specimen.tilt_offset
    imu["cycle"] = 0
    imu["last_velocity"] = base[VELOCITY]


@kernel
def _into_base(base: np.ndarray, a: Vector) -> Vector:
    return unrotate(base[QUATERNION], a[X], a[Y], a[Z])


@kernel
def _measured(part: np.record, value: float, noise_scale: float, streams: np.ndarray, row: int) -> float:
    return min(max(noisy(value, part.noise, noise_scale, streams, row), part.low), part.high)


@kernel
def _filtered_up(make: np.record, imu: np.record) -> Vector:
    """A complementary filter: the gyro turns the estimate, and the accelerometer slowly draws it back."""
    up = vector(imu.up)
    turned = minus(up, times(make.period, cross(vector(imu.rate), up)))
    felt = times(1 / GRAVITY, vector(imu.acceleration))
    return between(turned, felt, min(make.period / make.filter_s, 1.0))


@kernel
def update_imu(
    make: np.record, imu: np.record, base: np.ndarray, noise_scale: float, streams: np.ndarray, row: int
) -> None:
    """Once in each control cycle. Where both parts skip cycles, they take turns."""
    is_first = imu.cycle == 0
    velocity = vector(base[VELOCITY])
    if is_first or (imu.cycle + 1) % make.accelerometer.every == 0:
        acceleration = times(1 / make.period, minus(velocity, vector(imu.last_velocity)))
        felt = _into_base(base, minus(acceleration, vector(make.gravity)))
        for axis in range(3):
            imu.acceleration[axis] = _measured(make.accelerometer, felt[axis], noise_scale, streams, row)
    if imu.cycle % make.gyro.every == 0:
        spin = _into_base(base, vector(base[SPIN]))
        for axis in range(3):
            rate = spin[axis] * imu.gyro_scale[axis] + imu.gyro_offset[axis]
            imu.rate[axis] = _measured(make.gyro, rate, noise_scale, streams, row)

    if is_first or make.filter_s == 0:
        up = _into_base(base, times(-1.0, vector(make.gravity)))
    else:
        up = _filtered_up(make, imu)
    store(imu.up, times(1 / length(up), up))
    store(imu.last_velocity, velocity)
    imu.cycle += 1


@kernel
def roll_and_pitch(imu: np.record) -> tuple[float, float]:
    x, y, z = vector(imu.up)
    roll = math.atan2(y, z)
    pitch = math.atan2(-x, math.hypot(y, z))
    return roll + imu.tilt_offset[X], pitch + imu.tilt_offset[Y]

"""One individual robot, drawn from a seed within the ranges of its spec."""

from dataclasses import KW_ONLY, dataclass, replace

import numpy as np

from kickabout.assets.urdf import read_urdf
from kickabout.robot_spec import RobotSpec

FULL_STRENGTH = 1.0
RESTED_TEMPERATURE = 30.0  # degC
SPECIMEN_STREAM = 0x5EC  # keeps a specimen's draws apart from those of an episode with the same seed


@dataclass(frozen=True, eq=False)
class Specimen:
    """Arrays run over the spec's motors, except `mass_scale`, which runs over the URDF's links."""

    delay: float  # s
    backlash: np.ndarray  # the whole play, rad
    strength: np.ndarray  # share of the torque-speed line
    friction: np.ndarray  # share of stall torque
    encoder_offset: np.ndarray  # rad
    start_temperature: float  # degC
    heating: float  # 1 is the datasheet's rate
    mass_scale: np.ndarray
    torso_shift: np.ndarray  # of its centre of mass, m
    floor_grip: float  # scale
    gyro_scale: np.ndarray
    noise: float  # scale on every sensor's noise
    gain: float  # scale on every servo's
    gear_loss: float  # share of the motors' torque
    usable_torque: np.ndarray  # Nm
    gyro_offset: np.ndarray  # rad/s
    # Only a fit to a robot's logs changes these, since nothing is known of how they vary:
    _: KW_ONLY
    inertia: float = 1.0  # scale on every rotor's
    top_speed: float = 1.0  # scale on every motor's
    tilt_offset: tuple[float, float] = (0.0, 0.0)  # rad that the IMU adds to the roll and the pitch


def _middle(bounds: tuple[float, float]) -> float:
    """The decimal that a reader would expect: 0.015 between 0.005 and 0.025, with no stray last bit."""
    return round(sum(bounds) / 2, 12)


def _nearest(value: float, bounds: tuple[float, float]) -> float:
    least, most = bounds
    return float(min(max(value, least), most))


def _usable_torque(spec: RobotSpec, share: float) -> np.ndarray:
    """This share of the way from the least that a robot of the make may have, to each motor's stall torque."""
    stall = np.array([motor.stall_nm for motor in spec.motors.values()])
    least = np.minimum(stall, spec.specimens.least_torque_nm or np.inf)
    return least + share * (stall - least)


def nominal_specimen(spec: RobotSpec) -> Specimen:
    """The middle of each range, except that it is new and rested, as far as the ranges allow."""
    ranges = spec.specimens
    motors = len(spec.motors)
    links = len(read_urdf(spec.urdf))
    return Specimen(
        delay=sum(spec.delay) / 2,
        backlash=np.full(motors, np.radians(min(ranges.backlash_deg))),
        strength=np.full(motors, _nearest(FULL_STRENGTH, ranges.strength)),
        friction=np.full(motors, _middle(ranges.friction)),
        encoder_offset=np.full(motors, np.radians(_middle(ranges.encoder_offset_deg))),
        start_temperature=_nearest(RESTED_TEMPERATURE, ranges.start_temperature_c),
        heating=_middle(ranges.heating),
        mass_scale=np.full(links, _middle(ranges.mass_scale)),
        torso_shift=np.full(3, _middle(ranges.torso_shift_m)),
        floor_grip=_middle(ranges.floor_grip),
        gyro_scale=np.full(3, _middle(ranges.gyro_scale)),
        noise=_middle(ranges.noise),
        gain=_middle(ranges.gain),
        gear_loss=_middle(ranges.gear_loss),
        usable_torque=_usable_torque(spec, share=0.5),
        gyro_offset=np.full(3, _middle(ranges.gyro_offset_radps)),
    )


def ideal_specimen(spec: RobotSpec) -> Specimen:
    """No delay, play, friction or noise: the simulator that the GSL paper began with. Torque limits stay."""
    none = np.zeros(len(spec.motors))
    return replace(nominal_specimen(spec), delay=0.0, backlash=none, friction=none.copy(), gear_loss=0.0, noise=0.0)


def draw_specimen(spec: RobotSpec, seed: int, links: int | None = None) -> Specimen:
    """A world gives the number of `links` that it was built with, since its URDF may be edited afterwards."""
    rng = np.random.default_rng([seed, SPECIMEN_STREAM])
    ranges = spec.specimens
    motors = len(spec.motors)
    links = links or len(read_urdf(spec.urdf))
    return Specimen(
        delay=rng.uniform(*spec.delay),
        backlash=np.radians(rng.uniform(*ranges.backlash_deg, motors)),
        strength=rng.uniform(*ranges.strength, motors),
        friction=rng.uniform(*ranges.friction, motors),
        encoder_offset=np.radians(rng.uniform(*ranges.encoder_offset_deg, motors)),
        start_temperature=rng.uniform(*ranges.start_temperature_c),
        heating=rng.uniform(*ranges.heating),
        mass_scale=rng.uniform(*ranges.mass_scale, links),
        torso_shift=rng.uniform(*ranges.torso_shift_m, 3),
        floor_grip=rng.uniform(*ranges.floor_grip),
        gyro_scale=rng.uniform(*ranges.gyro_scale, 3),
        noise=rng.uniform(*ranges.noise),
        gain=rng.uniform(*ranges.gain),
        gear_loss=rng.uniform(*ranges.gear_loss),
        usable_torque=_usable_torque(spec, share=rng.uniform()),
        gyro_offset=rng.uniform(*ranges.gyro_offset_radps, 3),
    )

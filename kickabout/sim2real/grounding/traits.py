"""The physical numbers that a fit may change, and what is believed of them before any log is seen.

A fit works in scores: each number's distance from the usual, in standard deviations of that belief. It is much wider
than the specimens' ranges, since the robots that need grounding are those outside them.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kickabout.physics.servos import DELAY_ROOM
from kickabout.physics.skeleton import ROOT
from kickabout.physics.specimen import Specimen, nominal_specimen
from kickabout.robot_spec import RobotSpec
from kickabout.sim2real.grounding.response import TERMS, FittedSpecimen

WIDENING = 1.1  # standard deviations of the belief, in half ranges of the specimens
LEAST_SPREAD = 0.1  # of a scale's logarithm, where the specimens hardly differ
WIDEST_RATIO = 5.0  # between the ends of a scale's range, which may begin at 0
SHARED = 0.4  # of the variance of a number that each joint has, the part that is common to all: they wear together
FURTHEST = 3.5  # the largest score
INERTIA = (0.7, 1.4)  # scales on an estimate
TOP_SPEED = (0.75, 1.33)
RESPONSE = (-0.25, 0.25)  # of each weight
TILT_OFFSET = (-0.02, 0.02)  # rad
MOST_GEAR_LOSS = 0.7
DECIMALS = 4  # of a score, so that physics cannot magnify last bits that differ between processors


class Trait(NamedTuple):
    usual: float
    spread: float  # of the logarithm, for a scale
    is_scale: bool
    size: int = 1

    def value(self, score: float) -> float:
        if self.is_scale:
            return self.usual * math.exp(self.spread * score)  # NumPy's last bits differ between processors
        return self.usual + self.spread * score


def _scale(bounds: Sequence[float] | np.ndarray, size: int = 1) -> Trait:
    most = float(max(bounds))
    if most == 0:
        return Trait(0.0, 0.0, True, size)
    least = max(float(min(bounds)), most / WIDEST_RATIO)
    spread = max(WIDENING * math.log(most / least) / 2, LEAST_SPREAD)
    return Trait(math.sqrt(least * most), spread, True, size)


def _offset(bounds: Sequence[float] | np.ndarray, size: int) -> Trait:
    least, most = map(float, bounds)
    return Trait((least + most) / 2, WIDENING * (most - least) / 2, False, size)


def _torque_scales(spec: RobotSpec, nominal: Specimen) -> tuple[float, float]:
    """From the least torque that a robot of the make may have to the datasheet's, over the nominal one's."""
    stall = np.array([motor.stall_nm for motor in spec.motors.values()])
    most = float((stall / nominal.usable_torque).max())
    return 2 - most, most


class Traits:
    """Of one make of robot, as far as moving these `joints` can show them."""

    OF_EACH_JOINT = ("backlash", "strength", "friction", "encoder_offset")
    WORN_TOGETHER = ("backlash", "strength", "friction")

    def __init__(self, spec: RobotSpec, joints: Sequence[str]) -> None:
        self.spec = spec
        self.joints = tuple(joints)
        self._motors = [list(spec.motors).index(joint) for joint in joints]
        self._nominal = nominal_specimen(spec)
        self._longest_delay = DELAY_ROOM * max(spec.delay)
        ranges = spec.specimens
        count = len(joints)
        self.by_name = {
            "backlash": _scale(np.radians(ranges.backlash_deg), count),
            "strength": _scale(ranges.strength, count),
            "friction": _scale(ranges.friction, count),
            "encoder_offset": _offset(np.radians(ranges.encoder_offset_deg), count),
            "delay": _scale(spec.delay),
            "gain": _scale(ranges.gain),
            "inertia": _scale(INERTIA),
            "top_speed": _scale(TOP_SPEED),
            "response": _offset(RESPONSE, len(TERMS)),
            "gear_loss": _scale(ranges.gear_loss),
            "torque": _scale(_torque_scales(spec, self._nominal)),
            "torso_mass": _scale(ranges.mass_scale),
            "torso_shift": _offset(ranges.torso_shift_m, 3),
            "floor_grip": _scale(ranges.floor_grip),
            "gyro_scale": _offset(ranges.gyro_scale, 3),
            "gyro_offset": _offset(ranges.gyro_offset_radps, 3),
            "tilt_offset": _offset(TILT_OFFSET, 2),
            "noise": _scale(ranges.noise),
        }
        self.columns: dict[str, slice] = {}
        self.size = 0
        for name, trait in self.by_name.items():
            self.columns[name] = slice(self.size, self.size + trait.size)
            self.size += trait.size

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """(count, size) scores of robots of which nothing is known."""
        scores = rng.standard_normal((count, self.size))
        for name in self.WORN_TOGETHER:
            columns = self.columns[name]
            common = rng.standard_normal((count, 1))
            scores[:, columns] = math.sqrt(1 - SHARED) * scores[:, columns] + math.sqrt(SHARED) * common
        return scores

    def values(self, scores: np.ndarray) -> dict[str, np.ndarray]:
        """Of one robot, in the units of a `Specimen`."""
        scores = scores.clip(-FURTHEST, FURTHEST).round(DECIMALS)
        return {
            name: np.array([trait.value(score) for score in scores[self.columns[name]].tolist()])
            for name, trait in self.by_name.items()
        }

    def specimen(self, scores: np.ndarray) -> FittedSpecimen:
        values = self.values(scores)
        nominal = self._nominal
        of_each_motor = {}
        for name in self.OF_EACH_JOINT:
            of_each_motor[name] = getattr(nominal, name).copy()
            of_each_motor[name][self._motors] = values[name]
        mass_scale = nominal.mass_scale.copy()
        mass_scale[ROOT] = values["torso_mass"].item()
        physical = replace(
            nominal,
            **of_each_motor,
            delay=min(values["delay"].item(), self._longest_delay),
            gain=values["gain"].item(),
            inertia=values["inertia"].item(),
            top_speed=values["top_speed"].item(),
            gear_loss=min(values["gear_loss"].item(), MOST_GEAR_LOSS),
            usable_torque=values["torque"] * nominal.usable_torque,
            mass_scale=mass_scale,
            torso_shift=values["torso_shift"],
            floor_grip=values["floor_grip"].item(),
            gyro_scale=values["gyro_scale"],
            gyro_offset=values["gyro_offset"],
            tilt_offset=tuple(values["tilt_offset"].tolist()),
            noise=values["noise"].item(),
        )
        return FittedSpecimen(**vars(physical), response=values["response"])

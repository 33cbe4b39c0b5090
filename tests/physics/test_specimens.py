"""Individual robots, and the ranges in a spec file that they are drawn from."""

from dataclasses import fields, replace

import numpy as np
import pytest
from small_worlds import AIBO, NAO, drive, edited, standing_world

from kickabout.physics.specimen import Specimen, draw_specimen, nominal_specimen
from kickabout.robot_spec import SpecimenRanges
from kickabout.skills.nao.gait import LEGS

# A spec file's entry, the specimen's field, its shipped range, another range, and the nominal value in that.
RANGES = [
    ("backlash_deg", "backlash", (1, 3), (4, 6), 4),
    ("strength", "strength", (0.7, 1), (0.4, 0.6), 0.6),
    ("friction", "friction", (0.005, 0.025), (0.1, 0.2), 0.15),
    ("encoder_offset_deg", "encoder_offset", (-1, 1), (2, 4), 3),
    ("start_temperature_c", "start_temperature", (27, 50), (55, 65), 55),
    ("torso_shift_m", "torso_shift", (-0.008, 0.008), (0.01, 0.02), 0.015),
    ("heating", "heating", (0.7, 1.3), (2, 3), 2.5),
    ("mass_scale", "mass_scale", (0.95, 1.05), (1.1, 1.3), 1.2),
    ("floor_grip", "floor_grip", (0.75, 1.25), (0.3, 0.5), 0.4),
    ("gyro_scale", "gyro_scale", (0.95, 1.05), (1.1, 1.2), 1.15),
    ("gain", "gain", (0.7, 1.3), (2, 3), 2.5),
    ("gear_loss", "gear_loss", (0.1, 0.3), (0.4, 0.6), 0.5),
    ("gyro_offset_radps", "gyro_offset", (-0.005, 0.005), (0.02, 0.04), 0.03),
    ("noise", "noise", (0.5, 1.5), (2, 4), 3),
]


def extremes(spec, field):
    values = np.array([getattr(draw_specimen(spec, seed, links=3), field) for seed in range(200)])
    return np.array([values.min(), values.max()])


def test_every_range_is_checked_here():
    assert {entry for entry, *_ in RANGES} | {"least_torque_nm"} == set(SpecimenRanges.model_fields)


@pytest.mark.parametrize(("entry", "field", "shipped", "other", "nominal"), RANGES)
def test_specimens_fill_the_ranges_in_the_spec_file(tmp_path, entry, field, shipped, other, nominal):
    unit = np.radians(1) if entry.endswith("_deg") else 1
    spec = edited(NAO, tmp_path, "specimens", **{entry: other})
    assert extremes(NAO, field) / unit == pytest.approx(shipped, abs=0.03 * np.ptp(shipped))
    assert extremes(spec, field) / unit == pytest.approx(other, abs=0.03 * np.ptp(other))
    assert getattr(nominal_specimen(spec), field) / unit == pytest.approx(nominal)


def test_specimens_fill_the_range_of_delays():
    assert extremes(NAO, "delay") == pytest.approx((0.008, 0.02), abs=0.001)


def test_the_usable_torque_of_a_knee_runs_from_what_teams_simulate_to_the_datasheets():
    knee = list(NAO.motors).index("LKneePitch")
    head = list(NAO.motors).index("HeadYaw")
    torques = np.array([draw_specimen(NAO, seed).usable_torque for seed in range(200)])
    assert (torques[:, knee].min(), torques[:, knee].max()) == pytest.approx((5, 8.51), abs=0.1)
    assert (torques[:, head] == NAO.motors["HeadYaw"].stall_nm).all()


@pytest.mark.parametrize("spec", [NAO, AIBO], ids=["nao", "aibo"])
def test_a_shipped_nominal_robot_has_round_figures(spec):
    nominal = nominal_specimen(spec)
    expected = {"backlash": np.radians(1.0), "friction": 0.015, "start_temperature": 30}
    expected |= dict.fromkeys(["encoder_offset", "torso_shift"], 0)
    expected |= dict.fromkeys(["strength", "heating", "mass_scale", "floor_grip", "gyro_scale", "noise"], 1)
    for field, value in expected.items():
        assert np.all(getattr(nominal, field) == value), field


def test_every_part_of_a_specimen_has_an_effect(engine):
    world = standing_world(NAO, engine, LEGS)
    drawn = draw_specimen(NAO, 5)

    def swaying(specimen):
        steps = drive(world, lambda step: world.start_targets + 0.3 * np.sin(step / 4), 25, specimen)
        return np.array([robot.sensors.values[0].copy() for robot in steps])

    nominal = swaying(world.nominal)
    assert np.array_equal(swaying(nominal_specimen(NAO)), nominal)
    drawn = replace(drawn, inertia=1.3, top_speed=0.8, tilt_offset=(0.01, 0.0))  # which only a fit changes
    for field in fields(Specimen):
        changed = replace(world.nominal, **{field.name: getattr(drawn, field.name)})
        assert not np.array_equal(swaying(changed), nominal), field.name

"""A robot is given only inputs that its policy was made for."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rig import SEEN, keeper_policy, served

import kickabout
from kickabout.envs.rollouts import Setting
from kickabout.errors import InputError
from kickabout.files import load_archive
from kickabout.robot import Sensors
from kickabout.sim2real.controller import Controller
from kickabout.sim2real.grounding.simulated_trials import record_simulation
from kickabout.sim2real.links.lola import Lola
from kickabout.sim2real.links.tekkotsu import Tekkotsu
from kickabout.skills.nao.keeper import STAND
from kickabout.skills.ranges import Range
from kickabout.skills.simple import RepeatedMoves

FAR = {"hand": [0.15, 0.1, 0], "hand_age": 0, "target": [0.9, 0, 0], "target_velocity": [0, 0, 0]}


def controller(name, inputs=None, hook=None):
    return Controller(kickabout.load_policy(name), Lola if name.startswith("nao") else Tekkotsu, inputs, hook)


def observed(controller, seconds=0.0):
    sensors = controller._idle()
    controller(sensors, seconds)
    return sensors


@pytest.mark.parametrize(
    ("name", "inputs", "words"),
    [
        ("nao-omniwalk", {"command": [0.5, 0, 0]}, "outside what this policy is for: -0.1 to 0.25, -0.12 to 0.12"),
        ("nao-omniwalk-ppo", {"command": [0, 0, -1]}, "outside"),
        ("nao-omniwalk", {"command": [float("nan"), 0, 0]}, "outside"),
        ("nao-reach", FAR, "target is .* outside"),
        ("aibo-kick", {"target": 0.5}, "makes no use of target"),
        ("aibo-kick-variable", {"target": -1}, "outside"),
        ("aibo-kick-variable", {"target": 9}, "outside"),
        ("aibo-kick-variable", {"targt": 1}, "did you mean 'target'"),
        ("aibo-walk-baseline", {"bearing": 30}, "outside"),
        ("nao-walk", {"command": [0.1, 0, 0]}, "takes no inputs"),
    ],
)
def test_a_constant_that_a_policy_is_not_for_is_refused_before_the_robot_is_reached(name, inputs, words):
    with pytest.raises(InputError, match=words):
        controller(name, inputs)


@pytest.mark.parametrize(
    ("name", "answer", "words"),
    [("aibo-kick-variable", {"taget": 1}, "did you mean 'target'"), ("aibo-kick", {"target": 0.5}, "makes no use")],
)
def test_a_hooks_unknown_or_unused_input_is_refused(name, answer, words):
    with pytest.raises(InputError, match=words):
        controller(name, hook=lambda seconds, sensors: answer)


def test_the_limits_themselves_are_allowed():
    assert observed(controller("nao-omniwalk", {"command": [0.25, -0.12, 0.8]}))["command"][0, 0] == 0.25


@given(st.lists(st.floats(-1e6, 1e6), min_size=3, max_size=3))
def test_a_changing_command_is_held_inside(command):
    walker = controller("nao-omniwalk", hook=lambda seconds, sensors: {"command": command})
    walker.inputs.timeout = 30
    assert np.allclose(observed(walker)["command"][0], np.clip(command, [-0.1, -0.12, -0.8], [0.25, 0.12, 0.8]))


def test_too_fast_a_command_from_a_hook_does_not_fell_the_robot(tmp_path):
    (tmp_path / "rush.py").write_text("def rush(seconds, sensors):\n    return {'command': [0.5, 0, 0]}\n")
    with served("lola") as rig:
        assert "failed" not in rig.deploy("nao-omniwalk", hook=f"{tmp_path}/rush.py:rush", seconds=4)
    rig.check_rested()
    assert 0.7 < rig.trials[0]["walked_m"] < 1.3


def test_a_negative_target_gives_the_softest_kick_and_a_kick_keeps_its_target():
    kicker = controller("aibo-kick-variable", hook=lambda seconds, sensors: {"target": 3 if seconds else -1})
    kicker.inputs.timeout = 30
    targets = [observed(kicker, seconds)["target"][0, 0] for seconds in (0, 0.032, 0.064)]
    assert kicker.policy.skill.nearest(np.array(targets)).tolist() == [0, 0, 0] and min(targets) > 0


def test_a_kicks_length_is_known_for_its_target_before_it_begins():
    """Tekkotsu 4 and 5 are sent the whole motion beforehand."""
    kicker = controller("aibo-kick-variable", {"target": 1.0})
    beforehand = kicker.duration
    observed(kicker)
    assert beforehand == kicker.duration != controller("aibo-kick-variable").duration


def test_a_keeper_needs_no_input_that_it_ignores_or_can_do_without():
    class Incurious(RepeatedMoves):
        ignored = ("striker",)
        optional = ("place",)

    policy = keeper_policy(STAND).using(Incurious(np.array([[STAND]], float)))
    Controller(policy, Lola, {name: SEEN[name] for name in ("ball", "ball_velocity")})
    with pytest.raises(InputError, match="makes no use of striker"):
        Controller(policy, Lola, SEEN)


def test_a_hook_that_loses_its_target_does_not_get_full_power():
    answers = iter([{"target": 1.0}, {}])  # before connecting, and as the kick begins
    kicker = controller("aibo-kick-variable", hook=lambda seconds, sensors: next(answers))
    kicker.inputs.timeout = 30
    with pytest.raises(InputError, match="needs target"):
        observed(kicker)


def test_play_refuses_a_target_that_the_kick_would_ignore(tmp_path):
    with pytest.raises(InputError, match="not a variable kick"):
        kickabout.run("play", policy="aibo-kick", target=0.5, video=tmp_path / "kick.gif")


@pytest.mark.parametrize("name", ["nao-omniwalk", "nao-omniwalk-ppo", "nao-reach"])
def test_what_a_policy_meets_in_its_own_env_is_within_its_ranges(name):
    policy = kickabout.load_policy(name)
    readings = np.vstack([each.readings for each in record_simulation(Setting(policy.env, "mujoco"), policy, range(4))])
    assert policy.input_ranges()
    for channel, allowed in policy.input_ranges().items():
        assert allowed.holds(Sensors(policy.interface.layout, readings)[channel]), channel


def test_a_policy_file_states_its_ranges_and_may_state_its_own(tmp_path):
    policy, wider = kickabout.load_policy("nao-omniwalk"), Range((-0.1, -0.1, -1.0), (0.5, 0.1, 1.0))
    policy.save(tmp_path / "usual.npz")
    assert load_archive(tmp_path / "usual.npz", "policy")[0]["ranges"]["command"]["high"] == [0.25, 0.12, 0.8]
    replace(policy, ranges={"command": wider}).save(tmp_path / "wider.npz")
    Controller(kickabout.load_policy(tmp_path / "wider.npz"), Lola, {"command": [0.5, 0, 0]})
    with pytest.raises(InputError, match="cover 3 number"):
        replace(policy, ranges={"command": Range((0.0,), (1.0,))})


def test_a_stored_range_follows_a_kick_that_is_calibrated_again(tmp_path):
    kickabout.load_policy("aibo-kick-variable").save(tmp_path / "kick.npz")
    policy = kickabout.load_policy(tmp_path / "kick.npz")
    weaker = policy.using(replace(policy.skill, distances=policy.skill.distances / 2))
    assert weaker.input_ranges()["target"].high[0] == pytest.approx(weaker.skill.reach[1], abs=0.05)

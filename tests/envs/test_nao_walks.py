from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kickabout
from kickabout.assets.urdf import link_frames
from kickabout.envs import nao_walk
from kickabout.envs.nao_omniwalk.drill import WalkDrill
from kickabout.envs.nao_omniwalk.drill_reward import ankle_height
from kickabout.envs.nao_omniwalk.task import NaoOmniWalk
from kickabout.envs.nao_walk import NaoWalk
from kickabout.envs.rollouts import Setting, roll_out
from kickabout.errors import InputError
from kickabout.geometry import TRANSLATION, X, Y, Z
from kickabout.robot_spec import FallLimits
from kickabout.skills.nao.legs import LEFT_FOOT, LEGS, RIGHT_FOOT

ROW = np.zeros(1, np.int32)
STAND = np.zeros((1, len(LEGS)))


@pytest.fixture(scope="module")
def omniwalk():
    with gymnasium.make("NaoOmniWalk-v0", engine="mujoco", specimen=3) as env:
        yield env


def started(task):
    task.reset(0, np.random.default_rng(0))
    return task


def test_a_held_command_is_walked(omniwalk):
    policy = kickabout.load_policy("nao-omniwalk-ppo")
    seconds = 6
    observation, _ = omniwalk.reset(seed=0, options={"command": (0.25, 0, 0)})
    state = None
    for _ in range(round(seconds / policy.interface.dt)):
        action, state = policy.predict(observation, state)
        observation, *_ = omniwalk.step(action)
    assert omniwalk.unwrapped.task.world.base.position[0, X] / seconds == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize("command", [(0.1, 0), (np.nan, 0, 0), (3, 0, 0), "fast", [0, [0, 0], 0]])
def test_a_bad_command_is_refused(omniwalk, command):
    with pytest.raises(InputError, match="A command is"):
        omniwalk.reset(options={"command": command})


@pytest.mark.parametrize(("course", "term"), [("commands", "progress"), ("targets", "tracking_error")])
def test_a_weight_that_the_course_would_not_use_is_refused(course, term):
    with pytest.raises(InputError, match=f"reward term.*{term}"):
        gymnasium.make("NaoOmniWalk-v0", engine="mujoco", course=course, rewards={term: 2})


def test_a_subclass_may_list_only_its_own_terms():
    class Steady(NaoWalk):
        reward_weights = {"shake": -0.2, "fall": -5.0}

    terms = Steady(engine="mujoco").reward_terms
    assert terms.names == ("progress", "fall", "shake")
    assert terms.weights.tolist() == [1, -5, -0.2]


@pytest.mark.parametrize("kind", [NaoWalk, NaoOmniWalk, WalkDrill])
def test_a_fall_is_what_the_robots_spec_says(kind, monkeypatch):
    tall = replace(nao_walk.TRACK.robot, fall=FallLimits(walking_height_m=0.4))
    monkeypatch.setattr(nao_walk, "TRACK", replace(nao_walk.TRACK, robot=tall))
    task = started(kind(engine="mujoco"))
    _, fell, _ = task.step(ROW, STAND)
    assert fell[0]
    assert task.summary(0)["fell"]
    assert task.reward_terms.of_row(0)["fall"] < 0


def test_a_push_changes_the_velocity(engine):
    task = NaoOmniWalk(engine=engine)

    def sideways_speed_after(push):
        started(task).world.engine.push(0, np.array([0, push, 0]))
        task.step(ROW, STAND)
        return task.world.base.velocity[0, Y]

    assert 0.14 < sideways_speed_after(0.2) - sideways_speed_after(0.0) < 0.2
    task.close()


def test_the_drills_terms_sum_to_its_reward_and_only_a_fall_costs():
    drill = started(WalkDrill(engine="mujoco"))
    rng = np.random.default_rng(0)
    floors = []
    fell = [False]
    while not fell[0]:
        rewards, fell, _ = drill.step(ROW, rng.normal(0, 2, STAND.shape))
        terms = drill.reward_terms.of_row(0)
        assert sum(terms.values()) == pytest.approx(rewards[0], abs=1e-12)
        assert rewards[0] >= (-0.5 if fell[0] else 0)
        floors.append(terms["floor"])
    assert min(floors) == 0 < max(floors)


@given(angles=st.lists(st.floats(-0.5, 0.5), min_size=4, max_size=4))
def test_the_drills_ankle_height_agrees_with_the_robots_model(omniwalk, angles):
    bodies = omniwalk.unwrapped.task.world.engine.skeleton.bodies
    upright = np.array([0, 0, 0, 1.0])
    for prefix, foot in (("L", LEFT_FOOT), ("R", RIGHT_FOOT)):
        joints = ("LHipYawPitch", f"{prefix}HipRoll", f"{prefix}HipPitch", f"{prefix}KneePitch")
        frames = link_frames(bodies, dict(zip(joints, angles, strict=True)))
        ankle = next(body.name for body in bodies if body.joint and body.joint.name == f"{prefix}AnklePitch")
        from_hip = frames[ankle][TRANSLATION] - frames[f"{prefix}Pelvis"][TRANSLATION]
        assert ankle_height(upright, np.array(angles), foot) == pytest.approx(from_hip[Z], abs=1e-5)


def test_the_fast_walk_holds_its_heading_on_robots_that_pull_aside():
    """These three are stiff and lopsided, and with too little steering they walk in circles."""
    walks = roll_out(Setting("NaoWalk-v0", "mujoco", "random"), kickabout.load_policy("nao-walk"), [35, 58, 65])
    assert walks["speed_mps"].min() > 0.3

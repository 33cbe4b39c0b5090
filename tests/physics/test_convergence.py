"""The engines agree with each other, and with themselves at a finer timestep."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from small_worlds import AIBO, NAO, driven, world_of

import kickabout
from kickabout.envs.aibo_kick.kick import CARPET
from kickabout.envs.rollouts import Setting, roll_out
from kickabout.errors import InputError
from kickabout.geometry import X, Z
from kickabout.physics.scene import SPL_TURF, Scene
from kickabout.skills.aibo.keyframes import KICK
from kickabout.skills.nao.gait import LEGS


@pytest.mark.parametrize(("asked", "taken"), [(0.006, 0.006), (0.00025, 0.00025), (0.005, 0.004)])
def test_the_timestep_is_the_longest_that_fits_the_period_and_the_request(asked, taken):
    env = gym.make("NaoWalk-v0", engine="mujoco", timestep_s=asked)
    assert env.unwrapped.task.world.scene.timestep == pytest.approx(taken)


@pytest.mark.parametrize("timestep", [0, -0.001, 1e-9, 0.012, float("nan"), "fine"])
def test_a_timestep_that_is_absurd_or_coarser_is_refused(timestep):
    with pytest.raises(InputError, match="timestep_s"):
        gym.make("NaoWalk-v0", engine="mujoco", timestep_s=timestep)


@pytest.mark.parametrize("substeps", [2, 16])
def test_a_nao_sinks_into_turf_as_far_as_its_springs_say(engine, substeps):
    def height(sink):
        scene = Scene(replace(NAO, substeps=substeps), LEGS, "walk-ready", replace(SPL_TURF, sink_m=sink))
        return world_of(scene, engine).start_base.position[Z]

    on_eight_corners = (0.003 - 0.001) / 2
    assert height(0.001) - height(0.003) == pytest.approx(on_eight_corners, rel=0.2)


def test_paws_that_pull_against_each_other_slide_alike_on_both_engines():
    """The Aibo rears up while its hind legs close, so those paws slip across the way that they are pushed."""
    moves = {"Fr:knee": -1.0, "Bk:rotor": -0.4, "Bk:knee": 0.3, "Bk:elvtr": -0.15}  # rad
    change = np.array([moves.get(joint[1:], 0.0) for joint in KICK.joints])
    steps = 12

    def slid(engine):
        world = world_of(Scene(AIBO, KICK.joints, "grab", CARPET), engine)
        robot = driven(world, lambda step: world.start_targets + change * (step + 1) / steps, steps)
        return robot.base.position[0, X]

    assert slid("mujoco") < -0.03
    assert slid("pybullet") == pytest.approx(slid("mujoco"), abs=0.006)


@pytest.mark.parametrize(
    ("name", "env", "measure", "options", "episodes"),
    [
        ("aibo-kick", "AiboKickField-v0", "distance_m", {}, 12),
        ("nao-walk", "NaoWalk-v0", "speed_mps", {"seconds": 4}, 1),
        ("aibo-walk-adaptive", "AiboWalk-v0", "speed_mps", {"seconds": 4}, 1),
    ],
)
def test_a_shipped_skill_has_one_figure(name, env, measure, options, episodes):
    def figure(engine, **finer):
        setting = Setting(env, engine, 7, options=options | finer)
        return roll_out(setting, kickabout.load_policy(name), range(episodes))[measure].mean()

    usual = figure("mujoco")
    assert figure("pybullet") == pytest.approx(usual, rel=0.15)
    assert figure("mujoco", timestep_s=0.00025) == pytest.approx(usual, rel=0.1)

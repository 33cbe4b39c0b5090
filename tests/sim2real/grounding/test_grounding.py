"""The stand-in, and the ways to ground a simulator."""

from dataclasses import replace

import numpy as np
import pytest

import kickabout
from kickabout.assets import load_robot
from kickabout.envs.rollouts import Setting, Workers, roll_out
from kickabout.errors import InputError
from kickabout.physics.specimen import draw_specimen
from kickabout.sim2real.grounding import Grounder
from kickabout.sim2real.grounding.bench import walk
from kickabout.sim2real.grounding.simulated_trials import record_simulation
from kickabout.sim2real.standin import StandIn
from kickabout.sim2real.trials import joint_log, run_trial
from kickabout.skills.simple import Dithered

BASELINE = kickabout.load_policy("nao-walk-baseline")
START = BASELINE.skill.parameters[0]
EXPLORER = walk(START, 0.03)


@pytest.fixture(scope="module")
def explored():
    robot = StandIn("NaoWalk-v0", 1, "pybullet")
    return [run_trial(robot, robot, EXPLORER, number, 4).recording for number in range(3)]


def grounder(method, specimen=None, env="NaoWalk-v0"):
    base = Setting(env, "mujoco", specimen, options={"seconds": 4} if "Walk" in env else {})
    return Grounder(method, base, np.random.default_rng(0), Workers(), members=64)


def lag(recordings):
    """The frames by which joints trail their commands, to a fraction."""
    (run, *_) = joint_log(BASELINE.interface, recordings).runs
    frames = np.arange(len(run))
    errors = {
        s: np.var([np.interp(frames - s, frames, run.commands[:, j]) - run.angles[:, j] for j in (3, 8)])
        for s in np.arange(0, 8, 0.02)
    }
    return min(errors, key=errors.get)


def test_a_standin_counts_what_it_costs_and_times_with_noise(engine):
    robot = StandIn("NaoWalk-v0", 2, engine)
    timed = run_trial(robot, robot, BASELINE, 0)
    fallen = run_trial(robot, robot, walk(START + 0.3 * np.eye(len(START))[10]), 1)
    assert 0.12 <= timed.value <= 0.16 and not timed.fell
    assert timed.value != 2.38 / timed.seconds and timed.value == pytest.approx(2.38 / timed.seconds, rel=0.04)
    assert (fallen.value, fallen.fell) == (0, True)
    assert (robot.trials, robot.falls, 60 * robot.minutes) == (2, 1, pytest.approx(timed.seconds + fallen.seconds))


@pytest.mark.parametrize("method", ["fit", "gat", "stochastic-gat", "blend"])
def test_grounding_makes_ideal_joints_lag_more_like_the_robots(explored, method):
    tool = grounder(method, "ideal")
    before, after = (lag(record_simulation(s, EXPLORER, [0])) for s in (tool.base, tool.ground(EXPLORER, explored)))
    share_left = {"blend": 0.95, "gat": 0.88, "stochastic-gat": 0.88}.get(method, 0.2)
    assert abs(after - lag(explored)) < share_left * abs(before - lag(explored))


def test_a_log_that_is_longer_than_the_simulators_episodes_is_still_used(explored):
    tool = grounder("fit")
    tool.base = replace(tool.base, options={"seconds": 2})
    tool.ground(EXPLORER, explored)
    assert len(tool.checks) == len(explored) - 1


def test_a_grounded_row_equals_the_single_run(explored):
    setting = replace(grounder("stochastic-gat").ground(EXPLORER, explored), options={"seconds": 1})
    assert roll_out(setting, BASELINE, [4, 5, 6])["score"][1] == roll_out(setting, BASELINE, [5])["score"][0]
    with pytest.raises(InputError, match="but this env drives"):
        replace(setting, env="AiboKickRamp-v0", options={}).task(1)


def test_grounding_works_on_the_aibos_kick():
    kick, robot = kickabout.load_policy("aibo-kick-baseline"), StandIn("AiboKickField-v0", 1, "pybullet")
    explorer = kick.using(Dithered(kick.skill, 0.03))
    recordings = [run_trial(robot, robot, explorer, number).recording for number in range(4)]
    fitted = grounder("fit", env="AiboKickField-v0").ground(explorer, recordings).specimen
    assert fitted.delay == pytest.approx(draw_specimen(load_robot("aibo"), 1).delay, abs=0.004)

"""The rules of the GSL loop: how far it steps, and how it spares a robot that falls."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kickabout
from kickabout.envs.rollouts import Setting, Workers
from kickabout.errors import InputError
from kickabout.sim2real.grounding import Grounder
from kickabout.sim2real.grounding.bench import Bench, Candidate
from kickabout.sim2real.grounding.gait_search import Plan
from kickabout.sim2real.grounding.gsl import LONGEST_REACH, learn
from kickabout.sim2real.trials import Recording, Trial
from kickabout.skills.nao.gait import PARAMETERS, SPEED, Gait

BASELINE = kickabout.load_policy("nao-walk-baseline")


def test_a_starting_gait_that_falls_ends_the_run_at_once(tmp_path):
    parameters = BASELINE.skill.parameters.copy()
    parameters[0, list(PARAMETERS).index("feet_back")] = 0.06
    replace(BASELINE, skill=Gait(parameters)).save(tmp_path / "falls.npz")
    with pytest.raises(InputError, match="starting gait fell"):
        kickabout.run("gsl", robot="standin:1", start=tmp_path / "falls.npz", out=tmp_path / "run", workers=1)
    assert len(list((tmp_path / "run" / "robot").glob("*.npz"))) == 1
    assert not (tmp_path / "run" / "policy.npz").exists()


NO_LOG = Recording(np.zeros((0, 0)), np.zeros((0, 0)))


def trial(speed, fell=False):
    return Trial(speed, fell, 5.0, NO_LOG)


def speed_asked(policy):
    gait = getattr(policy.skill, "skill", policy.skill)  # under any dither
    return gait.parameters[:, SPEED]


def trusting_simulator(phase, setting, policy, seeds):
    """Every gait goes as fast as it is asked to, and none falls."""
    speeds = speed_asked(policy)
    return {"score": speeds, "timed_speed_mps": speeds, "fell": np.zeros(len(seeds), bool)}


def run_loop(perform, budget=60, seed=0, simulate=trusting_simulator):
    """Gives the bench, the start and the gait that is returned."""
    rng = np.random.default_rng(seed)
    bench = Bench(perform, budget)
    start = Candidate(BASELINE.skill.parameters[0], 0)
    grounder = Grounder("none", Setting("NaoWalk-v0"), rng, Workers())
    list(learn(start, bench, grounder, simulate, Plan(16, 2, 8, {}), rng))
    return bench, start, bench.confirm(start)


def robot_that_falls_above(limit):
    def perform(purpose, policy, seconds):
        (speed,) = speed_asked(policy)
        return trial(speed, fell=speed > limit)

    return perform


def test_steps_are_short_at_first_and_go_on_while_they_gain():
    bench, start, final = run_loop(robot_that_falls_above(np.inf))
    speeds = np.array([start.speed, *(each.speed for each in bench.tried)])
    assert (speeds[1:] <= (1 + LONGEST_REACH) * speeds[:-1]).all()
    assert final.speed > 0.85 and bench.trials <= 60


def test_after_a_fall_a_gait_in_between_is_tried():
    bench, _, final = run_loop(robot_that_falls_above(0.45))
    first_fall = next(i for i, each in enumerate(bench.tried) if each.fell)
    before, fallen, after = bench.tried[first_fall - 1 : first_fall + 2]
    assert before.speed < after.predicted <= (before.speed + fallen.predicted) / 2
    assert 0.38 < final.speed <= 0.45


def test_a_simulator_that_is_wrong_earns_shorter_steps():
    def half_the_gain(purpose, policy, seconds):
        (speed,) = speed_asked(policy)
        return trial((speed + 0.175) / 2)

    bench, start, _ = run_loop(half_the_gain)
    first, second, *_ = bench.tried
    assert second.predicted / first.expected < 0.75 * LONGEST_REACH + 1 < first.predicted / start.speed


def test_no_gait_that_falls_in_the_simulator_is_tried_on_the_robot():
    def wary_simulator(phase, setting, policy, seeds):
        return trusting_simulator(phase, setting, policy, seeds) | {"fell": speed_asked(policy) > 0.3}

    bench, _, _ = run_loop(robot_that_falls_above(0.3), simulate=wary_simulator)
    assert bench.tried and bench.falls == 0


@given(st.integers(0, 2**32), st.floats(0.05, 0.5), st.integers(16, 200))
def test_no_robot_falls_more_than_four_times_or_passes_its_budget(seed, risk, budget):
    """This robot falls in every walk that would confirm a gait."""
    rng = np.random.default_rng(seed)

    def perform(purpose, policy, seconds):
        (speed,) = speed_asked(policy)
        return trial(speed, fell=purpose == "confirm" or (purpose == "candidate" and rng.random() < risk))

    bench, start, final = run_loop(perform, budget, seed)
    assert final is start and bench.falls <= 4 and bench.trials <= budget


def test_only_a_gait_confirmed_in_fresh_walks_is_returned():
    def candidate(key, speed):
        return Candidate(np.full(len(PARAMETERS), float(key)), 1, trials=[trial(speed)])

    fresh = {1: trial(0.5, fell=True), 2: trial(0.1), 3: trial(0.3)}
    bench = Bench(lambda purpose, policy, seconds: fresh[policy.skill.parameters[0, 0]], budget=40)
    start = candidate(0, 0.14)
    bench.tried = [candidate(1, 0.5), candidate(2, 0.45), candidate(3, 0.4)]
    final = bench.confirm(start)
    assert (final.parameters[0], final.speed, bench.falls) == (3, pytest.approx(0.3), 1)
    bench.tried.pop()
    assert bench.confirm(start) is start

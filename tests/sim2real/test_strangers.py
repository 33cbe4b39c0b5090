"""Robots with troubles that the simulator cannot have."""

import json
from contextlib import closing
from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kickabout
from kickabout.assets import load_robot
from kickabout.envs.core.catalogue import make_task
from kickabout.envs.rollouts import Setting, play, roll_out
from kickabout.errors import InputError
from kickabout.physics.specimen import Specimen, draw_specimen
from kickabout.seeds import FIRST_FINAL_STRANGER
from kickabout.sim2real.links.safety import SafeRobot
from kickabout.sim2real.servers.body import Body
from kickabout.sim2real.strangers.drawing import SET_ASIDE, TROUBLES, WEAR, draw_stranger, with_troubles
from kickabout.sim2real.strangers.trials import Stranger

pytestmark = pytest.mark.usefixtures("undrawn_plots")

NAO = load_robot("nao")
WALKS = {"nao": ("NaoWalk-v0", "nao-walk-baseline"), "aibo": ("AiboWalk-v0", "aibo-walk-baseline")}


@pytest.fixture(scope="module", params=WALKS)
def walker(request):
    env, name = WALKS[request.param]
    task = make_task(env, 1, engine="mujoco", seconds=1.5)

    def readings(specimen):
        task.configure(specimen, None)
        seen = []
        play(task, kickabout.load_policy(name), [0], watch=lambda rows, actions: seen.append(task.observations.copy()))
        return np.array(seen)

    return load_robot(request.param), readings


@pytest.mark.parametrize("kind", [*WEAR, *TROUBLES, *SET_ASIDE])
def test_each_kind_of_trouble_shows_repeats_and_leaves_nothing_behind(walker, kind):
    spec, readings = walker
    healthy = draw_specimen(spec, 1)
    troubled = with_troubles(healthy, spec, [kind], np.random.default_rng(0))
    before = readings(healthy)
    with_it = readings(troubled)
    assert np.abs(with_it - before).max() > 0.01
    assert np.array_equal(readings(troubled), with_it)
    assert np.array_equal(readings(healthy), before)


@pytest.mark.parametrize("kind", WEAR)
def test_wear_lies_outside_the_specimens_ranges(kind):
    fleet = [draw_specimen(NAO, seed) for seed in range(100)]
    worn = with_troubles(fleet[0], NAO, [kind], np.random.default_rng(0))

    def is_outside(name):
        usual = np.array([getattr(each, name) for each in fleet])
        return np.any((getattr(worn, name) < usual.min()) | (getattr(worn, name) > usual.max()))

    assert any(is_outside(field.name) for field in fields(Specimen))


@given(st.integers(0, 2 * FIRST_FINAL_STRANGER))
def test_only_final_strangers_have_the_kinds_that_are_set_aside(seed):
    stranger = draw_stranger(NAO, seed)
    assert len(set(stranger.story)) == 3 and stranger.troubles
    assert bool(set(stranger.story) & set(SET_ASIDE)) == (seed >= FIRST_FINAL_STRANGER)


@pytest.mark.parametrize("robot", WALKS)
def test_the_baseline_walks_work_on_strangers(robot):
    env, name = WALKS[robot]
    strangers = iter([draw_stranger(load_robot(robot), seed) for seed in range(16)])
    setting = Setting(env, "mujoco", lambda rng: next(strangers), options={"seconds": 5})
    walks = roll_out(setting, kickabout.load_policy(name), range(16))
    assert not walks["fell"].any()
    assert walks["speed_mps"].min() > 0.09


@pytest.mark.parametrize(("env", "name"), [WALKS["nao"], ("AiboKickField-v0", "aibo-kick-baseline")])
def test_a_trial_passes_through_the_safety_layer_and_repeats(monkeypatch, env, name):
    steps = []
    step = SafeRobot.step
    monkeypatch.setattr(SafeRobot, "step", lambda robot, targets: steps.append(targets) or step(robot, targets))
    stranger = Stranger(env, 3, "mujoco")
    first, second = (stranger.trial(kickabout.load_policy(name), 7, seconds=3) for _ in range(2))
    assert len(steps) == 2 * len(first.recording.targets) > 0
    assert first.value == second.value > 0.08 and not first.fell
    assert np.array_equal(first.recording.readings, second.recording.readings)


def test_a_stranger_works_where_a_stand_in_does(tmp_path):
    def walked(robot):
        return kickabout.run("deploy", policy="nao-walk-baseline", robot=robot, seconds=2)["walked_m"]

    assert 0.1 < walked("stranger:1") != walked("standin:1")
    options = {"engine": "pybullet", "budget": 3, "population": 3, "test_episodes": 2, "videos": False, "workers": 1}
    result = kickabout.run("train kick", robot="stranger:1", out=tmp_path, **options)
    assert result["evidence"] == "sim-to-sim" and "the stranger" in result["headline"]
    trials = [json.loads(line) for line in (tmp_path / "trials.jsonl").read_text().splitlines()]
    assert sum(trial["phase"] == "robot" for trial in trials) == 7


def test_a_served_stranger_takes_no_specimen():
    with pytest.raises(InputError, match="stranger"):
        kickabout.run("serve", robot="nao", stranger=1, specimen=2, port=0, seconds=0.1)


@pytest.mark.parametrize("seed", range(6))
def test_elastic_gears_let_every_joint_of_a_standing_nao_settle(seed):
    stranger = with_troubles(draw_specimen(NAO, seed), NAO, ["elastic gears"], np.random.default_rng(seed))
    with closing(Body("nao", "mujoco", stranger, pose="walk-ready")) as body:
        for _ in range(100):
            body.step()
        assert np.abs(body.world.robots[0].speeds).max() < 0.5

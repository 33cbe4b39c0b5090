"""AiboWalk-v0 and its floors."""

from collections import Counter

import gymnasium as gym
import numpy as np
import pytest

import kickabout
from kickabout.envs.rollouts import Setting, play, roll_out
from kickabout.errors import InputError
from kickabout.geometry import Z
from kickabout.physics.surfaces import SURFACES
from kickabout.skills.aibo.trot import JOINTS, LEFT_FRONT, LEFT_REAR, PERIOD, RIGHT_FRONT, RIGHT_REAR

ENV = "AiboWalk-v0"
BASELINE = kickabout.load_policy("aibo-walk-baseline")


def four_robots(engine):
    """The same task each time, since PyBullet's take long to build."""
    return Setting(ENV, engine, options={"seconds": 5.0}).task(4)


def walk_on(task, surfaces):
    return play(task, BASELINE, range(len(surfaces)), [{"surface": surface} for surface in surfaces])


def test_the_baseline_is_a_sensible_trot_on_every_surface(engine):
    for walk in walk_on(four_robots(engine), SURFACES):
        assert 0.15 < walk["speed_mps"] < 0.27
        assert not walk["fell"]


def test_the_reward_terms_add_up_to_the_distance_the_sway_and_the_fall():
    env = gym.make(ENV, engine="mujoco", seconds=2.0)
    observation, _ = env.reset(seed=0)
    state = None
    totals = Counter()
    steps = 0
    truncated = False
    while not truncated:
        action, state = BASELINE.predict(observation, state)
        observation, reward, _, truncated, info = env.step(action)
        assert reward == pytest.approx(sum(info["reward_terms"].values()))
        totals.update(info["reward_terms"])
        steps += 1
    expected = {"progress": info["distance_m"], "sway": -0.25 * info["sway"] * steps * PERIOD, "fall": 0}
    assert dict(totals) == pytest.approx(expected)


def test_a_fall_ends_the_episode_and_costs_a_metre():
    env = gym.make(ENV, engine="mujoco")
    env.reset(seed=0)
    legs_out = np.array([1.0 if joint.endswith("elvtr") else 0.0 for joint in JOINTS])
    for _ in range(60):
        _, _, terminated, _, info = env.step(legs_out)
        if terminated:
            break
    assert info["fell"]
    assert info["reward_terms"]["fall"] == -1


def test_paws_sink_as_far_as_the_surface_says(engine):
    task = four_robots(engine)
    sinks = [surface.sink_m for surface in SURFACES.values()]
    for row, sink in enumerate(sinks):  # with one friction, so that the legs splay alike
        task.reset(row, np.random.default_rng(0), {"surface": {"friction": 0.8, "sink_m": sink}})
    for _ in range(30):
        task.step(np.arange(4, dtype=np.int32), np.zeros((4, len(JOINTS))))
    heights = task.world.base.position[:, Z]
    sunk = heights[0] - heights
    # It stands on four points, and on up to eight as its forearms sink in. So it sinks by between all and half of that.
    assert np.all(sunk >= np.array(sinks) / 2)
    assert np.all(sunk <= np.array(sinks) + 8e-4)
    assert np.argsort(sunk).tolist() == np.argsort(sinks).tolist()


def test_ice_drag_and_a_climb_each_slow_the_walk(engine):
    plain = {"friction": 0.7}
    ice = {"friction": 0.03}
    deep_pile = {"friction": 0.7, "drag": 6, "pile_m": 0.05}
    usual, on_ice, in_pile = walk_on(four_robots(engine), [plain, ice, deep_pile])
    slope = Setting(ENV, engine, options={"seconds": 5.0, "incline_deg": 12}).task(1)
    (uphill,) = walk_on(slope, [plain])
    for walk in (on_ice, in_pile, uphill):
        assert walk["speed_mps"] < 0.9 * usual["speed_mps"]


def test_the_floor_changes_under_the_front_paws_first_and_readings_are_lost(engine):
    task = four_robots(engine)
    underfoot = []
    angles = []

    def watch(rows, actions):
        underfoot.append(task.underfoot(rows)[0])
        angles.append(task.sensors["angles"][0].copy())

    play(task, BASELINE, [1], [{"surface": "hardboard:0.5,thin-foam:5"}], watch)
    arrived = np.argmax(underfoot, axis=0)
    assert 0 < arrived[[LEFT_FRONT, RIGHT_FRONT]].max() < arrived[[LEFT_REAR, RIGHT_REAR]].min()
    assert (underfoot[-1] == 1).all()
    repeated = (np.diff(angles[20:], axis=0) == 0).all(axis=1)
    assert 0 < repeated.mean() < 0.1


def test_a_row_of_a_batch_equals_the_single_run_of_the_adaptive_trot():
    setting = Setting(ENV, "mujoco", "random", options={"surface": "mixed", "seconds": 4.0})
    adaptive = kickabout.load_policy("aibo-walk-adaptive")
    in_a_batch = roll_out(setting, adaptive, [3, 4, 5])
    alone = roll_out(setting, adaptive, [4])
    assert in_a_batch["score"][1] == alone["score"][0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"surface": "lino"}, "hardboard"),
        ({"surface": "absent.toml"}, "no surface file"),
        ({"surface": {"sink_m": 0.001}}, "needs a friction"),
        ({"surface": {"friction": 0.5, "sink_m": 3}}, "sink_m"),
        ({"surface": {"friction": 0.5, "grip": 3}}, "grip"),
        ({"surface": {"friction": 0.5, "name": "two\nlines"}}, "one line"),
        ({"surface": "hardboard:0"}, "length"),
        ({"surface": []}, "strips"),
        ({"incline_deg": 45}, "incline_deg"),
    ],
)
def test_bad_floors_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        gym.make(ENV, **options)

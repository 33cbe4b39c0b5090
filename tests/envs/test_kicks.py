"""The two kick tasks, and the shipped kicks in them."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import kickabout
from kickabout.assets.urdf import link_frames
from kickabout.envs.aibo_kick.kick import FALL_PENALTY, STALL_PENALTY
from kickabout.envs.rollouts import Setting, play, roll_out
from kickabout.geometry import TRANSLATION
from kickabout.physics.scene import AIBO_BALL
from kickabout.skills.aibo.keyframes import KICK, Keyframes

RAMP = "AiboKickRamp-v0"
FIELD = "AiboKickField-v0"
BASELINE = kickabout.load_policy("aibo-kick-baseline")
NECK = [KICK.joints.index(joint) for joint in ("NECK:tilt", "NECK:pan", "NECK:nod")]
FORELEGS = [KICK.joints.index(joint) for joint in ("LFr:rotor", "RFr:rotor")]
SNOUT = (0.082, 0, -0.006, 1)  # in the head's frame
LEVEL_RUN = 0.18  # m that the ball rolls before it meets the board


def moving_to(pose):
    return BASELINE.using(Keyframes(np.array([[0, 0.3]]), np.array([[KICK.start, pose]])))


def nose_in_the_floor():
    pose = np.array(KICK.start)
    pose[NECK] = -1.3, 0, -0.26
    pose[FORELEGS] = 2.2
    return moving_to(pose)


def test_the_baseline_behaves_like_the_real_kick(engine):
    """That went 2.15 m on average, which its fifty trials fix to within 0.23, and made 30% of its passes."""
    count = {"mujoco": 150, "pybullet": 60}[engine]
    kicks = roll_out(Setting(FIELD, engine), BASELINE, range(count))
    assert 1.75 <= kicks["distance_m"].mean() <= 2.4
    assert 0.15 <= kicks["is_success"].mean() <= 0.45
    assert not kicks["fell"].any()


def test_the_baseline_strikes_with_its_head():
    poses = BASELINE.skill.poses.copy()
    poses[:, 1:, NECK] = 0, 0, 0.7
    headless = BASELINE.using(Keyframes(BASELINE.skill.times, poses))
    assert roll_out(Setting(FIELD, "mujoco"), headless, range(10))["distance_m"].mean() < 1


@pytest.mark.parametrize(
    ("engine", "score", "fact"),
    [
        ("pybullet", "furthest", "distance_m"),
        ("mujoco", "furthest", "distance_m"),
        ("mujoco", "marks", "mark_m"),
        ("mujoco", "return-time", "return_time_s"),
    ],
)
def test_rewards_add_up_to_the_score(engine, score, fact):
    kicks = roll_out(Setting(RAMP, engine, "random", options={"score": score}), BASELINE, range(4))
    penalties = STALL_PENALTY * kicks["stall_s"] + FALL_PENALTY * kicks["fell"]
    assert kicks["score"] == pytest.approx(kicks[fact] - penalties)
    assert kicks[fact].max() > 1


def test_each_reward_term_adds_up_to_its_fact_times_its_weight():
    policy = nose_in_the_floor()
    totals = dict.fromkeys(("kick", "stall", "fall"), 0.0)
    with gym.make(FIELD, engine="mujoco", rewards={"kick": 2, "stall": -3}) as env:
        observation, _ = env.reset(seed=0)
        is_over = False
        while not is_over:
            action, _ = policy.predict(observation)
            observation, reward, terminated, truncated, info = env.step(action)
            assert reward == pytest.approx(sum(info["reward_terms"].values()))
            for name, amount in info["reward_terms"].items():
                totals[name] += amount
            is_over = terminated or truncated
    assert totals == pytest.approx(
        {"kick": 2 * info["distance_m"], "stall": -3 * info["stall_s"], "fall": -info["fell"]}
    )


def test_a_ramp_trades_speed_for_height(engine):
    def kicks(**options):
        return roll_out(Setting(RAMP, engine, options=options), BASELINE, range(4))

    gentle = kicks(incline_deg=4)
    gentle_climb = gentle["distance_m"] - LEVEL_RUN
    steep_climb = kicks(incline_deg=8)["distance_m"] - LEVEL_RUN
    assert np.median(steep_climb / gentle_climb) == pytest.approx(0.5, abs=0.05)

    deceleration = 0.6 * 9.81 * np.sin(np.radians(4))  # of a rolling shell
    assert gentle["return_time_s"] == pytest.approx(2 * np.sqrt(2 * gentle_climb / deceleration), rel=0.05)
    assert kicks(length_m=0.6)["distance_m"].max() == pytest.approx(0.6, abs=0.03)


def test_a_carpet_that_slows_the_ball_twice_as_fast_halves_a_kick():
    def distances(deceleration):
        setting = Setting(FIELD, "mujoco", options={"rolling_deceleration": deceleration})
        return roll_out(setting, BASELINE, range(9))["distance_m"]

    assert np.median(distances(0.5) / distances(0.25)) == pytest.approx(0.52, abs=0.04)


def test_a_stall_is_measured(engine):
    setting = Setting(FIELD, engine)
    assert roll_out(setting, nose_in_the_floor(), [0])["stall_s"][0] > 0.5
    assert roll_out(setting, moving_to(KICK.start), [0])["stall_s"][0] == 0


@pytest.mark.parametrize("name", ["aibo-kick-baseline", "aibo-kick"])
def test_the_ball_leaves_no_faster_than_the_strike_allows(engine, name, monkeypatch):
    """No point of the robot's surface is quicker than its links' ends and the snout."""
    task = Setting(FIELD, engine, "random").task(1)
    world = task.world
    physics_step = world.engine.step
    tips = []
    ball_speeds = []

    def step_and_watch(rows):
        physics_step(rows)
        world.engine.sense(rows)
        frames = link_frames(world.engine.skeleton.bodies, world.angles(0))
        points = [frame[TRANSLATION] for frame in frames.values()]
        points.append((frames["head"] @ SNOUT)[:3])
        tips.append(Rotation.from_quat(world.base.quaternion[0]).apply(points) + world.base.position[0])
        ball_speeds.append(np.linalg.norm(world.ball.velocity[0]))

    monkeypatch.setitem(vars(world.engine), "step", step_and_watch)
    for seed in range(3):
        tips.clear()
        ball_speeds.clear()
        play(task, kickabout.load_policy(name), [seed])
        launch = int(np.argmax(ball_speeds))
        tip_speeds = np.linalg.norm(np.diff(tips, axis=0), axis=2) / world.scene.timestep
        strike_speed = tip_speeds[max(launch - 25, 0) : launch].max()
        assert 0.5 < ball_speeds[launch] <= (1 + AIBO_BALL.restitution) * strike_speed

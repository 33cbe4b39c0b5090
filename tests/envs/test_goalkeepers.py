import gymnasium as gym
import numpy as np
import pytest

import kickabout
from kickabout.envs.core.catalogue import make_task
from kickabout.envs.core.gym_env import ONLY_ROW
from kickabout.envs.nao_goalkeeper.penalty import SLOWEST_SHOT, STAGES
from kickabout.envs.rollouts import Setting, play, roll_out
from kickabout.geometry import X, Y, Z
from kickabout.physics.bodies import POSITION
from kickabout.robot import Sensors
from kickabout.skills.nao.keeper import BLOCK, DIVE_LEFT, DIVE_RIGHT, KEEPER, MIRROR, STAND, STEP_LEFT, STEP_RIGHT
from kickabout.skills.policy import Policy
from kickabout.skills.simple import RandomMoves, RepeatedMoves

NAO = "NaoGoalkeeper-v0"
FLAT = "PenaltyKeeper2D-v0"
LEFT = 1
RIGHT = -1
MOVES_BEFORE_KICK = 21  # that begin in the 2 s run-up


def repeating(moves, interface=KEEPER):
    return Policy(NAO, interface, RepeatedMoves(np.array([moves], float)))


def standing_then(move, after):
    return repeating([STAND] * after + [move] * 70)


def share_saved(policy, shots):
    return roll_out(Setting(NAO, "mujoco", "random"), policy, range(shots))["is_success"].mean()


def test_the_nao_task_is_not_easy():
    at_random = Policy(NAO, KEEPER, RandomMoves(np.arange(6.0)[None]))
    assert share_saved(repeating([STAND]), shots=60) <= 0.3  # its feet and the ball span 23% of the shots
    assert share_saved(at_random, shots=60) <= 0.05


def test_the_shipped_nao_keeper_saves_nearly_every_shot():
    assert share_saved(kickabout.load_policy("nao-goalkeeper"), shots=80) >= 0.93


def test_a_motionless_2d_keeper_saves_about_a_fifth():
    task = make_task(FLAT, 1)
    shots = roll_out(Setting(FLAT), repeating(task.motionless_moves, task.interface), range(1500))
    is_widest = np.abs(shots["shot_angle_deg"]) == 30
    assert shots["is_success"].mean() == pytest.approx(0.2, abs=0.04)
    assert shots["steps"][is_widest].mean() == pytest.approx(19, abs=1)


@pytest.mark.parametrize("stage", [3, "match"])
def test_every_shot_would_score_in_an_empty_goal(engine, stage):
    spread = STAGES[stage]
    rows = np.arange(4, dtype=np.int32)
    task = make_task(NAO, len(rows), engine=engine, stage=stage)
    task.world.start_base[POSITION][X] = -3
    for row in rows:
        task.reset(row, np.random.default_rng(row))
    task._angle[:] = np.radians(spread.widest_deg) * np.array([LEFT, RIGHT, LEFT, RIGHT])
    task._speed[:] = SLOWEST_SHOT, SLOWEST_SHOT, spread.fastest_mps, spread.fastest_mps
    task._kick_cycle[:] = 1  # there is no keeper to watch the run-up
    for _ in range(19):
        task.step(rows, np.full(len(rows), STAND))
    assert task._scored.all()


def test_standing_saves_only_what_hits_the_keeper(engine):
    shots = roll_out(Setting(NAO, engine, options={"stage": 1}), repeating([STAND]), range(12))
    angles = np.abs(shots["shot_angle_deg"])
    assert set(shots["is_success"][angles < 3]) == {True}
    assert set(shots["is_success"][angles > 7]) == {False}
    assert np.array_equal(shots["score"], np.where(shots["is_success"], 1, -1))


@pytest.mark.parametrize(("move", "side"), [(DIVE_LEFT, LEFT), (DIVE_RIGHT, RIGHT)])
def test_a_dive_covers_its_own_side(engine, move, side):
    shots = roll_out(Setting(NAO, engine), standing_then(move, after=MOVES_BEFORE_KICK + 2), range(12))
    angles = side * shots["shot_angle_deg"]
    assert shots["is_success"][angles > 6].mean() > 0.7
    assert set(shots["is_success"][angles < -8]) == {False}


@pytest.mark.parametrize(("move", "side"), [(STEP_LEFT, LEFT), (STEP_RIGHT, RIGHT)])
def test_side_steps_are_walked(engine, move, side):
    task = Setting(NAO, engine).task(1)
    (shot,) = play(task, repeating([move]), [0])
    assert 0.25 < side * task.world.base.position[0, Y] < 0.7
    assert not shot["fouled"]


@pytest.mark.parametrize("move", [BLOCK, DIVE_LEFT])
def test_going_down_before_the_kick_concedes(move):
    setting = Setting(NAO, "mujoco", options={"stage": 0})
    shots = roll_out(setting, standing_then(move, after=MOVES_BEFORE_KICK - 1), range(3))
    assert shots["fouled"].all()
    assert (shots["score"] == -1).all()


def test_the_keeper_sees_a_noisy_hint():
    envs = gym.make_vec(NAO, 200, engine="mujoco")
    observations, _ = envs.reset(seed=0)
    _, hints = Sensors(KEEPER.layout, observations)["striker"].T
    assert np.degrees(np.std(hints - envs.unwrapped.task._angle)) == pytest.approx(5.3, abs=0.8)


def test_the_keeper_sees_the_ball_late():
    envs = gym.make_vec(NAO, 40, engine="mujoco")
    envs.reset(seed=0)
    for _ in range(MOVES_BEFORE_KICK + 3):
        observations, *_ = envs.step(np.full(envs.num_envs, STAND))
    seen_x = Sensors(KEEPER.layout, observations)["ball"][:, X]
    true_x = envs.unwrapped.task.world.ball.position[:, X]
    assert np.mean(seen_x - true_x) == pytest.approx(0.06 * 1.4, abs=0.02)  # the delay, times the speed


@pytest.mark.parametrize(("bearing_deg", "is_seen"), [(0, True), (25, True), (-25, True), (45, False), (180, False)])
def test_the_keeper_sees_the_ball_only_in_its_cameras_view(bearing_deg, is_seen):
    task = make_task(NAO, 1, engine="mujoco")
    task.reset(0, np.random.default_rng(0))
    seen = Sensors(KEEPER.layout, task.observations)["ball"][0]
    moved = 0.6 * np.array([np.cos(np.radians(bearing_deg)), np.sin(np.radians(bearing_deg))])
    task.world.ball.position[0, :Z] = task.world.base.position[0, :Z] + moved
    for _ in range(3):
        task.step(ONLY_ROW, np.array([STAND]))
    assert (np.linalg.norm(seen - moved) < 0.1) == is_seen


@pytest.mark.parametrize(
    ("env_id", "policy", "options", "weight"),
    [(NAO, "nao-goalkeeper", {"engine": "mujoco"}, 1.0), (FLAT, "keeper-2d", {}, 0.2)],
)
def test_shaping_is_the_weight_of_closing_on_the_ball(env_id, policy, options, weight):
    keeper = kickabout.load_policy(policy)

    def paid_for_a_wide_shot(**reward):
        totals = dict.fromkeys(["save", "goal", "approach"], 0.0)
        with gym.make(env_id, **options, **reward) as env:
            observation, _ = env.reset(seed=4)
            ended = False
            while not ended:
                move, _ = keeper.predict(observation)
                observation, total, ended, _, info = env.step(move)
                assert sum(info["reward_terms"].values()) == pytest.approx(total)
                for name, paid in info["reward_terms"].items():
                    totals[name] += paid
        assert abs(info["shot_angle_deg"]) > 10
        return totals

    shaped = paid_for_a_wide_shot(reward="shaped")
    assert paid_for_a_wide_shot(reward="sparse") == {"save": 1, "goal": 0, "approach": 0}
    assert paid_for_a_wide_shot(rewards={"approach": weight}) == shaped
    assert shaped["save"] == 1
    assert shaped["approach"] > 0.1


def test_the_nao_mirror_swaps_left_and_right():
    seen = {"ball": [1, 0.2], "ball_velocity": [-1, 0.3], "striker": [0.1, 0.4], "place": [0.5], "stepping": [0.6]}
    observation = Sensors.blank(KEEPER.layout)
    for name, values in (seen | {"committed": [0, 1, 0]}).items():
        observation[name][:] = values
    mirrored = observation.values[0, MIRROR.order] * MIRROR.signs
    assert mirrored == pytest.approx([1, -0.2, -1, -0.3, 0.1, -0.4, -0.5, -0.6, 0, 0, 1])


@pytest.mark.parametrize("observation", ["continuous", "bins"])
def test_the_2d_mirror_matches_a_mirrored_episode(observation):
    rows = np.arange(2, dtype=np.int32)
    task = make_task(FLAT, len(rows), observation=observation)
    mirror = task.mirror
    for row in rows:
        task.reset(row, np.random.default_rng(0))
    task._ball["vx"] = -0.95
    task._ball["vy"] = 0.5 * LEFT, 0.5 * RIGHT
    dash = task.interface.moves.index("dash-right-100")
    for _ in range(12):
        task.step(rows, np.array([dash, mirror.moves[dash]]))
    first, second = task.observations
    assert first[mirror.order] * mirror.signs == pytest.approx(second, abs=0.15)

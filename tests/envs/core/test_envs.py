"""The contract that every env keeps, on both engines and through every adapter."""

import copy
import hashlib
import pickle
import subprocess
import sys
import warnings

import gymnasium as gym
import numpy as np
import psutil
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as check_sb3_env

import kickabout
from kickabout.envs.core.catalogue import TASKS, has_robot
from kickabout.envs.sb3 import TaskVecEnv


@pytest.fixture(params=TASKS)
def env_id(request):
    return request.param


@pytest.fixture
def options(env_id, engine):
    return {"engine": engine, "specimen": "random"} if has_robot(env_id) else {}


def actions_for(env, count, seed=0):
    space = getattr(env, "single_action_space", env.action_space)
    space.seed(seed)
    return [space.sample() if isinstance(space, gym.spaces.Box) else space.sample() % 3 for _ in range(count)]


def episode(env, seed, steps=25):
    """The bytes of everything that comes out."""
    seen = [env.reset(seed=seed)[0].tobytes()]
    for action in actions_for(env, steps):
        observation, reward, terminated, truncated, _ = env.step(action)
        assert observation in env.observation_space
        seen.append(observation.tobytes() + np.float64(reward).tobytes())
        if terminated or truncated:
            break
    return seen


def test_both_checkers_pass_with_warnings_as_errors(env_id, options):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(env_id, **options).unwrapped, skip_render_check=True)
        check_sb3_env(gym.make(env_id, **options))


@pytest.mark.parametrize("specimen", ["random", 4])
def test_a_seed_repeats_on_a_fresh_env_and_after_thrashing(env_id, options, specimen):
    options = options and options | {"specimen": specimen}
    used = gym.make(env_id, **options)
    episode(used, 9, steps=150)  # random actions, which topple a Nao
    assert episode(used, 3) == episode(gym.make(env_id, **options), 3)
    assert episode(used, 3) != episode(used, 4)


def test_any_row_of_a_batch_equals_the_single_env(env_id, options):
    envs, single = gym.make_vec(env_id, 3, **options), episode(gym.make(env_id, **options), 7)
    assert envs.reset(seed=5)[0][2].tobytes() == single[0]
    columns = [actions_for(envs, len(single) - 1, seed) for seed in (1, 2, 0)]
    for expected, actions in zip(single[1:], zip(*columns, strict=True), strict=True):
        observations, rewards, *_ = envs.step(np.array(actions))
        assert observations[2].tobytes() + rewards[2].tobytes() == expected


def test_another_process_repeats_an_episode_and_prints_nothing(engine):
    script = f"""
import hashlib, sys, gymnasium as gym
from test_envs import TASKS, episode, has_robot
digest = hashlib.sha256()
for name in TASKS:
    env = gym.make(name, render_mode="rgb_array", **({{"engine": "{engine}"}} if has_robot(name) else {{}}))
    digest.update(b"".join(episode(env, 1, 5)))
    env.render()
    env.close()
sys.stdout.write(digest.hexdigest())
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=__file__.rpartition("/")[0]
    )
    envs = (gym.make(name, **({"engine": engine} if has_robot(name) else {})) for name in TASKS)
    expected = hashlib.sha256(b"".join(b"".join(episode(env, 1, 5)) for env in envs)).hexdigest()
    assert (done.stdout, done.stderr) == (expected, "")


def test_a_bad_action_raises_and_the_episode_goes_on(env_id, options):
    env = gym.make(env_id, **options).unwrapped
    expected, (action,) = episode(env, 2, 1), actions_for(env, 1)
    env.reset(seed=2)
    bad = [action * np.nan, np.zeros(99), np.array([action, action]), "left", None]
    for each in bad + ([-1, 99, 0.5] if np.ndim(action) == 0 else [action + np.inf]):
        with pytest.raises(ValueError, match=r"[Aa]ction"):
            env.step(each)
    assert expected[1].startswith(env.step(action)[0].tobytes())


def test_copies_and_closes_are_independent(engine):
    first, second = gym.make("NaoWalk-v0", engine=engine), gym.make("NaoWalk-v0", engine=engine)
    expected = episode(first, 0)
    assert episode(pickle.loads(pickle.dumps(first)), 0) == expected
    twin = copy.deepcopy(first)
    del twin
    second.close()
    third = gym.make("AiboKickRamp-v0", engine=engine)
    second.close()
    episode(third, 0, 3)
    assert episode(first, 0) == expected


@pytest.mark.parametrize(("specimen", "resets"), [(None, 600), ("random", 200)])
def test_memory_stays_flat_over_many_resets(engine, specimen, resets):
    env = gym.make("NaoWalk-v0", engine=engine, specimen=specimen)

    def megabytes_after(count):
        for _ in range(count):
            env.reset()
        return psutil.Process().memory_info().rss / 1e6

    warm = megabytes_after(100)
    assert megabytes_after(resets) - warm < 0.5


@pytest.mark.parametrize("seconds", [0.12, 15])
def test_the_adapters_agree_across_an_episodes_end(engine, seconds):
    """A clock truncates and a fall terminates. Gymnasium's batch resets a step later, and SB3's at once."""
    options, action = {"engine": engine, "specimen": "random", "seconds": seconds}, np.full(11, 0.2, np.float32)
    single, batch = gym.make("NaoWalk-v0", **options), gym.make_vec("NaoWalk-v0", 1, **options)
    sb3 = TaskVecEnv("NaoWalk-v0", 1, **options)
    single.reset(seed=6), batch.reset(seed=6), sb3.seed(6), sb3.reset()
    terminated = truncated = False
    while not (terminated or truncated):
        observation, _, terminated, truncated, info = single.step(action)
        batched, _, *flags, infos = batch.step(action[None])
        restarted, _, done, (sb3_info,) = sb3.step(action[None])
    assert (terminated, truncated) == (flags[0][0], flags[1][0]) == (seconds == 15, seconds < 15)
    assert done[0] and sb3_info["TimeLimit.truncated"] == truncated
    assert info["fell"] == infos["fell"][0] == sb3_info["fell"] == terminated
    assert np.array_equal(observation, batched[0]) and np.array_equal(observation, sb3_info["terminal_observation"])
    first = single.reset()[0]
    assert np.array_equal(first, restarted[0]) and np.array_equal(first, batch.step(action[None])[0][0])


@pytest.mark.parametrize("context", ["spawn", "forkserver"])
def test_gymnasiums_own_workers_find_the_env(context):
    envs = gym.make_vec("NaoWalk-v0", 2, "async", {"context": context})
    assert np.array_equal(envs.reset(seed=0)[0], gym.make_vec("NaoWalk-v0", 2).reset(seed=0)[0])
    envs.close()


def test_pictures_need_no_display_and_show_movement(env_id, options):
    env = gym.make(env_id, render_mode="rgb_array", **options)
    env.reset(seed=0)
    first = env.render()
    episode(env, 0, 12)
    assert first.shape == (320, 480, 3) and first.dtype == np.uint8
    assert (env.render() != first).any(axis=2).sum() > 50


def test_a_window_without_a_display_is_refused(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.setattr(sys, "platform", "linux")
    with pytest.raises(ValueError, match="no display"):
        gym.make("NaoWalk-v0", render_mode="human").reset()


@pytest.mark.parametrize(
    ("name", "bad", "message"),
    [
        ("NaoWalk-v0", {"engine": "mujocco"}, "did you mean 'mujoco'"),
        ("NaoWalk-v0", {"specimen": -1}, "specimen"),
        ("AiboKickRamp-v0", {"incline": 4}, "did you mean 'incline_deg'"),
        ("AiboKickRamp-v0", {"incline_deg": float("nan")}, "incline_deg must be"),
        ("NaoGoalkeeper-v0", {"stage": 4}, "Unknown stage"),
    ],
)
def test_bad_options_are_named(name, bad, message):
    with pytest.raises(ValueError, match=message):
        gym.make(name, **bad)


def test_a_huge_batch_is_refused():
    with pytest.raises(ValueError, match="1 to 512"):
        gym.make_vec("NaoWalk-v0", 10**7)


def test_import_and_help_load_no_engine_and_no_torch():
    script = """
import contextlib, sys, kickabout.cli.main as cli
with contextlib.suppress(SystemExit):
    cli.main(["--help"])
sys.exit(", ".join({"torch", "pybullet", "mujoco", "numba"} & set(sys.modules)) or 0)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_stock_ppo_and_evaluate_policy_run_on_the_ramp():
    from stable_baselines3 import PPO
    from stable_baselines3.common.evaluation import evaluate_policy

    model = PPO("MlpPolicy", gym.make("AiboKickRamp-v0"), n_steps=64, batch_size=32, n_epochs=1, seed=0)
    before = copy.deepcopy(model.policy.action_net.weight)
    assert not model.learn(128).policy.action_net.weight.equal(before)
    envs = TaskVecEnv("NaoWalk-v0", 2, engine="mujoco", seconds=5)
    assert evaluate_policy(kickabout.load_policy("nao-walk-baseline"), envs, 4, warn=False)[0] > 0.5

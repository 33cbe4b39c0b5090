"""Trains the neural walk with several seeds on MuJoCo, and scores each on unseen specimens on PyBullet.

python benchmarks/ppo_walk.py                 # trains; about 7 CPU minutes a seed
python benchmarks/ppo_walk.py --policy NAME   # scores a policy that exists
"""

import argparse
from pathlib import Path

import numpy as np
from common import header, interval, row, run

import kickabout
from kickabout.envs.rollouts import Setting, play, roll_out
from kickabout.skills.policy import Policy

UNSEEN = Setting("NaoOmniWalk-v0", "pybullet", "random")
FIRST_SEED = 5_000_000  # used for no training and no tuning
HELD_COMMANDS = ((0.25, 0, 0), (0.1, 0, 0), (0, 0, 0), (-0.1, 0, 0), (0, 0.12, 0), (0, 0, 0.8), (0.25, 0.12, 0.8))
PUSHES = (0.2, 0.3, 0.4)  # m/s
PUSH_INTERVAL = 208  # control cycles, or 2.5 s
COLUMNS = ("Tracking error (cm/s)", "Worst episode (cm/s)", "Stayed up")


def cells(errors: np.ndarray, fell: np.ndarray) -> tuple[str, str, str]:
    mean = interval(errors, digits=2)
    worst = f"{100 * errors.max():.1f}"
    stayed_up = f"{(~fell).sum()} of {len(fell)}"
    return mean, worst, stayed_up


def score(policy: Policy, episodes: int, command: tuple[float, ...] | None = None) -> tuple[str, str, str]:
    options = [{"command": command}] * episodes if command else None
    played = roll_out(UNSEEN, policy, FIRST_SEED + np.arange(episodes), options=options)
    return cells(played["tracking_error_mps"], played["fell"])


def score_pushed(policy: Policy, episodes: int, speed: float) -> tuple[str, str, str]:
    """Each push has a random direction."""
    task = UNSEEN.task(episodes)
    rng = np.random.default_rng(0)

    def push(rows: np.ndarray, actions: np.ndarray) -> None:
        is_due = (task.steps[rows] + 1) % PUSH_INTERVAL == 0
        for robot in rows[is_due].tolist():
            angle = rng.uniform(0, 2 * np.pi)
            task.world.engine.push(robot, speed * np.array([np.cos(angle), np.sin(angle), 0]))

    summaries = play(task, policy, range(FIRST_SEED, FIRST_SEED + episodes), watch=push)
    errors = np.array([summary["tracking_error_mps"] for summary in summaries])
    fell = np.array([summary["fell"] for summary in summaries])
    return cells(errors, fell)


def put_to_the_test(policy: Policy, episodes: int) -> None:
    fewer = max(episodes // 5, 2)
    header("Test", *COLUMNS)
    row("changing commands", *score(policy, episodes))
    for command in HELD_COMMANDS:
        row("held at {} m/s, {} m/s, {} rad/s".format(*command), *score(policy, fewer, command))
    for speed in PUSHES:
        row(f"pushes of {speed} m/s", *score_pushed(policy, fewer, speed))


def train(seeds: list[int], episodes: int, keep: Path | None) -> None:
    header("Seed", "CPU minutes", *COLUMNS)
    for seed in seeds:
        result, policy = run("train walk", agent="ppo", seed=seed, test_episodes=2)
        if keep:
            policy.save(keep / f"ppo-{seed}.npz")
        row(seed, f"{result['cpu_s'] / 60:.1f}", *score(policy, episodes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--episodes", type=int, default=100, help="that score each policy")
    parser.add_argument("--policy", help="score this one under held commands and pushes, and train nothing")
    parser.add_argument("--keep", type=Path, help="a folder for the trained policies")
    arguments = parser.parse_args()
    if arguments.policy:
        put_to_the_test(kickabout.load_policy(arguments.policy), arguments.episodes)
    else:
        train(arguments.seeds, arguments.episodes, arguments.keep)


if __name__ == "__main__":
    main()

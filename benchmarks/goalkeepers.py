"""The keepers, each scored on 1,000 fresh shots. Development used seeds from 100 up."""

import argparse
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from common import each, header, row, run, spread

import kickabout
from kickabout.envs.core.catalogue import has_robot, make_task
from kickabout.envs.penalty_keeper_2d import BINS, MIRRORS, MOVES
from kickabout.envs.rollouts import Setting, roll_out
from kickabout.models.network import Network
from kickabout.skills.nao import keeper
from kickabout.skills.network_skill import GreedyMove
from kickabout.skills.policy import Policy
from kickabout.skills.simple import RandomMoves, RepeatedMoves

FLAT = "PenaltyKeeper2D-v0"
NAO = "NaoGoalkeeper-v0"
SHOTS = range(1 << 30, (1 << 30) + 1000)
TABLE_SHOTS = range(400)  # on which a table of moves is searched
CURRICULA = ("widening", "none")
BINNED = {"observation": "bins"}
NAO_BUDGET = 3700
MATCH_BUDGET = 8000
STAGE_3_SCRIPT = 1.074, 0.114, 0.095, 0.010, 1.2, 1.5  # ScriptedKeeper's settings, found by a search on other shots


class Case(NamedTuple):
    options: dict
    curriculum: str
    budget: int


class Trained(NamedTuple):
    policy: Policy
    saved: float  # share of the shots
    left_against_right: float  # the difference in that share
    cpu_s: float


def shots(policy, env, engine="mujoco", **options):
    setting = Setting(env, engine, "random", options=options) if has_robot(env) else Setting(env, options=options)
    return roll_out(setting, policy, SHOTS)


def share_saved(policy, env, engine="mujoco", **options):
    return shots(policy, env, engine, **options)["is_success"].mean()


def train(env, case, seed):
    engine = {"engine": "mujoco"} if has_robot(env) else {}
    result, policy = run("train goalkeeper", env=env, seed=seed, test_episodes=2, **engine, **case._asdict())
    fresh = shots(policy, env, **case.options)
    saved = fresh["is_success"]
    left = saved[fresh["shot_angle_deg"] > 0].mean()
    right = saved[fresh["shot_angle_deg"] < 0].mean()
    return Trained(policy, saved.mean(), abs(left - right), result["cpu_s"])


def compare(env, cases, seeds, workers):
    """Gives each case's keepers."""
    header("Options", "Curriculum", "Episodes", "Saved, %", "Left against right, points", "CPU s")
    by_case = []
    for case in cases:
        keepers = list(each(partial(train, env, case), range(seeds), workers))
        row(
            *case,
            spread([trained.saved for trained in keepers], scale=100),
            spread([trained.left_against_right for trained in keepers], scale=100),
            spread([trained.cpu_s for trained in keepers], digits=0),
        )
        by_case.append(keepers)
    return by_case


def table_policy(table, interface):
    """Takes the move that the table has for the ball's bin."""
    values = np.eye(len(MOVES), dtype=np.float32)[table]
    network = Network(weights=(values,), biases=(np.zeros(len(MOVES), np.float32),))
    return Policy(FLAT, interface, GreedyMove(network))


def first_table(rng):
    """Dashes towards the ball, and at random where that is straight ahead."""
    ahead = BINS // 2
    table = np.empty((BINS, BINS), int)  # by distance, then by bearing from right to left
    table[:, :ahead] = MOVES.index("dash-right-100")
    table[:, ahead] = rng.integers(len(MOVES), size=BINS)
    table[:, ahead + 1 :] = MOVES.index("dash-left-100")
    return table.ravel()


def search_table(seed):
    """Changes one bin's move, and its mirror's, at a time, for as long as that saves more of the same shots.

    Gives the share saved of those shots, and of fresh ones.
    """
    rng = np.random.default_rng(seed)
    mirror = MIRRORS["bins"]
    interface = make_task(FLAT, 1, **BINNED).interface
    changes = list(product(range(BINS * BINS), range(len(MOVES))))

    def score(table):
        episodes = roll_out(Setting(FLAT, options=BINNED), table_policy(table, interface), TABLE_SHOTS)
        return episodes["is_success"].mean()

    table = first_table(rng)
    best = score(table)
    has_improved = True
    while has_improved:
        has_improved = False
        for cell, move in rng.permutation(changes):
            changed = table.copy()
            changed[mirror.order[cell]] = mirror.moves[move]
            changed[cell] = move
            changed_score = score(changed)
            if changed_score > best:
                table = changed
                best = changed_score
                has_improved = True
    return best, share_saved(table_policy(table, interface), FLAT, **BINNED)


def flat(workers):
    sparse = [Case({"reward": "sparse"}, curriculum, 800) for curriculum in CURRICULA]
    shaped = [Case({"reward": "shaped"}, curriculum, 400) for curriculum in CURRICULA]
    compare(FLAT, [*sparse, *shaped], seeds=5, workers=workers)
    compare(FLAT, [Case(BINNED, "widening", 800)], seeds=16, workers=workers)  # these vary far more
    _, on_fresh_shots = max(each(search_table, range(4), workers))
    print(f"\nBest table of 4 searches: {on_fresh_shots:.1%}")


def thesis(workers):
    """Van Heusden's own set-up: 5 x 5 bins, his shaped reward, no curriculum and 813 episodes."""
    compare(FLAT, [Case(BINNED | {"reward": "shaped"}, "none", 813)], seeds=8, workers=workers)


def nao(workers):
    scripted = kickabout.load_policy("nao-goalkeeper-scripted")
    yardsticks = {
        "motionless": scripted.using(RepeatedMoves(np.array([[keeper.STAND]], float))),
        "random": scripted.using(RandomMoves(np.array([range(len(keeper.MOVES))], float))),
        "nao-goalkeeper-scripted, tuned for the match": scripted,
        "the same, tuned for stage 3": scripted.using(keeper.ScriptedKeeper(np.array([STAGE_3_SCRIPT]))),
        "nao-goalkeeper": kickabout.load_policy("nao-goalkeeper"),
    }
    header("Keeper", "Saved, %")
    for name, policy in yardsticks.items():
        row(name, f"{100 * share_saved(policy, NAO):.1f}")

    sparse = [Case({"reward": "sparse"}, curriculum, NAO_BUDGET) for curriculum in CURRICULA]
    shaped = [Case({"reward": "shaped"}, curriculum, NAO_BUDGET) for curriculum in CURRICULA]
    default_keepers, *_ = compare(NAO, [*sparse, *shaped], seeds=3, workers=workers)
    on_pybullet = [share_saved(trained.policy, NAO, "pybullet") for trained in default_keepers]
    print(f"\nThe first row's keepers on PyBullet: {spread(on_pybullet, scale=100)}")


def match(workers):
    scripted = kickabout.load_policy("nao-goalkeeper-scripted")
    print(f"nao-goalkeeper-scripted: {share_saved(scripted, NAO, stage='match'):.1%}")
    compare(NAO, [Case({"stage": "match"}, "widening", MATCH_BUDGET)], seeds=3, workers=workers)


PARTS = {"flat": flat, "thesis": thesis, "nao": nao, "match": match}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--workers", type=int, default=0)
    arguments = parser.parse_args()
    PARTS[arguments.part](arguments.workers)

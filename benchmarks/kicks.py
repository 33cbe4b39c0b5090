"""The kick lab. `tune` gives each agent the same grid, on seeds that the other parts never use."""

import argparse
import tempfile
from itertools import product

import numpy as np
from common import each, header, interval, row, run, spread
from scipy import stats

import kickabout
from kickabout.agents.parameterisations import kick_parameters
from kickabout.envs.rollouts import Setting, roll_out
from kickabout.experiments.kick.requests import LONGEST_REQUEST, SHORTEST_REQUEST
from kickabout.skills.aibo.keyframes import Keyframes

RAMP = "AiboKickRamp-v0"
FIELD = "AiboKickField-v0"
ENGINES = ("mujoco", "pybullet")
AGENTS = ("archive", "hill-climb", "cma", "policy-gradient")
BASELINE = kickabout.load_policy("aibo-kick-baseline")
# Of the episodes that score a kick:
TUNING_SEEDS = range(1 << 30, (1 << 30) + 40)
FRESH_SEEDS = range(1 << 31, (1 << 31) + 40)
# Of training runs:
TUNING_RUNS = (100, 101, 102)
FRESH_RUNS = range(5)


def ramp_score(policy, engine="mujoco", seeds=FRESH_SEEDS):
    """Half of the kicks are the nominal robot's, and half those of random specimens."""
    halves = zip(("nominal", "random"), np.array_split(seeds, 2), strict=True)
    return np.mean([roll_out(Setting(RAMP, engine, robot), policy, own)["score"] for robot, own in halves])


def trained(options):
    """The kick, and the CPU seconds that it took."""
    result, policy = run("train kick", engine="mujoco", test_episodes=2, **options)
    return policy, result["cpu_s"]


def tune(workers):
    grid = list(product((6, 10), (0.5, 1, 2)))
    before = ramp_score(BASELINE, seeds=TUNING_SEEDS)
    header("Mean gain, m, by population and step", *map(str, grid))
    for agent in AGENTS:
        jobs = [
            {"agent": agent, "population": population, "step": step, "seed": seed}
            for (population, step), seed in product(grid, TUNING_RUNS)
        ]
        gains = [ramp_score(policy, seeds=TUNING_SEEDS) - before for policy, _ in each(trained, jobs, workers)]
        row(agent, *np.reshape(gains, (len(grid), -1)).mean(axis=1).round(2))


def agents(workers):
    before = {engine: ramp_score(BASELINE, engine) for engine in ENGINES}
    print(f"The baseline scores {before}")
    header("Agent", "Gain on MuJoCo, m", "The same kicks on PyBullet", "CPU s")
    for agent in AGENTS:
        jobs = [{"agent": agent, "seed": seed} for seed in FRESH_RUNS]
        policies, cpu_seconds = zip(*each(trained, jobs, workers), strict=True)
        cells = []
        for engine in ENGINES:
            gains = [ramp_score(policy, engine) - before[engine] for policy in policies]
            cells.append(spread(gains, digits=2))
        row(agent, *cells, spread(cpu_seconds))


def weak(workers):
    """The baseline with its movements shrunk to a third."""
    motion = BASELINE.skill
    start_pose = motion.poses[:, :1]
    timid = BASELINE.using(Keyframes(motion.times, (motion.poses + 2 * start_pose) / 3))
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/weak.npz"
        timid.save(path)
        jobs = [{"from": path, "budget": 250, "seed": seed} for seed in FRESH_RUNS]
        after = [ramp_score(policy) for policy, _ in each(trained, jobs, workers)]
    header("Weak kick, m", "Baseline", "After 250 kicks")
    row(f"{ramp_score(timid):.2f}", f"{ramp_score(BASELINE):.2f}", spread(after, digits=2))


def scores(workers):
    """How well three ramp trials rank 100 variations of the baseline by their distance on carpet."""
    variations = 100
    trials = 3
    episodes = variations * trials
    kicks = kick_parameters(BASELINE.skill)
    steps = np.random.default_rng(0).standard_normal((variations, kicks.space.free.sum()))
    population = BASELINE.using(kicks.skill(kicks.space.values(steps).repeat(trials, axis=0)))
    ramp = roll_out(Setting(RAMP, "mujoco"), population, range(episodes))
    field = roll_out(Setting(FIELD, "mujoco"), population, range(episodes, 2 * episodes))

    on_carpet = field["distance_m"].reshape(variations, trials).mean(axis=1)
    header("Ramp score", "Pearson", "Spearman")
    for name in ("distance_m", "mark_m", "return_time_s"):
        on_ramp = ramp[name].reshape(variations, trials).mean(axis=1)
        pearson = stats.pearsonr(on_ramp, on_carpet).statistic
        spearman = stats.spearmanr(on_ramp, on_carpet).statistic
        row(name, f"{pearson:.2f}", f"{spearman:.2f}")


def fleet(workers):
    kicks_each = 30
    header("Engine", "Kick", "Distance, m", "Passes, %", "Stalled, s")
    for engine, name in product(ENGINES, ("aibo-kick-baseline", "aibo-kick")):
        policy = kickabout.load_policy(name)
        robots = []
        for specimen in range(1000, 1010):
            seeds = range(specimen * kicks_each, (specimen + 1) * kicks_each)
            robots.append(roll_out(Setting(FIELD, engine, specimen), policy, seeds))
        distances = [kicks["distance_m"].mean() for kicks in robots]
        passes = np.mean([kicks["is_success"] for kicks in robots])
        stalled = np.mean([kicks["stall_s"] for kicks in robots])
        distance = f"{np.mean(distances):.2f} ({min(distances):.2f} to {max(distances):.2f})"
        row(engine, name, distance, f"{100 * passes:.0f}", f"{stalled:.2f}")


def miss_as_shipped(name, engine):
    """About one kick in ten is fluffed and misses by far, so the mean needs many."""
    targets = np.linspace(SHORTEST_REQUEST, LONGEST_REQUEST, 1000)
    requests = [{"target_m": target} for target in targets]
    kicks = roll_out(Setting(FIELD, engine), kickabout.load_policy(name), range(len(targets)), options=requests)
    return interval(np.abs(kicks["distance_m"] - targets))


def miss_when_calibrated(name, engine, specimen):
    result, _ = run("calibrate kick", policy=name, engine=engine, specimen=specimen, seed=7)
    return result["miss_m"]


def variable(workers):
    header("Mean miss, cm", "Engine", "Nominal, as shipped", "Nominal, after 20 kicks", "5 specimens, after 20 kicks")
    for name, engine in product(("aibo-kick-variable", "aibo-kick-baseline"), ENGINES):
        shipped = miss_as_shipped(name, engine) if name == "aibo-kick-variable" else ""
        nominal = miss_when_calibrated(name, engine, "nominal")
        specimens = [miss_when_calibrated(name, engine, specimen) for specimen in range(2000, 2005)]
        row(name, engine, shipped, f"{100 * nominal:.1f}", spread(specimens, 100))


PARTS = {part.__name__: part for part in (tune, agents, weak, scores, fleet, variable)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--workers", type=int, default=0)
    arguments = parser.parse_args()
    for name in arguments.parts:
        PARTS[name](arguments.workers)

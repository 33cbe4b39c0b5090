"""Fits aibo-kick-baseline to Hausknecht's fifty real Power Kicks, and overwrites it in this checkout.

His angles were never published. So a head kick is sketched here, and CMA-ES moves it until the places where the nominal
robot's ball stops are spread as his were. Run it again only when the physics changes: results are measured against it.
"""

import argparse
import os
from pathlib import Path

import numpy as np
from common import header, row
from scipy.stats import energy_distance

import kickabout
from kickabout.agents.optimisers import Cma
from kickabout.assets import load_robot
from kickabout.envs.rollouts import Setting, roll_out
from kickabout.experiments.kick.benchmark import HEADINGS, kick_statistics
from kickabout.experiments.kick.measured import read_kicks
from kickabout.experiments.workers import local_workers
from kickabout.seeds import FIRST_FINAL_STRANGER, fresh_seeds, training_seeds
from kickabout.sim2real.strangers.drawing import draw_stranger
from kickabout.skills.aibo.keyframes import KICK, Keyframes
from kickabout.skills.parameters import Space

FILE = Path(__file__).parent.parent / "kickabout/assets/policies/aibo-kick-baseline.mot"
REAL = "aibo-kicks/power_kick.csv"  # in KICKABOUT_DATA
FIELD = "AiboKickField-v0"
ENGINES = ("mujoco", "pybullet")

JOINTS = ("Fr:rotor", "Fr:knee", "Bk:rotor", "Bk:knee", "NECK:tilt", "NECK:nod")
SKETCH = {  # the ms that each pose takes, and then its degrees
    "Rear up on straight forelegs": (308, -1, 22, -64, 120, -2, 38),
    "Throw the forelegs out, and fall": (221, 121, 52, -88, 121, -72, -15),
    "Lunge, and bring the head down behind the ball": (250, 42, 62, -14, 41, -54, 27),
    "Flick the head up": (57, 12, 118, -18, 64, -68, 33),
}
HOLD_MS = 192
RETURN_MS = 384
STEP = (4, *[1.2] * len(JOINTS))  # of the search
DURATIONS_MS = (40, 600)
POPULATION = 10
GENERATIONS = 10
SPAN = 2.0  # m; a heading's error counts as the miss that it makes this far away


def columns_of(joint):
    return [index for index, name in enumerate(KICK.joints) if name.endswith(joint)]


def space():
    limits = np.degrees([KICK.lower, KICK.upper])[:, [columns_of(joint)[0] for joint in JOINTS]]
    low, high = np.column_stack([DURATIONS_MS, np.trunc(limits)])
    start = np.clip(list(SKETCH.values()), low, high)
    return Space(start.ravel(), *(np.tile(each, len(SKETCH)).astype(float) for each in (STEP, low, high)))


def keyframes(values):
    """The label, the time in ms and the degrees of each pose, in whole numbers as the file has them."""
    poses = []
    time = 0
    for label, (duration, *degrees) in zip(SKETCH, np.rint(values).astype(int).reshape(len(SKETCH), -1), strict=True):
        time += duration
        poses.append((label, time, degrees))
    grab = [round(np.degrees(KICK.start[columns_of(joint)[0]])) for joint in JOINTS]
    return [*poses, ("Hold", time + HOLD_MS, degrees), ("Back to the grab", time + HOLD_MS + RETURN_MS, grab)]


def motions(population):
    times = []
    poses = np.tile(KICK.start, (len(population), len(SKETCH) + 3, 1))
    for member, values in enumerate(population):
        frames = keyframes(values)
        times.append([0, *(time / 1000 for _, time, _ in frames)])
        for index, (_, _, degrees) in enumerate(frames, start=1):
            for joint, angle in zip(JOINTS, degrees, strict=True):
                poses[member, index, columns_of(joint)] = np.radians(angle)
    return Keyframes(np.array(times), poses)


def as_text(values):
    lines = [
        "#MSq",
        "# A head kick from the grab pose. benchmarks/baseline_kick.py fits it to Hausknecht's real Power Kick.",
        "degrees",
    ]
    for label, time, degrees in keyframes(values):
        lines += [f"# {label}", f"setTime\t{time}"]
        lines += [f"{joint}\t{angle}" for joint, angle in zip(JOINTS, degrees, strict=True)]
    return "\n".join([*lines, "#END", ""])


def unlikeness(kicks, real):
    """In m. The real ones' lean to one side is left out, since a symmetric kick has none."""

    def straying(each):
        return SPAN * np.abs(np.arctan2(each["offset_m"], each["distance_m"]))

    ahead = energy_distance(kicks["distance_m"], real["distance_m"]) ** 2
    aside = energy_distance(straying(kicks), straying(real)) ** 2
    on_average = abs(kicks["distance_m"].mean() - real["distance_m"].mean())  # gains are measured against the mean
    return ahead + aside + on_average + flubs(kicks, real)


def flubs(kicks, real):
    """How far they fall short of the shortest real one. The real kick worked on ten other robots, worn as they were."""
    return 2 * np.maximum(real["distance_m"].min() - kicks["distance_m"], 0).mean() + kicks["fell"].mean()


def strangers(seeds):
    """For the episodes with these seeds, in turn."""
    robots = iter([draw_stranger(load_robot("aibo"), int(seed) % FIRST_FINAL_STRANGER) for seed in seeds])
    return lambda rng: next(robots)


TESTS = (  # of each candidate: the engine, the robots, the number of kicks, and what they cost
    ("mujoco", "nominal", 24, unlikeness),
    ("pybullet", "nominal", 24, unlikeness),
    ("mujoco", "strangers", 12, flubs),
)


def fit(real):
    rng = np.random.default_rng(0)
    kicks = space()
    optimiser = Cma(kicks, POPULATION, 1.0, rng)
    policy = kickabout.load_policy("aibo-kick-baseline")
    for generation in range(GENERATIONS):
        asked = kicks.values(optimiser.ask())
        costs = np.zeros(POPULATION)
        for engine, robots, count, cost in TESTS:
            seeds = np.tile(training_seeds(rng, count), POPULATION)
            setting = Setting(FIELD, engine, strangers(seeds) if robots == "strangers" else robots)
            played = roll_out(setting, policy.using(motions(asked.repeat(count, axis=0))), seeds)
            for member, own in enumerate(np.arange(len(seeds)).reshape(POPULATION, count)):
                costs[member] += cost({name: values[own] for name, values in played.items()}, real)
        optimiser.tell(-costs)
        print(f"Generation {generation}: {np.median(costs):.3f}", flush=True)
    (values,) = kicks.values(optimiser.mean[None])
    FILE.write_text(as_text(values))


def compare(real, workers):
    policy = kickabout.load_policy(FILE)
    header("", *HEADINGS.values())
    kicks = {engine: roll_out(Setting(FIELD, engine), policy, fresh_seeds(0, 200), workers) for engine in ENGINES}
    for label, each in ({"real": real} | kicks).items():
        row(label, *(f"{value:.3g}" for value in kick_statistics(each).values()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["fit", "compare"])
    parser.add_argument("--workers", type=int, default=0)
    options = parser.parse_args()
    real_kicks = read_kicks(Path(os.environ["KICKABOUT_DATA"], REAL))
    pool = local_workers(options.workers)
    if options.part == "fit":
        fit(real_kicks)
    compare(real_kicks, pool)

"""The Aibo's gaits and its recognition of the floor, on seeds and specimens that training never used.

`gaits` and `feel` score an adaptive walker. `inclines` and `real` score SurfaceClassifier.
`agents` compares the optimisers.
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np
from common import header, interval, row, run
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit, cross_val_score

import kickabout
from kickabout.envs.rollouts import Setting, roll_out
from kickabout.experiments.gaits.common import baseline_gait, trot_policy, with_options
from kickabout.experiments.gaits.courses import mixed_course, novel_course
from kickabout.experiments.gaits.floor_scores import ONE_SECOND, TWO_SECONDS, changes_in, walk_records
from kickabout.experiments.gaits.floor_walks import walk, with_gaps
from kickabout.experiments.gaits.walkers import Adaptive, Explorer, Oracle
from kickabout.experiments.workers import local_workers
from kickabout.models import SurfaceClassifier
from kickabout.physics.engines import FASTEST_ENGINE
from kickabout.physics.surfaces import SURFACES, read_course
from kickabout.seeds import fresh_seeds
from kickabout.skills.aibo.surface_features import READINGS, WARM_UP_CYCLES
from kickabout.skills.aibo.trot import PERIOD

RUN_SEED = 1 << 15  # whose test episodes these are; no shipped policy was chosen on them
KNOWN = list(SURFACES.values())
METHODS = ("auto", "prediction", "periodogram")
INCLINES_DEG = (-10, -5, 0, 5, 10)
WINDOW = 62  # samples in 2 s
TRAINING_WALKS_FOR_EACH_TESTED = 3


def score_gaits(skill, setting, seeds, workers):
    header("Surface", "Baseline, cm/s", "Own gait", "Gain, %", "Baseline's sway, mrad", "Own gait's", "Falls")
    for name, gait in zip(skill.surfaces, skill.gaits, strict=True):
        on_surface = with_options(setting, surface=name)
        baseline = roll_out(on_surface, trot_policy(baseline_gait()), seeds, workers)
        own = roll_out(on_surface, trot_policy(gait), seeds, workers)
        gain = (own["speed_mps"] - baseline["speed_mps"]) / baseline["speed_mps"].mean()
        row(
            name,
            interval(baseline["speed_mps"]),
            interval(own["speed_mps"]),
            interval(gain),
            interval(baseline["sway"], 1000),
            interval(own["sway"], 1000),
            own["fell"].sum(),
        )


def speeds(walks):
    return np.array([summary["speed_mps"] for summary in walks.summaries])


def print_verdicts(correct, called_unfamiliar):
    header("Changes", "Right at 1 s, %", "At 2 s", "Called unfamiliar at 2 s")
    row(
        len(correct),
        interval(correct[:, ONE_SECOND]),
        interval(correct[:, TWO_SECONDS]),
        interval(called_unfamiliar[:, TWO_SECONDS]),
    )


def score_recognition(skill, setting, seeds, workers):
    def race(title, courses, rivals):
        """Prints the speeds, and returns the changes of floor that the adaptive walker met."""
        adaptive = walk(setting, courses, Adaptive(skill), seeds, workers)
        header(title, "cm/s", "Adaptive's lead, %")
        row("adaptive", interval(speeds(adaptive)), "")
        for name, rival in rivals.items():
            rival_speeds = speeds(walk(setting, courses, rival, seeds, workers))
            lead = (speeds(adaptive) - rival_speeds) / rival_speeds.mean()
            row(name, interval(rival_speeds), interval(lead))
        return changes_in(walk_records(adaptive, seeds))

    unfamiliar = len(KNOWN)  # as a verdict
    one_gait = {f"{name} gait": Explorer(gait[None]) for name, gait in zip(skill.surfaces, skill.gaits, strict=True)}

    changes = race("Mixed courses", [mixed_course(KNOWN)] * len(seeds), one_gait | {"told": Oracle(skill.gaits)})
    print_verdicts(changes.correct, changes.verdicts == unfamiliar)

    changes = race("New floors", [novel_course(KNOWN, seed) for seed in seeds], one_gait)
    called_unfamiliar = changes.verdicts == unfamiliar
    print_verdicts(called_unfamiliar, called_unfamiliar)


def score_inclines(skill, setting, seeds, workers):
    """Each walk is another specimen, and each incline is tested on as many as there are seeds."""
    walker = Explorer(skill.gaits[[skill.surfaces.index("thin-carpet")]])
    course = read_course("thin-carpet")
    seconds = (WARM_UP_CYCLES + WINDOW) * PERIOD

    def windows_and_labels(walk_seeds):
        seeds_by_incline = walk_seeds.reshape(len(INCLINES_DEG), -1)
        samples = []
        for degrees, own_seeds in zip(INCLINES_DEG, seeds_by_incline, strict=True):
            on_incline = with_options(setting, incline_deg=degrees, seconds=seconds)
            samples.append(walk(on_incline, [course] * len(own_seeds), walker, own_seeds, workers).samples)
        windows = with_gaps(np.concatenate(samples))[:, WARM_UP_CYCLES:]
        return windows, np.repeat(INCLINES_DEG, seeds_by_incline.shape[1])

    tested = len(seeds) * len(INCLINES_DEG)
    all_seeds = fresh_seeds(RUN_SEED, (1 + TRAINING_WALKS_FOR_EACH_TESTED) * tested)
    test_windows, test_labels = windows_and_labels(all_seeds[:tested])
    training_windows, training_labels = windows_and_labels(all_seeds[tested:])
    header("Method", "Right, %", "CPU s to fit")
    for method in METHODS:
        began = time.process_time()
        model = SurfaceClassifier(method, commands=READINGS).fit(training_windows, training_labels)
        correct = model.predict(test_windows) == test_labels
        row(method, interval(correct), f"{time.process_time() - began:.0f}")


def score_real_recordings():
    """The test halves are not at hand, so this cross-validates the training halves, choice of settings included."""
    splits = {
        "5 folds": StratifiedKFold(5, shuffle=True, random_state=1),
        "8 series teach, 6 times": StratifiedShuffleSplit(6, train_size=8, random_state=1),
    }
    header("Set", "Method", *splits)
    for name in ("surface1", "surface2"):
        path = Path(os.environ["KICKABOUT_DATA"], "aibo-surface", f"{name}_train.csv")
        table = np.loadtxt(path, delimiter=",", skiprows=1)
        labels = table[:, 0]
        series = table[:, 1:]
        for method in METHODS:
            cells = []
            for split in splits.values():
                scores = cross_val_score(SurfaceClassifier(method), series, labels, cv=split)
                cells.append(f"{100 * scores.mean():.1f} (sd {100 * scores.std():.1f})")
            row(name, method, *cells)


def compare_agents():
    header("Agent", "Baseline, cm/s", "After 1000 episodes", "Sway, mrad", "CPU s")
    small = {"engine": FASTEST_ENGINE, "surface": ["thin-carpet"], "walks": 4, "test_episodes": 6}
    for agent in ("genetic", "cma", "policy-gradient"):
        result, _ = run("train gaits", agent=agent, budget=1000, **small)
        (gait,) = result["gaits"]
        row(
            agent,
            f"{100 * gait['baseline_speed_mps']:.1f}",
            f"{100 * gait['speed_mps']:.1f}",
            f"{1000 * gait['sway']:.0f}",
            f"{result['cpu_s']:.0f}",
        )


PARTS_WITH_A_WALKER = {"gaits": score_gaits, "feel": score_recognition, "inclines": score_inclines}
OTHER_PARTS = {"real": score_real_recordings, "agents": compare_agents}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=[*PARTS_WITH_A_WALKER, *OTHER_PARTS])
    parser.add_argument("--policy", default="aibo-walk-adaptive", help="trained on the four shipped surfaces")
    parser.add_argument("--engine", default=FASTEST_ENGINE)
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--workers", type=int, default=0)
    options = parser.parse_args()
    if options.part in OTHER_PARTS:
        OTHER_PARTS[options.part]()
    else:
        skill = kickabout.load_policy(options.policy).skill
        setting = Setting("AiboWalk-v0", options.engine, "random")
        seeds = fresh_seeds(RUN_SEED, options.episodes)
        PARTS_WITH_A_WALKER[options.part](skill, setting, seeds, local_workers(options.workers))
    print(f"\nCPU time of this process: {time.process_time():.0f} s")


if __name__ == "__main__":
    main()

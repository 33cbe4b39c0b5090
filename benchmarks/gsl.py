"""Grounded simulation learning on strangers, with the defaults of `kickabout gsl` but for the method.

Development uses the strangers under 100. Those from 10,000 on have troubles that are set aside for final scores.
"""

import argparse
from functools import partial

import numpy as np
from common import each, header, row, run

from kickabout.experiments.gsl.options import ENV
from kickabout.physics.engines import ENGINES, FASTEST_ENGINE
from kickabout.sim2real.grounding.grounder import METHODS
from kickabout.sim2real.strangers.trials import Stranger

FRESH_WALKS = 20
CM = 100  # in a metre


def learn_on(method, seed):
    """The run's result, with the truth about its gait on walks that the learner never saw."""
    result, policy = run("gsl", robot=f"stranger:{seed}", seed=seed, method=method)
    stranger = Stranger(ENV, seed, ENGINES[FASTEST_ENGINE].other)
    walks = [stranger.trial(policy, number) for number in range(FRESH_WALKS)]
    result["fresh_mps"] = np.mean([0.0 if walk.fell else walk.value for walk in walks])
    result["upright"] = sum(not walk.fell for walk in walks)
    return result


def report(method, seed, result):
    speeds = (result[name] or np.nan for name in ("baseline_speed_mps", "predicted_speed_mps", "fresh_mps"))
    joint_errors = (np.mean(result.get(f"{name}_joint_errors_rad", np.nan)) for name in ("ungrounded", "grounded"))
    row(
        method,
        seed,
        *(f"{CM * speed:.1f}" for speed in speeds),
        result["upright"],
        result["robot_trials"],
        result["robot_falls"],
        f"{result['cpu_s'] / 60:.1f}",
        "{:.0f} to {:.0f}".format(*(1000 * error for error in joint_errors)),
        "; ".join(result.get("findings") or []),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=["fit-randomise", "randomise"])
    parser.add_argument("--strangers", type=int, nargs="+", default=[100, 101, 102])
    parser.add_argument("--workers", type=int, default=0)
    options = parser.parse_args()
    speeds = "Start, cm/s", "Predicted", f"{FRESH_WALKS} fresh walks"
    header("Method", "Stranger", *speeds, "Upright", "Trials", "Falls", "CPU min", "Joint error, mrad", "Findings")
    for method in options.methods:
        results = each(partial(learn_on, method), options.strangers, options.workers)
        for seed, result in zip(options.strangers, results, strict=True):
            report(method, seed, result)


if __name__ == "__main__":
    main()

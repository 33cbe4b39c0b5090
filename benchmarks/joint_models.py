"""Every kind of joint model on the real Go1 and Feetech recordings, as a Markdown table.

KICKABOUT_DATA=folder python benchmarks/joint_models.py [--seeds 3] [--kinds network servo]
"""

import argparse
import os
import sys
import time
import timeit
from pathlib import Path

import numpy as np

from kickabout.models.joint_model import KINDS, JointModel
from kickabout.sim2real.joint_fit import fit_joint_model, score
from kickabout.sim2real.logs import JointLog, read_logs


def splits(data: Path) -> dict[str, list[tuple[JointLog, JointLog]]]:
    """Logs to fit and to score. A data set with several pairs gets one model for each, errors pooled."""
    go1, feetech = data / "go1-walk", data / "feetech-pendulum"
    walks = read_logs([go1 / "run_x0.25.csv", go1 / "run_x1.25.csv"], rate_hz=50)
    return {
        "Go1": [(walks, read_logs(go1 / "run_x0.5.csv", rate_hz=50))],
        "Feetech": [
            (read_logs(feetech / f"kp{gain}_fit.csv"), read_logs(feetech / f"kp{gain}_score.csv")) for gain in (16, 32)
        ],
    }


def pooled_mrad(scores: list[dict], key: str) -> float:
    return 1000 * float(np.sqrt(np.mean([result[key] ** 2 for result in scores])))


def predict_us(model: JointModel, rows: int) -> float:
    history = np.random.default_rng(0).normal(0, 0.1, (2, rows, model.past, len(model.joints)))
    return min(timeit.repeat(lambda: model.predict(*history), number=50, repeat=5)) / 50 * 1e6


def measure(pairs: list[tuple[JointLog, JointLog]], kind: str, seeds: int) -> str:
    free, one_step, seconds = [], [], []
    for seed in range(seeds):
        start = time.process_time()
        models = [fit_joint_model(fit, kind, seed) for fit, _ in pairs]
        seconds.append((time.process_time() - start) / len(pairs))
        scores = [score(model, test) for model, (_, test) in zip(models, pairs, strict=True)]
        free.append(pooled_mrad(scores, "free_run_rmse_rad"))
        one_step.append(pooled_mrad(scores, "one_step_rmse_rad"))
    spread = f" ({min(free):.1f}-{max(free):.1f})" if seeds > 1 else ""
    return (
        f"{np.mean(free):.1f}{spread} | {np.mean(one_step):.1f} | {np.median(seconds):.1f} | "
        f"{predict_us(models[0], 1):.0f} / {predict_us(models[0], 256):.0f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="for the network; the others use no seed")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    args = parser.parse_args()
    data = Path(os.environ.get("KICKABOUT_DATA", ""))
    if not (data / "go1-walk").is_dir():
        sys.exit("Set KICKABOUT_DATA to the folder that holds go1-walk and feetech-pendulum.")
    print("| Data | Model | 0.5 s free run, mrad | One step, mrad | Fit, CPU s | Predict 1 / 256 rows, µs |")
    print("| --- " * 6 + "|")
    for name, pairs in splits(data).items():
        scores = [score(fit_joint_model(fit, "arx"), test) for fit, test in pairs]
        for guess, free, one_step in (
            ("command", "command_rmse_rad", "command_rmse_rad"),
            ("previous angle", "previous_angle_free_run_rmse_rad", "previous_angle_rmse_rad"),
        ):
            errors = f"{pooled_mrad(scores, free):.1f} | {pooled_mrad(scores, one_step):.1f}"
            print(f"| {name} | angle = {guess} | {errors} | | |")
        for kind in args.kinds:
            row = measure(pairs, kind, args.seeds if kind == "network" else 1)
            print(f"| {name} | `{kind}` | {row} |", flush=True)


if __name__ == "__main__":
    main()

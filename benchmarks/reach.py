"""Learned against analytic inverse kinematics on robots with encoder offsets, as a Markdown table.

python benchmarks/reach.py [--env AiboReach-v0] [--specimens 5] [--engine mujoco] [--posture-weight 0.3]

Each specimen babbles for five minutes and tracks for one. Specimens below 100 were used to choose the settings.
"""

import argparse

import numpy as np
from common import header, row, run, spread

ERRORS = {
    "error_m": "Learned, mm",
    "babbled_error_m": "After babbling alone",
    "jacobian_error_m": "Pseudo-inverse",
    "jacobian_camera_error_m": "With the camera",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="NaoReach-v0")
    parser.add_argument("--engine", default="mujoco")
    parser.add_argument("--specimens", type=int, default=5)
    parser.add_argument("--posture-weight", type=float, default=0.3)
    parser.add_argument("--test-episodes", type=int, default=6)
    options = vars(parser.parse_args())
    header("Specimen", *ERRORS.values(), "Learned / pseudo-inverse", "Other engine", "From the posture, rad", "CPU s")
    table = []
    for specimen in range(100, 100 + options.pop("specimens")):
        result, _ = run("train reach", specimen=specimen, seed=specimen, **options)
        figures = [1000 * result[key] for key in ERRORS]
        figures += [figures[0] / figures[2], -result["other_engine_score"], result["posture_rad"], result["cpu_s"]]
        row(specimen, *(f"{figure:.2f}" for figure in figures))
        table.append(figures)
    row("Median", *(spread(column, digits=2) for column in np.transpose(table)))


if __name__ == "__main__":
    main()

"""Writing a joint log as CSV, whole or line by line."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from kickabout.files import write_atomically
from kickabout.sim2real.logs.joint_log import JointLog


def log_header(joints: Sequence[str]) -> str:
    """The first line of a log, with its newline."""
    names = [f"{side}_{joint}_rad" for side in ("cmd", "meas") for joint in joints]
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(["run", "t_s", *names])
    return line.getvalue()


def log_row(run_index: int, seconds: float, commands: ArrayLike, angles: ArrayLike) -> str:
    """One frame, with its newline. It has every digit, so that `read_logs` gives the same numbers back."""
    radians = np.concatenate([commands, angles], dtype=float).tolist()
    return f"{run_index},{seconds:.12g},{','.join(map(repr, radians))}\n"


def write_log(path: str | Path, log: JointLog) -> None:
    lines = [log_header(log.joints)]
    for index, run in enumerate(log.runs):
        for frame in range(len(run)):
            lines.append(log_row(index, frame * log.dt, run.commands[frame], run.angles[frame]))
    write_atomically(path, "".join(lines))

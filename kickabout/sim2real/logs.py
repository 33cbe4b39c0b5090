"""Joint logs: commanded and measured angles on a regular clock, read from and written to CSV."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import median_filter

from kickabout.errors import InputError
from kickabout.files import write_atomically
from kickabout.sim2real.tables import Table, check_size, read_table

UNNAMED_JOINT = "joint"  # for a log with just cmd_rad and meas_rad
RATE_TOLERANCE = 0.03  # rates this close, as a fraction, count as the same
MAX_FILLED_FRAMES = 3  # a longer gap splits the run
_MAX_ANGLE_RAD = 7.0  # a full turn, with a margin
_MAX_SPEED_RAD_S = 20.0  # about three times a Nao's fastest joint
_MAX_DT_S = 0.5

_ANGLE = re.compile(r"(cmd|meas)[_ -](?:(.+)[_ -])?[(\[]?(rad|deg)[)\]]?", re.IGNORECASE).fullmatch
_CLOCK = re.compile(r"t[_ -][(\[]?s[)\]]?", re.IGNORECASE).fullmatch


@dataclass(frozen=True)
class Run:
    """An unbroken recording. The angle of row t is sensed first, then the command of row t is sent."""

    commands: np.ndarray  # (frames, joints), rad
    angles: np.ndarray  # (frames, joints), rad

    def __post_init__(self) -> None:
        for name in ("commands", "angles"):
            object.__setattr__(self, name, np.ascontiguousarray(getattr(self, name), float))
        if self.angles.ndim != 2 or self.commands.shape != self.angles.shape:
            raise InputError(
                f"A run needs commands and angles of one shape (frames, joints), "
                f"not {self.commands.shape} and {self.angles.shape}."
            )
        if not (np.isfinite(self.commands).all() and np.isfinite(self.angles).all()):
            raise InputError("A run's commands and angles must be finite.")

    def __len__(self) -> int:
        return len(self.angles)

    def __getitem__(self, frames: slice) -> "Run":
        return Run(self.commands[frames], self.angles[frames])


@dataclass(frozen=True)
class JointLog:
    joints: tuple[str, ...]
    dt: float  # s
    runs: tuple[Run, ...]
    bad_reads: int = 0  # angles that reading replaced
    filled_frames: int = 0  # dropped frames that reading filled in

    def __post_init__(self) -> None:
        if not 0 < self.dt < math.inf:
            raise InputError(f"A log's dt must be a positive number of seconds, not {self.dt}.")
        if not self.joints or len({name.lower() for name in self.joints}) < len(self.joints):
            raise InputError("A log needs at least one joint, and a different name for each.")
        if any(run.angles.shape[1] != len(self.joints) for run in self.runs):
            raise InputError(f"Every run needs one column for each of the log's {len(self.joints)} joints.")

    @property
    def frames(self) -> int:
        return sum(len(run) for run in self.runs)

    def select(self, joints: Sequence[str]) -> "JointLog":
        """The same log with these joints in this order, matched by name in any letter case."""
        if tuple(joints) == self.joints:
            return self
        index = {name.lower(): column for column, name in enumerate(self.joints)}
        for name in joints:
            if name.lower() not in index:
                raise InputError(f"The log has no joint {name!r}; it has {', '.join(self.joints)}.")
        columns = [index[name.lower()] for name in joints]
        runs = tuple(Run(run.commands[:, columns], run.angles[:, columns]) for run in self.runs)
        return replace(self, joints=tuple(joints), runs=runs)


def same_rate(dt: float, other_dt: float) -> bool:
    return math.isclose(dt, other_dt, rel_tol=RATE_TOLERANCE)


def read_logs(paths: str | Path | Iterable[str | Path], rate_hz: float | None = None) -> JointLog:
    """Read one or more CSV files of the same joints. `rate_hz` is for files with no `t_s` column."""
    files = [paths] if isinstance(paths, str | Path) else list(paths)
    if not files:
        raise InputError("No log file was given.")
    if rate_hz is not None and not 1 / _MAX_DT_S <= rate_hz < math.inf:
        raise InputError(f"--rate must be at least {1 / _MAX_DT_S:g} Hz and finite, not {rate_hz:g}.")
    check_size(files)
    logs = [_read_log(path, rate_hz) for path in files]
    first = logs[0]
    for path, log in zip(files, logs, strict=True):
        odd = {name.lower() for name in log.joints} ^ {name.lower() for name in first.joints}
        if odd:
            name = next(name for name in log.joints + first.joints if name.lower() in odd)
            raise InputError(f"Joint {name!r} is in only one of {files[0]} and {path}.")
        if not same_rate(log.dt, first.dt):
            raise InputError(f"{path} runs at {1 / log.dt:.4g} Hz but {files[0]} at {1 / first.dt:.4g} Hz.")
    return JointLog(
        first.joints,
        first.dt,
        tuple(run for log in logs for run in log.select(first.joints).runs),
        sum(log.bad_reads for log in logs),
        sum(log.filled_frames for log in logs),
    )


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


def _read_log(path: str | Path, rate_hz: float | None) -> JointLog:
    table = read_table(
        path,
        is_number=lambda name: _ANGLE(name) or _CLOCK(name),
        is_label=lambda name: name.lower() == "run",
        expected="columns named cmd_<joint>_rad and meas_<joint>_rad (or _deg)",
    )
    joints, columns, clock = _match_columns(path, table.names)
    names = [table.names[column] for column in columns]
    values = table.numbers[:, columns]  # commands, then angles
    values *= [math.pi / 180 if "deg" in name[-4:].lower() else 1.0 for name in names]
    if clock is not None:
        times = table.numbers[:, clock]
    elif rate_hz is not None:
        times = np.arange(len(values)) / rate_hz
    else:
        raise InputError(f"{path} has no t_s column, so give its frame rate with --rate HZ.")

    # A row with an empty cell is a dropped frame.
    present = np.isfinite(table.numbers)
    complete = present.all(axis=1)
    if complete.mean() < 0.5:
        raise InputError(f"{path} has no number for {table.names[present.sum(0).argmin()]} in too many rows.")
    groups = [rows[complete[rows]] for rows in _labelled_runs(table, clock is not None)]
    groups = [part for rows in groups if len(rows) for part in _split_at_restarts(path, table, times, rows)]
    if clock is None and rate_hz is not None:
        dt = 1 / rate_hz
        frames = [rows - rows[0] for rows in groups]
    else:
        dt, frames = _read_clock(path, [times[rows] for rows in groups], [table.lines[r[0]] for r in groups])
        if rate_hz is not None and not same_rate(dt, 1 / rate_hz):
            raise InputError(f"The clock of {path} runs at {1 / dt:.4g} Hz, not at --rate {rate_hz:g}.")

    runs, bad_reads, filled = [], 0, 0
    for rows, ticks in zip(groups, frames, strict=True):
        gaps = np.flatnonzero(np.diff(ticks) > MAX_FILLED_FRAMES + 1) + 1
        for part, part_ticks in zip(np.split(rows, gaps), np.split(ticks, gaps), strict=True):
            block = values[part]
            bad_reads += _repair_bad_reads(block[:, len(joints) :], part_ticks, dt)
            _check_range(path, names, block, table.lines[part])
            runs.append(_fill_frames(block[:, : len(joints)], block[:, len(joints) :], part_ticks))
            filled += len(runs[-1]) - len(part)
    _check_same_unit(path, names, runs)
    return JointLog(joints, dt, tuple(runs), bad_reads, filled)


def _match_columns(path: str | Path, names: Sequence[str]) -> tuple[tuple[str, ...], list[int], int | None]:
    """The joints, their command columns followed by their angle columns, and the clock's column."""
    found: dict[tuple[str, str], int] = {}
    joints: dict[str, str] = {}
    for column, name in enumerate(names):
        key = ("t_s", "")
        if match := _ANGLE(name):
            joint = match[2] or UNNAMED_JOINT
            joints.setdefault(joint.lower(), joint)
            key = (match[1].lower(), joint.lower())
        if key in found:
            raise InputError(f"{path} has two columns for one quantity: {names[found[key]]} and {name}.")
        found[key] = column
    if not joints:
        raise InputError(f"{path} has no columns named cmd_<joint>_rad and meas_<joint>_rad (or _deg).")
    for side, other in (("cmd", "meas"), ("meas", "cmd")):
        for joint in joints:
            if (side, joint) not in found:
                raise InputError(f"{path} has {names[found[other, joint]]} but no {side} column to match it.")
    columns = [found[side, joint] for side in ("cmd", "meas") for joint in joints]
    return tuple(joints.values()), columns, found.get(("t_s", ""))


def _labelled_runs(table: Table, has_clock: bool) -> list[np.ndarray]:
    """Row numbers for each value of the `run` column. An empty cell continues the run above."""
    ids = np.zeros(len(table.lines), int)
    seen: dict[str, int] = {}
    for row, label in enumerate(next(iter(table.labels.values()), [])):
        ids[row] = seen.setdefault(label.lower(), len(seen)) if label else ids[row - 1]
    # Only a clock can show that rows far apart in the file follow one another.
    rows = np.argsort(ids, kind="stable") if has_clock else np.arange(len(ids))
    return np.split(rows, np.flatnonzero(np.diff(ids[rows])) + 1)


def _split_at_restarts(path: str | Path, table: Table, times: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """Drop rows that were written twice, and begin a new run where the clock starts again."""
    ties = np.flatnonzero(np.diff(times[rows]) == 0) + 1
    rows = np.delete(rows, ties[(table.numbers[rows[ties]] == table.numbers[rows[ties - 1]]).all(axis=1)])
    t = times[rows]
    restarts = np.flatnonzero(np.diff(t) <= 0) + 1
    for start, at in zip([0, *restarts], restarts, strict=False):
        if at - start < 3 or t[at] > (t[start] + t[at - 1]) / 2:
            raise InputError(
                f"{path}, line {table.lines[rows[at]]}: t_s goes from {t[at - 1]:.12g} to {t[at]:.12g}, "
                "but it must rise from row to row within a run."
            )
    return np.split(rows, restarts)


def _read_clock(path: str | Path, times: list[np.ndarray], first_lines: list[int]) -> tuple[float, list[np.ndarray]]:
    """The frame period, and each row's frame number within its run."""
    steps = np.concatenate([np.diff(t) for t in times])
    if not len(steps):
        raise InputError(f"{path} has no run with two rows, so its frame rate is unknown.")
    dt = float(np.quantile(steps, 0.5, method="lower"))
    if dt > _MAX_DT_S:
        raise InputError(f"The rows of {path} are {dt:g} s apart; t_s must be in seconds.")
    for t, line in zip(times, first_lines, strict=True):
        own = float(np.median(np.diff(t))) if len(t) > 30 else dt
        if not math.isclose(own, dt, rel_tol=0.2):
            raise InputError(f"{path}, line {line}: a run at {1 / own:.4g} Hz in a log at {1 / dt:.4g} Hz.")
    for _ in range(2):  # the second pass counts frames with the better period
        # A late stamp is made up by the next one, but a dropped frame delays all that follow.
        lags = [median_filter((t - t[0]) / dt - np.arange(len(t)), 5, mode="nearest") for t in times]
        counts = [1 + np.clip(np.rint(np.diff(lag)), 0, 1e9).astype(int) for lag in lags]
        joined = np.concatenate(counts)
        short = joined <= MAX_FILLED_FRAMES + 1
        dt = float(f"{steps[short].sum() / joined[short].sum():.10g}")
    return dt, [np.concatenate([[0], np.cumsum(count)]) for count in counts]


def _repair_bad_reads(angles: np.ndarray, ticks: np.ndarray, dt: float) -> int:
    """Interpolate, in place, over up to three frames that jump away faster than the joint can move."""
    if len(angles) < 7:
        return 0
    repaired = 0
    for angle in angles.T:
        usual_step = np.quantile(np.abs(np.diff(angle)), 0.75)
        limit = max(0.1, _MAX_SPEED_RAD_S * dt, 10 * usual_step)
        bad = np.abs(angle - median_filter(angle, 7, mode="mirror")) > limit
        if bad.any():
            angle[bad] = np.interp(ticks[bad], ticks[~bad], angle[~bad])
            repaired += int(bad.sum())
    return repaired


def _check_range(path: str | Path, names: list[str], values: np.ndarray, lines: np.ndarray) -> None:
    beyond = np.abs(values) > _MAX_ANGLE_RAD
    if beyond.any():
        row, column = np.unravel_index(beyond.argmax(), beyond.shape)
        name, value = names[column], values[row, column]
        where = f"{path}, line {lines[row]}: {name} is"
        if "deg" in name[-4:].lower():
            raise InputError(f"{where} {math.degrees(value):g}, more than a full turn.")
        raise InputError(f"{where} {value:g}, more than a full turn; if it holds degrees, end its name in _deg.")


def _check_same_unit(path: str | Path, names: list[str], runs: list[Run]) -> None:
    """Catch small angles in degrees: command and angle move together, but one about 57 times as far."""
    joints = len(names) // 2
    for joint in range(joints):
        command = np.concatenate([run.commands[:, joint] for run in runs])
        angle = np.concatenate([run.angles[:, joint] for run in runs])
        small, large = sorted([command.std(), angle.std()])
        if len(angle) > 30 and small > 2e-3 and large > 35 * small and np.corrcoef(command, angle)[0, 1] > 0.8:
            raise InputError(
                f"In {path}, {names[joint]} and {names[joints + joint]} differ {large / small:.0f}-fold "
                "in size; end the name of a column in _deg if it holds degrees and in _rad if radians."
            )


def _fill_frames(commands: np.ndarray, angles: np.ndarray, ticks: np.ndarray) -> Run:
    every = np.arange(ticks[0], ticks[-1] + 1)
    if len(every) == len(ticks):
        return Run(commands, angles)
    held = commands[np.searchsorted(ticks, every, side="right") - 1]  # a servo keeps its last target
    return Run(held, np.column_stack([np.interp(every, ticks, angle) for angle in angles.T]))

"""Reading joint logs from CSV."""

import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from kickabout.errors import InputError
from kickabout.sim2real.logs.angles import check_units, mend
from kickabout.sim2real.logs.clock import Stretch, place_numbered_rows, place_rows
from kickabout.sim2real.logs.joint_log import JointLog, Run, same_rate
from kickabout.sim2real.logs.stamps import MAX_DT_S, read_frame_numbers, read_stamps
from kickabout.sim2real.logs.table import LogTable, read_log_table
from kickabout.sim2real.tables.header import listed
from kickabout.sim2real.tables.numbers import is_missing
from kickabout.sim2real.tables.sheet import check_size

_ON_WORDS = {"true", "on", "yes", "wahr", "vrai", "verdadero"}  # a spreadsheet translates TRUE and FALSE
_OFF_WORDS = {"false", "off", "no", "falsch", "faux", "falso"}
_LARGEST_READING = 1e30  # beyond this, a number is a driver's way to say that it has none


def read_logs(paths: str | Path | Iterable[str | Path], rate_hz: float | None = None) -> JointLog:
    """Read one or more CSV files of the same joints. `rate_hz` is for files with no clock column."""
    files = [paths] if isinstance(paths, str | Path) else list(paths)
    if not files:
        raise InputError("No log file was given.")
    if rate_hz is not None and not 1 / MAX_DT_S <= rate_hz < math.inf:
        raise InputError(f"--rate must be at least {1 / MAX_DT_S:g} Hz and finite, not {rate_hz:g}.")
    check_size(files)
    logs = [_read_log(path, rate_hz) for path in files]
    first = logs[0]
    for path, log in zip(files, logs, strict=True):
        odd = {name.lower() for name in log.joints} ^ {name.lower() for name in first.joints}
        if odd:
            name = next(name for name in log.joints + first.joints if name.lower() in odd)
            raise InputError(f"Joint {name!r} is in only one of {files[0]} and {path}; use logs of the same joints.")
        if not same_rate(log.dt, first.dt):
            raise InputError(
                f"{path} runs at {1 / log.dt:.4g} Hz but {files[0]} at {1 / first.dt:.4g} Hz; use logs of one rate."
            )
    return JointLog(
        first.joints,
        first.dt,
        tuple(run for log in logs for run in log.select(first.joints).runs),
        bad_reads=sum(log.bad_reads for log in logs),
        filled_frames=sum(log.filled_frames for log in logs),
        resampled_frames=sum(log.resampled_frames for log in logs),
        undriven_frames=sum(log.undriven_frames for log in logs),
    )


def _read_log(path: str | Path, rate_hz: float | None) -> JointLog:
    table = read_log_table(path)
    stamps = read_stamps(table, rate_hz)
    times = read_frame_numbers(table) if stamps is None else stamps
    driven = _driven_rows(table)
    usable = driven & _complete_rows(table, times, driven)
    groups = []
    for rows in _labelled_runs(table, has_clock=stamps is not None):
        # However short the time that a motor was off, no frame is filled in across it.
        for part in np.split(rows, np.flatnonzero(np.diff(driven[rows])) + 1):
            if usable[part].any():
                groups.append(part[usable[part]])
    if stamps is not None:
        dt, stretches = place_rows(table, stamps, groups, rate_hz)
    else:
        assert rate_hz is not None  # or read_stamps would have asked for it
        dt = 1 / rate_hz
        stretches = place_numbered_rows(times, groups)

    runs = []
    bad_reads = 0
    filled = 0
    resampled = 0
    for stretch in stretches:
        mended, repaired = mend(table, stretch.rows, stretch.ticks, dt)
        run = _on_every_frame(mended, stretch)
        runs.append(run)
        bad_reads += repaired
        if stretch.off_rate:
            resampled += len(run)
        else:
            filled += len(run) - len(mended)
    check_units(table, runs)
    return JointLog(table.columns.joints, dt, tuple(runs), bad_reads, filled, resampled, int(np.sum(~driven)))


def _driven_rows(table: LogTable) -> np.ndarray:
    """Whether every motor is on, in each row. An empty cell leaves its switch as it was."""
    driven = np.ones(len(table.lines), bool)
    for column in table.columns.switches:
        states: dict[str, bool | None] = {}
        is_on = True
        for row, cell in enumerate(table.texts[column]):
            if cell not in states:
                states[cell] = _switch_state(table, column, row)
            if (state := states[cell]) is not None:
                is_on = state
            if not is_on:
                driven[row] = False
        if not driven.any():
            raise InputError(
                f"{table.path} has no row with every motor on, going by {table.header[column]}; "
                "remove the columns of joints that were not driven, or record again."
            )
    return driven


def _switch_state(table: LogTable, column: int, row: int) -> bool | None:
    cell = table.texts[column][row].strip().lower()
    if is_missing(cell) or cell == "nan":
        return None
    if cell in _ON_WORDS or cell in _OFF_WORDS:
        return cell in _ON_WORDS
    try:
        return float(cell.replace(",", ".")) > 0
    except ValueError:
        raise InputError(
            f"{table.path}, line {table.lines[row]}: {cell[:40]!r} in {table.header[column]} is neither on nor off; "
            "write 1 or 0."
        ) from None


def _complete_rows(table: LogTable, times: np.ndarray, driven: np.ndarray) -> np.ndarray:
    """Whether each row has all of its numbers. One that has not is a dropped frame."""
    present = np.column_stack([np.abs(table.radians) < _LARGEST_READING, np.isfinite(times)])
    complete = np.asarray(present.all(axis=1))
    if complete[driven].mean() >= 0.5:
        return complete
    counts = present[driven].sum(axis=0)
    if counts.min() > 1 and complete.sum() < counts.min() / 2:
        raise InputError(
            f"{table.path} holds {listed(table.names)} in separate rows, as a log by topic does; "
            "merge them into one row for each frame."
        )
    name = [*table.names, "its clock"][counts.argmin()]
    raise InputError(f"{table.path} has no number for {name} in too many rows; fill them in, or remove the column.")


def _labelled_runs(table: LogTable, has_clock: bool) -> list[np.ndarray]:
    """Row numbers for each value of the `run` column, in each of the files that were joined to make this one."""
    files = np.searchsorted(table.repeated_headers, table.lines)
    ids = files.copy()
    if table.columns.run is not None:
        seen: dict[tuple[int, str], int] = {}
        label = ""
        for row, (file, cell) in enumerate(zip(files.tolist(), table.texts[table.columns.run], strict=True)):
            label = cell.strip().lower() or label  # an empty cell continues the run above
            ids[row] = seen.setdefault((file, label), len(seen))
    # Only a clock can show that rows far apart in the file follow one another.
    rows = np.argsort(ids, kind="stable") if has_clock else np.arange(len(ids))
    return np.split(rows, np.flatnonzero(np.diff(ids[rows])) + 1)


def _on_every_frame(run: Run, stretch: Stretch) -> Run:
    """Fill in dropped frames, or resample rows that keep another rate."""
    ticks = stretch.ticks
    every = np.arange(ticks[0], ticks[-1] + 1e-3)  # the margin keeps a last frame that rounding would lose
    if len(every) == len(ticks) and not stretch.off_rate:
        return run

    def interpolated(values: np.ndarray) -> np.ndarray:
        return np.column_stack([np.interp(every, ticks, column) for column in values.T])

    if stretch.off_rate:  # holding a command until the next new frame would add to the joint's delay
        return Run(interpolated(run.commands), interpolated(run.angles))
    held = run.commands[np.searchsorted(ticks, every, side="right") - 1]  # a servo keeps its last target
    return Run(held, interpolated(run.angles))

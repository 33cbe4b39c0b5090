"""From the stamps of a log's rows to its frame period, and to each row's place on a regular clock."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d

from kickabout.errors import InputError
from kickabout.sim2real.logs.joint_log import RATE_TOLERANCE, same_rate
from kickabout.sim2real.logs.rounding import hidden_drops, rounding_of
from kickabout.sim2real.logs.stamps import MAX_DT_S
from kickabout.sim2real.logs.table import LogTable

MAX_FILLED_FRAMES = 3  # a longer gap splits the run
_MIN_DT_S = 1e-4  # five times as fast as the fastest servo buses
_WINDOW_FRAMES = 50  # the rate is judged over this many, so that jitter averages out
_LONG_WINDOW_FRAMES = 300
_RATE_CHANGE = 0.05  # as a fraction; a loop that sleeps between frames wanders by less
_MAX_FRAMES_PER_STAMP = 12  # coarser stamps hide dropped frames and the rate


@dataclass(frozen=True)
class Stretch:
    """Rows with no long gap between them."""

    rows: np.ndarray
    ticks: np.ndarray  # the time of each, in frames; whole numbers unless `off_rate`
    off_rate: bool = False  # the rows do not keep the log's rate, and must be resampled


def place_rows(
    table: LogTable, times: np.ndarray, groups: list[np.ndarray], rate_hz: float | None
) -> tuple[float, list[Stretch]]:
    """The frame period (s), and the rows of `groups` in stretches. `times` has a stamp for every row of the table."""
    angles = table.radians[:, len(table.columns.joints) :]
    rising = [part for rows in groups for part in np.split(rows, np.flatnonzero(np.diff(times[rows]) < 0) + 1)]
    rounding = rounding_of([times[rows] for rows in rising], [angles[rows] for rows in rising])
    groups = [part for rows in groups for part in _split_at_restarts(table, times, rows, bool(rounding))]
    stamps = [times[rows] for rows in groups]
    if not rounding:
        _check_no_bursts(table, stamps)
    usual_dt = _usual_period(table, stamps, rounding)
    if rounding > _MAX_FRAMES_PER_STAMP * usual_dt:
        return _place_by_rate(table, stamps, groups, rounding, usual_dt, rate_hz)
    _check_rates(table, stamps, groups, usual_dt, rounding)

    def count(dt: float) -> list[np.ndarray]:
        return [_count_frames(t, dt, rounding, angles, rows) for t, rows in zip(stamps, groups, strict=True)]

    dt = usual_dt
    for _ in range(2):  # the second pass counts frames with the better period
        ticks = count(dt)
        dt = _fitted_period(stamps, ticks) if rounding else _mean_period(stamps, ticks)
    window = round(_WINDOW_FRAMES * max(1, rounding / dt))
    periods = np.concatenate([_local_periods(t, each, window) for t, each in zip(stamps, ticks, strict=True)])
    if _is_off_rate(periods, dt, rounding):
        if rounding:
            raise InputError(
                f"The rate of {table.path} changes, and stamps rounded to {rounding:g} s are too coarse to follow it; "
                "stamp the rows with more decimals, or keep a part with one rate."
            )
        # The mean of two rates is neither of them, so take the rate that most rows keep.
        nearest = periods[np.abs(periods - usual_dt).argmin()]
        dt = _tidy(np.median(periods[np.abs(periods - nearest) <= RATE_TOLERANCE * abs(nearest)]))
        ticks = count(dt)
    if rate_hz is not None and not same_rate(dt, 1 / rate_hz):
        raise InputError(
            f"The clock of {table.path} runs at {1 / dt:.4g} Hz, not at --rate {rate_hz:g}; leave --rate out."
        )

    stretches = []
    for rows, t, each in zip(groups, stamps, ticks, strict=True):
        for part in _unbroken(each):
            off_rate = _is_off_rate(_local_periods(t[part], each[part], window), dt, rounding)
            places = (t[part] - t[part][0]) / dt if off_rate else each[part]
            stretches.append(Stretch(rows[part], places, off_rate))
    return dt, stretches


def place_numbered_rows(frames: np.ndarray, groups: list[np.ndarray]) -> list[Stretch]:
    """The same for a log with no clock, given a frame number for every row."""
    stretches = []
    for rows in groups:
        rows = rows[np.diff(frames[rows], prepend=-np.inf) != 0]  # a frame that was written twice
        ticks = frames[rows] - frames[rows[0]]
        stretches += [Stretch(rows[part], ticks[part]) for part in _unbroken(ticks)]
    return stretches


def _unbroken(ticks: np.ndarray) -> list[slice]:
    steps = np.diff(ticks)
    breaks = np.flatnonzero((steps > MAX_FILLED_FRAMES + 1) | (steps < 0)) + 1
    return [slice(start, end) for start, end in zip([0, *breaks], [*breaks, len(ticks)], strict=True)]


def _clock_name(table: LogTable) -> str:
    assert table.columns.clock is not None
    return table.header[table.columns.clock]


def _split_at_restarts(table: LogTable, times: np.ndarray, rows: np.ndarray, is_rounded: bool) -> list[np.ndarray]:
    """Drop rows that were written twice, and begin a new run where the clock starts again."""
    if not is_rounded:
        ties = np.flatnonzero(np.diff(times[rows]) == 0) + 1
        rows = np.delete(rows, ties[(table.radians[rows[ties]] == table.radians[rows[ties - 1]]).all(axis=1)])
    t = times[rows]
    restarts = np.flatnonzero(np.diff(t) < 0 if is_rounded else np.diff(t) <= 0) + 1
    for start, at in zip([0, *restarts], restarts, strict=False):
        if at - start < 3 or t[at] > (t[start] + t[at - 1]) / 2:
            assert table.columns.clock is not None
            cells = table.texts[table.columns.clock]
            way_out = "give each frame one row, with columns for every joint" if t[at] == t[at - 1] else "sort the rows"
            raise InputError(
                f"{table.path}, line {table.lines[rows[at]]}: {_clock_name(table)} goes from {cells[rows[at - 1]]} "
                f"to {cells[rows[at]]}, but it must rise from row to row within a run; {way_out}."
            )
    return np.split(rows, restarts)


def _check_no_bursts(table: LogTable, stamps: list[np.ndarray]) -> None:
    """Rows that were stamped on arrival, a few at a time, do not say when they were sensed."""
    steps = np.concatenate([np.diff(t) for t in stamps])
    if len(steps) > _WINDOW_FRAMES and np.mean(steps < uniform_filter1d(steps, 6) / 4) > 0.4:
        raise InputError(
            f"The rows of {table.path} come in bursts by {_clock_name(table)}, so it is not the robot's own clock; "
            "remove that column, and give the frame rate with --rate HZ."
        )


def _usual_period(table: LogTable, stamps: list[np.ndarray], rounding: float) -> float:
    steps = np.concatenate([np.diff(t) for t in stamps])
    if not (steps > 0).any():
        raise InputError(f"{table.path} has no run with two rows, so its frame rate is unknown; record for longer.")
    dt = float(np.quantile(steps[steps > 0], 0.5, method="lower"))
    if rounding:  # each step is rounded up or down, so only their mean is the period
        dt = float(steps[steps < dt + 1.5 * rounding].mean())
    if not _MIN_DT_S <= dt <= MAX_DT_S:
        raise InputError(
            f"The rows of {table.path} are {dt:g} s apart by {_clock_name(table)}, which is no joint's frame rate; "
            "name the clock t_s if it is in seconds, or else t_ms, t_us or t_ns."
        )
    return dt


def _place_by_rate(
    table: LogTable,
    stamps: list[np.ndarray],
    groups: list[np.ndarray],
    rounding: float,
    usual_dt: float,
    rate_hz: float | None,
) -> tuple[float, list[Stretch]]:
    """Very coarse stamps, such as whole seconds, show only the pauses, and roughly the rate."""
    # A run starts and ends part of the way through a stamp, so count only the rows of the stamps between.
    rows_per_stamp = np.concatenate([np.diff(np.flatnonzero(np.diff(t))) for t in stamps])
    if len(rows_per_stamp):
        usual_dt = rounding / float(np.median(rows_per_stamp))
    uncertainty = _RATE_CHANGE + usual_dt / rounding
    if rate_hz is None or not math.isclose(usual_dt, 1 / rate_hz, rel_tol=uncertainty):
        raise InputError(
            f"{_clock_name(table)} in {table.path} is rounded to {rounding:g} s, and shows only that the rate is "
            f"near {1 / usual_dt:.2g} Hz; give the true rate with --rate HZ."
        )
    stretches = []
    for rows, t in zip(groups, stamps, strict=True):
        for part in np.split(rows, np.flatnonzero(np.diff(t) > 1.5 * rounding) + 1):
            stretches.append(Stretch(part, part - part[0]))
    return 1 / rate_hz, stretches


def _check_rates(
    table: LogTable, stamps: list[np.ndarray], groups: list[np.ndarray], dt: float, rounding: float
) -> None:
    """Refuse a whole run at another rate, which is likely to be from another set-up."""
    for t, rows in zip(stamps, groups, strict=True):
        own = float(np.quantile(np.diff(t), 0.5, method="lower")) if len(t) > 30 else dt
        if not math.isclose(own, dt, rel_tol=0.2, abs_tol=rounding):
            raise InputError(
                f"{table.path}, line {table.lines[rows[0]]}: a run at {1 / own:.4g} Hz in a log at {1 / dt:.4g} Hz; "
                "keep the runs of one rate."
            )


def _count_frames(t: np.ndarray, dt: float, rounding: float, angles: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The frame number of each of these rows, from 0."""
    # A late stamp is made up by the next one, but a dropped frame delays all that follow.
    lag = (t - t[0]) / dt - np.arange(len(t))
    dropped = np.clip(np.rint(np.diff(median_filter(lag, 5, mode="nearest"))), 0, 1e9).astype(int)
    if rounding:
        dropped[np.diff(t) < dt + 1.01 * rounding] = 0  # rounding alone can make a step this long
        lag[1:] -= np.cumsum(dropped)
        dropped[hidden_drops(lag, angles[rows], rounding / dt)] += 1
    return np.concatenate([[0], np.cumsum(1 + dropped)])


def _mean_period(stamps: list[np.ndarray], ticks: list[np.ndarray]) -> float:
    seconds = np.concatenate([np.diff(t) for t in stamps])
    frames = np.concatenate([np.diff(each) for each in ticks])
    short = frames <= MAX_FILLED_FRAMES + 1
    return _tidy(seconds[short].sum() / frames[short].sum())


def _fitted_period(stamps: list[np.ndarray], ticks: list[np.ndarray]) -> float:
    """The slope of the stamps by least squares, which averages out their rounding."""
    covariance = 0.0
    variance = 0.0
    for t, each in zip(stamps, ticks, strict=True):
        for part in _unbroken(each):
            frames = each[part] - each[part].mean()
            covariance += float(np.sum(frames * (t[part] - t[part][0])))
            variance += float(np.sum(frames**2))
    return _tidy(covariance / variance)


def _local_periods(t: np.ndarray, ticks: np.ndarray, window: int) -> np.ndarray:
    """The frame period over each `window` rows that have no long gap."""
    periods = [np.empty(0)]
    for part in _unbroken(ticks):
        frames = ticks[part]
        if len(frames) <= window:
            continue
        rough_dt = (t[part][-1] - t[part][0]) / (frames[-1] - frames[0])
        lag = median_filter(t[part] - rough_dt * frames, 9, mode="mirror")  # without the odd late stamp
        periods.append(rough_dt + (lag[window:] - lag[:-window]) / (frames[window:] - frames[:-window]))
    return np.concatenate(periods)


def _is_off_rate(periods: np.ndarray, dt: float, rounding: float) -> bool:
    errors = periods / dt - 1
    if (np.abs(errors) > _RATE_CHANGE).any():
        return True
    if rounding or len(errors) < _LONG_WINDOW_FRAMES:
        return False
    # Over a longer time a smaller change shows. Two rates lie on either side of their mean, hence the half.
    return bool((np.abs(uniform_filter1d(errors, _LONG_WINDOW_FRAMES)) > RATE_TOLERANCE / 2).any())


def _tidy(dt: float) -> float:
    """Without the noise of floating point, so that 50 Hz gives exactly 0.02."""
    return float(f"{dt:.10g}")

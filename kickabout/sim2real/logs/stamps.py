"""The time of each row in seconds, from whatever the log has for a clock."""

import re

import numpy as np

from kickabout.errors import InputError
from kickabout.sim2real.logs.table import LogTable
from kickabout.sim2real.tables.numbers import NumberParser, is_missing
from kickabout.sim2real.tables.units import TIMES, split_unit

MAX_DT_S = 0.5
_DAY_S = 86_400
_EPOCH_RANGE_S = (1e9, 4e9)  # Unix time from 2001 to 2096
_TIME_OF_DAY = re.compile(
    r"(?<![\d:+-])(?:(?P<hours>\d\d?):)?(?P<minutes>\d\d?):(?P<seconds>\d\d(?:[.,]\d+)?)\s*(?P<half>[ap]m)?",
    re.IGNORECASE,
)


def read_stamps(table: LogTable, rate_hz: float | None) -> np.ndarray | None:
    """Seconds for each row, with NaN for an empty cell. None means that `rate_hz` must stand in for a clock."""
    column = table.columns.clock
    if column is None:
        if rate_hz is None:
            raise InputError(
                f"{table.path} has no clock column, such as t_s, t_ms or timestamp, "
                "so give its frame rate with --rate HZ."
            )
        return None
    name = table.header[column]
    cells = table.texts[column]
    _, unit = split_unit(name)
    try:
        if ":" in next((cell for cell in cells if not is_missing(cell)), ""):
            return _times_of_day(table, name, cells)
        numbers = _numbers(table, column)
        return numbers * (TIMES[unit] if unit else _unit_of_clock(table, name, numbers))
    except InputError:
        if rate_hz is None or unit:
            raise
        return None  # a column that is only called "time" may hold a date or a count


def read_frame_numbers(table: LogTable) -> np.ndarray:
    """For a log with no clock: its own count of frames, which shows those that were dropped, or else the row."""
    rows = np.arange(len(table.lines), dtype=float)
    if table.columns.counter is None or len(rows) < 2:
        return rows
    try:
        numbers = _numbers(table, table.columns.counter)
    except InputError:  # such as the name of a coordinate frame
        return rows
    counts_by_one = np.mean(np.diff(numbers) == 1) > 0.5
    return numbers if counts_by_one else rows


def _numbers(table: LogTable, column: int) -> np.ndarray:
    parser = NumberParser(table.path)
    numbers = parser.column(table.header[column], table.texts[column], table.lines.tolist())
    parser.finish()
    numbers[np.abs(numbers) > 1e20] = np.nan  # beyond even Unix time in nanoseconds
    return numbers


def _unit_of_clock(table: LogTable, name: str, numbers: np.ndarray) -> float:
    """The units lie 1000-fold apart, so only one of them gives a rate from 2 Hz to 2 kHz, or a present-day date."""
    known = numbers[np.isfinite(numbers)]
    steps = np.diff(known)
    step = float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0
    for size in TIMES.values():
        is_date = step > 0 and _EPOCH_RANGE_S[0] < known[0] * size < _EPOCH_RANGE_S[1]
        if is_date and 1e-4 < step * size <= 1:
            return size
    for size in TIMES.values():
        # Steps of 1 may be milliseconds, but may as well count frames.
        if step != 1 and MAX_DT_S / 1000 < step * size <= MAX_DT_S:
            return size
    raise InputError(
        f"{table.path} does not show the unit of {name}, which moves in steps of {step:g}; "
        "rename it t_s, t_ms, t_us or t_ns, or give the frame rate with --rate HZ."
    )


def _times_of_day(table: LogTable, name: str, cells: list[str]) -> np.ndarray:
    """Dates are passed over, however they are spelt: a run needs only the time from one row to the next."""
    times = np.full(len(cells), np.nan)
    for row, cell in enumerate(cells):
        if stamp := _TIME_OF_DAY.search(cell):
            hours = int(stamp["hours"] or 0)
            if stamp["half"]:
                hours = hours % 12 + (12 if stamp["half"].lower() == "pm" else 0)
            times[row] = 3600 * hours + 60 * int(stamp["minutes"]) + float(stamp["seconds"].replace(",", "."))
        elif not is_missing(cell):
            raise InputError(
                f"{table.path}, line {table.lines[row]}: {cell[:40]!r} in {name} is not a time; "
                "write it like 2026-03-01T10:00:00.020."
            )
    known = np.isfinite(times)
    times[known] = np.unwrap(times[known], period=_DAY_S)  # past midnight
    return times

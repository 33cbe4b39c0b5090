"""A table that someone filled in by hand, with a row for each measurement."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from kickabout.errors import InputError
from kickabout.sim2real.tables.header import listed
from kickabout.sim2real.tables.numbers import NumberParser
from kickabout.sim2real.tables.sheet import Row, Sheet, open_sheet
from kickabout.sim2real.tables.summaries import could_be_summary_label, is_summary_label, matching_statistic
from kickabout.sim2real.tables.units import LENGTHS, TIMES, UNITS, split_unit

MAX_MEASUREMENTS = 100_000
_SUMMARY_ROWS = 8  # how far from the end a summary is looked for by its numbers
_SENTENCE_WORDS = 3
_RUN_TOGETHER = re.compile(r"\S{1,20}?[\s,;|]+-?[\d.]+[\s,;|]+-?\d")  # a row typed with another separator
_NUMBERING = re.compile(r"\s*#?\d+\.?0*\s*")


@dataclass(frozen=True)
class Column:
    path: str | Path
    name: str  # as written
    unit: str
    values: np.ndarray  # in SI units; NaN where a cell is empty
    lines: np.ndarray

    def refuse(self, wrong: np.ndarray, reason: str) -> None:
        """Raise an InputError about the first row that is wrong, if one is."""
        if wrong.any():
            row = wrong.argmax()
            written = self.values[row] / UNITS[self.unit]
            holds = "has no number" if np.isnan(written) else f"is {written:g}"
            raise InputError(f"{self.path}, line {self.lines[row]}: {self.name} {holds}, {reason}.")


def read_measurements(path: str | Path, wanted: Mapping[str, str], may_be_empty: str = "") -> list[Column]:
    """`wanted` maps each column's stem to an example of its full name, such as x to x_cm."""

    def is_wanted(name: str) -> bool:
        return any(_unit_of(name, stem, example) for stem, example in wanted.items())

    with open_sheet(path, is_wanted, f"the columns {', '.join(wanted.values())}") as sheet:
        indices = [_find_column(sheet, stem, example) for stem, example in wanted.items()]
        rows = list(islice(sheet.rows(), MAX_MEASUREMENTS + 1))
    if len(rows) > MAX_MEASUREMENTS:
        raise InputError(f"{path} has more than the limit of {MAX_MEASUREMENTS:,} rows; split it.")
    rows = [row for row in rows if not _is_remark(row, indices)]
    for row in rows:
        row.cells.extend([""] * (len(sheet.names) - len(row.cells)))  # people leave off empty cells at the end
    numbering = _numbering_columns(sheet, rows, indices)
    rows = [row for row in rows if not _is_labelled_summary(row, [*indices, *numbering])]
    for row in rows:
        sheet.check_not_too_wide(row)
    if len(rows) < 2:
        raise InputError(f"{path} needs at least two rows of measurements, and has {len(rows)}.")

    lines = [row.line for row in rows]
    parser = NumberParser(path)
    columns = []
    for (stem, example), index in zip(wanted.items(), indices, strict=True):
        name = sheet.names[index]
        unit = _unit_of(name, stem, example)
        written = parser.column(name, [row.cells[index] for row in rows], lines)
        column = Column(path, name, unit, written * UNITS[unit], np.array(lines))
        column.refuse(np.abs(written) > 1e12, "which no one can measure; correct it, or delete the row")
        if stem != may_be_empty:
            column.refuse(np.isnan(written), "so the row is incomplete; fill it in, or delete the row")
        columns.append(column)
    parser.finish()

    filled = [
        each.values / UNITS[each.unit] for stem, each in zip(wanted, columns, strict=True) if stem != may_be_empty
    ]
    kept = _without_summaries(path, rows, np.column_stack(filled), numbering)
    return [Column(path, each.name, each.unit, each.values[kept], each.lines[kept]) for each in columns]


def _unit_of(name: str, stem: str, example: str) -> str:
    """The unit of `name`, if it has this stem and measures what the example does. Otherwise ""."""
    units = TIMES if split_unit(example)[1] in TIMES else LENGTHS
    own_stem, unit = split_unit(name)
    if not unit and own_stem.startswith(stem):  # run together, as in xcm
        unit = own_stem.removeprefix(stem)
        own_stem = stem
    return unit if own_stem == stem and unit in units else ""


def _find_column(sheet: Sheet, stem: str, example: str) -> int:
    found = [index for index, name in enumerate(sheet.names) if _unit_of(name, stem, example)]
    if len(found) != 1:
        raise InputError(
            f"{sheet.path} needs one column named like {example}, and has {len(found)} among "
            f"{listed(sheet.names)}; {'remove' if found else 'add or rename'} one."
        )
    return found[0]


def _is_remark(row: Row, measured: list[int]) -> bool:
    """A row of one cell: a footnote, or the number of a trial that was never made."""
    filled = [index for index, cell in enumerate(row.cells) if cell.strip()]
    if len(filled) > 1 or _RUN_TOGETHER.match(row.cells[filled[0]]):
        return False
    words = re.findall(r"[^\W\d]{2,}", row.cells[filled[0]])
    return filled[0] not in measured or len(words) >= _SENTENCE_WORDS


def _numbering_columns(sheet: Sheet, rows: list[Row], measured: list[int]) -> list[int]:
    """Columns that count the trials."""
    numbering = []
    for index in range(len(sheet.names)):
        numbers = [int(float(row.cells[index].strip("# "))) for row in rows[:20] if _is_numbered(row, index)]
        if index not in measured and len(numbers) >= 2 and numbers[1] == numbers[0] + 1:
            numbering.append(index)
    return numbering


def _is_numbered(row: Row, index: int) -> bool:
    return len(row.cells[index]) < 12 and bool(_NUMBERING.fullmatch(row.cells[index]))


def _is_labelled_summary(row: Row, numeric: list[int]) -> bool:
    """A label counts at the start of a row or in place of a number. In a note, "average" may describe a kick."""
    return is_summary_label(row.cells[0]) or any(could_be_summary_label(row.cells[index]) for index in numeric)


def _without_summaries(path: str | Path, rows: list[Row], numbers: np.ndarray, numbering: list[int]) -> np.ndarray:
    """Which rows to keep. A summary that only its numbers give away is refused, since it might be a measurement."""
    kept = np.ones(len(rows), bool)
    last_rows = range(max(len(rows) - _SUMMARY_ROWS, 1), len(rows))
    for index in [*last_rows, 0]:
        row = rows[index]
        if any(_is_numbered(row, column) for column in numbering):
            continue
        others = numbers[:index][kept[:index]] if index else numbers[1:][kept[1:]]
        labelled = any(map(could_be_summary_label, row.cells))
        statistic = matching_statistic(numbers[index], others, labelled)
        if statistic and not labelled:
            raise InputError(
                f"{path}, line {row.line} holds the {statistic} of the other rows; delete it, or if it was "
                "measured, number the rows in a column named trial."
            )
        kept[index] = not statistic
    return kept

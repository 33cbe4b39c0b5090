"""The rows of a joint log's file, less a last one that the recorder did not finish."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from kickabout.errors import InputError
from kickabout.sim2real.logs.columns import EXPECTED, Columns, is_known, match_columns
from kickabout.sim2real.tables.numbers import NumberParser
from kickabout.sim2real.tables.sheet import Row, Sheet, open_sheet
from kickabout.sim2real.tables.summaries import could_be_summary_label
from kickabout.sim2real.tables.units import ANGLES, split_unit

_CHUNK_ROWS = 512  # rows held as text at a time
_RECENT_ROWS = 50  # these show how many digits a whole number has
_NOTES = re.compile(r"|notes?|comments?|remarks?|events?", re.IGNORECASE)  # columns that a row may leave off
_DECIMAL = re.compile(r"[-+]?(?P<whole>\d*+)[.,]?(?P<fraction>\d*+)(?:e[-+]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class LogTable:
    path: str | Path
    header: list[str]
    columns: Columns
    radians: np.ndarray  # (rows, 2 * joints): commands, then angles; NaN where a cell is empty
    texts: dict[int, list[str]]  # the cells of the other columns that matter
    lines: np.ndarray  # (rows,) for messages
    repeated_headers: list[int]  # their lines

    @property
    def names(self) -> list[str]:
        """Of the columns of `radians`."""
        return [self.header[column] for column in self.columns.commands + self.columns.angles]


def read_log_table(path: str | Path) -> LogTable:
    with open_sheet(path, is_known, EXPECTED) as sheet:
        columns = match_columns(path, sheet.names)
        numeric = columns.commands + columns.angles
        others = (columns.clock, columns.counter, columns.run, *columns.switches)
        texts: dict[int, list[str]] = {column: [] for column in others if column is not None}
        rows = _whole_rows(sheet, columns, {*numeric, *texts})
        parser = NumberParser(path)
        blocks = []
        lines: list[int] = []
        while chunk := list(islice(rows, _CHUNK_ROWS)):
            at = [row.line for row in chunk]
            cells = list(zip(*(row.cells for row in chunk), strict=False))
            blocks.append(np.column_stack([parser.column(sheet.names[each], cells[each], at) for each in numeric]))
            lines.extend(at)
            for column, kept in texts.items():
                kept.extend(cells[column])
    if not blocks:
        raise InputError(f"{path} has a header but no rows; record it again.")
    parser.finish()
    radians = np.concatenate(blocks)
    radians *= [ANGLES[split_unit(sheet.names[column])[1]] for column in numeric]
    return LogTable(path, sheet.names, columns, radians, texts, np.array(lines), sheet.repeated_headers)


def _whole_rows(sheet: Sheet, columns: Columns, used: set[int]) -> Iterator[Row]:
    width = max(index for index, name in enumerate(sheet.names) if not _NOTES.fullmatch(name)) + 1
    # Our own recorder ends every row, and writes numbers of any length, so its unfinished row is never whole.
    is_ours = sheet.names[:2] == ["run", "t_s"] and len(sheet.names) == 2 + 2 * len(columns.joints)
    recent: deque[Row] = deque(maxlen=_RECENT_ROWS)
    short = None
    for row in sheet.rows():
        if recent and _is_summary(row, recent[-1]):
            continue
        if short:  # forgiven only at the very end, where a recorder that was stopped leaves one
            raise InputError(
                f"{sheet.path}, line {short.line}: {len(short.cells)} cells under a header of {width}; "
                "complete the row, or delete it."
            )
        if len(row.cells) < width:
            short = row
            continue
        if len(row.cells) > len(sheet.names):
            sheet.check_not_too_wide(row)
        last = len(row.cells) - 1
        if row.line == sheet.unfinished_line and last in used:
            earlier = [each.cells[last].strip() for each in recent]
            if is_ours or not _is_whole(row.cells[last].strip(), earlier):
                continue
        recent.append(row)
        yield row


def _is_summary(row: Row, previous: Row) -> bool:
    """Whether a word such as Mean stands where the row above has a number."""
    label = row.cells[0]
    return label[:1].isalpha() and previous.cells[0][:1].isdigit() and could_be_summary_label(label)


def _is_whole(cell: str, earlier: list[str]) -> bool:
    """Whether a cell with no line end after it is as long as those above it, and follows on from them."""
    if len(earlier) < 2:
        return False
    if cell == earlier[-1]:
        return True
    numbers = [_DECIMAL.fullmatch(text) for text in (*earlier, cell)]
    written = [number for number in numbers if number and (number["whole"] or number["fraction"])]
    if len(written) < 3 or written[-1] is not numbers[-1]:
        return len(cell) == len(earlier[-1])
    decimals = [len(number["fraction"]) for number in written]
    figures = [len((number["whole"] + number["fraction"]).lstrip("0")) for number in written]
    has_every_digit = decimals[-1] == max(decimals) or figures[-1] == max(figures)
    # A lost exponent, or the lost end of an integer, shows only as a jump.
    steps = np.abs(np.diff([float(number[0].replace(",", ".")) for number in written]))
    return has_every_digit and bool(steps[-1] <= 3 * steps[:-1].max())

"""Finding the header among a file's first lines, or saying what the file holds instead."""

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from kickabout.errors import InputError
from kickabout.sim2real.tables.units import split_unit

# Where a header holds several, the first wins: a name often holds a space or a comma, but seldom a tab.
_DELIMITERS = "\t;,| "
_SNIFFED_CHARACTERS = 2000
_FEWEST_COLUMNS = 2  # every table that we read has at least this many
_LISTED_NAMES = 12
_ONLY_NUMBERS = re.compile(r'[-+\d.,;|"\s]*\d[,;|\s][-+\d.,;|"\s]*')


@dataclass(frozen=True)
class Header:
    names: list[str]
    delimiter: str
    line: int  # counted from 1
    last_line: int  # the row of units, if there is one


def find_header(path: str | Path, lines: list[str], is_wanted: Callable[[str], object], expected: str) -> Header:
    """The line with the most wanted names, so that a title which names one column loses."""
    best = None
    best_rank = (_FEWEST_COLUMNS - 1, True)
    widest: list[str] = []
    for index, text in enumerate(lines):
        if best and _ONLY_NUMBERS.fullmatch(text[:200]):
            break
        header = _as_header(path, lines, index)
        widest = max(widest, header.names, key=len)
        rank = (sum(bool(is_wanted(name)) for name in header.names), not text.startswith("#"))
        if rank > best_rank:
            best = header
            best_rank = rank
    if best:
        return best
    text = "".join(lines).strip()
    if not text:
        raise InputError(f"{path} is empty; it needs a header row with {expected}.")
    if "\0" in text:
        raise InputError(f"{path} is not text in a known encoding; save it as CSV in UTF-8.")
    if text[0] in "{[" and (keys := re.findall(r'"([^"\n]{1,40})"\s*:', text)):
        raise InputError(
            f"{path} is JSON with the keys {listed(keys)}, and only CSV is read; save it as CSV with {expected}."
        )
    raise InputError(f"{path} has no header row with {expected}, only {listed(widest)}; name the columns that way.")


def listed(names: Sequence[str]) -> str:
    """The first few names, for a message."""
    distinct = [repr(name[:40]) for name in dict.fromkeys(names) if name]
    more = f" and {len(distinct) - _LISTED_NAMES} more" if len(distinct) > _LISTED_NAMES else ""
    return ", ".join(distinct[:_LISTED_NAMES]) + more


def _as_header(path: str | Path, lines: list[str], index: int) -> Header:
    """Line `index`, read as if it were the header."""
    text = lines[index].lstrip("#")
    line = index + 1
    below = lines[line:] or [text]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    try:
        # The rows are left out of the sample, because decimal commas and short rows mislead the sniffer.
        possible = "".join(mark for mark in _DELIMITERS if any(mark in row for row in below))
        delimiter = sniffer.sniff(text[:_SNIFFED_CHARACTERS], possible).delimiter
        names = _cells(text, delimiter)
        units = _cells(below[0], delimiter)
    except csv.Error:  # one cell only, as in a title
        return Header([text.strip()], ",", line, line)
    if len(units) > len(names) or not _is_row_of_units(units):
        return Header(names, delimiter, line, line)
    for column, unit in enumerate(units):
        names[column] = _with_unit(path, names[column], unit)
    return Header(names, delimiter, line, line + 1)


def _cells(text: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])]


def _is_row_of_units(cells: list[str]) -> bool:
    if any(re.match(r"[-+.]?\d", cell) for cell in cells):
        return False
    return any(unit and not stem for stem, unit in map(split_unit, cells))


def _with_unit(path: str | Path, name: str, cell: str) -> str:
    _, in_name = split_unit(name)
    stem, in_cell = split_unit(cell)
    if stem or not in_cell or in_cell == in_name:
        return name
    if in_name:
        raise InputError(f"{path} has the unit {cell} under the name {name}; correct the one that is wrong.")
    return f"{name} ({in_cell})"

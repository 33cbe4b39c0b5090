"""Tables of numbers in CSV, as people and spreadsheets save them."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np

from kickabout.errors import InputError

MAX_BYTES = 512 << 20
MAX_ROWS = 5_000_000
_DELIMITERS = ",;\t| "
_TITLE_LINES = 50  # how far down the header may be
_CHUNK_ROWS = 2048  # rows held as text at a time
_MISSING = {"", "-", "na", "n/a", "#n/a", "null", "none"}
_COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")

Row = tuple[int, list[str]]  # line number and cells


@dataclass(frozen=True)
class Table:
    names: tuple[str, ...]  # of the number columns, as written
    numbers: np.ndarray  # (rows, names); NaN where a cell is empty
    labels: dict[str, list[str]]  # the text columns
    lines: np.ndarray  # (rows,) line of each row in the file, for messages


def check_size(paths: Sequence[str | Path]) -> None:
    """Refuse files that are missing or together too large, without reading them."""
    for path in paths:
        if not Path(path).is_file():
            raise InputError(f"{path} is not a file." if Path(path).exists() else f"{path} does not exist.")
    size = sum(Path(path).stat().st_size for path in paths)
    if size > MAX_BYTES:
        what = paths[0] if len(paths) == 1 else f"The set of {len(paths)} files"
        raise InputError(f"{what} takes {size >> 20} MiB, over the limit of {MAX_BYTES >> 20} MiB.")


def read_table(
    path: str | Path,
    is_number: Callable[[str], object],
    is_label: Callable[[str], object] = lambda name: False,
    expected: str = "the expected columns",
) -> Table:
    """Read the columns whose names pass `is_number` or `is_label`, and ignore the rest.

    `expected` describes those names, for the message when there are none.
    """
    check_size([path])
    try:
        with Path(path).open(encoding="utf-8-sig", newline="") as file:
            header_line, delimiter, header = _find_header(file, is_number)
            if not header:
                raise InputError(f"{path} has no header row with {expected}.")
            file.seek(0)
            rows = _rows(file, path, header_line, delimiter, header)
            return _collect(rows, path, header, is_number, is_label)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV in UTF-8.") from error
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV file: {error}.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def _find_header(file: TextIO, is_number: Callable[[str], object]) -> tuple[int, str, list[str]]:
    """The line and delimiter that give the most wanted names, so a title naming one column loses."""
    most, best = 0, (0, ",", list[str]())
    for line, text in enumerate(islice(file, _TITLE_LINES), 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([text.lstrip("#")], delimiter=delimiter, skipinitialspace=True), [])
            names = [cell.strip() for cell in cells]
            wanted = sum(bool(is_number(name)) for name in names)
            if wanted > most:
                most, best = wanted, (line, delimiter, names)
    return best


def _rows(file: TextIO, path: str | Path, header_line: int, delimiter: str, header: list[str]) -> Iterator[Row]:
    width = max(index for index, name in enumerate(header) if name) + 1
    reader = csv.reader(islice(file, header_line, None), delimiter=delimiter, skipinitialspace=True)
    misfit = None
    for cells in reader:
        line = header_line + reader.line_num
        if reader.line_num > MAX_ROWS:
            raise InputError(f"{path} has more than the limit of {MAX_ROWS:,} rows.")
        if not any(map(str.strip, cells)) or cells[0].startswith("#"):
            continue
        if misfit:
            raise misfit
        if len(cells) >= width and not any(map(str.strip, cells[len(header) :])):
            yield line, cells
            continue
        misfit = InputError(f"{path}, line {line}: {len(cells)} cells under a header of {width}.")
        # A short row is forgiven only at the very end, where a recorder that was stopped leaves one.
        if len(cells) > width:
            raise misfit


def _collect(
    rows: Iterator[Row],
    path: str | Path,
    header: list[str],
    is_number: Callable[[str], object],
    is_label: Callable[[str], object],
) -> Table:
    columns = [index for index, name in enumerate(header) if is_number(name)]
    labels: dict[str, list[str]] = {name: [] for name in header if is_label(name)}
    for name in labels:
        if header.count(name) > 1:
            raise InputError(f"{path} has two columns named {name}.")
    parser = _NumberParser(path)
    blocks, lines = [], []
    while chunk := list(islice(rows, _CHUNK_ROWS)):
        at = [line for line, _ in chunk]
        texts = list(zip(*(cells for _, cells in chunk), strict=False))
        blocks.append(np.column_stack([parser.column(header[i], texts[i], at) for i in columns]))
        lines.append(np.array(at))
        for name, values in labels.items():
            values.extend(map(str.strip, texts[header.index(name)]))
    if not blocks:
        raise InputError(f"{path} has a header but no rows.")
    parser.finish()
    return Table(tuple(header[i] for i in columns), np.concatenate(blocks), labels, np.concatenate(lines))


class _NumberParser:
    """Reads decimal points or decimal commas, and refuses a file that leaves the choice open."""

    def __init__(self, path: str | Path) -> None:
        self.path = path
        self.has_point = False
        self.first_comma = ""  # where it is, for the message
        self.comma_is_decimal = False

    def column(self, name: str, cells: Sequence[str], lines: list[int]) -> np.ndarray:
        self.has_point = self.has_point or any("." in cell for cell in cells)
        try:
            return np.array(cells, float)
        except ValueError:
            return np.array([self._cell(name, *pair) for pair in zip(cells, lines, strict=True)])

    def _cell(self, name: str, cell: str, line: int) -> float:
        text = cell.strip().replace("\N{MINUS SIGN}", "-")
        if "," in text and not self.comma_is_decimal:
            self.first_comma = self.first_comma or f"line {line}: {text!r} in {name}"
            self.comma_is_decimal = not _COULD_BE_THOUSANDS.fullmatch(text)
        try:
            return float(text.replace(",", "."))
        except ValueError:
            if text.lower() in _MISSING:
                return np.nan
            raise InputError(f"{self.path}, line {line}: {text[:40]!r} in {name} is not a number.") from None

    def finish(self) -> None:
        if self.first_comma and (self.has_point or not self.comma_is_decimal):
            raise InputError(
                f"{self.path}, {self.first_comma} could hold a decimal comma or a thousands separator; "
                "write every number with a decimal point and no separator."
            )

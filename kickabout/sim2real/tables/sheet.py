"""A text file as a header and rows of cells."""

import csv
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from charset_normalizer import from_bytes

from kickabout.errors import InputError
from kickabout.sim2real.tables.header import find_header
from kickabout.sim2real.tables.numbers import is_error_cell

MAX_BYTES = 512 << 20
MAX_ROWS = 5_000_000
_TITLE_LINES = 50  # how far down the header may be
_SAMPLE_SIZE = 1 << 20  # bytes that show the encoding, and characters that hold the header

# What we read is ASCII but for a few signs, so a note in any other code page may pass for Latin-1,
# however garbled it then looks.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_CONTAINERS = {  # by their first bytes
    b"PAR1": "a Parquet file",
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\x1f\x8b": "a gzip archive",
    b"#ROSBAG": "a ROS bag",
    b"\x89MCAP": "an MCAP recording",
    b"SQLite format": "an SQLite database",
    b"\x89HDF": "an HDF5 file",
    b"\x93NUMPY": "a NumPy array",
}
_BLANK_OR_RULE = re.compile(r"\s*(?:(?:```\w*|:?[-=]{3,}:?)\s*)?")


class Row(NamedTuple):
    line: int  # counted from 1
    cells: list[str]


class Sheet:
    """The names of a table's columns, and one pass over its rows."""

    def __init__(self, path: str | Path, file: TextIO, is_wanted: Callable[[str], object], expected: str) -> None:
        self.path = path
        self._file = file
        top = file.read(_SAMPLE_SIZE).removeprefix("\ufeff").removesuffix("\n").split("\n")[: _TITLE_LINES + 1]
        self._header = find_header(path, top, is_wanted, expected)
        self.names = self._header.names
        self.unfinished_line = 0  # the last line, once it is read, if no line end follows it
        self.repeated_headers: list[int] = []  # their lines, where files were joined end to end
        # Rows that are numbered #1, #2 and so on are not comments.
        below = [text for text in top[self._header.last_line :] if text.strip()]
        self._has_comments = not all(re.match(r"#\d", text) for text in below[:2]) or bool(is_wanted(self.names[0]))

    def rows(self) -> Iterator[Row]:
        """All but blank rows, comments and repeats of the header."""
        reader = csv.reader(self._lines(), delimiter=self._header.delimiter, skipinitialspace=True)
        line = self._header.last_line
        for cells in reader:
            first_line = line + 1
            line = self._header.last_line + reader.line_num
            if line > first_line:
                self._check_quotes(first_line, cells)
            if (cells and cells[0][:1].isdigit()) or self._holds_data(line, cells):
                yield Row(line, cells)

    def check_not_too_wide(self, row: Row) -> None:
        if any(cell.strip() for cell in row.cells[len(self.names) :]):
            raise InputError(
                f"{self.path}, line {row.line}: {len(row.cells)} cells under a header of {len(self.names)}; "
                f"put quotes around a cell that holds {self._header.delimiter!r}, or name the extra column."
            )

    def _lines(self) -> Iterator[str]:
        self._file.seek(0)
        first_line = self._header.last_line + 1
        for line, text in enumerate(islice(self._file, first_line - 1, None), first_line):
            if line - first_line >= MAX_ROWS:
                raise InputError(f"{self.path} has more than the limit of {MAX_ROWS:,} rows; split it.")
            if text[-1] != "\n":
                self.unfinished_line = line
                text = text.rstrip("\0\x1a")  # a power cut leaves zeros, and DOS an end mark
            yield text

    def _holds_data(self, line: int, cells: list[str]) -> bool:
        if all(map(_BLANK_OR_RULE.fullmatch, cells)):
            return False
        if (
            cells[0].lstrip("\ufeff#").strip() == self.names[0]
            and [cell.strip() for cell in cells[1:]] == self.names[1:]
        ):
            self.repeated_headers.append(line)
            return False
        if cells[0].startswith("#"):
            could_be_data = not self._has_comments and cells[0][1:2].isdigit()
            return len(cells) > 1 and (could_be_data or is_error_cell(cells[0]))
        return True

    def _check_quotes(self, line: int, cells: list[str]) -> None:
        """A cell may hold a line break, but a lone quotation mark, such as a ditto, swallows the rows below it."""
        for cell in cells:
            for text in cell.split("\n")[1:]:
                parts = text.split(self._header.delimiter)
                if sum(bool(re.match(r'[\s"]*[-+.]?\d', part)) for part in parts) >= 2:
                    raise InputError(
                        f"{self.path}, line {line}: a quotation mark opens a cell that takes in the rows below; "
                        "remove the mark or close it."
                    )


@contextmanager
def open_sheet(path: str | Path, is_wanted: Callable[[str], object], expected: str) -> Iterator[Sheet]:
    """The header is the line whose names pass `is_wanted`. `expected` describes them, for a message."""
    check_size([path])
    try:
        with Path(path).open("rb") as raw:
            sample = raw.read(_SAMPLE_SIZE)
        for signature, container in _CONTAINERS.items():
            if sample.startswith(signature):
                raise InputError(f"{path} is {container}, and only CSV is read; save it as CSV with {expected}.")
        text = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False).best()
        if text is None:
            raise InputError(f"{path} is not text in a known encoding; save it as CSV in UTF-8.")
        with Path(path).open(encoding=text.encoding, errors="replace") as file:
            yield Sheet(path, file, is_wanted, expected)
    except csv.Error as error:
        raise InputError(f"{path} cannot be read as CSV ({error}); look for a stray quotation mark.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def check_size(paths: Sequence[str | Path]) -> None:
    """Refuse files that are missing or together too large, without reading them."""
    for path in paths:
        if not Path(path).is_file():
            raise InputError(f"{path} is not a file." if Path(path).exists() else f"{path} does not exist.")
    size = sum(Path(path).stat().st_size for path in paths)
    if size > MAX_BYTES:
        what = paths[0] if len(paths) == 1 else f"The set of {len(paths)} files"
        raise InputError(f"{what} takes {size >> 20} MiB, over the limit of {MAX_BYTES >> 20} MiB; use a part of it.")

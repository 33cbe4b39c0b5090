"""Numbers as they are typed into cells."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kickabout.errors import InputError
from kickabout.sim2real.tables.units import split_unit

_NO_VALUE = {"", "-", "--", "\N{EM DASH}", "na", "n/a", "n.a.", "null", "none"}
_DASHES = str.maketrans("\N{MINUS SIGN}\N{EN DASH}", "--")
# #N/A and its translations, #DIV/0! and the like, a column too narrow to show its number, and LibreOffice's codes.
_ERROR_CELL = re.compile(r"#N/?[ABDV]|#Н/Д|#[¡¿]?[^\W\d][\w/]*[!?]|#{3,}|Err:\d+", re.IGNORECASE)  # noqa: RUF001
_WITH_UNIT = re.compile(r"(.*\d)\s*([^\W\d]+|°)")
_COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
# Thousands are plain to see when they are set off by spaces, or come with a different decimal mark.
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(?:(?:[\s']\d{3})+(?:[.,]\d+)?|(?:,\d{3})+\.\d+|(?:\.\d{3})+,\d+)")
_THOUSANDS_MARK = re.compile(r"[\s']|[.,](?=.*[.,])")
_LONGEST_NUMBER = 40  # characters


def is_error_cell(cell: str) -> bool:
    return bool(_ERROR_CELL.fullmatch(cell.strip()))


def is_missing(cell: str) -> bool:
    return cell.strip().translate(_DASHES).lower() in _NO_VALUE or is_error_cell(cell)


class NumberParser:
    """Reads a file's decimal points or decimal commas, and refuses a file that leaves the choice open."""

    def __init__(self, path: str | Path) -> None:
        self._path = path
        self._has_point = False
        self._first_comma = ""  # where it is, for the message
        self._comma_is_decimal = False

    def column(self, name: str, cells: Sequence[str], lines: Sequence[int]) -> np.ndarray:
        """NaN stands for a cell that has no value."""
        if self._comma_is_decimal and "." not in "".join(cells):
            texts: Sequence[str] = [cell.replace(",", ".") for cell in cells]
        else:
            texts = cells
        try:
            numbers = np.array(texts, float)
        except ValueError:
            return np.array([self._cell(name, cell, line) for cell, line in zip(cells, lines, strict=True)])
        self._has_point = self._has_point or "." in "".join(cells)
        return numbers

    def finish(self) -> None:
        """Call this after the last column, when every number has been seen."""
        if self._first_comma and (self._has_point or not self._comma_is_decimal):
            raise InputError(
                f"{self._path}, {self._first_comma} could hold a decimal comma or a thousands separator; "
                "write every number with a decimal point and no separator."
            )

    def _cell(self, name: str, cell: str, line: int) -> float:
        try:
            return self._number(name, cell, line)
        except ValueError:
            if is_missing(cell):
                return np.nan
        text = unicodedata.normalize("NFKC", cell.strip()[:_LONGEST_NUMBER]).translate(_DASHES)
        typed = _WITH_UNIT.fullmatch(text)
        if typed and split_unit(typed[2]) == ("", split_unit(name)[1]):
            text = typed[1]
        if _THOUSANDS.fullmatch(text):
            text = _THOUSANDS_MARK.sub("", text)
        try:
            return self._number(name, text if len(cell) < _LONGEST_NUMBER else cell, line)
        except ValueError:
            raise InputError(
                f"{self._path}, line {line}: {cell.strip()[:_LONGEST_NUMBER]!r} in {name} is not a number; "
                "write it like -1.25, in the column's unit."
            ) from None

    def _number(self, name: str, text: str, line: int) -> float:
        number = float(text.replace(",", "."))
        self._has_point = self._has_point or "." in text
        if "," in text and not self._comma_is_decimal:
            self._first_comma = self._first_comma or f"line {line}: {text.strip()!r} in {name}"
            self._comma_is_decimal = not _COULD_BE_THOUSANDS.fullmatch(text.strip())
        return number


def resolution(values: np.ndarray) -> float:
    """The last decimal place that the values use, such as 0.01. It is 1 at most, and a millionth at least."""
    for decimals in range(6):
        if np.abs(values - np.round(values, decimals)).max() < 4e-7:  # a float holds Unix time about this well
            return 10.0**-decimals
    return 1e-6

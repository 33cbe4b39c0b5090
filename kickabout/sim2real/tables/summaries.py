"""Rows that sum up a table, and so are not measurements."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from kickabout.sim2real.tables.numbers import resolution

_STATISTIC = (
    r"(?:grand |sub-? ?)?totals?|sums?|means?|averages?|avg|medians?|variance|var|count|sem|"
    r"s\.?d|std|st(?:d|andard)?[ ._]*(?:dev(?:iation)?|err(?:or)?)|"
    r"summe|gesamt|mittel(?:wert)?|durchschnitt|somme|moyenne|écart[ -]type|suma|soma|totale|m[eé]dia|promedio|"
    r"итого|сумма|среднее|合計|合计|总计|平均值?|합계|평균|σ"  # noqa: RUF001
)
_EXTREME = r"max(?:imum)?|min(?:imum)?|longest|shortest|best|worst|range|n"  # also a name or a remark: Max, "best"
_AFTER = r"\.?(?:\s*[(\[].*[)\]]|\s+of\s.*|\s+(?:distance|time|kicks?))?\s*[:=]?"
_PLAIN_LABEL = re.compile(f"(?:{_STATISTIC}){_AFTER}", re.IGNORECASE)
_POSSIBLE_LABEL = re.compile(f"(?:{_STATISTIC}|{_EXTREME}){_AFTER}", re.IGNORECASE)

_STATISTICS: list[tuple[str, Callable[[np.ndarray], Any]]] = [
    ("total", np.sum),
    ("mean", np.mean),
    ("standard deviation", np.std),
    ("standard deviation", partial(np.std, ddof=1)),
    ("median", np.median),
    ("maximum", np.max),
    ("minimum", np.min),
]
_RARE = 0.002  # a measured row that hits a statistic less often than this is no coincidence


def is_summary_label(cell: str) -> bool:
    return bool(_PLAIN_LABEL.fullmatch(cell.strip()))


def could_be_summary_label(cell: str) -> bool:
    return bool(_POSSIBLE_LABEL.fullmatch(cell.strip()))


def matching_statistic(row: np.ndarray, others: np.ndarray, labelled: bool) -> str:
    """The statistic of `others` (rows, columns) that `row` equals in every column, as far as it is written, or "".

    Without a label the match counts only if chance does not explain it: rolls down one ramp often equal their mean.
    """
    if len(others) < 2:
        return ""
    places = np.array([resolution(np.append(column, value)) for value, column in zip(row, others.T, strict=True)])
    # A normal variable lands in a narrow interval at its mean with a chance of about width / (2.5 SD).
    chance = np.prod(places / np.maximum(2.5 * others.std(axis=0), places))
    for name, statistic in _STATISTICS:
        signed = np.array([statistic(column) for column in others.T])
        unsigned = np.array([statistic(column) for column in np.abs(others).T])  # as for a sideways error
        misses = np.minimum(np.abs(row - signed), np.abs(row - unsigned))
        far_from_the_rest = name == "total" and len(others) > 2
        if (misses <= 0.501 * places).all() and (labelled or far_from_the_rest or chance < _RARE):
            return name
    return ""

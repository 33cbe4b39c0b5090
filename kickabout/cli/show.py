"""Prints a result for people to read."""

from collections.abc import Mapping
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from kickabout.files import printable

IN_THE_HEADLINE = ("headline", "worse", "comparisons")
BESIDE = ("_ci", "_interval", "_p_value")  # endings of the keys that are shown beside their figure


def _text(figures: Mapping[str, Any], name: str) -> str:
    value = figures.get(name)
    if isinstance(value, list):
        return ", ".join(_text({"": each}, "") for each in value)
    if not isinstance(value, float):
        return "" if value is None else printable(str(value))
    if interval := figures.get(f"{name}_interval"):
        low, high = interval
        p = figures.get(f"{name}_p_value")
        return f"{value:.4g} ({low:.3g} to {high:.3g})" + ("" if p is None else f", p = {p:.2g}")
    half_width = figures.get(f"{name}_ci")
    return f"{value:.4g}" + ("" if half_width is None else f" ± {half_width:.2g}")


def _names(*rows: Mapping[str, Any]) -> list[str]:
    names = dict.fromkeys(name for row in rows for name in row)
    beside = {name + ending for name in names for ending in BESIDE}
    return [name for name in names if name not in beside]


def show(result: Mapping[str, Any]) -> None:
    console, plain = Console(markup=False, highlight=False, emoji=False), []
    for name in _names(result):
        if name in IN_THE_HEADLINE:
            continue
        value = result[name]
        table = Table(title=name, title_justify="left", box=box.SIMPLE)
        if isinstance(value, dict) and all(isinstance(each, dict) for each in value.values()):
            header, rows = (
                ["", *value],
                [[key, *(_text(each, key) for each in value.values())] for key in _names(*value.values())],
            )
        elif isinstance(value, dict):
            header, rows = ["", ""], [[key, _text(value, key)] for key in _names(value)]
        elif value and isinstance(value, list) and isinstance(value[0], dict):
            header, rows = _names(*value), [[_text(row, key) for key in _names(*value)] for row in value]
        else:
            plain.append(name)
            continue
        for column in header:
            table.add_column(printable(column), overflow="fold")
        for row in rows:
            table.add_row(*row)
        console.print(table)
    for name in plain:
        console.print(f"{name}: {_text(result, name)}", soft_wrap=True)
    if headline := result.get("headline"):  # last, since long tables push the first lines off the screen
        console.print(f"\n{printable(headline)}", style="bold red" if result.get("worse") else "bold", soft_wrap=True)

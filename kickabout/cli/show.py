"""Prints a result for people to read."""

from collections.abc import Mapping
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table


def _text(figures: Mapping[str, Any], name: str) -> str:
    value = figures.get(name, "")
    if isinstance(value, float):
        return f"{value:.4g}" + (f" ± {figures[f'{name}_ci']:.2g}" if f"{name}_ci" in figures else "")
    return ", ".join(_text({"": each}, "") for each in value) if isinstance(value, list) else str(value)


def _names(*rows: Mapping[str, Any]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row if not name.endswith("_ci")))


def show(result: Mapping[str, Any]) -> None:
    console, plain = Console(markup=False, highlight=False, emoji=False), []
    for name in _names(result):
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
            table.add_column(column, overflow="fold")
        for row in rows:
            table.add_row(*row)
        console.print(table)
    for name in plain:
        console.print(f"{name}: {_text(result, name)}", soft_wrap=True)

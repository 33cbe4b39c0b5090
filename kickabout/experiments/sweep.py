"""`kickabout sweep`: a grid of runs of one command, each in a folder of its own."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from kickabout.errors import InputError
from kickabout.experiments.commands import run_inside
from kickabout.experiments.executors import InProcess, WorkerDied
from kickabout.experiments.extensions import carrying
from kickabout.experiments.options import Sweep
from kickabout.experiments.parcels import LAST, Parcel, unpack
from kickabout.experiments.report import Section, Table
from kickabout.experiments.runs import Record, Run
from kickabout.experiments.scoring import half_width
from kickabout.experiments.sweep_plan import FIGURES, Cell, read_sweep
from kickabout.experiments.workers import make_executor, progress
from kickabout.files import write_atomically

REPEATS = ("seed", "robot")  # grid axes that repeat an experiment, where the others vary it
MOST_PLOTTED = 60


def _attempt(job: Callable[[], Any]) -> Any:
    """A string is an error: one cell must not cost the others."""
    try:
        return job()
    except Exception as error:
        return str(error) if isinstance(error, InputError) else repr(error)


def _results(options: Sweep, run: Run, command: str, cells: list[Cell]) -> Iterator[tuple[Cell, Record | str]]:
    """Each cell's result or error, as it comes."""
    executor, waiting = make_executor(options.workers, options.scheduler), []

    def here(cell: Cell, workers: int = 1) -> Callable[[], Record]:
        return partial(run_inside, folders[cell.name], command, cell.options | {"workers": workers})

    plan = Path(options.file).read_bytes()
    write_atomically(run.writable("sweep.toml"), plan)
    folders = {cell.name: run.file(cell.name).resolve() for cell in cells}
    for cell in cells:
        if all((folders[cell.name] / name).exists() for name in LAST):
            yield cell, _attempt(here(cell))  # reads it back
        else:
            waiting.append(cell)
    if not executor.shares_disk:
        jobs = [Parcel.pack(folders[c.name], command, c.options | {"workers": 1}, c.inputs).run for c in waiting]
    elif len(waiting) >= executor.count:
        jobs = [here(cell) for cell in waiting]
    else:  # too few to fill the workers, so each has all of them in turn
        jobs, executor = [here(cell, options.workers) for cell in waiting], InProcess()
    for index, result in executor.completed(carrying(_attempt), jobs):
        cell = waiting[index]
        if isinstance(result, dict) and not executor.shares_disk:
            unpack(folders[cell.name], result)
            result = _attempt(here(cell))
        yield cell, str(result) if isinstance(result, WorkerDied) else result


def _rows(command: str, cell: Cell, result: Record | str) -> list[Record]:
    row = {"cell": cell.name, **cell.place}
    if isinstance(result, str):
        return [row | {"error": result}]
    if command == "eval":
        key = result["compared_on"]
        return [row | {"policy": label, "score": figures[key]} for label, figures in result["policies"].items()]
    return [row | {name: result[name] for name in FIGURES[command] if name in result}]


def _groups(rows: list[Record], varied: list[str], figure: str) -> dict[tuple[str, ...], list[float]]:
    """The figure's repeats for each combination of the varied options."""
    groups: dict[tuple[str, ...], list[float]] = {}
    for row in rows:
        if figure in row:
            groups.setdefault(tuple(str(row[axis]) for axis in varied), []).append(row[figure])
    return groups


def execute(options: Sweep, run: Run) -> Record:
    command, cells = read_sweep(options)
    done: dict[str, list[Record]] = {}
    with progress("Sweeping", len(cells)) as advance:
        for cell, result in _results(options, run, command, cells):
            done[cell.name] = _rows(command, cell, result)
            advance(len(done))
    rows, figure = [row for cell in cells for row in done[cell.name]], FIGURES[command][0]
    varied = [axis for axis in cells[0].place if axis not in (*REPEATS, "policies")] + ["policy"] * (command == "eval")
    comparison = [
        dict(zip(varied, labels, strict=True))
        | {"repeats": len(values), figure: np.mean(values)}
        | ({f"{figure}_ci": half_width(np.array(values))} if len(values) > 1 else {})
        | {"least": min(values), "most": max(values)}
        for labels, values in _groups(rows, varied, figure).items()
    ]
    failed = sum("error" in row for row in rows)
    return {"command": command, "varied": varied, "cells": rows, "comparison": comparison, "failed": failed}


def _table(caption: str, rows: list[Record]) -> Table:
    header = list(dict.fromkeys(name for row in rows for name in row))
    return Table(caption, header, [[row.get(name, "") for name in header] for row in rows])


def sections(options: Sweep, run: Run, result: Record) -> list[Section]:
    rows, figure = result["cells"], FIGURES[result["command"]][0]
    section = Section(
        f"A sweep of {result['command']}",
        f"Cells: {len({row['cell'] for row in rows})}, of which {result['failed']} failed.",
        [_table(f"The mean {figure} over repeats, and half the width of its 95% interval", result["comparison"])],
    )
    groups = list(_groups(rows, result["varied"], figure).items())
    caption = "Mean, with a dot for each repeat" + f"; the first {MOST_PLOTTED} rows" * (len(groups) > MOST_PLOTTED)
    groups = groups[:MOST_PLOTTED]
    with section.plot(caption, figure, ", ".join(result["varied"]), (5.2, 1.5 + 0.3 * len(groups))) as axes:
        for i, (_, values) in enumerate(groups):
            axes.barh(i, np.mean(values), color="C0", alpha=0.4)
            axes.plot(values, [i] * len(values), "k.")
        axes.set_yticks(range(len(groups)), [", ".join(labels) for labels, _ in groups])
        axes.invert_yaxis()
    return [section, Section("Every cell", "Each has its own report in its folder.", [_table("", rows)])]

"""`kickabout sweep`: a grid of runs of one command, each in a folder of its own."""

import math
from collections.abc import Iterable
from contextlib import chdir
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from kickabout.errors import InputError, one_of
from kickabout.experiments.commands import COMMANDS, run_inside, validated
from kickabout.experiments.options import RunOptions, Sweep
from kickabout.experiments.report import Section, Table
from kickabout.experiments.runs import Record, Run
from kickabout.experiments.workers import local_workers, progress
from kickabout.files import read_toml, write_atomically

MOST_CELLS = 10_000
HEADLINES = {  # the first is plotted
    "gsl": ("speed_mps", "baseline_speed_mps", "predicted_speed_mps", "robot_trials", "robot_falls", "robot_minutes"),
    "ground": ("free_run_rmse_rad", "command_rmse_rad"),
    "calibrate kick": ("miss_m",),
    **dict.fromkeys(("train kick", "train walk", "train goalkeeper"), ("score", "baseline_score", "episodes")),
}
REPEATS = ("seed", "robot")  # grid axes that repeat an experiment, where the others vary it


def _merged(*layers: dict[str, Any]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for name, value in (item for layer in layers for item in layer.items()):
        merged[name] = merged.get(name, {}) | value if isinstance(value, dict) else value
    return merged


def _cells(options: Sweep) -> tuple[str, list[tuple[Record, Record]]]:
    """The command, and each cell's place in the grid and full options. All are checked before any runs."""
    plan = read_toml(options.file)
    for name in plan:
        one_of(name, ("command", "options", "grid"), "sweep entry")
    command, fixed, grid = plan.get("command"), plan.get("options", {}), plan.get("grid", {})
    one_of(command, HEADLINES, "command to sweep")
    if not isinstance(fixed, dict) or not isinstance(grid, dict):
        raise InputError(f"In {options.file}, [options] and [grid] must be tables.")
    axes: dict[tuple[str, ...], Any] = {}  # a name, or a table's name and a key in it, to values
    for name, values in grid.items():
        axes |= {(name, key): each for key, each in values.items()} if isinstance(values, dict) else {(name,): values}
    for axis, values in axes.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"In {options.file}, {'.'.join(axis)} under [grid] must be a list of values.")
    if (size := math.prod([len(values) for values in axes.values()])) > MOST_CELLS:
        raise InputError(f"{options.file} has {size} cells, over the limit of {MOST_CELLS}.")
    cells = []
    with chdir(Path(options.file).parent):  # its paths are relative to itself
        for values in product(*axes.values()):
            place = dict(zip(axes, values, strict=True))
            changes = [{axis[0]: {axis[1]: value} if axis[1:] else value} for axis, value in place.items()]
            cell = validated(str(command), _merged({"seed": options.seed, "videos": options.videos}, fixed, *changes))
            assert isinstance(cell, RunOptions)
            if check := getattr(COMMANDS[str(command)].load(), "check", None):
                check(cell)
            cells.append(
                (
                    {".".join(axis): value for axis, value in place.items()},
                    cell.model_dump(mode="json", exclude={"out"}),
                )
            )
    return str(command), cells


def _run_cell(job: tuple[Path, str, Record]) -> Record:
    try:
        return run_inside(*job)
    except Exception as error:  # one cell must not cost the others
        return {"error": str(error) if isinstance(error, InputError) else repr(error)}


def execute(options: Sweep, run: Run) -> Record:
    command, cells = _cells(options)
    plan, kept = Path(options.file).read_bytes(), run.writable("sweep.toml")
    if not kept.exists():
        write_atomically(kept, plan)
    # With cells enough for every worker, each runs whole in one; otherwise they share the workers in turn.
    workers = local_workers(options.workers)
    side_by_side = len(cells) >= workers.count
    jobs = [
        (run.file(f"cell-{i:04}").resolve(), command, cell | {"workers": 1 if side_by_side else options.workers})
        for i, (_, cell) in enumerate(cells)
    ]
    results: Iterable[Record] = workers.map(_run_cell, jobs) if side_by_side else map(_run_cell, jobs)
    rows = []
    with progress("Sweeping", len(cells)) as advance:
        for (place, _), (folder, *_), result in zip(cells, jobs, results, strict=True):
            figures = {name: result[name] for name in (*HEADLINES[command], "error") if name in result}
            rows.append({"cell": folder.name, **place, **figures})
            advance(len(rows))
    return {"command": command, "axes": list(cells[0][0]), "cells": rows, "failed": sum("error" in row for row in rows)}


def sections(options: Sweep, run: Run, result: Record) -> list[Section]:
    rows, figure = result["cells"], HEADLINES[result["command"]][0]
    header = list(dict.fromkeys(name for row in rows for name in row))
    section = Section(
        f"A sweep of {result['command']}",
        f"{len(rows)} cells, of which {result['failed']} failed. Each has its own report in its folder.",
        [Table("Every cell", header, [[row.get(name, "") for name in header] for row in rows])],
    )
    varied = [axis for axis in result["axes"] if axis not in REPEATS] or result["axes"]
    groups: dict[str, list[float]] = {}
    for row in rows:
        if figure in row:
            groups.setdefault(", ".join(str(row[axis]) for axis in varied), []).append(row[figure])
    with section.plot(
        "Median, with a dot for each repeat", figure, ", ".join(varied), (5.2, min(1.5 + 0.3 * len(groups), 30))
    ) as axes:
        for i, values in enumerate(groups.values()):
            axes.barh(i, np.median(values), color="C0", alpha=0.4)
            axes.plot(values, [i] * len(values), "k.")
        axes.set_yticks(range(len(groups)), list(groups))
    return [section]

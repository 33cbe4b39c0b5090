"""Reads a sweep file into cells, and checks every one before any runs."""

import hashlib
import json
import math
import re
from collections.abc import Iterator
from contextlib import chdir, suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NoReturn

from kickabout.errors import InputError, one_of
from kickabout.experiments.commands import COMMANDS, validated
from kickabout.experiments.options import RunOptions, Sweep
from kickabout.experiments.runs import Record, Run
from kickabout.files import read_toml
from kickabout.sim2real.links.urls import standin_seed

MOST_CELLS = 10_000
FIGURES = {  # that the table shows for each command; the first is compared and plotted
    **dict.fromkeys(
        (command for command in COMMANDS if command.startswith("train ")), ("score", "baseline_score", "episodes")
    ),
    "eval": ("score",),
    "calibrate kick": ("miss_m",),
    "ground": ("free_run_rmse_rad", "command_rmse_rad"),
    "gsl": ("speed_mps", "baseline_speed_mps", "predicted_speed_mps", "robot_trials", "robot_falls", "robot_minutes"),
}
THE_SWEEPS_OWN = ("out", "workers", "scheduler")
WORD = re.compile(r"[^:,]+")  # an env's option may name several files, as in "hardboard:1.5,rug.toml"


@dataclass(frozen=True)
class Cell:
    name: str  # of its folder. It follows from the options and input files, so an edited grid reuses what it can.
    place: Record  # its value on each axis
    options: Record
    inputs: tuple[Path, ...]  # the files that it reads


class _Passed(Exception):
    pass


class _Rehearsal(Run):
    """A recipe checks its input before it first writes or plays anything. This stops it there."""

    def writable(self, name: str) -> NoReturn:
        raise _Passed

    def trials(self, phase: str, count: int, perform: object) -> NoReturn:
        raise _Passed


def _merged(*layers: dict[str, Any]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for name, value in (item for layer in layers for item in layer.items()):
        both_tables = isinstance(value, dict) and isinstance(merged.get(name), dict)
        merged[name] = merged[name] | value if both_tables else value
    return merged


def _axes(grid: dict[str, Any], file: str) -> dict[tuple[str, ...], list[Any]]:
    """From a name, or a table's name and a key in it, to values."""
    axes: dict[tuple[str, ...], Any] = {}
    for name, values in grid.items():
        axes |= {(name, key): each for key, each in values.items()} if isinstance(values, dict) else {(name,): values}
    for axis, values in axes.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"In {file}, {'.'.join(axis)} under [grid] must be a list of values.")
    if (size := math.prod([len(values) for values in axes.values()])) > MOST_CELLS:
        raise InputError(f"{file} has {size} cells, over the limit of {MOST_CELLS}.")
    return axes


def _anchored(word: re.Match) -> str:
    path = Path(word[0])
    return str(path.resolve()) if path.suffix and path.is_file() else word[0]


def _inputs(value: Any) -> Iterator[Path]:
    """The files that validated options name. Of a run folder, only the policy is ever read."""
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _inputs(each)
    elif isinstance(value, str):
        for path in map(Path, dict.fromkeys([value, *WORD.findall(value)])):
            if path.is_absolute():
                yield from (each for each in (path, path / "policy.npz") if each.is_file())


def _checked(command: str, given: Record, rehearsed: set[str]) -> Record:
    for name in THE_SWEEPS_OWN:
        if name in given:
            raise InputError(f"A cell cannot set {name}; give --{name} to the sweep itself.")
    if isinstance(own := given.get("options"), dict):
        given["options"] = {name: WORD.sub(_anchored, v) if isinstance(v, str) else v for name, v in own.items()}
    options = validated(command, given | {"workers": 1})
    assert isinstance(options, RunOptions)
    if (robot := getattr(options, "robot", None)) and standin_seed(robot) is None:
        raise InputError(f"A sweep runs unattended and repeats lost cells, so it takes only stand-ins, not {robot}.")
    if (key := options.model_dump_json(exclude={"seed"})) not in rehearsed:
        rehearsed.add(key)
        with suppress(_Passed):
            COMMANDS[command].load().execute(options, _Rehearsal(command, options, Path("no such run")))
    return options.model_dump(mode="json", exclude=set(THE_SWEEPS_OWN))


def read_sweep(sweep: Sweep) -> tuple[str, list[Cell]]:
    """The command, and the cells."""
    plan = read_toml(sweep.file)
    for name in plan:
        one_of(name, ("command", "options", "grid"), "sweep entry")
    command, fixed, grid = str(plan.get("command")), plan.get("options", {}), plan.get("grid", {})
    one_of(command, FIGURES, "command to sweep")
    if not isinstance(fixed, dict) or not isinstance(grid, dict):
        raise InputError(f"In {sweep.file}, [options] and [grid] must be tables.")
    axes, cells, rehearsed, digests = _axes(grid, sweep.file), dict[str, Cell](), set[str](), dict[Path, str]()
    with chdir(Path(sweep.file).parent):  # its paths are relative to itself
        for values in product(*axes.values()):
            place = {".".join(axis): value for axis, value in zip(axes, values, strict=True)}
            changes = [{a[0]: {a[1]: value} if a[1:] else value} for a, value in zip(axes, values, strict=True)]
            where = ", ".join(f"{name} = {value}" for name, value in place.items()) or "it has no grid"
            try:
                given = _merged({"seed": sweep.seed, "videos": sweep.videos}, fixed, *changes)
                options = _checked(command, given, rehearsed)
            except InputError as error:
                raise InputError(f"In {sweep.file}, where {where}: {error}") from None
            inputs = tuple(_inputs(options))
            digests |= {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in inputs if path not in digests}
            identity = json.dumps([command, options, [digests[path] for path in inputs]], sort_keys=True)
            name = f"cell-{hashlib.sha256(identity.encode()).hexdigest()[:12]}"
            if name in cells:
                raise InputError(f"{sweep.file} lists the cell where {where} twice.")
            cells[name] = Cell(name, place, options, inputs)
    return command, list(cells.values())

"""The commands by name, and the steps that every run goes through."""

import importlib
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from kickabout.errors import InputError, one_of
from kickabout.experiments import options as o
from kickabout.experiments import robot_options
from kickabout.experiments.gaits_options import TrainGaits
from kickabout.experiments.isolation import isolated
from kickabout.experiments.reach_options import TrainReach

if TYPE_CHECKING:
    from kickabout.experiments.report import Section
    from kickabout.experiments.runs import Run


@dataclass(frozen=True)
class Command:
    """A recipe's module has `execute(options, run)` and `sections(options, run, result)`.

    A command that leaves no run folder names one function instead.
    """

    options: type[o.Options]
    module: str
    function: str | None = None

    def load(self) -> ModuleType:
        return importlib.import_module(f"kickabout.experiments.{self.module}")


COMMANDS = {
    "demo": Command(o.Demo, "demo"),
    "list": Command(o.Listing, "tools", "listing"),
    "train kick": Command(o.TrainKick, "train_kick"),
    "train goalkeeper": Command(o.TrainGoalkeeper, "train_goalkeeper"),
    "train walk": Command(o.TrainWalk, "train_walk"),
    "train gaits": Command(TrainGaits, "train_gaits"),
    "train reach": Command(TrainReach, "train_reach"),
    "eval": Command(o.Evaluate, "evaluate"),
    "play": Command(o.Play, "tools", "play"),
    "export": Command(o.Export, "tools", "export"),
    "calibrate kick": Command(o.Calibrate, "calibrate_kick"),
    "calibrate carpet": Command(o.Carpet, "tools", "carpet"),
    "ground": Command(o.Ground, "ground"),
    "gsl": Command(o.Gsl, "gsl"),
    "sweep": Command(o.Sweep, "sweep"),
    "deploy": Command(robot_options.Deploy, "deploy", "deploy"),
    "record": Command(robot_options.Record, "deploy", "record"),
    "serve": Command(robot_options.Serve, "serve", "serve"),
    "resume": Command(o.Resume, "commands", "resume"),
    "report": Command(o.Report, "commands", "rebuild_report"),
}


def validated(command: str, given: Mapping[str, Any]) -> o.Options:
    one_of(command, COMMANDS, "command")
    kind = COMMANDS[command].options
    for name in given:
        names = (each for key, field in kind.model_fields.items() for each in (field.alias, key) if each)
        one_of(name, list(names), f"option of {command}:")

    def plain(value: Any) -> Any:
        return (
            [plain(each) for each in value]
            if isinstance(value, list | tuple)
            else str(value)
            if isinstance(value, Path)
            else value
        )

    try:
        return kind(**{name: plain(value) for name, value in given.items()})
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        if first["type"] == "missing":
            raise InputError(f"{command} needs the option {name}.") from None
        reasons = (each["msg"].removeprefix("Input should be ") for each in error.errors() if each["loc"][0] == name)
        raise InputError(f"The option {name} cannot be {first['input']!r}; expected {', or '.join(reasons)}.") from None


def run(command: str, **given: Any) -> dict[str, Any]:
    options, entry = validated(command, given), COMMANDS[command]
    if entry.function:
        return getattr(entry.load(), entry.function)(options)
    from kickabout.experiments.runs import Run

    assert isinstance(options, o.RunOptions)
    return _carry_out(Run.new(command, options, again=command == "sweep"))


def run_inside(folder: Path, command: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """A part of a larger run: started, finished or just read back, according to what the folder holds."""
    from kickabout.experiments.runs import Run

    options = validated(command, {**given, "out": folder})
    assert isinstance(options, o.RunOptions)
    part = Run.new(command, options, again=True)
    return part.result() if part.finished and part.file("report.html").exists() else _carry_out(part)


@isolated()
def _carry_out(run: "Run") -> dict[str, Any]:
    with run:
        if not run.finished or run.command == "sweep":  # it retries failed cells, and takes up an edited grid
            began = time.perf_counter()
            result = COMMANDS[run.command].load().execute(run.options, run)
            run.finish(result | {"seconds": round(time.perf_counter() - began, 1)})
        return _report(run)


def sections(run: "Run") -> "list[Section]":
    return COMMANDS[run.command].load().sections(run.options, run, run.result())


def _report(run: "Run") -> dict[str, Any]:
    from kickabout.experiments.report import write_report

    write_report(run, sections(run))
    return run.result()


def open_run(folder: Path, scheduler: str | None = None) -> "Run":
    from kickabout.experiments.runs import Run, read_config

    command, stored = read_config(folder)
    options = validated(command, stored | {"scheduler": scheduler})  # a folder never says whom to connect to
    assert isinstance(options, o.RunOptions)
    return Run(command, options, folder)


def resume(options: o.Resume) -> dict[str, Any]:
    return _carry_out(open_run(options.run, options.scheduler))


def rebuild_report(options: o.Report) -> dict[str, Any]:
    with open_run(options.run) as run:
        return _report(run)

"""`kickabout demo`: the three main uses, cut short."""

from typing import Any

from kickabout.experiments.commands import validated
from kickabout.experiments.demo.options import Demo
from kickabout.experiments.options import RunOptions
from kickabout.experiments.reports.page import Section
from kickabout.experiments.runs import lifecycle
from kickabout.experiments.runs.folder import Record, Run

PARTS: dict[str, tuple[str, dict[str, Any]]] = {  # from a folder's name to its command and options
    "kick": ("train kick", {"budget": 1000, "test_episodes": 30}),
    "goalkeeper": ("train goalkeeper", {"budget": 1500, "test_episodes": 60}),
    "walk": ("gsl", {"robot": "standin:1", "budget": 40, "rounds": 4, "generations": 6, "population": 32}),
}
FIGURES = ("episodes", "baseline_score", "score", "baseline_speed_mps", "speed_mps", "robot_trials", "robot_falls")


def execute(options: Demo, run: Run) -> Record:
    shared = options.stored() | {"scheduler": options.scheduler}
    for name, (command, own) in PARTS.items():
        part_options = validated(command, shared | own)
        assert isinstance(part_options, RunOptions)
        lifecycle.run_inside(run.writable(name), command, part_options, run.inputs)
    return {}


def assess(options: Demo, run: Run, result: Record) -> Record:
    results = {name: lifecycle.result_of(part) for name, part in _parts(run).items()}
    worse = [name for name in results if results[name]["worse"]]
    others = [name for name in results if name not in worse]
    headlines = [f"The {name}: {results[name]['headline']}" for name in worse + others]
    figures = {name: _figures(results[name]) for name in results}
    return {"headline": " ".join(headlines), "worse": bool(worse), **figures}


def sections(options: Demo, run: Run, result: Record) -> list[Section]:
    joined = []
    for part in _parts(run).values():
        joined += lifecycle.sections(part)
    return joined


def _parts(run: Run) -> dict[str, Run]:
    return {name: lifecycle.open_run(run.file(name)) for name in PARTS}


def _figures(result: Record) -> Record:
    """Those that the demo shows, with their intervals."""
    keys = []
    for figure in FIGURES:
        keys += [figure, f"{figure}_ci", f"{figure}_interval"]
    return {key: result[key] for key in keys if key in result}

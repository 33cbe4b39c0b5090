"""`kickabout demo`: the three main uses, cut short."""

from typing import Any

from kickabout.experiments import commands
from kickabout.experiments.options import Demo
from kickabout.experiments.report import Section
from kickabout.experiments.runs import Record, Run

PARTS: dict[str, tuple[str, dict[str, Any]]] = {
    "kick": ("train kick", {"budget": 1000, "test_episodes": 30}),
    "goalkeeper": ("train goalkeeper", {"budget": 1500, "test_episodes": 60}),
    "walk": ("gsl", {"robot": "standin:1", "budget": 40, "rounds": 2, "generations": 15}),
}
HEADLINES = ("episodes", "baseline_score", "score", "baseline_speed_mps", "speed_mps", "robot_trials", "robot_falls")


def execute(options: Demo, run: Run) -> Record:
    shared, result = options.model_dump(exclude={"out"}) | {"scheduler": options.scheduler}, {}
    for name, (command, own) in PARTS.items():
        part = commands.run_inside(run.writable(name), command, shared | own)
        result[name] = {key: part[key] for key in HEADLINES if key in part}
    return result


def sections(options: Demo, run: Run, result: Record) -> list[Section]:
    return [section for name in PARTS for section in commands.sections(commands.open_run(run.file(name)))]

"""`kickabout train walk`."""

from kickabout.agents.parameterisations import gait_parameters
from kickabout.envs.catalogue import task_class
from kickabout.errors import InputError
from kickabout.experiments import neural_walk
from kickabout.experiments.options import TrainWalk
from kickabout.experiments.report import Section
from kickabout.experiments.runs import Record, Run
from kickabout.experiments.searching import Tuning, optimise_and_score, search_section, starting_policy
from kickabout.skills.gait import OMNIWALK, ONLY_COMMANDED, WALK, Gait
from kickabout.skills.policy import Policy

TUNING = Tuning(population=20, trials=4, step=1.0)


def starting_gait(run: Run, source: str) -> Gait:
    skill = starting_policy(run, source).skill
    if not isinstance(skill, Gait):
        raise InputError(f"{source} is not a gait.")
    return skill


def execute(options: TrainWalk, run: Run) -> Record:
    if options.agent == "ppo":
        return neural_walk.execute(options, run)
    gait, commanded = starting_gait(run, options.start), task_class(options.env).interface == OMNIWALK
    start = Policy(options.env, OMNIWALK if commanded else WALK, gait)
    idle = ("speed",) if commanded else ONLY_COMMANDED
    return optimise_and_score(options, run, start, gait_parameters(gait, dict.fromkeys(idle, 0)), TUNING)


def sections(options: TrainWalk, run: Run, result: Record) -> list[Section]:
    if options.agent == "ppo":
        return neural_walk.sections(options, run, result)
    return [search_section(options, run, result, "The Nao's walk")]

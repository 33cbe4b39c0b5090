"""`kickabout train kick`: in simulation, on a robot, or to a requested distance."""

from kickabout.agents.parameterisations import kick_parameters
from kickabout.errors import InputError
from kickabout.experiments.kick import train_on_robot, train_variable
from kickabout.experiments.kick.options import TrainKick
from kickabout.experiments.kick.robots import pair_of_robots
from kickabout.experiments.own_tasks import check_env
from kickabout.experiments.reports.page import Section
from kickabout.experiments.runs.folder import Record, Run
from kickabout.experiments.scoring.episodes import before_and_after, make_setting
from kickabout.experiments.searching import Tuning, optimise_and_score, search_section
from kickabout.skills.aibo.keyframes import KICK
from kickabout.skills.library import load_policy

TITLE = "The Aibo's kick"
# For 500 kicks from the baseline. benchmarks/kicks.py gives each agent the same grid.
TUNINGS = {
    "archive": Tuning(population=10, trials=2, step=0.5),
    "cma": Tuning(population=10, trials=2, step=1.0),
    "policy-gradient": Tuning(population=6, trials=2, step=0.5),
    "hill-climb": Tuning(population=10, trials=2, step=1.0),
    "genetic": Tuning(population=10, trials=2, step=1.0),  # not tuned
}


def _tuning(options: TrainKick) -> Tuning:
    """A kick's second trial is for the second of a pair of robots, where the budget has room for it."""
    tuning = TUNINGS[options.agent]
    population, _, _ = tuning.overridden_by(options)
    has_two_robots = options.specimen == "random" and not options.robot
    has_room = options.budget >= population * tuning.trials
    return tuning if has_two_robots and has_room else tuning._replace(trials=1)


def check(options: TrainKick) -> None:
    start = load_policy(options.start)
    if start.interface.joints != KICK.joints:
        raise InputError(f"{options.start} is not a keyframe kick.")
    if options.variable:
        train_variable.check(options, start)
        return
    kick_parameters(start.skill, options.form)
    check_env(
        options.env, [start.interface], "train kick improves the Aibo's kick", "AiboKickRamp-v0 or AiboKickField-v0"
    )
    _tuning(options).check_budget(options)
    if options.robot:
        train_on_robot.check(options, options.robot, start)
    else:
        make_setting(options.env, options, options.specimen, start)


def execute(options: TrainKick, run: Run) -> Record:
    start = load_policy(options.start)
    if options.variable:
        return train_variable.execute(options, run, start)
    parameters = kick_parameters(start.skill, options.form)
    tuning = _tuning(options)
    if options.robot:
        return train_on_robot.execute(options, run, options.robot, start, parameters, tuning)
    settings = pair_of_robots(make_setting(options.env, options, options.specimen, start))
    return optimise_and_score(options, run, settings, start, parameters, tuning)


def assess(options: TrainKick, run: Run, result: Record) -> Record:
    if options.variable:
        return train_variable.assess(options, run)
    if options.robot:
        return train_on_robot.assess(options, run)
    return before_and_after(run, options.engine)


def sections(options: TrainKick, run: Run, result: Record) -> list[Section]:
    if options.variable:
        return [train_variable.section(run, result)]
    if options.robot:
        return [train_on_robot.section(options, run, result, TITLE)]
    return [search_section(options, run, result, TITLE)]

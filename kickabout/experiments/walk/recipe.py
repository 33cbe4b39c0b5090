"""`kickabout train walk`."""

from kickabout.experiments.options import RunOptions
from kickabout.experiments.own_tasks import check_env
from kickabout.experiments.reports.page import Section
from kickabout.experiments.runs.folder import Record, Run
from kickabout.experiments.scoring.episodes import before_and_after, make_setting
from kickabout.experiments.searching import Tuning, moved_to, optimise_and_score, search_section
from kickabout.experiments.walk import neural
from kickabout.experiments.walk.options import TrainWalk
from kickabout.skills.library import load_policy
from kickabout.skills.nao.gait import OMNIWALK, WALK, Gait, as_gait
from kickabout.skills.parameters import Parameterisation
from kickabout.skills.policy import Policy

TUNING = Tuning(population=20, trials=4, step=1.0)


def starting_gait(source: str) -> tuple[Policy, Gait]:
    policy = load_policy(source)
    return policy, as_gait(policy.skill, source)


def _starting_point(options: TrainWalk, given: RunOptions) -> tuple[Policy, Parameterisation]:
    """The start as a policy of the env, and what may change in it. `given` is for `moved_to`."""
    policy, gait = starting_gait(options.start)
    interface = check_env(
        options.env, [WALK, OMNIWALK], "train walk tunes the Nao's gait", "NaoWalk-v0 or NaoOmniWalk-v0"
    )
    return moved_to(options.env, policy, given, interface), gait.parameterisation(interface)


def check(options: TrainWalk) -> None:
    if options.agent == "ppo":
        neural.check(options)
        return
    start, _ = _starting_point(options, given=options)
    make_setting(options.env, options, options.specimen, start)
    TUNING.check_budget(options)


def execute(options: TrainWalk, run: Run) -> Record:
    if options.agent == "ppo":
        return neural.execute(options, run)
    start, parameters = _starting_point(options, run.given)
    setting = make_setting(options.env, options, options.specimen, start)
    return optimise_and_score(options, run, [setting], start, parameters, TUNING)


def assess(options: TrainWalk, run: Run, result: Record) -> Record:
    if options.agent == "ppo":
        return neural.assess(options, run)
    return before_and_after(run, options.engine)


def sections(options: TrainWalk, run: Run, result: Record) -> list[Section]:
    if options.agent == "ppo":
        return neural.sections(options, run, result)
    return [search_section(options, run, result, "The Nao's walk")]

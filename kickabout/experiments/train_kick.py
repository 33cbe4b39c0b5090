"""`kickabout train kick`."""

import numpy as np

from kickabout.agents.parameterisations import Parameterisation, kick_parameters
from kickabout.envs.aibo_kick import FALL_PENALTY
from kickabout.envs.rollouts import Setting
from kickabout.errors import InputError
from kickabout.experiments import calibrate_kick, train_variable_kick
from kickabout.experiments.options import TrainKick
from kickabout.experiments.report import Section
from kickabout.experiments.robot_trials import recorded_trials
from kickabout.experiments.robots import open_robot, standin_seed
from kickabout.experiments.runs import Record, Run
from kickabout.experiments.scoring import OTHER_ENGINE, half_width
from kickabout.experiments.searching import (
    Tuning,
    optimise,
    optimise_and_score,
    search_section,
    starting_policy,
)
from kickabout.skills.keyframes import Keyframes
from kickabout.skills.policy import Policy

# Each agent's best of the same grid, at 500 kicks from the baseline: benchmarks/kicks.py.
TUNINGS = {
    "archive": Tuning(20, 1, 1.0),
    "cma": Tuning(8, 1, 0.5),
    "policy-gradient": Tuning(8, 1, 0.5),
    "hill-climb": Tuning(20, 1, 1.0),
    "genetic": Tuning(20, 1, 1.0),  # not tuned
}


def execute(options: TrainKick, run: Run) -> Record:
    start = starting_policy(run, options.start)
    if not isinstance(start.skill, Keyframes):
        raise InputError(f"{options.start} is not a keyframe kick.")
    if options.variable:
        return train_variable_kick.execute(options, run, start)
    parameters = kick_parameters(start.skill, options.form)
    if options.robot:
        return _train_on_robot(options, run, start, parameters, options.robot)
    return optimise_and_score(options, run, start, parameters, TUNINGS[options.agent])


def _train_on_robot(options: TrainKick, run: Run, start: Policy, parameters: Parameterisation, url: str) -> Record:
    if options.options or options.specimen != "nominal":
        raise InputError("A robot has its own ramp and body, so --robot takes no --options or --specimen.")
    with open_robot(url, options.env, start.interface, OTHER_ENGINE[options.engine], options.yes) as (robot, referee):
        trial = recorded_trials(run, robot, referee)

        def kick(purpose: str, policy: Policy) -> float:
            made = trial(purpose, policy, np.inf)
            return made.value - FALL_PENALTY * made.fell

        def perform(policies: Policy, seeds: np.ndarray) -> np.ndarray:
            return np.array(
                [kick("train", policies.using(policies.skill.take(np.array([i])))) for i in range(len(seeds))]
            )

        policy, episodes = optimise(
            options, run, Setting(options.env), start, parameters, TUNINGS[options.agent], perform
        )
        count = min(options.test_episodes, max(options.budget // 10, 2))  # a robot's kicks are dear
        before, after = np.array([(kick("before", start), kick("after", policy)) for _ in range(count)]).T
    return {
        "evidence": "robot" if standin_seed(url) is None else "sim-to-sim",
        "episodes": episodes,
        "baseline_score": before.mean(),
        "baseline_score_ci": half_width(before),
        "score": after.mean(),
        "score_ci": half_width(after),
    }


def sections(options: TrainKick, run: Run, result: Record) -> list[Section]:
    if options.robot:
        section = Section(
            "The Aibo's kick",
            f"On {options.robot} ({result['evidence']}), {result['episodes']} kicks by {options.agent} took the score "
            f"from {result['baseline_score']:.2f} ± {result['baseline_score_ci']:.2f} to {result['score']:.2f} ± "
            f"{result['score_ci']:.2f} m, on fresh kicks.",
        )
        with section.plot("Every kick while learning", "Kick", "Distance (m)") as axes:
            axes.plot([trial["value"] for trial in run.records("robot") if trial["purpose"] == "train"], ".")
        return [section]
    if not options.variable:
        return [search_section(options, run, result, "The Aibo's kick")]
    return [calibrate_kick.requests_section(run, result, f"Trained in {result['episodes']} kicks")]

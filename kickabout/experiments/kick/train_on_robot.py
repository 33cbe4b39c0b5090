"""`kickabout train kick --robot`."""

import math

import numpy as np

from kickabout.envs.aibo_kick.kick import FALL_PENALTY
from kickabout.envs.rollouts import Episodes
from kickabout.experiments.hardware.robot_trials import recorded_trials, reused_trials, robot_in_words
from kickabout.experiments.hardware.robots import check_robot, open_robot
from kickabout.experiments.kick.options import TrainKick
from kickabout.experiments.own_tasks import check_reports
from kickabout.experiments.reports.page import Section
from kickabout.experiments.runs.folder import Record, Run
from kickabout.experiments.scoring.episodes import columns, make_setting, measures, measures_table, recorded
from kickabout.experiments.scoring.estimates import estimate, in_words
from kickabout.experiments.scoring.headlines import compared, verdict
from kickabout.experiments.searching import Tuning, before_and_after_videos, optimise
from kickabout.experiments.workers import workers_for
from kickabout.physics.engines import ENGINES
from kickabout.seeds import fresh_seeds
from kickabout.sim2real.links.urls import simulated_robot
from kickabout.skills.parameters import Parameterisation
from kickabout.skills.policy import Policy

SIMULATED = "simulated_"  # begins the phases in which the robot's kicks are also scored in simulation
UNTIL_IT_ENDS = math.inf  # a trial's seconds


def _score(distance: float, fell: bool) -> float:
    return distance - FALL_PENALTY if fell else distance


def check(options: TrainKick, url: str, start: Policy) -> None:
    check_robot(url, start.interface)
    setting = make_setting(options.env, options, options.specimen, start)
    if simulated_robot(url) is not None:
        check_reports(setting, start, ("distance_m", "fell"), "A stand-in")


def execute(
    options: TrainKick, run: Run, url: str, start: Policy, parameters: Parameterisation, tuning: Tuning
) -> Record:
    setting = make_setting(options.env, options, options.specimen, start)
    workers = workers_for(options)
    standin_engine = ENGINES[options.engine].other
    with open_robot(url, options.env, start.interface, standin_engine, options.yes) as (robot, referee):
        trial = recorded_trials(run, robot, referee)

        def kick_with_each(population: Policy, seeds: np.ndarray) -> np.ndarray:
            scores = []
            for index in range(len(seeds)):
                member = population.using(population.skill.take(np.array([index])))
                kick = trial("train", member, UNTIL_IT_ENDS)
                scores.append(_score(kick.value, kick.fell))
            return np.array(scores)

        policy, episodes = optimise(options, run, [setting], start, parameters, tuning, kick_with_each)
        for _ in range(options.test_episodes):  # in turns, so that a tiring battery costs both alike
            trial("before", start, UNTIL_IT_ENDS)
            trial("after", policy, UNTIL_IT_ENDS)

    seeds = fresh_seeds(options.seed, options.test_episodes)
    recorded(run, f"{SIMULATED}before", setting, start, seeds, workers)
    recorded(run, f"{SIMULATED}after", setting, policy, seeds, workers)
    return {"evidence": "robot" if simulated_robot(url) is None else "sim-to-sim", "episodes": episodes}


def _trials(run: Run, purpose: str) -> list[Record]:
    return [trial for trial in run.records("robot") if trial["purpose"] == purpose]


def _kicks(run: Run, purpose: str) -> Episodes:
    trials = _trials(run, purpose)
    return {
        "score": np.array([_score(trial["value"], trial["fell"]) for trial in trials]),
        "fell": np.array([trial["fell"] for trial in trials], bool),
    }


def _was_simulated_too(run: Run) -> bool:
    """Release 0.1.0 scored on the robot alone."""
    return bool(run.records(f"{SIMULATED}after"))


def assess(options: TrainKick, run: Run) -> Record:
    before = _kicks(run, "before")
    after = _kicks(run, "after")
    result = estimate("baseline_score", before["score"]) | estimate("score", after["score"])
    result["measures"] = {"before, robot": measures(before), "after, robot": measures(after, before)}
    result["reused_robot_trials"] = reused_trials(run)
    comparisons = [compared(robot_in_words(run), before["score"], after["score"], paired=False)]

    if _was_simulated_too(run):
        before = columns(run.records(f"{SIMULATED}before"))
        after = columns(run.records(f"{SIMULATED}after"))
        result["measures"][f"before, {options.engine}"] = measures(before)
        result["measures"][f"after, {options.engine}"] = measures(after, before)
        comparisons.append(compared(options.engine, before["score"], after["score"], paired=True))
    return verdict(comparisons) | result


def section(options: TrainKick, run: Run, result: Record, title: str) -> Section:
    before = in_words(result, "baseline_score", digits=2)
    after = in_words(result, "score", digits=2)
    section = Section(
        title,
        f"On {options.robot} ({result['evidence']}), {result['episodes']} kicks by {options.agent} took the score "
        f"from {before} to {after} m, on fresh kicks.",
        [measures_table(result["measures"])],
    )
    with section.plot("Every kick while learning", "Kick", "Distance (m)") as axes:
        axes.plot([trial["value"] for trial in _trials(run, "train")], ".")
    if _was_simulated_too(run):
        section.media += before_and_after_videos(options, run, SIMULATED, ", in simulation")
    return section

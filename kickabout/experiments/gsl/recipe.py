"""`kickabout gsl`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kickabout.agents.parameterisations import weighted
from kickabout.envs.rollouts import Episodes, Setting, Workers
from kickabout.experiments.gsl.options import ENV, Gsl
from kickabout.experiments.gsl.report import CM, gsl_section
from kickabout.experiments.hardware.robot_trials import recorded_trials, reused_trials, robot_in_words
from kickabout.experiments.hardware.robots import check_robot, open_robot
from kickabout.experiments.hardware.saved_trials import inheritance, inherited_bests
from kickabout.experiments.reports.page import Section
from kickabout.experiments.runs.folder import Record, Run
from kickabout.experiments.scoring.episodes import recorded
from kickabout.experiments.scoring.estimates import estimate
from kickabout.experiments.searching import moved_to
from kickabout.experiments.walk.recipe import starting_gait
from kickabout.experiments.workers import progress, workers_for
from kickabout.physics.engines import ENGINES
from kickabout.sim2real.grounding import Grounder
from kickabout.sim2real.grounding.bench import Bench, Candidate, walk
from kickabout.sim2real.grounding.findings import findings
from kickabout.sim2real.grounding.gait_search import SHORT_WALK, Plan
from kickabout.sim2real.grounding.gsl import learn
from kickabout.sim2real.links.urls import simulated_robot
from kickabout.skills.nao.gait import WALK
from kickabout.skills.policy import Policy

SAME_GAIT = 1e-4  # relative difference within which two gaits' parameters count as one gait


@dataclass
class _RecordedSimulator:
    """Plays episodes into the run's record, and counts those of the search."""

    run: Run
    workers: Workers
    show_progress: Callable[[float], None]
    episodes: int = 0

    def __call__(self, phase: str, setting: Setting, policy: Policy, seeds: np.ndarray) -> Episodes:
        if phase == "train":
            self.episodes += len(seeds)
        self.show_progress(self.episodes)
        return recorded(self.run, phase, setting, policy, seeds, self.workers)


def _as_candidate(policy: Policy) -> Candidate:
    return Candidate(policy.skill.parameterisation(WALK).space.start, round=0)


def _add_earlier_bests(run: Run, bench: Bench, start: Candidate) -> None:
    """A changed simulator finds other gaits, but the best that an earlier run timed on this robot still competes."""
    inherited = inheritance(run).values()
    timed = [each for each in inherited if each.meta.get("purpose") == "candidate" and "score" in each.meta]
    for best in inherited_bests(run):
        candidate = _as_candidate(best)
        if any(np.allclose(candidate.parameters, each.parameters, rtol=SAME_GAIT) for each in (start, *bench.tried)):
            continue
        gait = walk(candidate.parameters)
        for saved in timed:
            if saved.tried(gait):
                trial = bench.perform("candidate", gait, np.inf)  # read back, so it costs none of the budget
                candidate.trials.append(trial)
        if candidate.trials:
            bench.tried.append(candidate)


def check(options: Gsl) -> None:
    check_robot(options.robot, WALK)
    _, gait = starting_gait(options.start)
    weighted(gait.parameterisation(WALK), options.weights)


def execute(options: Gsl, run: Run) -> Record:
    given, _ = starting_gait(options.start)
    workers = workers_for(options)
    policy = moved_to(ENV, given, run.given, WALK)
    policy.save(run.writable("start.npz"))

    def save(candidate: Candidate, name: str) -> None:
        policy.using(walk(candidate.parameters).skill).save(run.writable(name))

    start = _as_candidate(policy)
    rng = np.random.default_rng(options.seed)
    servos = "ideal" if options.servos == "ideal" else None
    ungrounded = Setting(ENV, options.engine, servos, options={"seconds": SHORT_WALK})
    grounder = Grounder(options.method, ungrounded, rng, workers, options.model)
    plan = Plan(options.rounds, options.generations, options.population, options.weights)
    with (
        open_robot(options.robot, ENV, WALK, ENGINES[options.engine].other, options.yes) as (robot, referee),
        progress("Grounding and optimising", plan.most_episodes) as show_progress,
    ):
        bench = Bench(recorded_trials(run, robot, referee), options.budget)
        simulator = _RecordedSimulator(run, workers, show_progress)
        for best in learn(start, bench, grounder, simulator, plan, rng):
            save(best, "checkpoint.npz")
        _add_earlier_bests(run, bench, start)
        final = bench.confirm(start)
    save(final, "policy.npz")
    if model := grounder.joint_model():
        model.save(run.writable("joint_model.npz"))
    return _result(options, bench, start, final, simulator.episodes) | _what_was_learned(grounder)


def _what_was_learned(grounder: Grounder) -> Record:
    if not grounder.ensemble:
        return {}
    return {
        "findings": findings(grounder.ensemble) if grounder.is_trusted else None,
        "ungrounded_joint_errors_rad": [check.ungrounded for check in grounder.checks],
        "grounded_joint_errors_rad": [check.grounded for check in grounder.checks],
    }


def _result(options: Gsl, bench: Bench, start: Candidate, final: Candidate, episodes: int) -> Record:
    gaps = [abs(each.predicted - each.speed) for each in bench.tried if each.predicted is not None]
    return {
        "evidence": "robot" if simulated_robot(options.robot) is None else "sim-to-sim",
        "baseline_speed_mps": start.speed,
        **estimate("speed_mps", np.array(final.speeds)),
        "predicted_speed_mps": final.predicted,
        "gap_mps": float(np.mean(gaps)) if gaps else None,
        "robot_trials": bench.trials,
        "robot_falls": bench.falls,
        "robot_minutes": bench.seconds / 60,
        "episodes": episodes,
        "candidates": [_as_record(candidate) for candidate in bench.tried],
    }


def _as_record(candidate: Candidate) -> Record:
    return {
        "round": candidate.round,
        "predicted_mps": candidate.predicted,
        "speed_mps": candidate.speed,
        "walks": len(candidate.speeds),
        "fell": candidate.fell,
    }


def assess(options: Gsl, run: Run, result: Record) -> Record:
    """The robot is the judge, and a gait replaces the start only by beating it there."""
    robot = robot_in_words(run)
    before = CM * result["baseline_speed_mps"]
    after = CM * result["speed_mps"]
    if after > before:
        headline = f"Faster than its start. The walk went from {before:.1f} to {after:.1f} cm/s on {robot}."
    else:
        headline = f"No better than its start. No new gait beat its {before:.1f} cm/s on {robot}, so it is kept."
    return {"headline": headline, "worse": after < before, "reused_robot_trials": reused_trials(run)}


def sections(options: Gsl, run: Run, result: Record) -> list[Section]:
    return [gsl_section(options, run, result)]

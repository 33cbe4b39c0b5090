"""`kickabout train kick --variable`."""

from dataclasses import replace
from functools import partial

import numpy as np

from kickabout.agents.ladder import Trials, climb
from kickabout.agents.parameterisations import kick_variations
from kickabout.envs.aibo_kick.kick import FALL_PENALTY, STALL_PENALTY
from kickabout.envs.rollouts import Setting
from kickabout.errors import InputError
from kickabout.experiments.kick.options import KICK_FIELD, TrainKick
from kickabout.experiments.kick.requests import assess_requests, requests_section, score_requests
from kickabout.experiments.kick.robots import pair_of_robots
from kickabout.experiments.reports.page import Section
from kickabout.experiments.runs.folder import Record, Run
from kickabout.experiments.scoring.episodes import PREFIXES, engines_by_prefix, make_setting, recorded
from kickabout.experiments.searching import Tuning, moved_to
from kickabout.experiments.workers import progress, workers_for
from kickabout.physics.engines import ENGINES
from kickabout.seeds import training_seeds
from kickabout.skills.aibo.keyframes import Keyframes
from kickabout.skills.policy import Policy

TARGETS = np.arange(0.45, 3.5, 0.13)  # m; wider than the requests, for robots that kick short or long
TUNING = Tuning(population=100, trials=5, step=1.0)


class _Kicker:
    """Tries motions on fresh training seeds, and counts the kicks."""

    def __init__(self, run: Run, start: Policy, trials: int, rng: np.random.Generator) -> None:
        self._run = run
        self._start = start
        self._trials = trials
        self._rng = rng
        self._workers = workers_for(run.options)
        self.kicks = 0

    def try_in(self, settings: list[Setting], motions: Keyframes) -> Trials:
        """Each motion has its trials in each of the settings."""
        count = len(motions.times)
        population = self._start.using(motions.take(np.arange(count).repeat(self._trials)))
        distances = []
        penalties = []
        for setting in settings:
            seeds = training_seeds(self._rng, count * self._trials)
            kicks = recorded(self._run, "train", setting, population, seeds, self._workers)
            self.kicks += len(seeds)
            penalty = STALL_PENALTY * kicks["stall_s"] + np.where(kicks["fell"], FALL_PENALTY, 0)
            distances.append(kicks["distance_m"].reshape(count, self._trials))
            penalties.append(penalty.reshape(count, self._trials))
        return Trials(np.hstack(distances), np.hstack(penalties))


def _vetting_settings(screening: list[Setting]) -> list[Setting]:
    """Twice as many kicks on the same engine, and as many on the other one."""
    on_other_engine = [replace(setting, engine=ENGINES[setting.engine].other) for setting in screening]
    return [*screening, *screening, *on_other_engine]


def _costs(options: TrainKick, setting: Setting) -> tuple[int, int]:
    """In kicks: of vetting one motion, and of the dearest round."""
    population, trials, _ = TUNING.overridden_by(options)
    screening = pair_of_robots(setting)
    screening_cost = trials * len(screening)
    vetting_cost = trials * len(_vetting_settings(screening))
    return vetting_cost, population * screening_cost + len(TARGETS) * vetting_cost


def check(options: TrainKick, start: Policy) -> None:
    kick_variations(start.skill, options.form)
    vetting_cost, dearest_round = _costs(options, make_setting(KICK_FIELD, options, options.specimen, start))
    least_budget = vetting_cost + dearest_round  # the start is vetted first
    if options.budget < least_budget:
        raise InputError(
            f"A variable kick needs a --budget of at least {least_budget} kicks, and does well with 45000."
        )


def execute(options: TrainKick, run: Run, start: Policy) -> Record:
    variations = kick_variations(start.skill, options.form)
    setting = make_setting(KICK_FIELD, options, options.specimen, start)
    population, trials, step = TUNING.overridden_by(options)
    screening = pair_of_robots(setting)
    vetting = _vetting_settings(screening)
    _, dearest_round = _costs(options, setting)

    rng = np.random.default_rng(options.seed)
    kicker = _Kicker(run, start, trials, rng)
    start.save(run.writable("start.npz"))
    moved = moved_to(KICK_FIELD, start, run.given)
    screen = partial(kicker.try_in, screening)
    vet = partial(kicker.try_in, vetting)
    with progress("Building the ladder", options.budget) as advance:
        for kick in climb(variations, TARGETS, screen, vet, population, step, rng):
            policy = moved.using(kick)
            policy.save(run.writable("checkpoint.npz"))
            advance(kicker.kicks)
            if kicker.kicks + dearest_round > options.budget:
                break
    policy.save(run.writable("policy.npz"))

    for prefix, engine in engines_by_prefix(options.engine).items():
        on_engine = replace(setting, engine=engine)
        score_requests(run, f"{prefix}before", on_engine, start, options.test_episodes)
        score_requests(run, f"{prefix}after", on_engine, policy, options.test_episodes)
    return {"episodes": kicker.kicks, "reach_m": list(kick.reach)}


def assess(options: TrainKick, run: Run) -> Record:
    """A score is the miss, negated, so that more is better as it is in every other training."""
    result = assess_requests(run, options.engine)
    for prefix in PREFIXES:
        for stem in (f"{prefix}baseline_", prefix):
            if f"{stem}miss_m" in result:
                result[f"{stem}score"] = -result[f"{stem}miss_m"]
    return result


def section(run: Run, result: Record) -> Section:
    return requests_section(run, result, f"Trained in {result['episodes']} kicks")

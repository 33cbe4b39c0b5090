"""What the recipes that optimise a skill's parameters have in common."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kickabout.agents.optimisers import make_optimiser
from kickabout.agents.search import search
from kickabout.envs.rollouts import Setting, Workers
from kickabout.errors import InputError
from kickabout.experiments.finals import Finals
from kickabout.experiments.kick.options import TrainKick
from kickabout.experiments.options import RunOptions, Search
from kickabout.experiments.reports.page import Media, Section
from kickabout.experiments.reports.videos import Clip, videos
from kickabout.experiments.runs.folder import Record, Run
from kickabout.experiments.scoring.episodes import (
    engines_by_prefix,
    make_setting,
    measures_table,
    recorded,
    score_before_and_after,
    typical_seed,
)
from kickabout.experiments.walk.options import TrainWalk
from kickabout.experiments.workers import progress, workers_for
from kickabout.seeds import training_seeds
from kickabout.skills.interface import Interface
from kickabout.skills.library import load_policy
from kickabout.skills.parameters import Parameterisation
from kickabout.skills.policy import Policy

SMOOTHING_WINDOWS = 12  # a running mean's window is this part of all the episodes

SearchInEnv = TrainKick | TrainWalk  # the options of a search that names its env and its specimen


class Tuning(NamedTuple):
    """A recipe's own choice of the options of these names."""

    population: int
    trials: int
    step: float

    def overridden_by(self, options: Search) -> Tuning:
        return Tuning(options.population or self.population, options.trials or self.trials, options.step or self.step)

    def check_budget(self, options: Search) -> None:
        population, trials, _ = self.overridden_by(options)
        iteration = population * trials
        if options.budget < iteration:
            raise InputError(f"The budget of {options.budget} is less than one iteration's {iteration} episodes.")


def moved_to(env: str, start: Policy, given: RunOptions, interface: Interface | None = None) -> Policy:
    """The start, as a policy of the env that it is trained in. Results are made from this, and keep all else of it.

    Its own options belong to its own env. Where --options overrides one, it takes the value that it is trained with.
    `given` are the options as the user gave them, since a policy must not name a run's copies of files.
    """
    interface = interface or start.interface
    overrides = getattr(given, "options", {})
    own_options = start.options if start.env == env else {}
    options = {name: overrides.get(name, value) for name, value in own_options.items()}
    ranges = {channel: stated for channel, stated in start.ranges.items() if channel in interface.layout.slices}
    return replace(start, env=env, interface=interface, options=options, ranges=ranges)


def _scores_in_turn(
    run: Run,
    workers: Workers,
    phase: str,
    settings: Sequence[Setting],
    population: Policy,
    seeds: np.ndarray,
    trials: int,
) -> np.ndarray:
    """The population has each candidate `trials` times in a row, and those take the settings in turn."""
    turns = np.arange(len(seeds)) % trials % len(settings)
    scores = np.empty(len(seeds))
    for turn in np.unique(turns):
        episodes = np.flatnonzero(turns == turn)
        members = population.using(population.skill.take(episodes))
        scores[episodes] = recorded(run, phase, settings[turn], members, seeds[episodes], workers)["score"]
    return scores


def optimise(
    options: Search,
    run: Run,
    settings: Sequence[Setting],
    start: Policy,
    parameters: Parameterisation,
    tuning: Tuning,
    perform: Callable[[Policy, np.ndarray], np.ndarray] | None = None,
) -> tuple[Policy, int]:
    """The policy that the optimiser recommends, and the episodes spent.

    The `settings` differ in their robots alone, and a candidate's trials take them in turn.
    `perform(population, seeds)` scores one episode each, where that is not a plain rollout.
    """
    population, trials, step = tuning.overridden_by(options)
    rng = np.random.default_rng(options.seed)
    workers = workers_for(options)
    optimiser = make_optimiser(options.agent, parameters.space, population, step, rng)
    start.save(run.writable("start.npz"))
    moved = moved_to(settings[0].env, start, run.given)

    def evaluate(values: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        candidates = start.using(parameters.skill(values))
        if perform:
            return perform(candidates, seeds)
        return _scores_in_turn(run, workers, "train", settings, candidates, seeds, trials)

    def play_finals(values: np.ndarray, trials_each: int) -> list[np.ndarray]:
        finalists = start.using(parameters.skill(values.repeat(trials_each, axis=0)))
        seeds = np.tile(training_seeds(rng, trials_each), len(values))
        scores = []
        for prefix, engine in engines_by_prefix(settings[0].engine).items():
            on_engine = [replace(setting, engine=engine) for setting in settings]
            scores.append(_scores_in_turn(run, workers, f"{prefix}finals", on_engine, finalists, seeds, trials_each))
        return scores

    finals = None if perform else Finals.within(options.budget, population * trials)
    reserved = finals.episodes if finals else 0
    answers = []
    with progress(f"Training by {options.agent}", options.budget) as advance:
        for generation in search(parameters.space, optimiser, evaluate, options.budget - reserved, trials, rng):
            answers.append(generation.best)
            moved.using(parameters.skill(generation.best[None])).save(run.writable("checkpoint.npz"))
            advance(generation.episodes)
        best = finals.winner(answers, play_finals) if finals else answers[-1]
    policy = moved.using(parameters.skill(best[None]))
    policy.save(run.writable("policy.npz"))
    return policy, generation.episodes + reserved


def optimise_and_score(
    options: SearchInEnv,
    run: Run,
    settings: Sequence[Setting],
    start: Policy,
    parameters: Parameterisation,
    tuning: Tuning,
) -> Record:
    """The result is scored in the first of the settings."""
    policy, episodes = optimise(options, run, settings, start, parameters, tuning)
    score_before_and_after(run, settings[0], start, policy, options.test_episodes, workers_for(options))
    return {"episodes": episodes, "parameters": int(parameters.space.free.sum())}


# A search's part of the report.


def running_mean(values: np.ndarray, width: int) -> np.ndarray:
    """Of each value and those before it, `width` in all where there are that many."""
    totals = np.concatenate([[0], np.cumsum(values)])
    ends = np.arange(1, len(values) + 1)
    starts = np.maximum(ends - width, 0)
    return (totals[ends] - totals[starts]) / (ends - starts)


def _scores(run: Run, phase: str) -> np.ndarray:
    return np.array([record["score"] for record in run.records(phase)])


def plot_scores(section: Section, run: Run, unit: str, baseline: float | None = None) -> None:
    scores = _scores(run, "train")
    width = max(len(scores) // SMOOTHING_WINDOWS, 1)
    with section.plot("Every training episode, and a running mean", "Episode", f"Score ({unit})") as axes:
        axes.plot(scores, ".", markersize=2, alpha=0.3)
        axes.plot(running_mean(scores, width), label="running mean")
        if baseline is not None:
            axes.axhline(baseline, color="grey", linestyle="--", label="before")


def search_section(options: SearchInEnv, run: Run, result: Record, title: str) -> Section:
    section = Section(
        title,
        f"The {options.agent} agent tuned {result['parameters']} parameters in {result['episodes']} episodes of "
        f"{options.env} on {options.engine}. On {options.test_episodes} fresh episodes the score went from "
        f"{result['baseline_score']:.2f} to {result['score']:.2f} m.",
        [measures_table(result["measures"])],
    )
    plot_scores(section, run, "m", result["baseline_score"])
    with section.plot("Fresh episodes, before and after", "Score (m)", "Episodes") as axes:
        axes.hist([_scores(run, "before"), _scores(run, "after")], bins=16, label=["before", "after"])
    section.media += before_and_after_videos(options, run)
    return section


def before_and_after_videos(options: SearchInEnv, run: Run, prefix: str = "", where: str = "") -> list[Media]:
    """`prefix` is that of the recorded phases whose median episodes are shown. `where` goes in the captions."""
    if not options.videos:
        return []
    policies = {"before": load_policy(run.file("start.npz")), "after": load_policy(run.file("policy.npz"))}
    setting = make_setting(options.env, options, options.specimen, policies["before"])
    clips = {}
    for phase, policy in policies.items():
        seed = typical_seed(run.records(prefix + phase))
        clips[phase] = Clip(f"{phase.title()}{where}: the median episode", setting, policy, seed)
    return videos(run, clips)

"""Evolves one trot for each surface, as fast as it can be without more sway than the baseline's."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from kickabout.agents.optimisers import make_optimiser
from kickabout.agents.search import Space, search, training_seeds
from kickabout.envs.rollouts import Setting
from kickabout.errors import InputError
from kickabout.experiments.gaits_options import TrainGaits
from kickabout.experiments.runs import Run
from kickabout.experiments.scoring import recorded
from kickabout.experiments.searching import Tuning
from kickabout.experiments.workers import local_workers, progress
from kickabout.skills.library import load_policy
from kickabout.skills.policy import Policy
from kickabout.skills.trot import HIGHEST, LOWEST, STEPS, TROT, Trot

TUNING = Tuning(population=40, trials=1, step=1.5)
SECONDS = 3.0  # of a training episode
SWAY_ALLOWANCE = 0.85  # of the baseline's sway; the rest is a margin for the other engine
EXCESS_SWAY_COST = 4.0  # m/s for each rad past the allowance
GENERATIONS_A_VISIT = 15  # with budget for twice this many, each surface is visited twice
AUDITION = 16  # episodes, at most, by which a gait is picked for a surface


def trotting(gaits: np.ndarray) -> Policy:
    return Policy("AiboWalk-v0", TROT, Trot(np.atleast_2d(gaits)))


def baseline() -> np.ndarray:
    return load_policy("aibo-walk-baseline").skill.arrays()["parameters"][0]


def on(setting: Setting, **options: object) -> Setting:
    return replace(setting, options={**setting.options, **options})


def evolve(
    options: TrainGaits, run: Run, setting: Setting, surfaces: Sequence[str], starts: np.ndarray
) -> tuple[np.ndarray, int]:
    """A gait for each surface, and the episodes spent.

    The surfaces are islands, visited in turn. Each search begins from whichever gait so far does best there,
    so what is found on one surface migrates to the others.
    """
    rng, workers, count = np.random.default_rng(options.seed), local_workers(options.workers), len(surfaces)
    trials, population = options.trials or TUNING.trials, options.population or TUNING.population
    if not options.population:  # a small budget goes further in more, smaller generations
        population = int(np.clip(options.budget // (count * trials * GENERATIONS_A_VISIT), 4, population))
    visits = 2 if options.budget >= 2 * count * population * trials * GENERATIONS_A_VISIT else 1
    share, gaits = options.budget // (visits * count), starts[np.arange(count) % len(starts)]
    audition = int(np.clip(share // (12 * count), 1, AUDITION))
    if share < (least := population * trials + audition * (count + 1)):
        raise InputError(f"The budget of {options.budget} is less than the {least * count} episodes of one generation.")
    setting, spent = on(setting, seconds=SECONDS), 0

    def walk(phase: str, surface: str, members: np.ndarray, seeds: np.ndarray) -> dict[str, np.ndarray]:
        nonlocal spent
        spent += len(seeds)
        resets = [{"surface": surface}] * len(seeds)
        return recorded(run, f"{phase} {surface}", setting, trotting(members), seeds, workers, resets)

    def fitness(phase: str, surface: str) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        def evaluate(members: np.ndarray, seeds: np.ndarray) -> np.ndarray:
            episodes = walk(phase, surface, members, seeds)
            return episodes["score"] / SECONDS - EXCESS_SWAY_COST * np.maximum(episodes["sway"] - allowed[surface], 0)

        return evaluate

    allowed = {
        surface: SWAY_ALLOWANCE * walk("start", surface, baseline(), training_seeds(rng, audition))["sway"].mean()
        for surface in surfaces
    }
    with progress(f"Evolving by {options.agent}", options.budget) as advance:
        for visit, (i, surface) in product(range(visits), enumerate(surfaces)):
            seeds = np.tile(training_seeds(rng, audition), count)
            scores = fitness("audition", surface)(gaits.repeat(audition, axis=0), seeds).reshape(count, -1)
            space = Space(gaits[scores.mean(axis=1).argmax()].copy(), STEPS, LOWEST, HIGHEST)
            step = (options.step or TUNING.step) / (1 + visit / 2)
            optimiser = make_optimiser(options.agent, space, population, step, rng)
            left = share - audition * (count + 1)
            for generation in search(space, optimiser, fitness("train", surface), left, trials, rng):
                gaits[i] = generation.best
                advance(spent)
            trotting(gaits[i]).save(run.writable("checkpoint.npz"))
    return gaits, spent

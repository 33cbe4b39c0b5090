"""The finals, in which a search's answers meet on both engines."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kickabout
from kickabout.agents.parameterisations import kick_parameters
from kickabout.envs.rollouts import Setting, roll_out
from kickabout.experiments.finals import Finals
from kickabout.experiments.runs.lifecycle import open_run
from kickabout.experiments.scoring.episodes import columns

pytestmark = pytest.mark.usefixtures("undrawn_plots")

ANSWERS = [np.array([float(iteration)]) for iteration in range(1, 11)]


def winner(own_engine, other_engine, noise=0.01):
    rng = np.random.default_rng(0)

    def play(finalists, trials):
        values = finalists.repeat(trials, axis=0)
        return [score(values[:, 0]) + noise * rng.standard_normal(len(values)) for score in (own_engine, other_engine)]

    return Finals(trials=6).winner(ANSWERS, play).item()


def test_an_answer_that_peaks_on_one_engine_loses_to_one_that_holds_on_both():
    assert winner(lambda x: x, lambda x: np.where(x <= 6, x, 0)) == 6


def test_the_last_answer_stands_unless_another_is_clearly_better():
    assert winner(lambda x: x, lambda x: x) == 10
    assert winner(lambda x: -0.01 * x, lambda x: -0.01 * x, noise=1) == 10


@given(st.integers(1, 100_000), st.integers(3, 500))
def test_the_finals_take_at_most_a_tenth_of_the_budget_and_leave_four_iterations(budget, iteration):
    finals = Finals.within(budget, iteration)
    assert finals is None or (finals.episodes <= budget / 10 and budget - finals.episodes >= 4 * iteration)


@pytest.mark.parametrize(("budget", "finals"), [(320, 16), (40, 0)])
def test_a_search_counts_its_finals_in_its_budget(tmp_path, budget, finals):
    options = {"engine": "mujoco", "options": {"seconds": 0.3}, "population": 8, "trials": 1, "test_episodes": 2}
    result = kickabout.run("train walk", budget=budget, out=tmp_path, workers=1, videos=False, **options)
    run = open_run(tmp_path)
    assert len(run.records("finals")) == len(run.records("other_engine_finals")) == finals
    assert len(run.records("train")) + 2 * finals == result["episodes"] == budget


@pytest.mark.parametrize(("specimen", "nominal_share"), [("random", 0.5), (7, 0)])
def test_every_second_training_kick_on_random_specimens_is_by_the_nominal_robot(tmp_path, specimen, nominal_share):
    options = {"engine": "mujoco", "agent": "hill-climb", "population": 3, "budget": 6, "test_episodes": 2}
    kickabout.run("train kick", specimen=specimen, step=1e-9, out=tmp_path, workers=1, videos=False, **options)
    kicks = columns(open_run(tmp_path).records("train"))
    baseline = kickabout.load_policy("aibo-kick-baseline")
    parameters = kick_parameters(baseline.skill)
    start = baseline.using(parameters.skill(parameters.space.start[None]))
    nominal = roll_out(Setting("AiboKickRamp-v0", "mujoco"), start, kicks["seed"])
    assert np.isclose(kicks["score"], nominal["score"], atol=1e-3).mean() == nominal_share

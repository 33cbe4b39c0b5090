"""A seed fixes a result, whatever the number of threads and the last bits of the linear algebra."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.linalg  # noqa: F401  (loads the second BLAS, so that the limits below reach it)
from threadpoolctl import threadpool_info, threadpool_limits

import kickabout
from kickabout.agents.optimisers import Cma
from kickabout.agents.search import Space, search
from kickabout.envs.rollouts import Setting, Workers
from kickabout.models import LWPR, SurfaceClassifier
from kickabout.sim2real.grounding import Grounder
from kickabout.sim2real.grounding.simulated_trials import record_simulation
from kickabout.skills.simple import Dithered
from kickabout.threads import one_blas_thread


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def cma_candidates():
    ones = np.ones(66)
    rng = np.random.default_rng(0)
    asked = []
    space = Space(0 * ones, ones, -9 * ones, 9 * ones)

    def evaluate(values, seeds):
        asked.append(values)
        return -np.square(values - 1).sum(axis=1)

    recommended = [each.best for each in search(space, Cma(space, 10, 1.0, rng), evaluate, 120, 1, rng)]
    return np.vstack([*asked, *recommended])


def grounding(method):
    walk = kickabout.load_policy("nao-walk-baseline")
    explorer = walk.using(Dithered(walk.skill, 0.025))
    recordings = record_simulation(Setting("NaoWalk-v0", "mujoco", 7, options={"seconds": 3.5}), explorer, [0])
    base = Setting("NaoWalk-v0", "mujoco", options={"seconds": 3.5})
    grounder = Grounder(method, base, np.random.default_rng(0), Workers(), members=12)
    grounder.ground(explorer, recordings)
    return grounder.ensemble.scores if grounder.ensemble else grounder.joint_model().weights


def lwpr_predictions():
    x = np.random.default_rng(0).uniform(-1, 1, (400, 4))
    return LWPR(epochs=1).fit(x, np.sin(3 * x[:, 0]) * x[:, 1]).predict(x[:20])


def surface_probabilities():
    series = np.random.default_rng(0).standard_normal((8, 200, 12))
    return SurfaceClassifier("snippets").fit(series, np.arange(8) % 2).predict_proba(series)


@pytest.mark.parametrize("result", [lwpr_predictions, surface_probabilities])
def test_a_result_is_the_same_on_one_blas_thread_and_on_two(result):
    with threadpool_limits(1):
        on_one = result()
    with threadpool_limits(2):
        assert np.array_equal(result(), on_one)


def test_a_keeper_trains_the_same_on_one_blas_thread_and_on_two(tmp_path):
    def train(threads):
        sizes = {"budget": 64, "curriculum": "none", "test_episodes": 2, "workers": 1, "videos": False}
        with threadpool_limits(threads):
            kickabout.run("train goalkeeper", env="PenaltyKeeper2D-v0", out=tmp_path / str(threads), **sizes)
        return kickabout.load_policy(tmp_path / str(threads)).skill.arrays()

    np.testing.assert_equal(train(1), train(2))


def test_cma_does_not_depend_on_which_eigenvectors_lapack_picks(monkeypatch):
    eigh, calls = np.linalg.eigh, []

    def another_lapack(matrix):
        """The same decomposition by way of the reversed matrix, so signs, ties and last bits differ."""
        calls.append(matrix)
        values, vectors = eigh(matrix[::-1, ::-1])
        return values, -vectors[::-1]

    expected = cma_candidates()
    monkeypatch.setattr(np.linalg, "eigh", another_lapack)
    assert np.array_equal(cma_candidates(), expected)
    assert calls


@pytest.mark.parametrize("method", ["fit-randomise", "gat"])
def test_a_grounding_does_not_depend_on_the_last_bits_of_its_fits(method, monkeypatch):
    expected = grounding(method)
    solve = np.linalg.solve
    svd = np.linalg.svd

    def another_svd(matrix, **options):
        left, sizes, right = svd(matrix, **options)
        return -left, sizes, -right * (1 + 1e-14)  # the signs are arbitrary too

    def another_lapack(matrices, sides):
        is_joint_fit = matrices.ndim == 3  # the skeleton solves one matrix at a time
        return solve(matrices, sides) * (1 + 1e-14 * is_joint_fit)

    monkeypatch.setattr(np.linalg, "solve", another_lapack)
    monkeypatch.setattr(np.linalg, "svd", another_svd)
    assert np.array_equal(grounding(method), expected)


def test_the_blas_limit_holds_until_the_last_thread_leaves():
    first_in, second_in, first_out = (threading.Event() for _ in range(3))

    def second():
        first_in.wait()
        with one_blas_thread():
            second_in.set()
            first_out.wait()
            return blas_threads()

    with threadpool_limits(2), ThreadPoolExecutor(1) as other_thread:
        original = blas_threads()
        after_the_first = other_thread.submit(second)
        with one_blas_thread():
            first_in.set()
            second_in.wait()
        first_out.set()
        assert after_the_first.result() == {1}
        assert blas_threads() == original

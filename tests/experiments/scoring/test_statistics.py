"""Intervals and tests that suit their figures, and headlines that own up to a loss."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from places import TESTS
from scipy import stats

import kickabout
from kickabout.cli.main import main
from kickabout.envs.core.catalogue import TASKS
from kickabout.envs.penalty_keeper_2d import PenaltyKeeper2D
from kickabout.envs.rollouts import roll_out
from kickabout.experiments.demo import recipe as demo
from kickabout.experiments.evaluate import recipe as evaluate
from kickabout.experiments.options import EnvOptions
from kickabout.experiments.runs.lifecycle import open_run
from kickabout.experiments.scoring.episodes import columns, make_setting
from kickabout.experiments.scoring.estimates import estimate, p_value
from kickabout.experiments.scoring.headlines import compared, verdict
from kickabout.physics.surfaces import read_course

pytestmark = pytest.mark.usefixtures("undrawn_plots")

FIXTURES = TESTS / "fixtures"
QUICK = {"engine": "mujoco", "workers": 1}
RECKLESS = {
    "start": "aibo-kick",
    "agent": "policy-gradient",
    "step": 8,
    "budget": 4,
    "population": 4,
    "test_episodes": 2,
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def outcomes(hits, episodes):
    return np.arange(episodes) < hits


@pytest.mark.parametrize(("hits", "episodes"), [(0, 4), (19, 20), (4, 4), (1, 1), (37, 200)])
def test_a_rate_has_the_exact_interval(hits, episodes):
    exact = stats.binomtest(hits, episodes).proportion_ci()
    assert estimate("fell", outcomes(hits, episodes)) == {
        "fell": hits / episodes,
        "fell_interval": pytest.approx([exact.low, exact.high]),
    }


def test_one_sample_has_no_interval_and_no_test():
    assert estimate("speed", np.array([0.2])) == {"speed": 0.2, "speed_ci": None}
    assert p_value(np.array([0.2]), np.array([0.3]), paired=False) is None


def test_a_rates_interval_holds_the_truth_when_robots_differ():
    rng = np.random.default_rng(0)
    intervals = []
    for _ in range(200):
        falls = rng.random((8, 30)) < rng.beta(2, 6, (8, 1))  # a quarter of all episodes
        intervals.append([estimate("fell", falls.ravel(), groups)["fell_interval"] for groups in (8, 1)])
    low, high = np.moveaxis(intervals, -1, 0)
    by_robot, by_episode = ((low <= 0.25) & (high >= 0.25)).mean(axis=0)
    assert by_robot >= 0.92 and by_episode < 0.8


def test_two_alike_gains_prove_nothing():
    assert p_value(np.array([1.0, 2.0]), np.array([1.5, 2.5]), paired=True) == 0.5
    assert p_value(np.array([1.0, 1.0]), np.array([2.0, 2.0]), paired=False) == pytest.approx(1 / 3)


def test_samples_of_one_size_get_students_test_and_others_welchs():
    rng = np.random.default_rng(0)
    few_and_wide = 3 * rng.standard_normal(10)
    narrow = rng.standard_normal(50)
    student = stats.ttest_ind(few_and_wide, narrow[:10])
    welch = stats.ttest_ind(few_and_wide, narrow, equal_var=False)
    assert p_value(few_and_wide, narrow[:10], paired=False) == pytest.approx(student.pvalue)
    assert p_value(few_and_wide, narrow, paired=False) == pytest.approx(welch.pvalue)


def test_a_rate_is_compared_with_partial_credit_as_a_mean():
    whole = outcomes(3, 6)
    partial = np.array([1, 0.5, 1, 0.5, 0, 0.5])
    expected = stats.ttest_rel(whole.astype(float), partial).pvalue
    assert p_value(whole, partial, paired=True) == pytest.approx(expected)


def test_rates_are_tested_exactly():
    first = outcomes(10, 20)
    second = outcomes(16, 20)  # it wins six episodes and loses none
    assert p_value(first, second, paired=True) == pytest.approx(2 / 2**6)
    assert p_value(first, second, paired=False) == pytest.approx(stats.fisher_exact([[10, 10], [16, 4]]).pvalue)


def test_no_falls_in_four_is_no_certainty_and_a_lone_policy_is_not_tested(capsys):
    words = "eval nao-walk --episodes 4 --options seconds=0.3 --engine mujoco --workers 1 --out run"
    assert main(words.split()) == 0
    (figures,) = json.loads(Path("run/result.json").read_text())["policies"].values()
    assert figures["fell_interval"] == pytest.approx([0, 1 - 0.025 ** (1 / 4)])
    assert "fell_ci" not in figures and "p_value" not in figures
    assert "0 (0 to 0.602)" in capsys.readouterr().out
    page = Path("run/report.html").read_text()
    assert "0.0% (0.0 to 60.2)" in page and "t-test" not in page


@pytest.mark.parametrize("fleet", [0, 3])
def test_policies_that_met_the_same_episodes_get_a_paired_test(fleet):
    policies = ["aibo-kick-baseline", "aibo-kick"]
    result = kickabout.run("eval", policies=policies, episodes=4, fleet=fleet, out="run", **QUICK)
    scores = [columns(open_run(Path("run")).records(f"policy {i}"))["score"] for i in range(2)]
    units = [each.reshape(fleet or 4, -1).mean(axis=1) for each in scores]  # robots, or else episodes
    figures = result["policies"]["aibo-kick"]
    assert figures["p_value"] == pytest.approx(stats.ttest_rel(*units).pvalue)
    interval = stats.ttest_1samp(units[1], 0).confidence_interval()
    assert figures["score_ci"] == pytest.approx(interval.high - figures["score"])


def test_a_fleets_video_shows_the_median_episode_on_the_robot_that_played_it(monkeypatch):
    clips = {}
    monkeypatch.setattr(evaluate, "videos", lambda run, asked: clips.update(asked) or [])
    kickabout.run("eval", policies=["aibo-kick-baseline"], episodes=3, fleet=3, videos=True, out="run", **QUICK)
    (clip,) = clips.values()
    scores = columns(open_run(Path("run")).records("policy 0"))["score"]
    assert roll_out(clip.setting, clip.policy, [clip.seed])["score"] == pytest.approx([np.median(scores)])


def test_a_task_is_not_taken_for_a_kick_by_one_of_its_facts(monkeypatch):
    class LineKeeper(PenaltyKeeper2D):
        def summary(self, row):
            return super().summary(row) | {"crossed": False}

    monkeypatch.setitem(TASKS.added, "LineKeeper-v0", LineKeeper)
    result = kickabout.run("eval", policies=["keeper-2d"], env="LineKeeper-v0", episodes=2, workers=1)
    assert result["compared_on"] == "score"


def test_a_setting_holds_a_course_and_not_the_name_of_its_file():
    Path("rug.toml").write_text("friction = 0.6")
    setting = make_setting("AiboWalk-v0", EnvOptions(engine="mujoco", options={"surface": "rug.toml"}), "nominal")
    assert setting.options["surface"] == read_course("rug.toml")


def test_a_keepers_score_is_its_share_of_saves_throughout():
    shutil.copytree(FIXTURES / "v1-runs/keeper-run", "run")
    result = kickabout.run("report", run="run")
    after = result["measures"]["after"]
    assert after["score"] == result["score"] == 0.45 and after["reward"] == pytest.approx(-0.1)
    assert "score_ci" not in result and {"score_interval", "left_score_interval"} <= result.keys()
    scored = kickabout.run("eval", policies=["run"], episodes=20, workers=1)["policies"]["run"]
    assert scored["score"] == scored["is_success"] and scored["reward"] == pytest.approx(2 * scored["score"] - 1)


def test_a_sweep_gives_a_rate_an_interval_within_its_bounds():
    Path("grid.toml").write_text(
        'command = "eval"\n[options]\npolicies = ["keeper-2d"]\nepisodes = 2\noptions.stage = 0\n[grid]\nseed = [0, 1]'
    )
    (row,) = kickabout.run("sweep", file="grid.toml", workers=1)["comparison"]
    assert row["score"] == 1 and row["score_interval"] == pytest.approx([0.025 ** (1 / 4), 1])


@pytest.mark.parametrize(
    ("own", "other", "opening"),
    [
        (1, 1, "Better than its start."),
        (1, -1, "Worse than its start on pybullet."),
        (-1, -1, "Worse than its start on mujoco and pybullet."),
        (-0.01, 1, "Worse than its start on mujoco, though that may be chance."),
        (0.01, 1, "Ahead of its start, though that may be chance."),
    ],
)
def test_a_headline_names_each_engine_on_which_training_lost(own, other, opening):
    before = np.array([1.0, 2, 3, 4])
    noise = np.array([0.1, -0.1, 0.1, -0.1])
    gains = {"mujoco": own, "pybullet": other}
    result = verdict([compared(engine, before, before + noise + gain, True) for engine, gain in gains.items()])
    assert result["headline"].startswith(opening) and result["worse"] == (min(own, other) < 0)


def test_a_run_that_ends_worse_says_so_before_anything_else(capsys):
    result = kickabout.run("train kick", out="run", videos=False, **RECKLESS, **QUICK)
    assert result["score"] < result["baseline_score"] and result["worse"]
    assert next(iter(result.values())).startswith("Worse than its start on mujoco")
    body = Path("run/report.html").read_text().split("</header>")[1]
    assert body.lstrip().startswith(f'<section class="headline worse">{result["headline"]}')
    assert main(["report", "run"]) == 0
    assert capsys.readouterr().out.splitlines()[-1] == result["headline"]


def test_a_sweep_and_the_demo_say_so_of_their_parts(monkeypatch):
    options = "".join(f"{name} = {value!r}\n" for name, value in RECKLESS.items())
    Path("grid.toml").write_text(f'command = "train kick"\n[options]\nengine = "mujoco"\n{options}')
    swept = kickabout.run("sweep", file="grid.toml", workers=1)
    assert swept["headline"] == "Worse than their start: 1 of 1 finished cells."
    assert swept["cells"][0]["worse"] and swept["comparison"][0]["worse"] == 1
    monkeypatch.setattr(demo, "PARTS", {"kick": ("train kick", RECKLESS)})
    shown = kickabout.run("demo", videos=False, workers=1)
    assert shown["worse"] and shown["headline"].startswith("The kick: Worse than its start")

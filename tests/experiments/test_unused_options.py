"""An option takes effect or is refused, and training keeps what a policy says of itself."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from places import TESTS

import kickabout
from kickabout.cli.main import main
from kickabout.envs.core.catalogue import TASKS
from kickabout.envs.core.task import Task
from kickabout.errors import InputError
from kickabout.experiments.runs.lifecycle import open_run
from kickabout.robot import Channel, Layout
from kickabout.skills.interface import Interface
from kickabout.skills.ranges import Range

pytestmark = pytest.mark.usefixtures("undrawn_plots")

QUICK = {"engine": "mujoco", "workers": 1, "videos": False}
SEARCH = {"budget": 4, "population": 4, "trials": 1, "test_episodes": 2, **QUICK}
FLAT = "train goalkeeper --env PenaltyKeeper2D-v0"


class Guess(Task):
    """A task with moves that is no penalty: name the side of a coin that shows."""

    seconds = 1.0

    def __init__(self, size=1, sides=2, reports="is_success"):
        moves = tuple(f"side-{i}" for i in range(sides))
        self.interface = Interface("none", (), (), (), (), 1.0, Layout((Channel("coin", 1, 0, 9, ""),)), moves)
        super().__init__(size)
        self.observations = np.zeros((size, 1), np.float32)
        self.right = np.zeros(size, bool)
        self.reports = reports

    def _start(self, row, rng):
        self.observations[row] = rng.integers(2)

    def _advance(self, rows, actions):
        self.right[rows] = actions == self.observations[rows, 0]
        return self.right[rows].astype(float), np.ones(len(rows), bool)

    def summary(self, row):
        return {self.reports: self.right[row]}

    def render(self, row, mode):
        return None

    def close(self):
        pass


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("kicks.csv").write_text("x_cm,y_cm,y_at_200_cm\n300,5,4\n250,-9,-8\n")
    kickabout.register_task("Guess-v0", Guess)
    yield
    del TASKS.added["Guess-v0"]


@pytest.mark.parametrize(
    ("command", "option"),
    [
        (FLAT, "--engine mujoco"),
        (FLAT, "--engine pybullet"),
        (FLAT, "--specimen 3"),
        ("eval keeper-2d", "--fleet 3"),
        ("eval keeper-2d", "--specimen random"),
        ("eval aibo-kick --fleet 3", "--specimen 7"),
        ("eval kicks.csv aibo-kick", "--fleet 3"),
        *(("eval kicks.csv", option) for option in ("--engine mujoco", "--episodes 9", "--seed 1", "--videos")),
        *(("eval kicks.csv", option) for option in ("--specimen 1", "--options score=pass", "--env AiboKickField-v0")),
        ("play keeper-2d --video a.gif", "--engine mujoco"),
        ("play keeper-2d --video a.gif", "--target 1"),
        ("play aibo-kick --video a.gif", "--target 1"),
        ("train kick", "--yes"),
        ("train kick --variable", "--agent archive"),
        ("train kick --variable", "--env AiboKickRamp-v0"),
        ("train kick --robot standin:1", "--specimen 2"),
        ("train kick --robot standin:1", "--options incline_deg=3"),
        ("train walk --agent ppo", "--step 1"),
        ("gsl --robot standin:1", "--model arx"),
        ("gsl --robot standin:1", "--servos ideal"),
        ("ground log.csv", "--scheduler tcp://127.0.0.1:1"),
        ("ground log.csv", "--videos"),
        ("calibrate kick aibo-kick", "--videos"),
    ],
)
def test_an_option_that_could_have_no_effect_is_refused(command, option, capsys):
    assert main([*command.split(), *option.split()]) == 2
    assert f"{option.split()[0]} would have no effect" in capsys.readouterr().err
    assert [path.name for path in Path().iterdir()] == ["kicks.csv"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("calibrate kick aibo-kick --options score=pass", "scored by its miss"),
        ("train kick --env Guess-v0", "use AiboKickRamp-v0 or AiboKickField-v0, or a subclass"),
        ("train walk --env Guess-v0", "use NaoWalk-v0 or NaoOmniWalk-v0, or a subclass"),
        ("train walk --env AiboWalk-v0", "use NaoWalk-v0 or NaoOmniWalk-v0, or a subclass"),
        ("train goalkeeper --env Guess-v0", "give --curriculum none"),
        ("train goalkeeper --env Guess-v0 --curriculum none --options reports=won", "reads is_success"),
        (f"{FLAT} --curriculum bins.toml", "changes what the keeper sees"),
    ],
)
def test_what_a_recipe_cannot_train_is_refused(words, message, capsys):
    Path("bins.toml").write_text("[[stage]]\noptions = {observation = 'bins'}")
    assert main(words.split()) == 2
    assert message in capsys.readouterr().err and not Path("runs").exists()


def test_a_task_with_moves_trains_and_its_policy_carries_the_options_that_shape_it():
    options = {"sides": 3, "reports": "is_success"}
    result = kickabout.run("train goalkeeper", env="Guess-v0", curriculum="none", budget=64, options=options, workers=1)
    assert kickabout.load_policy(result["out"]).options == {"sides": 3}
    scored = kickabout.run("eval", policies=[result["out"]], episodes=200, workers=1)
    assert next(iter(scored["policies"].values()))["score"] == result["score"]


@pytest.mark.parametrize(
    ("command", "name", "own", "options"),
    [
        ("train kick", "aibo-kick-baseline", {"incline_deg": 6}, SEARCH),
        ("train walk", "nao-walk-baseline", {"seconds": 0.3}, SEARCH),
        ("train goalkeeper", "keeper-2d", {"stage": 1}, {"env": "PenaltyKeeper2D-v0", "budget": 64, "videos": False}),
        ("calibrate kick", "aibo-kick-variable", {"rolling_deceleration": 0.3}, {"test_episodes": 2, **QUICK}),
    ],
)
def test_training_keeps_what_a_policy_says_of_itself(command, name, own, options):
    start = kickabout.load_policy(name)
    channel = start.interface.layout.channels[0]
    ranges = {channel.name: Range.between([channel.low] * channel.size, [channel.high] * channel.size)}
    replace(start, may_fall=True, options=own, ranges=ranges).save("start.npz")
    source = {"policy" if command == "calibrate kick" else "start": "start.npz"}
    trained = kickabout.load_policy(kickabout.run(command, **source, **options | {"workers": 1})["out"])
    assert (trained.may_fall, trained.options, trained.ranges) == (True, own, ranges)


@pytest.mark.parametrize(("given", "kicks"), [({}, 2), ({"test_episodes": 3}, 3)])
def test_a_robot_makes_as_many_test_kicks_as_are_asked_for(given, kicks):
    kickabout.run("train kick", robot="standin:1", budget=3, population=3, out="run", **given, **QUICK)
    assert [trial["purpose"] for trial in open_run(Path("run")).records("robot")].count("after") == kicks


def test_a_stored_option_that_had_no_effect_does_not_stop_a_run():
    shutil.copytree(TESTS / "fixtures/v1-runs/keeper-run", "old")
    assert 'engine = "mujoco"' in Path("old/config.toml").read_text()
    assert kickabout.run("resume", run="old", out="new")["episodes"] <= 100


def test_a_sweeps_option_may_be_idle_in_some_cells_but_not_in_all():
    plan = 'command = "eval"\n[options]\nengine = "mujoco"\nepisodes = 2\n[grid]\nspecimen = [1, 2]\npolicies = '
    Path("grid.toml").write_text(plan + '[["keeper-2d"]]')
    with pytest.raises(InputError, match=r"In every cell .* --engine would have no effect"):
        kickabout.run("sweep", file="grid.toml", workers=1)
    Path("grid.toml").write_text(plan + '[["keeper-2d"], ["aibo-kick"]]')
    cells = kickabout.run("sweep", file="grid.toml", workers=1)["cells"]
    assert [(cell["policy"], cell["specimen"]) for cell in cells] == [
        ("keeper-2d", "unused"),
        ("aibo-kick", 1),
        ("aibo-kick", 2),
    ]


def test_a_sweeps_own_seed_is_refused_where_its_file_sets_one():
    Path("grid.toml").write_text('command = "eval"\n[options]\npolicies = ["keeper-2d"]\n[grid]\nseed = [0, 1]')
    with pytest.raises(InputError, match="--seed would have no effect"):
        kickabout.run("sweep", file="grid.toml", seed=4)


def test_one_option_under_both_its_names_is_refused():
    with pytest.raises(InputError, match="the same option"):
        kickabout.run("train kick", start="aibo-kick", **{"from": "aibo-kick-baseline"})

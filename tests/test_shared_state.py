"""Nothing that one run, env or thread leaves in the process changes the result of another."""

import importlib
import os
import shutil
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pybullet_data
import pytest
import torch
from places import ROOT

import kickabout
from kickabout.agents.dqn.curriculum import train_curriculum
from kickabout.agents.dqn.stages import Stage
from kickabout.agents.ppo import Learner
from kickabout.assets import read_robot
from kickabout.assets.spec import up_to_date
from kickabout.assets.urdf import read_urdf
from kickabout.envs.core.catalogue import TASKS
from kickabout.envs.nao_omniwalk.drill import MIXING, WalkDrill
from kickabout.envs.rollouts import Setting, Workers, borrowed_task, roll_out
from kickabout.envs.sb3 import TaskVecEnv
from kickabout.errors import InputError
from kickabout.experiments.runs.isolation import isolated
from kickabout.experiments.workers import make_executor
from kickabout.quiet import silenced
from kickabout.skills.library import SKILLS
from kickabout.skills.nao.neural_walk import FEATURES
from kickabout.skills.policy import Policy

pytestmark = pytest.mark.usefixtures("undrawn_plots")

EXAMPLE = ROOT / "examples/own_robot"
MODELS = Path(pybullet_data.getDataPath())
TROT = kickabout.load_policy("aibo-walk-baseline")
PATIENCE = 300  # s; only a test that has already failed waits this long


def in_threads(*calls):
    with ThreadPoolExecutor(len(calls)) as threads:
        return [future.result() for future in [threads.submit(call) for call in calls]]


def edit(path, old, new):
    """Keeps the time stamp, as a quick second edit may."""
    before = path.stat()
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def two_workers():
    return Workers(2, make_executor(2).map)


def test_evals_in_threads_score_as_in_series(engine, tmp_path):
    def score(policy, folder):
        sizes = {"episodes": 2, "options": {"seconds": 1.5}, "workers": 1, "videos": False}
        result = kickabout.run("eval", policies=[policy], engine=engine, out=tmp_path / folder, **sizes)
        return result["policies"][policy]["score"]

    in_series = [score("nao-walk-baseline", "a"), score("nao-walk", "b")]
    assert in_threads(lambda: score("nao-walk-baseline", "c"), lambda: score("nao-walk", "d")) == in_series


def train_dqn(folder):
    (outcome,) = train_curriculum(lambda _: TaskVecEnv("PenaltyKeeper2D-v0", 8), [Stage()], 48, 0, lambda _: None)
    return outcome.network.weights


def train_ppo(folder):
    with closing(Learner(TaskVecEnv(WalkDrill, 4, engine="mujoco"), FEATURES, MIXING, 0, folder)) as learner:
        learner.learn(0, 1, 50)
        return learner.network().weights


@pytest.mark.parametrize("train", [train_dqn, train_ppo])
def test_a_learner_neither_uses_nor_changes_global_state(train, tmp_path, monkeypatch):
    def global_state():
        return torch.get_rng_state().numpy(), np.random.get_state()[1:3], torch.get_num_threads()  # noqa: NPY002

    def after_other_draws(method):
        """Another thread may draw at any time."""

        def disturbed(*arguments):
            torch.rand(1)
            np.random.random()  # noqa: NPY002
            return method(*arguments)

        return disturbed

    before = global_state()
    alone = train(tmp_path)
    np.testing.assert_equal(global_state(), before)
    monkeypatch.setattr(torch.nn.Linear, "reset_parameters", after_other_draws(torch.nn.Linear.reset_parameters))
    monkeypatch.setattr(TaskVecEnv, "step_wait", after_other_draws(TaskVecEnv.step_wait))
    np.testing.assert_equal(train(tmp_path), alone)


def test_an_error_in_one_threads_job_leaves_anothers_workers_alone(tmp_path):
    def wait_for(path):
        deadline = time.monotonic() + PATIENCE
        while not path.exists() and time.monotonic() < deadline:
            time.sleep(0.01)

    def slow_job(folder):
        with (folder / "begun").open("a") as starts:
            starts.write("once")
        wait_for(folder / "failed")
        return "done"

    def fail_meanwhile():
        wait_for(tmp_path / "begun")
        try:
            with pytest.raises(ValueError, match="invalid literal"):
                list(make_executor(2).map(int, ["one"]))
        finally:
            (tmp_path / "failed").touch()

    with ThreadPoolExecutor(1) as other_thread:
        failing = other_thread.submit(fail_meanwhile)
        assert list(make_executor(2).map(slow_job, [tmp_path])) == ["done"]
        failing.result()
    assert (tmp_path / "begun").read_text() == "once"


def test_silence_drops_only_its_noise_and_ends(capfd):
    together = threading.Barrier(4)

    def print_in_silence():
        together.wait(PATIENCE)
        for _ in range(20):
            with silenced(rb"banner\n"):
                os.write(1, b"banner\nresult\n")

    in_threads(*[print_in_silence] * 4)
    os.write(1, b"afterwards\n")
    assert capfd.readouterr().out == 80 * "result\n" + "afterwards\n"


def test_rollouts_reuse_their_simulator():
    setting = Setting("AiboWalk-v0", "mujoco")
    with borrowed_task(setting, 1) as first:
        assert setting.task(1) is not first
    with borrowed_task(replace(setting, specimen=3), 1) as later:
        assert later is first


@pytest.fixture
def rug(tmp_path):
    (tmp_path / "rug.toml").write_text("friction = 0.90\n")
    return tmp_path / "rug.toml"


def trot_on(surface, workers=None):
    setting = Setting("AiboWalk-v0", "mujoco", options={"surface": surface, "seconds": 1.0})
    return roll_out(setting, TROT, [0, 1], workers)["score"].tolist()


@pytest.mark.parametrize("make_workers", [Workers, two_workers])
def test_an_edited_surface_shows_in_the_next_rollout(rug, make_workers):
    assert trot_on(str(rug), make_workers()) == trot_on({"friction": 0.9})
    edit(rug, "0.90", "0.05")
    assert trot_on(str(rug), make_workers()) == trot_on({"friction": 0.05}) != trot_on({"friction": 0.9})


def test_workers_follow_a_change_of_folder(rug, tmp_path, monkeypatch):
    trot_on("hardboard", two_workers())
    monkeypatch.chdir(tmp_path)
    assert trot_on("rug.toml", two_workers()) == trot_on({"friction": 0.9})


def test_an_edit_does_not_change_a_run_half_way(rug):
    with isolated():
        before = trot_on(str(rug))
        edit(rug, "0.90", "0.05")
        assert trot_on(str(rug)) == before
    assert trot_on(str(rug)) != before


def test_a_sweep_scores_the_edited_surface(rug, tmp_path):
    (tmp_path / "grid.toml").write_text(
        'command = "eval"\n'
        '[options]\npolicies = ["aibo-walk-baseline"]\nengine = "mujoco"\nepisodes = 2\n'
        'options = { surface = "rug.toml", seconds = 1.0 }\n'
    )

    def score():
        result = kickabout.run("sweep", file=tmp_path / "grid.toml", out=tmp_path / "sweep", workers=1, videos=False)
        return result["cells"][0]["score"]

    assert score() == pytest.approx(np.mean(trot_on({"friction": 0.9})))
    edit(rug, "0.90", "0.05")
    assert score() == pytest.approx(np.mean(trot_on({"friction": 0.05})))


@pytest.fixture
def a1(tmp_path, monkeypatch):
    """The example's module, imported from a folder in which its files can be edited."""
    shutil.copy(EXAMPLE / "a1.toml", tmp_path)
    shutil.copy(MODELS / "a1/a1.urdf", tmp_path)
    source = (EXAMPLE / "a1_walk.py").read_text()
    own_urdf = source.replace('pybullet_data.getDataPath(), "a1/a1.urdf"', '__file__).with_name("a1.urdf"')
    (tmp_path / "edited_a1.py").write_text(own_urdf.replace("seconds = 4.0", "seconds = 0.5"))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    yield importlib.import_module("edited_a1")
    del sys.modules["edited_a1"], TASKS.added["A1Walk-v0"], SKILLS.added["sine-trot"]


def test_an_edited_robot_or_task_shows_here_and_in_the_workers(a1, tmp_path):
    def scores():
        trot = Policy("A1Walk-v0", a1.INTERFACE, a1.SineTrot(np.array([[2, 0.2, 0.2, 0]])))
        here, there = (roll_out(Setting(trot.env, "mujoco"), trot, [0, 1], each) for each in (None, two_workers()))
        assert here["score"].tolist() == there["score"].tolist()
        return here["score"][0]

    seen = [scores()]
    edit(tmp_path / "a1.urdf", '<mass value="4.713"', '<mass value="9.713"')
    seen.append(scores())
    edit(tmp_path / "a1.toml", "[20, 52.4, 10]", "[10, 52.4, 10]")
    seen.append(scores())
    edit(tmp_path / "edited_a1.py", "seconds = 0.5", "seconds = 0.9")
    importlib.reload(a1)
    seen.append(scores())
    assert len(set(seen)) == 4


def test_an_edit_that_outdates_a_tasks_interface_is_refused(a1, tmp_path):
    edit(tmp_path / "a1.toml", "upper_joint = 0.8", "upper_joint = 0.7")
    with pytest.raises(InputError, match="run the file that defines the task again"):
        gym.make("A1Walk-v0", engine="mujoco")


def test_a_programs_own_changes_to_a_spec_outlast_an_edit(a1, tmp_path):
    finer = replace(read_robot(tmp_path / "a1.toml"), substeps=50)
    edit(tmp_path / "a1.toml", "substeps = 5", "substeps = 6")
    edit(tmp_path / "a1.toml", "[20, 52.4, 10]", "[10, 52.4, 10]")
    assert up_to_date(finer).substeps == 50
    assert up_to_date(finer).motors["FR_hip_joint"].stall_nm == 10


def test_an_edited_mesh_shows(tmp_path):
    (tmp_path / "wedge.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 2 3\nf 1 2 4\n")
    (tmp_path / "wedge.urdf").write_text(
        '<robot><link name="body"><collision><geometry><mesh filename="wedge.obj"/></geometry></collision></link>'
        "</robot>"
    )
    assert read_urdf(tmp_path / "wedge.urdf")[0].collisions[0].size == (1, 1, 1)
    edit(tmp_path / "wedge.obj", "v 0 0 1", "v 0 0 2")
    assert read_urdf(tmp_path / "wedge.urdf")[0].collisions[0].size == (1, 1, 2)


def test_each_run_builds_a_users_task_anew(a1, tmp_path):
    """Its constructor may read a file or a variable that nobody watches."""

    def steps():
        with isolated():
            standing = Policy("A1Walk-v0", a1.INTERFACE, a1.SineTrot(np.zeros((1, 4))))
            return roll_out(Setting("A1Walk-v0", "mujoco"), standing, [0])["steps"][0]

    before = steps()
    a1.A1Walk.seconds *= 2
    assert steps() == 2 * before

"""A resumed run never mixes old and new: it has copies of its inputs, and knows the code that began it."""

import json
import re
import runpy
import shutil
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from places import ROOT, TESTS

import kickabout
from kickabout.envs.core.catalogue import TASKS
from kickabout.errors import InputError
from kickabout.experiments.runs import origin
from kickabout.experiments.runs.users_code import class_digest

pytestmark = pytest.mark.usefixtures("undrawn_plots")

FIXTURES = TESTS / "fixtures"
QUICK = {"engine": "mujoco", "workers": 1}
NOD = "#POS\nNECK:tilt {} 1\n#END\n"
KICKS = "x_cm,y_cm,y_at_200_cm\n{},5,4\n250,-9,-8\n120,3,\n"
TASK = """
import kickabout
from kickabout.envs.penalty_keeper_2d import PenaltyKeeper2D

BONUS = 0.5

def paid(rewards):
    return rewards + BONUS

class Mine(PenaltyKeeper2D):
    def _advance(self, rows, actions):
        rewards, ended = super()._advance(rows, actions)
        return paid(rewards), ended

kickabout.register_task("Mine-v0", Mine)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine").mkdir()
    yield
    TASKS.added.pop("Mine-v0", None)


def cut(run, lines):
    """As a kill leaves it, part way through a line."""
    for name in ("result.json", "report.html"):
        Path(run, name).unlink(missing_ok=True)
    record = Path(run, "trials.jsonl")
    if record.exists():
        kept = record.read_text().splitlines(keepends=True)[:lines]
        record.write_text("".join(kept) + '{"pha')


def figures(result):
    return {name: value for name, value in result.items() if name not in ("seconds", "out", "report", "model")}


def write_inputs(second):
    """Every kind of input, in its first form or its second."""
    Path("mine/nod.pos").write_text(NOD.format(-0.9 if second else -0.2))
    kick = kickabout.load_policy("aibo-kick" if second else "aibo-kick-baseline")
    Path("mine/trained").mkdir(exist_ok=True)
    kick.save("mine/trained/policy.npz")
    Path("mine/nod.mot").write_text("#MSq\nadvanceTime 200\nload nod.pos\n#END\n")
    Path("mine/kicks.csv").write_text(KICKS.format(400 if second else 300))
    Path("mine/rug.toml").write_text(f"friction = {0.1 if second else 0.9}")
    Path("mine/stages.toml").write_text(f"[[stage]]\noptions = {{stage = {3 if second else 1}}}")
    commands = np.sin(np.arange(400) / 9) + np.sin(np.arange(400) / 2.3) / 5
    angles = np.roll(commands, 5 if second else 2)
    rows = np.column_stack([np.arange(400) / 50, commands, angles])
    np.savetxt("mine/log.csv", rows, delimiter=",", header="t_s,cmd_knee_rad,meas_knee_rad", comments="")
    Path("mine/grid.toml").write_text(
        'command = "eval"\n[options]\npolicies = ["trained"]\nengine = "mujoco"\nepisodes = 2\n'
        f"[grid]\nseed = {[5] if second else [0, 1]}"
    )


RUNS = {
    "policies and tables": ("eval", {"policies": ["mine/kicks.csv", "mine/trained", "mine/nod.mot"], "episodes": 2}),
    "surface": (
        "eval",
        {
            "policies": ["aibo-walk-baseline"],
            "episodes": 2,
            "options": {"surface": "mixed:hardboard, mine/rug.toml", "seconds": 1},
        },
    ),
    "curriculum": (
        "train goalkeeper",
        {
            "env": "PenaltyKeeper2D-v0",
            "curriculum": "mine/stages.toml",
            "budget": 64,
            "test_episodes": 8,
            "videos": False,
        },
    ),
    "log": ("ground", {"logs": ["mine/log.csv"], "model": "arx"}),
    "sweep": ("sweep", {"file": "mine/grid.toml"}),
}


@pytest.mark.parametrize("kind", RUNS)
def test_a_moved_run_ends_the_same_when_its_inputs_have_changed_or_gone(kind):
    command, options = RUNS[kind]
    write_inputs(second=False)
    whole = kickabout.run(command, out="run", **options, **(QUICK if command == "eval" else {"workers": 1}))
    cut("run", 1)
    for cell in Path("run").glob("cell-*"):
        shutil.rmtree(cell)
    shutil.copytree("run", "changed")
    Path("run").rename("gone")

    write_inputs(second=True)
    assert figures(kickabout.run("resume", run="changed")) == figures(whole)
    shutil.rmtree("mine")
    assert figures(kickabout.run("resume", run="gone")) == figures(whole)

    Path("gone").rename("moved")
    reported = kickabout.run("report", run="moved")
    assert figures(reported) == figures(whole)
    if command == "ground":
        assert reported["model"] == "moved/joint_model.npz"
        assert json.loads(Path("moved/result.json").read_text())["model"] == "joint_model.npz"


def test_a_complaint_names_the_users_file_and_not_the_copy():
    Path("mine/stages.toml").write_text("stage = 3")
    with pytest.raises(InputError, match=re.escape(str(Path("mine/stages.toml").resolve()))):
        kickabout.run("train goalkeeper", env="PenaltyKeeper2D-v0", curriculum="mine/stages.toml")
    assert not Path("runs").exists()


def keeper_run(**options):
    return kickabout.run("eval", policies=["keeper-2d"], episodes=4, workers=1, out="run", **options)


@pytest.mark.parametrize("change", ["code", "package", "option", "copy"])
def test_a_run_of_another_origin_is_refused_and_can_begin_again(change, monkeypatch):
    whole = keeper_run()
    cut("run", 2)
    config = Path("run/config.toml")
    if change == "code":
        monkeypatch.setattr(origin, "package_digest", lambda: "another checkout")
    elif change == "package":
        config.write_text(config.read_text().replace('numpy = "', 'numpy = "0.'))
    elif change == "option":
        config.write_text(config.read_text().replace("[options.options]", "[options.options]\nreward = 'sparse'"))
    else:
        (copy,) = Path("run/inputs").rglob("*.npz")
        replace(kickabout.load_policy(copy), may_fall=True).save(copy)
    before = Path("run/trials.jsonl").read_bytes()
    with pytest.raises(InputError, match="would mix old trials with new; kickabout resume run --out NEW"):
        kickabout.run("resume", run="run")
    assert figures(kickabout.run("resume", run="run", out="again")) == figures(whole)
    assert Path("run/trials.jsonl").read_bytes() == before


def test_the_codes_digest_follows_its_source_and_assets(monkeypatch):
    monkeypatch.setattr(origin, "HOME", Path("mine"))
    Path("mine/__pycache__").mkdir()
    digests = []
    for name in ("physics.py", "__pycache__/physics.pyc", "robot.urdf"):
        Path("mine", name).write_text("new")
        digests.append(origin.package_digest.__wrapped__())
    assert digests[0] == digests[1] != digests[2]


def define(text):
    Path("mine/task.py").write_text(text)
    return runpy.run_path("mine/task.py")["Mine"]


def test_a_run_goes_on_only_with_the_task_that_began_it():
    define(TASK)
    whole = keeper_run(env="Mine-v0")
    cut("run", 2)
    define(TASK.replace("0.5", "0.25"))
    with pytest.raises(InputError, match="before a change to the task Mine-v0"):
        kickabout.run("resume", run="run")
    define(f"# A remark, and a line that the task does not use.\nUNUSED = 1\n{TASK}")
    assert figures(kickabout.run("resume", run="run")) == figures(whole)


@pytest.mark.parametrize(("old", "new"), [("rewards + BONUS", "rewards - BONUS"), ("paid(rewards), e", "rewards, e")])
def test_a_classes_digest_follows_its_methods_and_what_they_call(old, new):
    assert class_digest(define(TASK)) == class_digest(define(TASK)) != class_digest(define(TASK.replace(old, new)))


CLASS = '''
from functools import cache

from kickabout.robot_spec import FallLimits

LIMIT = 7

def first(x):
    return x + 1

def second(x):
    return x + 2

class Mine:
    """A remark."""

    gain: float = 3
    fall = FallLimits(walking_tilt_deg=45)
    early = first
    later = second
    third = first

    def inner(self):
        """A remark."""

        class Inner:
            limit = LIMIT

        return Inner

    def difference(self, a, b): return a - b + 4

    def guarded(self):
        try: self.open(); self.read()
        except OSError: pass

    @cache
    def __call__(self):
        return 5
'''
EDITS = {
    "small number": ("+ 4", "+ 6"),
    "annotated attribute": ("= 3", "= 6"),
    "table of a spec": ("=45", "=30"),
    "function that was met before": ("third = first", "third = second"),
    "global of an inner class": ("= 7", "= 6"),
    "keywords": ("a, b): return a - b", "b, a): return b - a"),
    "reach of a try": (
        "; self.read()\n        except OSError: pass",
        "\n        except OSError: pass\n        else: self.read()",
    ),
    "wrapped special method": ("return 5", "return 6"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_classes_digest_changes_with_what_it_computes(edit):
    assert class_digest(define(CLASS)) != class_digest(define(CLASS.replace(*EDITS[edit])))


def test_a_classes_digest_ignores_its_line_its_docstrings_and_whether_its_annotations_were_read():
    mine = define(CLASS)
    digest = class_digest(mine)
    assert mine.__annotations__ == {"gain": float}
    assert class_digest(mine) == digest
    for text in ("\n" + CLASS, "\n" * 300 + CLASS, CLASS.replace("A remark", "Another")):
        assert class_digest(define(text)) == digest


def test_a_task_that_fills_a_cache_when_it_is_built_resumes_in_a_new_process():
    build = "    def __init__(self, **common):\n        super().__init__(**common)\n        LOADED['table'] = 1\n\n"
    text = "LOADED = {}\n" + TASK.replace("    def _advance", build + "    def _advance")
    define(text)
    whole = keeper_run(env="Mine-v0")
    cut("run", 2)
    define(text)
    assert figures(kickabout.run("resume", run="run")) == figures(whole)


def test_a_classes_digest_follows_its_robots_spec():
    shutil.copytree(ROOT / "examples/own_robot", "robot")
    script = Path("robot/a1_walk.py")
    script.write_text(script.read_text().split("kickabout.register_task")[0])
    spec = Path("robot/a1.toml")
    digests = []
    for text in (spec.read_text(), spec.read_text(), spec.read_text().replace("52.4", "50.0", 1)):
        spec.write_text(text)
        digests.append(class_digest(runpy.run_path(script)["A1Walk"]))
    assert digests[0] == digests[1] != digests[2]


def test_a_sweep_reruns_the_cells_of_a_task_that_was_edited():
    Path("grid.toml").write_text('command = "eval"\n[options]\npolicies = ["keeper-2d"]\nenv = "Mine-v0"\nepisodes = 2')
    names = []
    for text in (TASK, TASK, TASK.replace("0.5", "0.25")):
        define(text)
        names.append(kickabout.run("sweep", file="grid.toml", workers=1)["cells"][0]["cell"])
    assert names[0] == names[1] != names[2]


@pytest.mark.parametrize("name", ["v1/run", "v1-runs/keeper-run", "v2/run"])
def test_a_finished_run_of_each_format_opens_whole(name):
    shutil.copytree(FIXTURES / name, "run")
    stored = json.loads(Path("run/result.json").read_text())
    result = kickabout.run("resume", run="run")
    assert all(result[key] == stored[key] for key in ("score", "baseline_score", "episodes"))
    assert result["headline"] in Path("run/report.html").read_text()
    assert kickabout.load_policy("run").env == tomllib.loads(Path("run/config.toml").read_text())["options"]["env"]
    assert json.loads(Path("run/result.json").read_text()) == stored


def test_an_unfinished_run_of_the_first_release_begins_again_from_the_start_that_it_kept():
    shutil.copytree(FIXTURES / "v1/run", "run")
    cut("run", 3)
    config = Path("run/config.toml")
    config.write_text(config.read_text().replace("aibo-kick-baseline", "/gone/kick.mot"))
    with pytest.raises(InputError, match=r"--out NEW"):
        kickabout.run("resume", run="run")
    assert kickabout.run("resume", run="run", out="again")["episodes"] == 8
    kept = kickabout.load_policy("run/start.npz")
    used = kickabout.load_policy("again/start.npz")
    np.testing.assert_equal(kept.skill.arrays(), used.skill.arrays())


def test_runs_in_threads_get_a_folder_each():
    Path("kicks.csv").write_text(KICKS.format(300))
    with ThreadPoolExecutor(3) as threads:
        results = list(threads.map(lambda _: kickabout.run("eval", policies=["kicks.csv"]), range(3)))
    assert len({result["out"] for result in results}) == 3
    assert len({Path(result["report"]).read_text() for result in results}) == 1

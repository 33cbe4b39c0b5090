"""A real robot's trials are read back only for the policies that they tried, and outlive the code that made them."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from places import TESTS

import kickabout
from kickabout.errors import InputError
from kickabout.experiments.gsl import recipe as gsl
from kickabout.experiments.hardware.saved_trials import SavedTrial
from kickabout.experiments.kick import train as train_kick
from kickabout.experiments.runs import origin
from kickabout.sim2real.grounding.gsl import Candidate
from kickabout.sim2real.operator import Attempt, Operator
from kickabout.sim2real.trials import Recording
from kickabout.skills.nao.gait import SPEED

pytestmark = pytest.mark.usefixtures("undrawn_plots")

FIXTURES = TESTS / "fixtures/v1-runs"
QUICK = {"yes": True, "engine": "mujoco", "workers": 1, "videos": False}
KICKS = {"robot": "urbi://127.0.0.1", "budget": 4, "population": 4, **QUICK}  # and two each before and after


class Lab:
    """Takes the operator's place, so that nothing is ever dialled. It quits before the trial named in `quit_at`."""

    def __init__(self, monkeypatch):
        self.moved = []
        self.asked = []
        self.quit_at = None
        monkeypatch.setattr(Operator, "attempt", self.attempt)
        monkeypatch.setattr(Operator, "score", self.score)

    def attempt(self, address, title, policy, seconds, keep):
        if self.quit_at and self.quit_at in title:
            raise KeyboardInterrupt
        self.moved.append(title)
        layout = policy.interface.layout
        readings = np.zeros((60, layout.size), np.float32)
        if "due" in layout.slices:
            readings[:, layout.slices["due"]] = policy.interface.dt * np.arange(1, 61)[:, None]
        keep(Attempt(1.0, False, "", False), Recording(readings, np.zeros((60, len(policy.interface.joints)))))

    def score(self, title, attempt, is_scored):
        self.asked.append(title)
        return 0.2 + len(self.asked) / 100, False


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for recipe in (gsl, train_kick):
        monkeypatch.setattr(recipe, "sections", lambda *given: [])  # drawing a report is slow, and is tested elsewhere
    return Lab(monkeypatch)


def robot_values(run):
    records = map(json.loads, Path(run, "trials.jsonl").read_text().splitlines())
    return [record["value"] for record in records if record["phase"] == "robot"]


def interrupted(lab, at, command, **options):
    lab.quit_at = at
    with pytest.raises(KeyboardInterrupt):
        kickabout.run(command, **options)
    lab.quit_at = None
    lab.moved.clear()


def test_the_first_releases_trials_are_not_repeated(lab):
    """It stopped while it was asking for the score of its sixth kick."""
    shutil.copytree(FIXTURES / "robot-run", "old")
    config = Path("old/config.toml")
    config.write_text(config.read_text().replace("yes = false", "yes = true"))
    with pytest.raises(InputError, match=r"resume old --out NEW .* reuses each real robot's trial"):
        kickabout.run("resume", run="old")
    result = kickabout.run("resume", run="old", out="new")
    assert lab.moved == ["Trial 7 (before)", "Trial 8 (after)"] and lab.asked == ["Trial 6 (after)", *lab.moved]
    assert robot_values("new")[:5] == robot_values("old") and result["reused_robot_trials"] == 6


def test_a_trial_is_never_read_back_for_another_policy(lab, monkeypatch):
    interrupted(lab, "Trial 7", "train kick", out="old", **KICKS)
    usual = train_kick.TUNINGS["archive"]
    wider = usual._replace(step=2 * usual.step)  # gives other kicks from the same seed
    monkeypatch.setitem(train_kick.TUNINGS, "archive", wider)
    with pytest.raises(InputError, match="tried another policy"):
        kickabout.run("resume", run="old")
    assert not lab.moved
    kickabout.run("resume", run="old", out="new")
    # The first kick of a search is the start, and so is its result after one iteration of this agent.
    assert [title.split()[1] for title in lab.moved] == ["2", "3", "4", "7", "8"]


def test_trials_are_handed_on_twice_and_each_is_used_once(lab, monkeypatch):
    interrupted(lab, "Trial 6", "train kick", out="first", **KICKS)
    monkeypatch.setattr(origin, "package_digest", lambda: "another checkout")
    interrupted(lab, "Trial 8", "resume", run="first", out="second")
    kickabout.run("resume", run="second", out="third")
    assert lab.moved == ["Trial 8 (after)"]
    assert robot_values("third") == pytest.approx(0.2 + np.arange(1, 9) / 100)


def test_a_new_address_and_a_lost_record_cost_no_trial(lab):
    interrupted(lab, "Trial 7", "train kick", out="run", **KICKS)
    values = robot_values("run")
    Path("run/trials.jsonl").unlink()
    config = Path("run/config.toml")
    config.write_text(config.read_text().replace("127.0.0.1", "localhost"))
    kickabout.run("resume", run="run")
    assert robot_values("run")[:6] == values and len(lab.moved) == 2 and len(lab.asked) == 8


def test_a_full_disk_is_found_before_the_robot_moves(lab):
    interrupted(lab, "Trial 3", "train kick", out="run", **KICKS)
    Path("run/robot/.room").symlink_to("/dev/full")
    with pytest.raises(OSError, match=r"free some space, and then run kickabout resume run: 'run/robot/0002.npz'"):
        kickabout.run("resume", run="run")
    assert not lab.moved


def test_the_best_gait_of_an_afternoon_survives_a_change_of_simulator(lab, monkeypatch):
    def learning_only(speed):
        def learn(start, bench, *rest):
            bench.time("baseline", start, bench.repeats)
            parameters = start.parameters.copy()
            parameters[SPEED] *= speed
            if speed > 1:
                bench.tried.append(bench.time("candidate", Candidate(parameters, 1), bench.repeats))
                yield bench.tried[-1]

        monkeypatch.setattr(gsl, "learn", learn)

    learning_only(1.2)
    interrupted(lab, "confirm", "gsl", robot="lola:no-socket", budget=16, method="none", out="old", **QUICK)
    learning_only(1)  # the new simulator finds nothing
    result = kickabout.run("resume", run="old", out="new")
    assert all("confirm" in title for title in lab.moved) and result["reused_robot_trials"] == 4
    learned = kickabout.load_policy("new").skill.parameters[0, SPEED]
    start = kickabout.load_policy("nao-walk-baseline").skill.parameters[0, SPEED]
    assert learned == pytest.approx(1.2 * start)


def test_a_walk_with_missed_frames_is_known_by_its_targets_alone():
    """Release 0.1.0 made this over LoLA, on a link that lost three frames."""
    trial = SavedTrial.load(FIXTURES / "walk-with-missed-frames.npz")
    baseline = kickabout.load_policy("nao-walk-baseline")
    parameters = baseline.skill.parameters * 1.01
    assert trial.asked is None and trial.tried(baseline)
    assert not trial.tried(baseline.using(replace(baseline.skill, parameters=parameters)))

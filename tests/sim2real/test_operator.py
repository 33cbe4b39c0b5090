"""Training on a robot with a person at the keyboard, who may slip, pause, quit and resume."""

import io
import json
import math
import os
import pty
import select
import sys

import pytest
from rig import served

import kickabout
from kickabout.errors import InputError
from kickabout.sim2real.links.urls import parse_url
from kickabout.sim2real.operator import Attempt, operator_for
from kickabout.sim2real.terminal import Terminal

pytestmark = pytest.mark.usefixtures("undrawn_plots")

WALK = "NaoWalk-v0"
KICK = "AiboKickRamp-v0"
END_OF_INPUT = ""
WALKED = Attempt(30.0, False, "", False)
QUICK = {"workers": 1, "videos": False, "engine": "mujoco"}
KICKS = {"budget": 4, "population": 4, "step": 0.2, "test_episodes": 2, **QUICK}  # and two each before and after


class Person(io.StringIO):
    """Both stdin and stderr. Reads each question, and answers from the simulator's truth unless `reply` does."""

    def __init__(self, monkeypatch, rig, reply=lambda question: None):
        super().__init__()
        self.rig = rig
        self.reply = reply
        monkeypatch.setattr(sys, "stdin", self)
        monkeypatch.setattr(sys, "stderr", self)

    def readline(self):
        self.rig.settle()
        question = self.getvalue().splitlines()[-1]
        self.write("\n")
        answer = self.reply(question)
        return self._truth(question) if answer is None else answer

    def _truth(self, question):
        if "Type yes" in question:
            return "yes\n"
        if "how far did the ball go" in question:
            return f"{self.rig.trials[-1]['distance_m']:.3f}\n"
        if "type its seconds" in question:
            return f"{self.rig.trials[-1]['walked_m']:.4f}m\n"
        return "\n"


def once(answers):
    """Gives each answer the first time that a question holds its words."""

    def reply(question):
        for words in answers:
            if words in question:
                return answers.pop(words)
        return None

    return reply


def robot_records(folder):
    records = map(json.loads, (folder / "trials.jsonl").read_text().splitlines())
    return [record for record in records if record["phase"] == "robot"]


@pytest.mark.parametrize(
    ("env", "attempt", "typed", "score", "said"),
    [
        (WALK, WALKED, "11,9", (0.2, False), ""),
        (WALK, WALKED, "150 cm", (0.05, False), ""),
        (WALK, WALKED, "f", (0, True), ""),
        (WALK, WALKED, "r", None, ""),
        (WALK, WALKED, "|fast|nan|0|11.9s", (0.2, False), "not a measurement"),
        (WALK, WALKED, "1.19|11.9", (0.2, False), "2 m/s, which is not between"),
        (WALK, Attempt(11.9, False, "", True), "", (0.2, False), "Enter takes 11.90 s"),
        (WALK, Attempt(3.0, True, "The robot fell.", False), "", (0, True), "The robot fell."),
        (WALK, Attempt(3.0, False, "The battery is low.", False), "", None, "Enter does it again"),
        (KICK, WALKED, "120|1.2", (1.2, False), "120 m, which is not between"),
        (KICK, WALKED, "-1|8|8", (8, False), "Give it again"),
    ],
)
def test_typed_scores(env, attempt, typed, score, said, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.StringIO(typed.replace("|", "\n") + "\n"))
    given = operator_for(env, Terminal()).score("Trial 1", attempt, is_scored=True)
    assert given == (pytest.approx(score) if score else None)
    assert said in capsys.readouterr().err and not sys.stdin.read()


def test_a_score_far_from_the_usual_is_queried(monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.StringIO("5.1\n1.5\n"))
    operator = operator_for(KICK, Terminal())
    operator.scores += [1.4, 1.6]
    assert operator.score("Trial 3", WALKED, True) == (1.5, False) and "1.5 is usual" in capsys.readouterr().err


@pytest.mark.parametrize("walks", [True, False])
def test_at_a_terminal_enter_is_the_stopwatch_and_lets_the_kick_go(walks, monkeypatch):
    keyboard, terminal = pty.openpty()

    class Screen(io.StringIO):
        def write(self, text):
            if "Enter starts it" in text:
                os.write(keyboard, b"\n")
            return super().write(text)

    def press_enter(rig):
        is_time = rig.progress == 250 if walks else rig.frame == 300
        if is_time:
            os.write(keyboard, b"\n")

    kept = []
    policy = kickabout.load_policy("nao-walk-baseline" if walks else "aibo-kick-baseline")
    with (
        os.fdopen(keyboard, "wb"),
        os.fdopen(terminal) as stdin,
        served("lola" if walks else "urbi", press_enter) as rig,
    ):
        monkeypatch.setattr(sys, "stdin", stdin)
        monkeypatch.setattr(sys, "stderr", Screen())
        os.write(keyboard, b"q\n")  # typed too early, so it must count for nothing
        assert select.select([stdin], [], [], 30)[0]
        operator = operator_for(policy.env, Terminal())
        operator.attempt(parse_url(rig.url), "Trial 1", policy, math.inf, lambda attempt, _: kept.append(attempt))
        rig.settle()
    rig.check_rested()
    (attempt,) = kept
    if walks:
        assert attempt.timed and 3 <= attempt.seconds < 4.5
    else:
        assert rig.frame > 300 + attempt.seconds / 0.032 and rig.trials[0]["distance_m"] > 0.5


def test_kicks_survive_a_redo_a_flat_battery_a_quit_and_a_closed_terminal(tmp_path, monkeypatch):
    script = once(
        {
            "Trial 2 (train): how far": "r\n",
            "Trial 4 (train): put": "q\n",
            "Trial 5 (before): how far": END_OF_INPUT,
            "Trial 6 (after): put": "flat",
        }
    )

    def reply(question):
        answer = script(question)
        if answer == "flat":
            rig.battery = 0.05
            return "\n"
        if "Paused" in question:
            rig.battery = 1.0
        return "b\n" if rig.battery < 1 else answer

    with served("tekkotsu-4") as rig:
        person = Person(monkeypatch, rig, reply)
        with pytest.raises(KeyboardInterrupt):
            kickabout.run("train kick", robot=rig.url, out=tmp_path, **KICKS)
        assert (len(robot_records(tmp_path)), len(rig.trials)) == (3, 4)
        with pytest.raises(InputError, match="input ended"):
            kickabout.run("resume", run=tmp_path)
        assert (len(robot_records(tmp_path)), len(rig.trials)) == (4, 6)
        result = kickabout.run("resume", run=tmp_path)
    kicked = [round(trial["distance_m"], 3) for trial in rig.trials]
    del kicked[1]
    assert [record["value"] for record in robot_records(tmp_path)] == kicked and len(kicked) == 8
    assert result["baseline_score"] == pytest.approx((kicked[4] + kicked[6]) / 2)
    assert (tmp_path / "robot" / "0001-redone-1.npz").exists() and "battery is down to 5%" in person.getvalue()
    rig.check_limits()


@pytest.mark.usefixtures("brief_vetting")
def test_a_gsl_round_runs_over_lola_and_resumes_without_repeating_a_walk(tmp_path, monkeypatch):
    """No walk gets to the line in the time allowed, so the person types how far each got."""
    longest_walk = 2.0  # s
    monkeypatch.setattr("kickabout.sim2real.operator.LONGEST_WALK", longest_walk)
    monkeypatch.setattr("kickabout.sim2real.grounding.gsl.SHORT_WALK", 2.0)
    small = {"budget": 16, "rounds": 1, "generations": 2, "population": 4, "method": "gat", **QUICK}
    with served("lola", specimen=1) as rig:
        Person(monkeypatch, rig, once({"(candidate): type": END_OF_INPUT}))
        with pytest.raises(InputError, match="input ended"):
            kickabout.run("gsl", robot=rig.url, out=tmp_path, **small)
        assert len(rig.trials) == len(robot_records(tmp_path)) + 1
        result = kickabout.run("resume", run=tmp_path)
    records = robot_records(tmp_path)
    assert result["robot_trials"] == len(records) == len(rig.trials)
    assert result["candidates"]
    baseline_distance = (rig.trials[0]["walked_m"] + rig.trials[1]["walked_m"]) / 2
    assert result["baseline_speed_mps"] == pytest.approx(baseline_distance / longest_walk, rel=0.01)
    assert [record["purpose"] for record in records[2:5]] == ["explore"] * 3
    assert (tmp_path / "joint_model.npz").exists()
    rig.check_limits()

"""Deploys to `kickabout serve` in another process, in real time.

python benchmarks/deploy.py scores|cycle|gsl. On a busy machine, put `chrt -f 10` in front.
"""

import argparse
import json
import os
import pty
import re
import select
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
from common import header, row

import kickabout
from kickabout.envs.rollouts import Setting, roll_out
from kickabout.sim2real.controller import Controller
from kickabout.sim2real.deployment import Deployment
from kickabout.sim2real.links.hardware import HARDWARE
from kickabout.sim2real.links.urls import parse_url
from kickabout.sim2real.servers.body import SCORED_TIME
from kickabout.skills.policy import Policy

KICKABOUT = (sys.executable, "-m", "kickabout")
FIRST_SEED = 9000
SEEN = {"ball": [1.3, 0], "ball_velocity": [0, 0], "striker": [0.3, 0], "place": 0}  # a keeper's inputs
REACTION_TIME = 0.5  # s before the scripted operator answers


@contextmanager
def started(*words: object, **settings: object) -> Iterator[subprocess.Popen]:
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(list(map(str, words)), text=True, **pipes, **settings) as child:
        try:
            yield child
        finally:
            child.terminate()


def said(child: subprocess.Popen, pattern: str) -> str:
    """The group of the next line on stderr that matches."""
    for line in child.stderr:
        found = re.search(pattern, line)
        if found:
            return found[1]
    sys.exit(f"The server ended without saying {pattern}")


@contextmanager
def serving(policy: Policy, protocol: str, engine: str, *more: object) -> Iterator[tuple[subprocess.Popen, str]]:
    """A server of the policy's robot, and its URL."""
    robot = policy.interface.robot
    words = [robot, "--protocol", protocol, "--engine", engine, "--port", 0, "--seed", FIRST_SEED, *more]
    env = HARDWARE[robot].env_for(policy.env)
    if env:
        words += ["--env", env]
    with started(*KICKABOUT, "serve", *words) as server:
        yield server, said(server, r" at (\S+)")


def mean_and_sd(values: list[float] | np.ndarray) -> str:
    return f"{np.mean(values):.3f} ± {np.std(values, ddof=1):.3f}"


def compare_scores(name: str, measure: str, runs: int, engine: str, protocol: str) -> None:
    policy = kickabout.load_policy(name)
    served = []
    falls = 0
    missed = 0
    with serving(policy, protocol, engine) as (server, url):
        for _ in range(runs):
            result = kickabout.run("deploy", policy=name, robot=url, seconds=SCORED_TIME + 0.5, yes=True)
            missed += result["missed_frames"]
            facts = dict(re.findall(r"(\w+)=(\S+)", said(server, r"Trial \d+: (.*)")))
            if measure in facts:
                served.append(float(facts[measure]))
            else:  # a walk that ended early
                served.append(float(facts["walked_m"]) / SCORED_TIME)
            if facts["fell"] == "True":
                falls += 1
    direct = roll_out(Setting(policy.env, engine), policy, FIRST_SEED + np.arange(runs))[measure]
    change = f"{np.mean(served) / direct.mean() - 1:+.1%}"
    row(name, engine, protocol, runs, mean_and_sd(direct), mean_and_sd(served), change, falls, missed)


def scores(options: argparse.Namespace) -> None:
    header("Policy", "Engine", "Protocol", "Runs", "Direct", "Served", "Difference", "Falls", "Missed frames")
    for name, measure, runs, engine, protocol in (
        (options.walk, "speed_mps", 4, "pybullet", "lola"),
        (options.walk, "speed_mps", 4, "mujoco", "lola"),
        (options.walk, "speed_mps", 4, "mujoco", "naoqi"),
        (options.kick, "distance_m", 10, "pybullet", "tekkotsu-2.4"),
        (options.kick, "distance_m", 10, "mujoco", "tekkotsu-5"),
        (options.kick, "distance_m", 10, "mujoco", "urbi"),
    ):
        if options.only in name:
            compare_scores(name, measure, runs, engine, protocol)


def busy_times(url: str, controller: Controller, seconds: float) -> np.ndarray:
    """The wall time of each cycle, less its wait for the next packet."""
    plain_select = select.select
    waited = 0.0
    stamps = []

    def timed_select(readers: list, writers: list, errors: list, timeout: float) -> object:
        nonlocal waited
        began = time.perf_counter()
        ready = plain_select(readers, writers, errors, timeout)
        if timeout:
            waited += time.perf_counter() - began
        return ready

    def stamp() -> bool:
        stamps.append(time.perf_counter() - waited)
        return False

    with mock.patch("select.select", timed_select):
        Deployment(controller).run(parse_url(url), seconds, is_over=stamp)
    return np.diff(stamps)


def cycle(options: argparse.Namespace) -> None:
    header("Policy", "Protocol", "Cycles", "Median, ms", "99th percentile, ms", "Longest, ms")
    for name, protocol, inputs, runs, seconds in (
        (options.walk, "lola", {}, 3, 15),
        ("nao-omniwalk-ppo", "lola", {"command": [0.2, 0, 0]}, 2, 15),
        (options.keeper, "lola", SEEN, 2, 10),
        (options.trot, "tekkotsu-2.4", {}, 1, 30),
        (options.trot, "urbi", {}, 1, 30),
    ):
        policy = kickabout.load_policy(name)
        with serving(policy, protocol, "mujoco") as (_, url):
            link = parse_url(url).kind
            times = np.concatenate([busy_times(url, Controller(policy, link, inputs), seconds) for _ in range(runs)])
        milliseconds = np.percentile(1000 * times, [50, 99, 100])
        row(name, protocol, len(times), *(f"{each:.2f}" for each in milliseconds))


class ScriptedOperator:
    """At a real terminal. It presses Enter when the server sees the robot cross the line."""

    def __init__(self, server: subprocess.Popen) -> None:
        self._keyboard, self.terminal = pty.openpty()
        self._is_timing = threading.Event()
        self.walks: list[str] = []  # the metres of each, as the server saw them
        threading.Thread(target=self._watch_the_line, args=(server,), daemon=True).start()

    def _type(self, text: str) -> None:
        os.write(self._keyboard, f"{text}\n".encode())

    def _watch_the_line(self, server: subprocess.Popen) -> None:
        for line in server.stderr:
            if line.startswith("Crossed") and self._is_timing.is_set():
                self._type("")
            self.walks += re.findall(r"walked_m=(\S+)", line)

    def _answer(self, question: str) -> str:
        if "Type yes" in question:
            return "yes"
        if "Enter" in question:
            return ""
        return f"{self.walks[-1]}m"

    def attend(self, learner: subprocess.Popen) -> str:
        """Until the learner ends. Gives its last words."""
        question = ""
        while letter := learner.stderr.read(1):
            question += letter
            if question.endswith(" m: "):
                self._is_timing.set()
                question = ""
            elif question.endswith(("go on: ", "quits: ", "redo: ")):
                self._is_timing.clear()
                time.sleep(REACTION_TIME)
                answer = self._answer(question)
                self._type(answer)
                print(question, answer, file=sys.stderr)
                question = ""
        return question


def gsl(options: argparse.Namespace) -> None:
    began = time.monotonic()
    start = kickabout.load_policy("nao-walk-baseline")
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(start, "lola", "pybullet", "--specimen", options.specimen) as (server, url),
    ):
        operator = ScriptedOperator(server)
        words = ["--robot", url, "--rounds", 1, "--budget", 20, "--workers", 1, "--no-videos"]
        words += ["--out", Path(folder, "run"), "--json"]
        with started(*KICKABOUT, "gsl", *words, stdin=operator.terminal) as learner:
            last_words = operator.attend(learner)
            output = learner.stdout.read()
    if not output:
        sys.exit(last_words)
    result = json.loads(output)
    minutes = (time.monotonic() - began) / 60
    names = ("baseline_speed_mps", "speed_mps", "speed_mps_ci", "robot_trials", "robot_falls")
    header(*names, "Walks that the server saw", "Wall minutes")
    row(*(f"{result[name]:.3g}" for name in names), len(operator.walks), f"{minutes:.1f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scores, cycle, gsl)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--specimen", type=int, default=7, help="the robot that gsl learns on")
    parser.add_argument("--only", default="", help="score the policies whose names hold this")
    parser.add_argument("--walk", default="nao-walk")
    parser.add_argument("--kick", default="aibo-kick")
    parser.add_argument("--keeper", default="nao-goalkeeper")
    parser.add_argument("--trot", default="aibo-walk-adaptive")
    chosen = parser.parse_args()
    parts[chosen.part](chosen)
    spent = os.times()
    seconds = spent.user + spent.system + spent.children_user + spent.children_system
    print(f"\nCPU time, with the servers': {seconds:.0f} s")

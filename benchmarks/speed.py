"""Times every env, interface, learner and joint model, and the peers in the same run.

python benchmarks/speed.py                   # everything; about an hour
python benchmarks/speed.py peers share       # some parts

Rates are simulated seconds per CPU second unless a table says otherwise. The `peers` part needs the
environment that requirements-peers.txt describes, and `cores` needs a machine that is otherwise idle.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))

import numpy as np
import speed_cluster
import speed_interfaces
import speed_learners
from common import header, row, spread
from mujoco.batch import Batch
from speed_subjects import DRIVERS, Ours, driver

from kickabout.envs.rollouts import Setting, Workers, roll_out
from kickabout.experiments.workers import local_workers
from kickabout.physics.engines.bullet.client import bullet
from kickabout.sim2real.grounding import Grounder
from kickabout.sim2real.grounding.gait_search import SHORT_WALK
from kickabout.sim2real.grounding.simulated_trials import record_simulation

HERE = Path(__file__).resolve().parent
SLICE = 0.4  # CPU s that a subject runs before the next has its turn
BATCH = 64
POOL = 16  # EnvPool's batch. Each Op3 takes 200 MB, so this part needs 8 GB.
NAO, AIBO = "NaoWalk-v0", "AiboWalk-v0"
OURS = {
    f"{env}, {label}": ("ours", {"env": env, **how})
    for env in (NAO, AIBO)
    for label, how in (
        ("PyBullet, one env", {"engine": "pybullet", "interface": "gym.make"}),
        ("MuJoCo batch", {"engine": "mujoco", "size": BATCH}),
    )
}


def _peer(env: str, size: int) -> dict[str, tuple[str, dict]]:
    return {
        f"{env}, {label} actions": ("peer", {"env": env, "amplitude": amplitude, "size": size})
        for label, amplitude in (("small", 0.1), ("full", 1.0))
    }


STOCK = {
    "Our Nao in MujocoEnv, SyncVectorEnv": ("stock", {"size": BATCH, "mode": "sync"}),
    "Our Nao in MujocoEnv, AsyncVectorEnv of 4": ("stock", {"size": 4, "mode": "async"}),
}
CONTESTS = (  # ours, its peers, and the ratio that it should reach over the fastest of them
    (f"{NAO}, PyBullet, one env", _peer("HumanoidBulletEnv-v0", 1), 2),
    (f"{AIBO}, PyBullet, one env", _peer("AntBulletEnv-v0", 1), 2),
    (f"{NAO}, MuJoCo batch", _peer("Op3Joystick-v1", POOL), 8),
    (f"{NAO}, MuJoCo batch", STOCK, 2),
    (f"{AIBO}, MuJoCo batch", _peer("Go1JoystickFlatTerrain-v1", POOL), 2),
)


def _serve(stack: ExitStack, python: Path | str, subject: tuple[str, dict]) -> tuple[dict, subprocess.Popen]:
    words, pipe = [python, HERE / "speed_subjects.py", json.dumps(subject)], subprocess.PIPE
    environment = os.environ | {"PYTHONPATH": str(HERE.parent)}
    process = stack.enter_context(subprocess.Popen(words, stdin=pipe, stdout=pipe, text=True, env=environment))
    return json.loads(process.stdout.readline()), process


def _rates(*processes: subprocess.Popen, seconds: float = SLICE) -> list[float]:
    for process in processes:
        print(seconds, file=process.stdin, flush=True)
    return [float(process.stdout.readline()) for process in processes]


def peers(arguments: argparse.Namespace) -> None:
    """Subjects take short turns, so that a change in the machine's speed falls on all of them alike."""
    if not arguments.peers.exists():
        sys.exit(f"There is no {arguments.peers}; benchmarks/requirements-peers.txt says how to make it.")
    header("Env", "Joints", "Timestep (ms)", "Steps / CPU s", "Rate", "Ours is faster by", "Target")
    for ours, others, target in CONTESTS:
        with ExitStack() as stack:
            served = {ours: _serve(stack, sys.executable, OURS[ours])}
            served |= {name: _serve(stack, arguments.peers, subject) for name, subject in others.items()}
            rates = np.array([[_rates(each)[0] for _, each in served.values()] for _ in range(arguments.rounds)]).T
        for (name, (facts, _)), own in zip(served.items(), rates, strict=True):
            mean = own.mean()
            ratio = "{:.2f} ({:.1f} to {:.1f})".format(rates[0].mean() / mean, *np.percentile(rates[0] / own, [0, 100]))
            cells = facts["joints"], f"{1000 * facts['timestep']:.3g}", f"{mean / facts['dt']:,.0f}", f"{mean:.0f}"
            row(*((f"**{name}**", *cells, "", "") if name == ours else (name, *cells, ratio, target)))


def _share(subject: Ours, engine: str) -> float:
    """Over one whole episode and the resets that follow it."""
    inside = 0.0
    owner, name = (Batch, "step") if engine == "mujoco" else (bullet, "stepSimulation")
    step = getattr(owner, name)

    def timed(*given: Any) -> None:
        nonlocal inside
        began = time.thread_time()
        step(*given)
        inside += time.thread_time() - began

    with patch.object(owner, name, timed):
        steps = round(subject.task.seconds / subject.dt) + 1
        total = sum(subject.size * subject.dt / subject.rate(1e-9) for _ in range(steps))
    return inside / total


def share(arguments: argparse.Namespace) -> None:
    """Of `make_vec`'s step at batch 256, the part that is inside the engine's own step."""
    header("Env", "Engine", "Grounding", "Inside the engine's step", "Target")
    base, policy = Setting(NAO, "mujoco", options={"seconds": SHORT_WALK}), driver(NAO)
    recordings = record_simulation(replace(base, specimen=7), policy, range(4))
    cases = [(env, engine, "none", {}, "80%") for engine in ("mujoco", "pybullet") for env in (NAO, AIBO)]
    for method, target in (("fit-randomise", "65%"), ("gat", ""), ("blend", "")):
        grounded = Grounder(method, base, np.random.default_rng(0), Workers()).ground(policy, recordings)
        options = {"specimen": grounded.specimen, "command_filter": grounded.command_filter}
        cases.append((NAO, "mujoco", method + " (the default)" * bool(target), options, target))
    for env, engine, method, options, target in cases:
        subject = Ours(env, engine, 256, seconds=SHORT_WALK if engine == "mujoco" else 1.5, **options)
        with closing(subject.env):
            row(env, engine, method, f"{_share(subject, engine):.1%}", target)


def _gains(rate: Callable[[int], float], rounds: int) -> tuple[str, str, str]:
    one, two = np.array([(rate(1), rate(2)) for _ in range(rounds)]).T
    return f"{np.median(one):.0f}", f"{np.median(two):.0f}", spread(two / one, digits=2)


def cores(arguments: argparse.Namespace) -> None:
    """By the wall clock. Two copies that share nothing show the most that this machine's second core can give."""
    header("Work", "Engine", "Simulated s / s, one worker", "Two", "Gain")
    for engine, sizes, episodes, seconds in (("mujoco", (256, 2048), 256, 4.0), ("pybullet", (16,), 24, 4.0)):
        for size in sizes:
            subjects = {count: Ours(NAO, engine, size, workers=count) for count in (1, 2)}
            gains = _gains(lambda count, s=subjects: s[count].rate(1.0, time.perf_counter), arguments.rounds)
            row(f"make_vec, {size} robots", engine, *gains)
            for subject in subjects.values():
                subject.env.close()
        setting, scores = Setting(NAO, engine, "random", options={"seconds": seconds}), set()

        def rollouts(count: int, setting: Setting = setting, episodes: int = episodes, scores: set = scores) -> float:
            began = time.perf_counter()
            played = roll_out(setting, driver(NAO), range(episodes), local_workers(count))
            scores.add(played["score"].tobytes())
            return played["steps"].sum() * driver(NAO).interface.dt / (time.perf_counter() - began)

        _gains(rollouts, 1)  # starts the workers
        row(f"rollouts, {episodes} episodes", engine, *_gains(rollouts, arguments.rounds))
        assert len(scores) == 1, "the results depend on the number of workers"
        with ExitStack() as stack:
            subject = "ours", {"env": NAO, "engine": engine, "size": sizes[0] // 2}
            pair = [_serve(stack, sys.executable, subject)[1] for _ in range(2)]

            def apart(count: int, pair: list = pair) -> float:
                began = time.perf_counter()
                simulated = sum(_rates(*pair[:count], seconds=1.0))
                return simulated / (time.perf_counter() - began)

            row("separate processes, as a ceiling", engine, *_gains(apart, arguments.rounds))


PARTS = {
    "peers": peers,
    "share": share,
    "cores": cores,
    "interfaces": speed_interfaces.interfaces,
    "start-up": speed_interfaces.start_up,
    "dqn": speed_learners.dqn,
    "learners": speed_learners.learners,
    "joint-models": speed_learners.joint_models,
    "cluster": speed_cluster.cluster,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--rounds", type=int, default=7, help="turns that each subject gets")
    parser.add_argument("--envs", nargs="+", default=list(DRIVERS), choices=DRIVERS, metavar="ENV")
    parser.add_argument("--limit", type=float, default=60, help="leave out a cell that would take more CPU seconds")
    parser.add_argument("--peers", type=Path, default=HERE.parent / ".venv-peers/bin/python", help="their Python")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}; choose from {', '.join(PARTS)}")
    for name in arguments.parts or PARTS:
        began = time.perf_counter()
        print(f"\n## {name}")
        PARTS[name](arguments)
        print(f"\nThis took {time.perf_counter() - began:.0f} s, at a load average of {os.getloadavg()[0]:.1f}.")


if __name__ == "__main__":
    main()

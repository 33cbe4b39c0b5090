"""Part of speed.py: what a Dask task costs, and the efficiency that this predicts for a large cluster."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import psutil
from common import header, row, spread
from speed_subjects import driver

from kickabout.envs.rollouts import Setting, Workers, roll_out
from kickabout.experiments.workers import make_executor

CLUSTER = 150
LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
JOBS = {  # what one worker does between two meetings of the cluster, in seconds of walking
    "one 15 s walk": 15,
    "one gait, 4 walks (the default)": 60,
    "one gait, 32 walks": 480,
}


@contextmanager
def _started() -> Iterator[tuple[str, psutil.Process]]:
    """A scheduler and two workers, each a process of its own."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        file = Path(folder, "scheduler.json")

        def start(*words: object) -> subprocess.Popen:
            command = [sys.executable, "-m", "dask", *map(str, words), *LOOPBACK, "--scheduler-file", file]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", 0)
        for _ in range(2):
            start("worker", "--nthreads", 1, "--no-nanny")
        while not (file.exists() and file.read_text().endswith("}")):
            time.sleep(0.2)
        yield json.loads(file.read_text())["address"], psutil.Process(scheduler.pid)


def cluster(arguments: argparse.Namespace) -> None:
    """Real rollout jobs of almost no work. The driver and scheduler take tasks one by one, so their cost adds up."""
    policy, brief = driver("NaoWalk-v0"), Setting("NaoWalk-v0", "mujoco", options={"seconds": 0.1})
    with _started() as (address, scheduler):
        executor, costs, trips = make_executor(CLUSTER, address), [], []
        for _ in range(arguments.rounds + 1):
            before = np.array([time.process_time(), sum(scheduler.cpu_times()[:2])])
            roll_out(brief, policy, range(CLUSTER), Workers(CLUSTER, executor.map))
            costs.append((np.array([time.process_time(), sum(scheduler.cpu_times()[:2])]) - before) / CLUSTER)
            began = time.perf_counter()
            roll_out(brief, policy, range(1), Workers(1, executor.map))
            trips.append(time.perf_counter() - began)
        executor._client.close()
    ours, theirs = np.array(costs[1:]).T
    print(f"\nCPU ms for each task: driver {spread(ours, 1000, 2)}, scheduler {spread(theirs, 1000, 2)}.")
    print(f"One task's round trip: {spread(trips[1:], 1000)} ms.")
    overhead = CLUSTER * np.median(ours + theirs) + np.median(trips[1:])
    header("Each worker's job", "Engine", "Job (CPU s)", f"Expected efficiency at {CLUSTER} workers")
    for engine in ("pybullet", "mujoco"):
        setting = Setting("NaoWalk-v0", engine, "random")
        setting.task(setting.width)
        for name, walked in JOBS.items():
            began = time.process_time()
            roll_out(setting, policy, range(walked // 15))
            job = time.process_time() - began
            row(name, engine, f"{job:.2f}", f"{job / (job + overhead):.0%}")
    row("a sweep's cell of one minute", "either", "60", f"{60 / (60 + overhead):.1%}")

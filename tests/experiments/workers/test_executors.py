"""Local processes, and a real Dask scheduler whose workers are separate processes on loopback."""

import json
import os
import signal
import socket
import ssl
import subprocess
import sys
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

import cloudpickle
import numpy as np
import pytest

import kickabout
from kickabout.envs.rollouts import Setting, Workers, roll_out
from kickabout.errors import InputError
from kickabout.experiments.workers import clusters, dask_executor, make_executor
from kickabout.experiments.workers.executors import WorkerDied

cloudpickle.register_pickle_by_value(sys.modules[__name__])  # workers cannot import this file
LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
# What makes a worker's disk its own: it fails on any path that is in the driver's folder.
NO_SHARED_DISK = """
import sys
def refuse(event, arguments):
    if event in ("open", "os.mkdir", "os.scandir", "os.rename") and str(arguments[0]).startswith({folder!r}):
        raise FileNotFoundError(arguments[0])
sys.addaudithook(refuse)
"""
WAITING_RUN = """
import os, signal, time
from kickabout.experiments.workers import make_executor

def wait(seconds):
    print(os.getpid(), flush=True)
    time.sleep(seconds)

signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background begins by ignoring it
list(make_executor(2).map(wait, [600]))
"""
KICKS = {"engine": "mujoco", "population": 4, "budget": 8, "test_episodes": 2, "videos": False}


class Cluster:
    def __init__(self, stack, folder):
        self._stack = stack
        self._folder = folder
        self.home = folder / "driver"
        self.home.mkdir()
        (folder / "own_disk.py").write_text(NO_SHARED_DISK.format(folder=str(self.home)))
        file = folder / "scheduler.json"
        words = "scheduler", "--protocol", "tls", "--port", 0, "--scheduler-file", file
        self._start(*words, DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES="1")
        deadline = time.monotonic() + 300
        while not (file.exists() and file.read_text().endswith("}")):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        self.address = json.loads(file.read_text())["address"]

    def _start(self, *words, **variables):
        key = clusters.make_key()
        words += ("--tls-ca-file", key, "--tls-cert", key, "--tls-key", key)
        command = [sys.executable, "-m", "dask", *map(str, words), *LOOPBACK]
        process = subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=self._folder, env=os.environ | variables)
        self._stack.enter_context(process)
        self._stack.callback(process.kill)

    def executor(self):
        """With two workers, whatever an earlier test killed."""
        client = dask_executor._client(self.address)
        for _ in range(2 - len(client.nthreads())):
            self._start(
                "worker", self.address, "--nthreads", 1, "--no-nanny", "--preload", self._folder / "own_disk.py"
            )
        client.wait_for_workers(2, timeout=300)
        return make_executor(0, self.address)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        started = Cluster(stack, tmp_path_factory.mktemp("cluster"))
        with closing(dask_executor._client(started.address)):
            yield started


@pytest.fixture(params=["local", "dask"])
def executor(request):
    return make_executor(2) if request.param == "local" else request.getfixturevalue("cluster").executor()


def square(item):
    """3 kills the first worker to take it, 13 kills every one, and a negative number is bad input."""
    number, mark = item
    if number == 13 or (number == 3 and not mark.exists()):
        mark.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    if number < 0:
        raise InputError("Too small.")
    return number**2


def test_rollouts_equal_those_of_one_process(executor):
    setting = Setting("AiboKickRamp-v0", "mujoco", "random")
    policy = kickabout.load_policy("aibo-kick-baseline")
    alone = roll_out(setting, policy, range(5))
    spread = roll_out(setting, policy, range(5), Workers(executor.count, executor.map))
    assert executor.count == 2
    assert len(set(alone["score"])) == 5
    np.testing.assert_equal(alone, spread)


def test_training_on_the_cluster_equals_local_training(cluster):
    cluster.executor()
    before = dask_executor._client(cluster.address).run(lambda dask_worker: dask_worker.state.executed_count)
    kickabout.run("train kick", out=cluster.home / "far", scheduler=cluster.address, **KICKS)
    after = dask_executor._client(cluster.address).run(lambda dask_worker: dask_worker.state.executed_count)
    kickabout.run("train kick", out=cluster.home / "near", workers=1, **KICKS)
    assert sum(after.values()) - sum(before.values()) == 12  # two generations and four scorings, on two workers
    assert (cluster.home / "far/trials.jsonl").read_text() == (cluster.home / "near/trials.jsonl").read_text()
    assert cluster.address not in (cluster.home / "far/config.toml").read_text()


def test_a_sweep_needs_no_shared_disk_and_equals_a_local_one(cluster):
    executor = cluster.executor()
    home = cluster.home
    kickabout.run("export", policy="aibo-kick-baseline", file=home / "mine.mot")
    with pytest.raises(FileNotFoundError):
        list(executor.map(Path.read_text, [home / "mine.mot"]))
    (home / "grid.toml").write_text(
        'command = "eval"\n[options]\npolicies = ["mine.mot"]\nengine = "mujoco"\nepisodes = 2\n[grid]\nseed = [0, 1]\n'
    )
    far = kickabout.run("sweep", file=home / "grid.toml", out=home / "there", scheduler=cluster.address)
    near = kickabout.run("sweep", file=home / "grid.toml", out=home / "here", workers=1)
    assert far["failed"] == 0
    assert far["cells"] == near["cells"]
    for cell in far["cells"]:
        there = home / "there" / cell["cell"]
        here = home / "here" / cell["cell"]
        for name in ("config.toml", "trials.jsonl", "report.html"):
            assert (there / name).read_text() == (here / name).read_text()


def test_an_error_in_a_job_reaches_the_caller(executor, tmp_path):
    with pytest.raises(InputError, match="Too small"):
        list(executor.map(square, [(1, tmp_path), (-1, tmp_path)]))
    assert list(executor.map(square, [(2, tmp_path)])) == [4]


def test_a_killed_worker_loses_nothing(executor, tmp_path):
    assert list(executor.map(square, [(n, tmp_path / "died") for n in range(8)])) == [n**2 for n in range(8)]
    assert (tmp_path / "died").exists()


def test_a_job_that_kills_every_local_worker_fails_alone(tmp_path):
    results = dict(make_executor(2).completed(square, [(n, tmp_path / "died") for n in (12, 13, 14)]))
    assert isinstance(results.pop(1), WorkerDied)
    assert results == {0: 144, 2: 196}


def test_a_passing_error_on_a_cluster_loses_nothing(cluster, tmp_path):
    def fail_once(mark):
        if not mark.exists():
            mark.touch()
            raise ValueError
        return "done"

    assert list(cluster.executor().map(fail_once, [tmp_path / "failed"])) == ["done"]


def test_a_job_that_kills_every_dask_worker_is_given_up(cluster, tmp_path):
    with pytest.raises(WorkerDied):
        list(cluster.executor().map(square, [(13, tmp_path / "died")]))


@pytest.mark.parametrize("ending", ["kill", "Ctrl-C"])
def test_local_workers_end_with_their_run(ending):
    command = [sys.executable, "-c", WAITING_RUN]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True) as driver:
        assert int(driver.stdout.readline()) != driver.pid
        if ending == "kill":
            driver.kill()
        else:
            os.killpg(driver.pid, signal.SIGINT)
        driver.communicate(timeout=120)  # returns once every process that shares its output has gone


def test_a_worker_of_another_version_refuses():
    task = cloudpickle.dumps((abs, -1))
    assert cloudpickle.loads(dask_executor._work(task, dask_executor._versions())) == 1
    with pytest.raises(InputError, match="install the same"):
        dask_executor._work(task, "kickabout 0.0.1")


def test_a_scheduler_that_does_not_answer_is_bad_input(tmp_path, monkeypatch):
    monkeypatch.setattr(dask_executor, "CONNECT_TIMEOUT", 0.5)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held, and never listening
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            kickabout.run("train kick", out=tmp_path / "run", scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("way", ["no key", "another key", "no encryption"])
def test_a_scheduler_admits_nobody_without_its_owners_key(cluster, way, tmp_path, monkeypatch):
    monkeypatch.setattr(dask_executor, "CONNECT_TIMEOUT", 1)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    if way == "another key":
        clusters.make_key()
    address = cluster.address.replace("tls://", "tcp://") if way == "no encryption" else cluster.address
    with pytest.raises(InputError, match="no key" if way == "no key" else "No Dask scheduler answers"):
        dask_executor._client.__wrapped__(address)


def test_a_scheduler_refuses_a_client_that_trusts_it_but_shows_no_key(cluster):
    context = ssl.create_default_context(cafile=clusters.key_file())
    context.check_hostname = False
    port = urlsplit(cluster.address).port

    def greeting():
        with (
            socket.create_connection(("127.0.0.1", port), timeout=60) as plain,
            suppress(ssl.SSLError, ConnectionResetError),
            context.wrap_socket(plain) as wrapped,
        ):
            return wrapped.recv(1)

    assert not greeting()
    context.load_cert_chain(clusters.key_file())
    assert greeting()

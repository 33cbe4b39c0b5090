"""Simulated robots behind real sockets, in lock-step, with a record of every command and room for faults."""

import re
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager

import numpy as np
import pytest

import kickabout
from kickabout.sim2real.servers.body import Body
from kickabout.sim2real.servers.start import LOOPBACK, PROTOCOLS, in_background, make_server

EVERY_PROTOCOL = (*PROTOCOLS["nao"], *PROTOCOLS["aibo"])
POLICIES = {"nao": "nao-walk-baseline", "aibo": "aibo-kick-baseline"}
KICKABOUT = (sys.executable, "-m", "kickabout")


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


class Rig(Body):
    """`fault(rig)` is called after each step, and may change what the robot is about to report."""

    def __init__(self, robot, fault=lambda rig: None, **settings):
        self.asked, self.stiffnesses, self.fault = [], [], fault
        super().__init__(robot, "mujoco", **settings)
        self.found_at, self._last_asked = self.sensors["angles"][0].copy(), self.targets

    def command(self, targets=None, stiffness=None):
        if targets is not None:
            self._last_asked = np.array(targets)  # before the simulator's own clamp
        super().command(targets, stiffness)

    def step(self):
        super().step()
        self.asked.append(self._last_asked)
        self.stiffnesses.append(self.stiffness.max())
        self.fault(self)

    @property
    def progress(self):
        """Periods since the policy left its start pose."""
        return len(self._trail)

    @property
    def is_limp(self):
        return getattr(self.server, "_is_stopped", not self.stiffness.any())  # Tekkotsu has only its stop

    def settle(self):
        """Wait until the server has heard all that the client said."""
        wait_until(lambda: not any(port.client for port in self.server._ports))

    def deploy(self, policy=None, timeout=30, **options):
        url = self.url.replace("timeout=30", f"timeout={timeout}")
        options = {"policy": policy or POLICIES[self.spec.name], "robot": url, "yes": True, "seconds": 1} | options
        try:
            return kickabout.run("deploy", **options)
        finally:
            self.settle()

    def check_limits(self):
        asked = np.array(self.asked)[np.array(self.stiffnesses) > 0]
        lower, upper = self.spec.limits(tuple(self.spec.motors))
        strides = self.spec.period * np.array([motor.top_speed for motor in self.spec.motors.values()])
        assert ((lower - 1e-5 <= asked) & (asked <= upper + 1e-5)).all()
        assert (np.abs(np.diff(asked, axis=0)) <= strides + 1e-4).all()

    def check_rested(self):
        """Within the limits throughout, and limp only once it was in the rest pose."""
        self.check_limits()
        rest = np.clip(self.spec.pose("rest"), *self.spec.limits(tuple(self.spec.motors)))
        last_stiff = np.flatnonzero(self.stiffnesses)[-1]
        assert self.is_limp and np.abs(self.asked[last_stiff] - rest).max() < 0.01
        assert not any(trial["fell"] for trial in self.trials)


@contextmanager
def served(protocol, fault=lambda rig: None, address=(LOOPBACK, 0), **settings):
    if protocol == "naoqi":
        pytest.importorskip("qi", reason="the naoqi extra is not installed")
    with closing(Rig("nao" if protocol in PROTOCOLS["nao"] else "aibo", fault, **settings)) as rig:
        rig.server = make_server(rig, protocol, address)
        with ExitStack() as rig.serving:
            rig.url = rig.serving.enter_context(in_background(rig.server))
            yield rig


@contextmanager
def process(*words, **settings):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(list(map(str, words)), text=True, **(pipes | settings)) as child:
        try:
            yield child
        finally:
            child.kill()


def announced(child, pattern):
    """The group of the next line on stderr that matches."""
    for line in child.stderr:
        if found := re.search(pattern, line):
            return found[1]
    raise AssertionError(f"it ended without saying {pattern}")

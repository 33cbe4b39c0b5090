"""A simulated Nao V5 behind the part of NAOqi that moves joints and reads sensors: the DCM and ALMemory."""

import threading
from types import SimpleNamespace

import numpy as np

from kickabout.errors import InputError
from kickabout.sim2real.links.lola import MOTORS
from kickabout.sim2real.links.naoqi import ACTUATOR_KEYS, KEYS, MEMORY_KEYS, V5_SIGNS, import_qi, signed
from kickabout.sim2real.servers.body import Body
from kickabout.sim2real.servers.lola import sensor_values
from kickabout.sim2real.servers.server import Server

KNEE = ACTUATOR_KEYS.index("Device/SubDeviceList/LKneePitch/Position/Actuator/Value")
LIFTED = 2.0  # N under a foot, below which the fall manager takes the weight to have left the feet; estimate


class Service(SimpleNamespace):
    """Functions by name. qi holds a weak reference, which a plain namespace does not allow."""


class NaoqiServer(Server):
    """The DCM draws straight lines through each actuator's timed commands. Creating an alias begins a session.

    A stock robot has ALMotion's fall manager and Autonomous Life switched on. One set up for the DCM loads neither.
    """

    def __init__(self, body: Body, lock_step: bool, address: tuple[str, int], is_stock: bool) -> None:
        super().__init__(body, lock_step)
        self._lock = threading.RLock()  # qi calls from its own threads
        self._aliases: dict[str, list[int]] = {}
        self._planned: dict[int, tuple[np.ndarray, np.ndarray]] = {}  # by actuator: the robot's ms, and the values
        self._life = "solitary"
        self.has_fall_manager = is_stock
        self._is_cut_off = False  # by the fall manager, for the rest of the session
        self.may_drop_reflexes = True  # a real robot's owner must first permit it
        self.publish()
        session = import_qi().Session()
        try:
            session.listenStandalone("tcp://{}:{}".format(*address))
        except RuntimeError as error:
            raise InputError("Cannot listen on {}:{}.".format(*address)) from error
        self.resources.callback(body.end_trial)
        self.resources.callback(session.close)
        self._services = {
            "DCM": Service(getTime=self._time, createAlias=self._create_alias, setAlias=self._set_alias),
            "ALMemory": Service(getData=self._recall, getListData=self._recall_all),
        }
        if is_stock:
            self._services["ALAutonomousLife"] = Service(getState=lambda: self._life, setState=self._set_life)
            self._services["ALMotion"] = Service(
                getFallManagerEnabled=lambda: self.has_fall_manager,
                setFallManagerEnabled=self._set_fall_manager,
                setSmartStiffnessEnabled=lambda enabled: None,
            )
        for name, service in self._services.items():
            session.registerService(name, service)
        port = next(each for each in map(str, session.endpoints()) if each.startswith("tcp://")).rpartition(":")[2]
        self.url = self.named(f"naoqi://{address[0]}:{port}")

    def _time(self, lead: int) -> int:
        with self._lock:
            return signed(self.body.milliseconds + lead)

    def _recall(self, key: str) -> float:
        return self._memory[key]

    def _recall_all(self, keys: list[str]) -> list[float | None]:
        return list(map(self._memory.get, keys))

    def _set_life(self, state: str) -> None:
        if state == self._life:
            raise RuntimeError(f"Autonomous Life is already {state}.")
        self._life = state

    def _set_fall_manager(self, enabled: bool) -> None:
        if not (enabled or self.may_drop_reflexes):
            raise RuntimeError("Deactivating the fall manager has not been permitted on this robot.")
        self.has_fall_manager = enabled

    def _create_alias(self, alias: list) -> None:
        name, keys = alias
        with self._lock:
            self._aliases[name] = [ACTUATOR_KEYS.index(key) for key in keys]
            if self.body.is_let_go:
                self._planned.clear()
                self._is_cut_off = False
            self.session_changed(False)
            self.session_changed(True)
            self.publish()

    @property
    def _actuators(self) -> np.ndarray:
        return np.concatenate([self.body.targets, self.body.stiffness])

    @property
    def _now(self) -> int:
        """In ms that do not wrap."""
        return round(1000 * self.body.frame * self.body.spec.period)

    def _set_alias(self, command: list) -> None:
        alias, update, form, _, times, listed = command
        actuators = self._aliases[alias]
        values = np.array(listed, float).reshape(len(actuators), len(times))
        if (update, form) != ("ClearAll", "time-separate") or not np.isfinite(values).all():
            raise ValueError("Only ClearAll, time-separate commands of finite values are simulated.")
        with self._lock:
            due = self._now + signed(np.array(times, np.int64) - self.body.milliseconds)
            if (np.diff(due) <= 0).any():
                raise ValueError("A command's times must rise.")
            if due[0] > self._now:  # it is approached from the present value, and one that has passed applies at once
                due = np.r_[self._now, due]
                values = np.c_[self._actuators[actuators], values]
            self._planned |= {actuator: (due, row) for actuator, row in zip(actuators, values, strict=True)}
            if KNEE in actuators:  # the other actuators may come apart from the legs, in the same cycle
                self.answered()

    def tick(self) -> None:
        with self._lock:
            now = self._now
            actuators = self._actuators
            for actuator, (due, values) in self._planned.items():
                actuators[actuator] = np.interp(now, due, values)
            self.body.command(actuators[:MOTORS], actuators[MOTORS:])
            if self.has_fall_manager and self.body.sensors["foot_pressure"].reshape(2, -1).sum(axis=1).min() < LIFTED:
                self._is_cut_off = True
            if self._is_cut_off:
                self.body.command(stiffness=0.0)
            super().tick()
            if self.body.is_let_go:
                self.body.end_trial()

    def publish(self) -> None:
        values = sensor_values(self.body)
        listed = [np.array(values[name][: len(keys)]) * V5_SIGNS.get(name, 1) for name, keys in KEYS.items()]
        self._memory: dict[str, float] = dict(zip(MEMORY_KEYS, np.concatenate(listed).tolist(), strict=True))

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


class Service(SimpleNamespace):
    """Functions by name. qi holds a weak reference, which a plain namespace does not allow."""


class NaoqiServer(Server):
    """A command takes effect in the next period, whatever its time. Disabling Autonomous Life begins a session."""

    def __init__(self, body: Body, lock_step: bool, address: tuple[str, int]) -> None:
        super().__init__(body, lock_step)
        self._lock = threading.RLock()  # qi calls from its own threads
        self._aliases: dict[str, list[int]] = {}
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
            "ALMotion": Service(setSmartStiffnessEnabled=lambda enabled: None),
            "ALAutonomousLife": Service(setState=self._set_state),
        }
        for name, service in self._services.items():
            session.registerService(name, service)
        port = next(each for each in map(str, session.endpoints()) if each.startswith("tcp://")).rpartition(":")[2]
        self.url = self.named(f"naoqi://{address[0]}:{port}")

    def _time(self, lead: int) -> int:
        return signed(self.body.milliseconds + lead)

    def _recall(self, key: str) -> float:
        return self._memory[key]

    def _recall_all(self, keys: list[str]) -> list[float | None]:
        return list(map(self._memory.get, keys))

    def _set_state(self, state: str) -> None:
        with self._lock:
            self.session_changed(False)
            self.session_changed(True)
            self.publish()

    def _create_alias(self, alias: list) -> None:
        self._aliases[alias[0]] = [ACTUATOR_KEYS.index(key) for key in alias[1]]

    def _set_alias(self, command: list) -> None:
        places, values = self._aliases[command[0]], np.array(command[5], float)[:, -1]
        if command[2] != "time-separate" or not np.isfinite(values).all():
            raise ValueError("Only time-separate commands of finite values are simulated.")
        with self._lock:
            actuators = np.concatenate([self.body.targets, self.body.stiffness])
            actuators[places] = values
            self.body.command(actuators[:MOTORS], actuators[MOTORS:])
            if min(places) < MOTORS:  # stiffness may come apart from the targets, in the same cycle
                self.answered()
            if not self.body.stiffness.any():
                self.body.end_trial()

    def tick(self) -> None:
        with self._lock:
            super().tick()

    def publish(self) -> None:
        values = sensor_values(self.body)
        listed = [np.array(values[name][: len(keys)]) * V5_SIGNS.get(name, 1) for name, keys in KEYS.items()]
        self._memory: dict[str, float] = dict(zip(MEMORY_KEYS, np.concatenate(listed).tolist(), strict=True))

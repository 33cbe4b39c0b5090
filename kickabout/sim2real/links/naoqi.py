"""The Nao V5's NAOqi, through the `qi` package.

Targets go to the DCM, which runs at 100 Hz. ALMotion would resample them at 50 Hz and smooth them.
"""

import time
from contextlib import suppress
from typing import Any

import numpy as np

from kickabout.errors import InputError
from kickabout.sim2real.links.link import Link, LinkError, Reading
from kickabout.sim2real.links.lola import NAO, Lola, nao_reading
from kickabout.sim2real.links.stream import CONNECT_TIME

PREFIX = "Device/SubDeviceList/"
PERIOD_MS = round(1000 * NAO.period)
LEAD_MS = 20  # a command must reach the DCM before its time comes
LIFE_TIME = 30.0  # s; Autonomous Life sits the robot down before it lets go
CORNERS = ("FrontLeft", "FrontRight", "RearLeft", "RearRight")
# ALMemory's keys, under the names that LoLA has for the same readings.
KEYS = {
    "Position": [f"{joint}/Position/Sensor" for joint in NAO.motors],
    "Stiffness": [f"{joint}/Hardness/Actuator" for joint in NAO.motors],
    "Temperature": [f"{joint}/Temperature/Sensor" for joint in NAO.motors],
    "Accelerometer": [f"InertialSensor/Accelerometer{axis}/Sensor" for axis in "XYZ"],
    "Gyroscope": [f"InertialSensor/Gyroscope{axis}/Sensor" for axis in "XYZ"],
    "Angles": [f"InertialSensor/Angle{axis}/Sensor" for axis in "XY"],
    "FSR": [f"{side}Foot/FSR/{corner}/Sensor" for side in "LR" for corner in CORNERS],
    "Battery": ["Battery/Charge/Sensor"],
}
MEMORY_KEYS = [f"{PREFIX}{key}/Value" for keys in KEYS.values() for key in keys]
ACTUATOR_KEYS = [f"{PREFIX}{joint}/{kind}/Actuator/Value" for kind in ("Position", "Hardness") for joint in NAO.motors]
V5_SIGNS = {"Accelerometer": np.array([1, -1, 1]), "Gyroscope": np.array([1, 1, -1])}  # against the V6's
INTERFERENCE = ("setSmartStiffnessEnabled", "setPushRecoveryEnabled")  # of ALMotion; not every NAOqi has both
STARTS = np.cumsum([len(keys) for keys in KEYS.values()])[:-1]


def signed(milliseconds: int) -> int:
    """The DCM's clock is a 32-bit integer that wraps."""
    return (milliseconds + (1 << 31)) % (1 << 32) - (1 << 31)


def import_qi() -> Any:
    try:
        import qi
    except ImportError as error:
        raise InputError("NAOqi needs the qi package: pip install 'kickabout[naoqi]'.") from error
    qi.logging.setLevel(qi.logging.FATAL)
    return qi


class Naoqi(Link):
    spec = NAO
    sensors = Lola.sensors

    def __init__(self, host: str, port: int, timeout: float) -> None:
        self._name, self._timeout, self._session = f"{host}:{port}", timeout, import_qi().Session()
        self._sending: Any = None
        try:
            self._result(self._session.connect(f"tcp://{self._name}", _async=True), CONNECT_TIME)
            self._dcm, self._memory, self._motion, life = (
                self._result(self._session.service(name, _async=True), CONNECT_TIME)
                for name in ("DCM", "ALMemory", "ALMotion", "ALAutonomousLife")
            )
            self._call(life.setState, LIFE_TIME, "disabled")
            self._let_motion_interfere(False)
            self._call(self._dcm.createAlias, CONNECT_TIME, ["kickabout", ACTUATOR_KEYS])
            self._now = self._call(self._dcm.getTime, CONNECT_TIME, 0) - PERIOD_MS  # of the last frame, ms
        except BaseException:
            self._session.close()
            raise

    def _result(self, future: Any, timeout: float) -> Any:
        future.wait(max(round(1000 * timeout), 1))
        if not future.isFinished():
            raise LinkError(f"The sensors are stale: NAOqi at {self._name} has not answered for {timeout:g} s.")
        if future.hasError():
            raise LinkError(f"NAOqi at {self._name} failed: {future.error().splitlines()[0].rstrip('.')}.")
        return future.value()

    def _call(self, method: Any, timeout: float, *arguments: Any) -> Any:
        return self._result(method(*arguments, _async=True), timeout)

    def _let_motion_interfere(self, allowed: bool) -> None:
        for name in INTERFERENCE:
            if hasattr(self._motion, name):
                self._call(getattr(self._motion, name), self._timeout, allowed)

    def read(self, timeout: float) -> Reading:
        """NAOqi sends nothing unasked, so this keeps the beat, by the robot's clock."""
        if self._sending:
            sending, self._sending = self._sending, None
            self._result(sending, timeout)
        passed = signed(self._call(self._dcm.getTime, timeout, 0) - self._now)
        time.sleep(min(max(PERIOD_MS - passed, 0), PERIOD_MS) / 1000)
        frames = max(passed // PERIOD_MS, 1)
        self._now += frames * PERIOD_MS
        try:
            listed = np.array(self._call(self._memory.getListData, timeout, MEMORY_KEYS), float)
            values = dict(zip(KEYS, np.split(listed.reshape(len(MEMORY_KEYS)), STARTS), strict=True))
        except (ValueError, TypeError) as error:
            raise LinkError(f"NAOqi at {self._name} sent a garbled list of sensor values.") from error
        return nao_reading(values | {name: values[name] * signs for name, signs in V5_SIGNS.items()}, frames)

    def write(self, targets: np.ndarray, stiffness: np.ndarray) -> None:
        values = np.concatenate([targets, stiffness])[:, None].tolist()
        command = ["kickabout", "ClearAll", "time-separate", 0, [signed(self._now + LEAD_MS)], values]
        self._sending = self._dcm.setAlias(command, _async=True)

    def close(self) -> None:
        with suppress(LinkError):
            self._let_motion_interfere(True)
        self._session.close()

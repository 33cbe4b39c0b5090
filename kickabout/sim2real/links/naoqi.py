"""The Nao V5's NAOqi, through the `qi` package.

Targets go to the DCM, which runs at 100 Hz. ALMotion would resample them at 50 Hz and smooth them.
The DCM plays timed commands by itself, so each command is followed by a way to rest that the next one replaces.
"""

import time
from contextlib import suppress
from typing import Any

import numpy as np

from kickabout.errors import InputError
from kickabout.sim2real.links import relay
from kickabout.sim2real.links.link import NO_WAY, Link, LinkError, Reading, RobotError, TakenOver
from kickabout.sim2real.links.lola import MOTORS, NAO, Lola, nao_reading
from kickabout.sim2real.links.stream import CONNECT_TIME

PREFIX = "Device/SubDeviceList/"
PERIOD_MS = round(1000 * NAO.period)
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
STARTS = np.cumsum([len(keys) for keys in KEYS.values()])[:-1]

# ALMotion's reflexes, which would fight a walk or cut its stiffness. Not every NAOqi has them all.
FALL_MANAGER = "FallManager"
REFLEXES = (FALL_MANAGER, "SmartStiffness", "PushRecovery")

# Only the legs need every step of a way, and long lists are slow to send, so they have an alias of their own.
LEGS = np.arange(relay.HIP_YAW_PITCH, relay.RIGHT_LEG + len(relay.MIRRORED))
OTHERS = np.setdiff1d(np.arange(len(ACTUATOR_KEYS)), LEGS)
ALIASES = {"kickabout-others": OTHERS, "kickabout-legs": LEGS}
WAY_SPACING = 2  # periods between the points of a way that are sent; the DCM draws straight lines between them
SITTING = np.array([0.25, 0.75, 1.0])  # shares of the time to sit down
SEATED = np.array([relay.ease(share) for share in SITTING])
REST = np.array(relay.REST[:MOTORS])


def signed(milliseconds: Any) -> Any:
    """The DCM's clock is a 32-bit integer that wraps."""
    return (milliseconds + (1 << 31)) % (1 << 32) - (1 << 31)


def import_qi() -> Any:
    try:
        import qi
    except ImportError as error:
        raise InputError("NAOqi needs the qi package: pip install 'kickabout[naoqi]'.") from error
    qi.logging.setLevel(qi.logging.FATAL)
    return qi


def schedule(targets: np.ndarray, stiffness: np.ndarray, way: np.ndarray, hold: float) -> tuple[np.ndarray, np.ndarray]:
    """Times in ms from now, and every actuator's value at each: the command, its way, `hold` s, and sitting down.

    The command is due at once. The DCM eases towards one that is due later, which would add to the servos' lag.
    """
    periods = np.r_[np.arange(0, len(way), WAY_SPACING), len(way)] if len(way) else np.zeros(1, int)
    walked = np.vstack([targets, *way[periods[1:] - 1]])
    standing = walked[-1]
    seated = standing + SEATED[:, None] * (REST - standing)
    positions = np.vstack([walked, standing, seated, REST])
    stiffnesses = np.tile(stiffness, (len(positions), 1))
    stiffnesses[-1] = np.minimum(stiffness, Lola.rest_stiffness)
    afterwards = hold + np.r_[0, relay.SIT_TIME * SITTING, relay.SIT_TIME + relay.FADE_TIME]
    times = np.r_[PERIOD_MS * periods, PERIOD_MS * len(way) + np.rint(1000 * afterwards).astype(int)]
    return times, np.hstack([positions, stiffnesses])


class Naoqi(Link):
    spec = NAO
    sensors = Lola.sensors
    rest_stiffness = Lola.rest_stiffness
    has_watchdog = True

    def __init__(self, host: str, port: int, timeout: float) -> None:
        self._name = f"{host}:{port}"
        self._timeout = timeout
        self._session = import_qi().Session()
        self._sending: list[Any] = []
        self._reflexes: list[str] = []  # that were switched off here
        self._patience: int | None = None  # ms after the last command from which the DCM keeps the robot
        self._resting_time = 0  # ms after the last command at which it is at rest
        try:
            self._result(self._session.connect(f"tcp://{self._name}", _async=True), CONNECT_TIME)
            self._dcm = self._service("DCM")
            self._memory = self._service("ALMemory")
            self._quieten()
            for alias, actuators in ALIASES.items():
                self._call(self._dcm.createAlias, CONNECT_TIME, [alias, [ACTUATOR_KEYS[i] for i in actuators]])
            self._now = self._call(self._dcm.getTime, CONNECT_TIME, 0) - PERIOD_MS  # of the last frame, ms
        except BaseException:
            self.close()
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

    def _service(self, name: str) -> Any:
        return self._result(self._session.service(name, _async=True), CONNECT_TIME)

    def _quieten(self) -> None:
        """Stop a stock robot's own behaviour. One that is set up for the DCM loads none."""
        loaded = [service["name"] for service in self._call(self._session.services, CONNECT_TIME)]
        if "ALMotion" in loaded:
            self._motion = self._service("ALMotion")
            self._switch_off(FALL_MANAGER)  # first, since it may be refused, and then nothing has moved
        if "ALAutonomousLife" in loaded:
            life = self._service("ALAutonomousLife")
            if self._call(life.getState, CONNECT_TIME) != "disabled":
                self._call(life.setState, LIFE_TIME, "disabled")
        if "ALMotion" in loaded:
            for reflex in REFLEXES:
                self._switch_off(reflex)

    def _switch_off(self, reflex: str) -> None:
        if reflex in self._reflexes or not hasattr(self._motion, f"set{reflex}Enabled"):
            return
        is_on = getattr(self._motion, f"get{reflex}Enabled", None)
        if is_on and not self._call(is_on, CONNECT_TIME):
            return
        try:
            self._call(getattr(self._motion, f"set{reflex}Enabled"), CONNECT_TIME, False)
        except LinkError as error:
            if reflex != FALL_MANAGER:
                raise
            raise RobotError(
                "The robot's fall manager would cut the stiffness in mid-step, and refuses to be switched off; "
                "permit the deactivation of safety reflexes in the advanced settings of the robot's web page."
            ) from error
        self._reflexes.append(reflex)

    def _time_passed(self, timeout: float) -> int:
        """Since the last frame, by the robot's clock, ms."""
        return signed(self._call(self._dcm.getTime, timeout, 0) - self._now)

    def _sense(self, timeout: float, frames: int) -> Reading:
        try:
            listed = np.array(self._call(self._memory.getListData, timeout, MEMORY_KEYS), float)
            values = dict(zip(KEYS, np.split(listed.reshape(len(MEMORY_KEYS)), STARTS), strict=True))
        except (ValueError, TypeError) as error:
            raise LinkError(f"NAOqi at {self._name} sent a garbled list of sensor values.") from error
        return nao_reading(values | {name: values[name] * signs for name, signs in V5_SIGNS.items()}, frames)

    def read(self, timeout: float) -> Reading:
        """NAOqi sends nothing unasked, so this keeps the beat, by the robot's clock."""
        while self._sending:
            self._result(self._sending.pop(), timeout)
        passed = self._time_passed(timeout)
        if self._patience is not None and passed > self._patience:
            raise TakenOver(f"The robot went to rest by itself, because no command came for {passed / 1000:.2f} s.")
        time.sleep(min(max(PERIOD_MS - passed, 0), PERIOD_MS) / 1000)
        frames = max(passed // PERIOD_MS, 1)
        self._now += frames * PERIOD_MS
        return self._sense(timeout, frames)

    def write(self, targets: np.ndarray, stiffness: np.ndarray, way: np.ndarray = NO_WAY) -> None:
        times, values = schedule(targets, stiffness, way, NAO.period if len(way) else self._timeout)
        self._resting_time = int(times[-1])
        self._patience = PERIOD_MS * (relay.GRACE + 1) if len(way) else round(1000 * self._timeout)
        without_way = np.r_[0, np.arange(-len(SITTING) - 2, 0)]
        if (stiffness <= self.rest_stiffness).all():  # fallen or at rest, and so to be left as it is
            times, values, without_way = times[:1], values[:1], without_way[:1]
            self._patience = None
        for alias, actuators in ALIASES.items():
            points = slice(None) if actuators is LEGS else without_way
            due = signed(self._now + times[points]).tolist()
            command = [alias, "ClearAll", "time-separate", 0, due, values[points][:, actuators].T.tolist()]
            self._sending.append(self._dcm.setAlias(command, _async=True))

    def wait_for_rest(self) -> bool:
        """The DCM knows nothing of falls, so this makes a fallen robot limp."""
        balance = relay.Balance()
        deadline = time.monotonic() + self._resting_time / 1000 + self._timeout
        while True:
            passed = self._time_passed(self._timeout)
            channels = self._sense(self._timeout, 1).channels
            balance.follow(channels["tilt"].tolist(), channels["angles"].tolist())
            if balance.is_down:
                self.write(channels["angles"], np.zeros(MOTORS))
                return False
            if passed > self._resting_time:
                return True
            if time.monotonic() > deadline:
                raise LinkError(f"The clock of NAOqi at {self._name} has stopped.")
            time.sleep(NAO.period)

    def close(self) -> None:
        with suppress(LinkError):
            while self._sending:
                self._result(self._sending.pop(), self._timeout)
            for reflex in self._reflexes:
                self._call(getattr(self._motion, f"set{reflex}Enabled"), self._timeout, True)
        self._session.close()

"""Tekkotsu on the Aibo. Version 2.4 takes a stream of targets; 4.0 and 5.x play uploaded motion files."""

import select
import struct
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np

from kickabout.sim2real.links.aibo import ACCELEROMETER_SIGNS, AIBO, LIMP, MOTORS, FrameCounter
from kickabout.sim2real.links.link import NO_WAY, EmergencyStop, Link, LinkError, Reading
from kickabout.sim2real.links.motion_upload import FILE_NAME, motion_file, upload
from kickabout.sim2real.links.stream import CONNECT_TIME, Stream

MENU_PORT = 10020
STATE, JOINTS, STOP = 11, 31, 33  # the other ports, counted from the menu's
MODEL = b"ERS-7\0"
CHEST_RANGE, ACCELERATION, BATTERY, BATTERY_HEAT = 2, slice(3, 6), 6, 7  # among the sensors
MILLIMETRE = 0.001
MOST_VALUES = 256  # in one array; a larger count is noise
PLAY_LATENCY = 16  # periods that a file may take to begin
MENU_TIME = 30.0  # s; each choice in a file menu scans the memory stick first
QUEUED_PACKETS = 4  # that the robot keeps for a client which is not reading; it drops the rest


class WorldState(NamedTuple):
    named: bool  # 4.0 and 5.x start with the model's name
    milliseconds: int
    positions: np.ndarray
    sensors: np.ndarray
    buttons: np.ndarray
    duties: np.ndarray


def take_world_state(buffer: bytearray) -> WorldState | None:
    """Remove one packet of either layout, if a whole one is there. Raises ValueError for anything else."""
    if len(buffer) < 20:
        return None
    named = buffer.startswith(MODEL)
    if buffer.startswith(b"ERS-") and not named:
        raise ValueError("it comes from another model than the ERS-7")
    (milliseconds,) = struct.unpack_from("<I", buffer, len(MODEL) * named)
    at, arrays = len(MODEL) + 8 if named else 4, list[np.ndarray]()
    for fewest in (MOTORS, BATTERY_HEAT + 1, len(AIBO.pads), MOTORS):
        if len(buffer) < at + 4:
            return None
        if named or len(arrays) < 3:
            (count,), at = struct.unpack_from("<I", buffer, at), at + 4
        else:
            count = len(arrays[0])  # 2.4 leaves out the count of duties
        if not fewest <= count <= MOST_VALUES:
            raise ValueError(f"it has an array of {count} values")
        if len(buffer) < at + 4 * count:
            return None
        arrays.append(np.array(struct.unpack_from(f"<{count}f", buffer, at)))
        at += 4 * count
    del buffer[:at]
    return WorldState(named, milliseconds, *arrays)


class Tekkotsu(Link):
    """Tekkotsu has no stiffness. Its emergency stop, under which the joints yield to a push, stands for limp."""

    spec = AIBO
    sensors = ("angles", "load", "accelerometer", "paws", "chest_range")
    rest_stiffness = LIMP

    def __init__(self, host: str, port: int, ftp_port: int, timeout: float) -> None:
        self._ftp, self._timeout, self._counter = (host, ftp_port), timeout, FrameCounter()
        self._released = self._confirmed = False  # asked for, and then seen
        self._playing = 0  # periods left
        self._catching_up = 0  # readings left in which the gap from a wait on the menu may show
        with ExitStack() as opened:

            def connect(offset: int) -> Stream:
                stream = Stream((host, port + offset), timeout, starting=CONNECT_TIME if offset else 0)
                opened.callback(stream.close)
                return stream

            self._menu = connect(0)
            self._select("EStop Remote Control", "World State Serializer")
            self._stop = connect(STOP)
            # Stopped first, because the joint server may start with every target at zero.
            self._stop.send(b"stop\nrefresh\n")
            self._stop.wait_for(lambda: "on" in self._stop.lines() or None, CONNECT_TIME)
            self._state = connect(STATE)
            self._first: WorldState | None = self._state.wait_for(self._newest, CONNECT_TIME)
            self.streams = not self._first.named
            if self.streams:
                self._select("Aibo 3D")
                self._joints = connect(JOINTS)
            self._opened = opened.pop_all()

    def _select(self, *items: str) -> None:
        """Choose menu items in turn. The answer to `!hello` shows that they have been acted on."""
        self._menu.send("".join(["!reset\n", *(f'!select "{item}"\n' for item in items), "!hello\n"]).encode())
        self._menu.wait_for(lambda: "hello" in self._menu.lines() or None, MENU_TIME)

    def _newest(self) -> WorldState | None:
        newest = None
        try:
            while state := take_world_state(self._state.buffer):
                newest = state
        except ValueError as error:
            raise self._state.garbled(str(error)) from error
        return newest

    def read(self, timeout: float) -> Reading:
        for stream in select.select([self._menu, self._stop], [], [], 0)[0]:
            stream.receive()
        self._menu.buffer.clear()  # menu text comes unasked
        for line in self._stop.lines():
            if line == "on" and self._confirmed:
                self._released = self._confirmed = False
                raise EmergencyStop("The robot's emergency stop was pressed.")
            self._confirmed = self._released and line == "off"
        first, self._first = self._first, None
        if first:
            self._state.receive()
        state = (self._newest() or first) if first else self._state.wait_for(self._newest, timeout)
        frames = self._counter.since_last(state.milliseconds)
        if self._catching_up:
            self._catching_up -= 1
            frames = 1
        self._playing = max(self._playing - frames, 0)
        channels = {
            "angles": state.positions[:MOTORS],
            "load": state.duties[:MOTORS],
            "accelerometer": state.sensors[ACCELERATION] * ACCELEROMETER_SIGNS,
            "paws": state.buttons[: len(AIBO.pads)],
            "chest_range": state.sensors[CHEST_RANGE, None] * MILLIMETRE,
            "battery_temperature": state.sensors[BATTERY_HEAT, None],
        }
        return Reading(channels, np.full(MOTORS, float(self._released)), float(state.sensors[BATTERY]), frames)

    def _release(self, released: bool) -> None:
        if released != self._released:
            self._released, self._confirmed = released, False
            self._stop.send(b"start\n" if released else b"stop\n")

    def write(self, targets: np.ndarray, stiffness: np.ndarray, way: np.ndarray = NO_WAY) -> None:
        if not stiffness.any():
            self._release(False)
        if self.streams:
            self._joints.send(targets.astype("<f4").tobytes())
            self._release(bool(stiffness.any()))
        else:
            self._stop.send(b"refresh\n")  # moves nothing; a lock-step server takes it as the beat

    def check_motion(self, frames: np.ndarray) -> None:
        motion_file(frames)

    def play(self, frames: np.ndarray) -> None:
        upload(self._ftp, motion_file(frames))
        self._select("Run Motion Sequence", FILE_NAME)
        # The file begins now. The time that went on the upload and the menu is neither its own nor a fault.
        self._playing = len(frames) + PLAY_LATENCY
        self._catching_up = QUEUED_PACKETS + 1
        self._release(True)  # only now, or a file that was chosen earlier and is still waiting would play

    def cancel(self) -> None:
        """A file cannot be withdrawn, so it runs out under the emergency stop."""
        if self._playing:
            self._release(False)
        for _ in range(self._playing):
            self._stop.send(b"refresh\n")
            self.read(self._timeout)

    def close(self) -> None:
        with self._opened:
            try:
                self._release(False)
            except LinkError:
                return

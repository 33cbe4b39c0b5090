"""URBI 1.x on the Aibo: lines of text, in degrees."""

import re

import numpy as np

from kickabout.sim2real.links.aibo import ACCELEROMETER_SIGNS, AIBO, LIMP, MOTORS, FrameCounter
from kickabout.sim2real.links.link import NO_WAY, Link, Reading
from kickabout.sim2real.links.stream import Stream

LEGS = ("LF", "RF", "LH", "RH")
JOINTS = (
    *(f"leg{leg}{n}" for leg in LEGS for n in (1, 2, 3)),
    "neck",
    "headPan",
    "headTilt",
    "tailTilt",
    "tailPan",
    "mouth",
)
DEVICES = (*JOINTS, "accelX", "accelY", "accelZ", *(f"paw{leg}" for leg in LEGS), "distanceChest")
STREAMED = {device: f"{device}.val" for device in DEVICES} | {"battery": "power()"}  # by tag
MOVES = " & ".join(f"{joint}.val = {{:.4f}}" for joint in JOINTS)
CENTIMETRE = 0.01
_REPLY = re.compile(r"\[(\d{1,12})(?::([\w.]*))?\]\s*(.*)").fullmatch


class Urbi(Link):
    spec = AIBO
    sensors = ("angles", "accelerometer", "paws", "chest_range")
    rest_stiffness = LIMP

    def __init__(self, host: str, port: int, timeout: float) -> None:
        self._stream, self._counter = Stream((host, port), timeout), FrameCounter()
        self._values: dict[str, float] = {}  # of the frame that is arriving
        self._powered: bool | None = None  # not known until it is set
        self._stream.send("".join(f"loop {tag} << {source},\n" for tag, source in STREAMED.items()).encode())

    def read(self, timeout: float) -> Reading:
        return self._stream.wait_for(self._newest, timeout)

    def _newest(self) -> Reading | None:
        whole = None
        for line in self._stream.lines():
            reply = _REPLY(line)
            if reply and reply[3].startswith("!!!"):
                raise self._stream.garbled(f"URBI reports {reply[3][3:80].strip()!r}")
            if not reply or reply[2] not in STREAMED or reply[3].startswith("***"):
                continue  # the banner, or a notice
            try:
                self._values[reply[2]] = float(reply[3])
            except ValueError as error:
                raise self._stream.garbled(f"{line[:60]!r} holds no number") from error
            if len(self._values) == len(STREAMED):
                whole, self._values = (int(reply[1]), self._values), {}
        if whole is None:
            return None
        values = np.array([whole[1][tag] for tag in STREAMED])
        angles, felt, paws, chest, battery = (
            values[:MOTORS],
            values[MOTORS:-6],
            values[-6:-2],
            values[-2:-1],
            values[-1],
        )
        channels = {
            "angles": np.radians(angles),
            "accelerometer": felt * ACCELEROMETER_SIGNS,
            "paws": paws,
            "chest_range": chest * CENTIMETRE,
        }
        stiffness = np.full(MOTORS, float(bool(self._powered)))
        return Reading(channels, stiffness, float(battery), self._counter.since_last(whole[0]))

    def write(self, targets: np.ndarray, stiffness: np.ndarray, way: np.ndarray = NO_WAY) -> None:
        """The motors are on or off. They are left as they were found until the first stiffness is asked for."""
        powered, switch = bool(stiffness.any()), ""
        if powered != bool(self._powered):
            self._powered, switch = powered, f" motors {'on' if powered else 'off'};"
        self._stream.send(f"{MOVES.format(*np.degrees(targets).tolist())};{switch}\n".encode())

    def close(self) -> None:
        self._stream.close()

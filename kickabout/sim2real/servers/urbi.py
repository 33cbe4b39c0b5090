"""A simulated Aibo behind the part of URBI 1.x that moves joints and reads sensors."""

import re

import numpy as np

from kickabout.sim2real.links.aibo import ACCELEROMETER_SIGNS, PERIOD_MS
from kickabout.sim2real.links.urbi import CENTIMETRE, JOINTS, STREAMED
from kickabout.sim2real.servers.body import Body
from kickabout.sim2real.servers.server import Port, Server

_SWITCH = re.compile(r"motors?\s+(on|off)").fullmatch
_QUERY = re.compile(r"(loop\s+)?(?:(\w+)\s*(?:<<|:)\s*)?(\w+\.val|power\(\))").fullmatch
_MOVE = re.compile(r"(\w+)\.val\s*=\s*(-?\d{1,4}(?:\.\d*)?)(?:\s+time\s*:\s*(\d{1,7}))?").fullmatch


class UrbiServer(Server):
    """Every command runs at once, whether it ends in `;` or `,`."""

    def __init__(self, body: Body, lock_step: bool, address: tuple[str, int]) -> None:
        super().__init__(body, lock_step)
        self._port = self.listen(address, self._heard, self._changed)
        self.url = self.named("urbi://{}:{}".format(*self._port.listener.getsockname()))
        self._forget()

    def _forget(self) -> None:
        self._loops: dict[str, str] = {}  # by tag
        self._goals, self._periods_left = self.body.targets.copy(), np.ones(len(JOINTS))

    def _changed(self, connected: bool) -> None:
        self.session_changed(connected)
        self._forget()
        self._port.send(self._reply("start", "*** URBI Language specif 1.0 - simulated by Kickabout"))

    def _reply(self, tag: str, value: object) -> bytes:
        return f"[{self.body.milliseconds:08}:{tag}] {value}\n".encode()

    def _values(self) -> dict[str, str]:
        sensors = self.body.sensors
        felt, chest = sensors["accelerometer"] * ACCELEROMETER_SIGNS, sensors["chest_range"] / CENTIMETRE
        values = np.hstack([np.degrees(sensors["angles"]), felt, sensors["paws"], chest, [[self.body.battery]]])[0]
        return {source: f"{value:.6f}" for source, value in zip(STREAMED.values(), values, strict=True)}

    def _heard(self, port: Port) -> None:
        port.buffer = port.buffer.replace(b",", b";")
        for statement in port.take_until(b";"):
            if any([self._obey(part.strip()) for part in statement.split("&")]):
                self.answered()

    def _obey(self, command: str) -> bool:
        """Whether it moved a joint."""
        if (move := _MOVE(command)) and move[1] in JOINTS:
            joint = JOINTS.index(move[1])
            self._goals[joint], self._periods_left[joint] = np.radians(float(move[2])), int(move[3] or 0) / PERIOD_MS
            return True
        if switch := _SWITCH(command):
            self.body.command(stiffness=float(switch[1] == "on"))
        elif (query := _QUERY(command)) and query[3] in STREAMED.values():
            tag = query[2] or "notag"
            self._port.send(self._reply(tag, self._values()[query[3]]))
            if query[1]:
                self._loops[tag] = query[3]
        elif command:
            self._port.send(self._reply("error", f"!!! Not simulated: {command[:60]!a}"))
        return False

    def tick(self) -> None:
        self.body.command(self.body.targets + (self._goals - self.body.targets) / np.maximum(self._periods_left, 1))
        self._periods_left -= 1
        super().tick()

    def publish(self) -> None:
        values = self._values()
        self._port.send(b"".join(self._reply(tag, values[each]) for tag, each in self._loops.items()), droppable=True)

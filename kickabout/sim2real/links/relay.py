"""Passes LoLA's Unix socket on over TCP, and sits the robot down when its client vanishes.

Copy this one file to the Nao. It runs on the robot's Python 2.7 and on Python 3, with the standard library alone.
"""

# ruff: noqa: B904, B905, SIM105, UP004, UP010, UP024, UP031
# mypy: allow-untyped-defs
from __future__ import division, print_function

import argparse
import errno
import math
import os
import select
import signal
import socket
import struct
import sys
import time

PORT = 9600
PACKET_BYTES = 896  # of sensors
JOINTS = 25
PERIOD = 0.012  # s
SIT_TIME, FADE_TIME = 2.5, 0.5  # s; no joint's whole range needs more than 2.5 rad/s
LEVEL_TIME, LEVEL_SPEED = 0.15, 1.0  # s at least, rad/s on average
FALLEN = math.cos(math.radians(45))
MOST_BYTES = 8192  # of a command that has not ended
# The rest pose of nao.toml, in LoLA's order.
REST = [
    0.0, 0.0, 1.397, 0.16, -0.792, -1.074, 0.15, -0.25, -0.08, -0.7, 2.11, -1.18, 0.077,
    0.08, -0.7, 2.11, -1.18, -0.077, 1.397, -0.16, 0.792, 1.074, -0.15, 0.0, 0.0,
]  # fmt: skip
NUMBERS = {0xCA: ">f", 0xCB: ">d", 0xCC: ">B", 0xCD: ">H", 0xCE: ">I", 0xD0: ">b", 0xD1: ">h", 0xD2: ">i"}


def unpack(data, at=0, depth=0):
    """The MessagePack value at `at`, and its end. IndexError or struct.error mean that more must come."""
    kind, at = data[at], at + 1
    if kind < 0x80 or kind >= 0xE0:
        return kind - 256 * (kind >= 0xE0), at
    if kind in (0xC2, 0xC3):
        return kind == 0xC3, at
    if kind in NUMBERS:
        end = at + struct.calcsize(NUMBERS[kind])
        return struct.unpack(NUMBERS[kind], bytes(data[at:end]))[0], end
    if 0xA0 <= kind < 0xC0:
        end = at + kind - 0xA0
        if end > len(data):
            raise IndexError
        return data[at:end].decode("latin-1"), end
    if depth > 1 or not (kind < 0xA0 or kind == 0xDC):
        raise ValueError("not LoLA's MessagePack")
    if kind == 0xDC:
        count, at = data[at] << 8 | data[at + 1], at + 2
    else:
        count = (kind & 15) * (2 if kind < 0x90 else 1)
    items = []
    for _ in range(count):
        item, at = unpack(data, at, depth + 1)
        items.append(item)
    return (dict(zip(items[::2], items[1::2])) if kind < 0x90 else items), at


def pack(position, stiffness):
    def array(values):
        return b"\xdc\x00\x19" + b"".join(b"\xca" + struct.pack(">f", value) for value in values)

    return b"\x82\xa8Position" + array(position) + b"\xa9Stiffness" + array(stiffness)


def ease(share):
    return share * share * (3 - 2 * share) if share < 1 else 1


def uptime():
    return os.times()[4]  # Python 2.7 has no monotonic clock, and a robot's date jumps when it is set


class Session(object):
    """One client. Only whole commands reach LoLA, so that the relay can take over between any two."""

    def __init__(self, lola, client, watchdog):
        self.lola, self.client, self.watchdog = lola, client, watchdog
        self.sensed, self.commands, self.unsent = bytearray(), bytearray(), b""
        self.packet, self.last = bytearray(), {}

    def read_sensors(self):
        """The whole packets that have come."""
        data = self.lola.recv(65536)
        if not data:
            raise EOFError("LoLA closed its socket")
        self.sensed += data
        end = len(self.sensed) // PACKET_BYTES * PACKET_BYTES
        packets, self.sensed = self.sensed[:end], self.sensed[end:]
        self.packet = packets[-PACKET_BYTES:] or self.packet
        return bytes(packets)

    def sensor(self, key, default):
        try:
            return unpack(self.packet)[0][key]
        except (LookupError, TypeError, ValueError, struct.error):  # none yet, or garbled
            return default

    def pass_commands(self):
        """Whether a whole command has come."""
        data, passed = self.client.recv(65536), False
        if not data:
            raise EOFError("the client left")
        self.commands += data
        while self.commands:
            try:
                command, end = unpack(self.commands)
            except (IndexError, struct.error):
                if len(self.commands) > MOST_BYTES:
                    raise ValueError("a command never ends")
                break
            if not isinstance(command, dict):
                raise ValueError("a command is not a map")
            joints = dict((key, command[key]) for key in ("Position", "Stiffness") if key in command)
            if not all(len(each) == JOINTS and all(abs(x) < 4 for x in each) for each in joints.values()):
                raise ValueError("a command has joint values that are missing, NaN or too large")
            self.lola.sendall(bytes(self.commands[:end]))
            self.last.update(joints)
            self.commands, passed = self.commands[end:], True
        return passed

    def relay(self, stopped):
        """Returns why it ended."""
        heard = uptime()
        while not stopped:
            readable = wait([self.lola, self.client], PERIOD)
            if self.client in readable and self.pass_commands():
                heard = uptime()
            if self.lola in readable:
                packets = self.read_sensors()
                self.unsent = self.unsent or packets  # a slow client misses whole packets
            if self.unsent and select.select([], [self.client], [], 0)[1]:
                self.unsent = self.unsent[self.client.send(self.unsent) :]
            if self.is_stiff() and uptime() - heard > self.watchdog:
                return "the client went silent"
        return "the relay was told to stop"

    def is_stiff(self):
        return max(self.last.get("Stiffness", [0])) > 0

    def sit_down(self):
        start, stiffness = self.last.get("Position") or self.sensor("Position", REST), self.last["Stiffness"]
        level = list(start)  # both legs alike, so that a robot caught in mid-stride puts its foot down first
        for left, sign in zip(range(8, 13), (-1, 1, 1, 1, -1)):
            level[left] = (start[left] + sign * start[left + 5]) / 2
            level[left + 5] = sign * level[left]
        level_time = max([LEVEL_TIME] + [abs(a - b) / LEVEL_SPEED for a, b in zip(start, level)])
        for step in range(1, int((SIT_TIME + FADE_TIME) / PERIOD)):
            roll, pitch = self.sensor("Angles", (0, 0))
            levelled, seated = ease(step * PERIOD / level_time), ease(step * PERIOD / SIT_TIME)
            fade = min((SIT_TIME + FADE_TIME - step * PERIOD) / FADE_TIME, 1)
            position = [a + (b - a) * levelled + (c - b) * seated for a, b, c in zip(start, level, REST)]
            if math.cos(roll) * math.cos(pitch) < FALLEN:
                break
            self.lola.sendall(pack(position, [fade * each for each in stiffness]))
            while wait([self.lola], self.watchdog) and not self.read_sensors():
                pass
        self.lola.sendall(pack(position, [0] * JOINTS))
        time.sleep(5 * PERIOD)  # for LoLA to read it


def wait(sockets, timeout):
    try:
        return select.select(sockets, [], [], timeout)[0]
    except select.error as error:
        if error.args[0] != errno.EINTR:  # on Python 2.7 a signal ends the wait
            raise
        return []


def say(text):
    try:
        print(text, file=sys.stderr)
    except IOError:  # the ssh session may be what vanished
        pass


def attend(client, options, stopped):
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    client.setblocking(False)
    lola = socket.socket(socket.AF_UNIX)
    session = Session(lola, client, options.watchdog)
    try:
        lola.connect(options.socket)
        try:
            reason = session.relay(stopped)
        except (EnvironmentError, EOFError, TypeError, ValueError) as error:
            reason = str(error)
        client.close()
        if session.is_stiff():
            session.sit_down()
            say("Sat the robot down: %s." % reason)
    except (EnvironmentError, EOFError) as error:
        say("No LoLA at %s: %s." % (options.socket, error))
    finally:
        client.close()
        lola.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--socket", default="/tmp/robocup", help="LoLA's")
    parser.add_argument("--host", default="127.0.0.1", help="anyone who can reach this address can move the robot")
    parser.add_argument("--port", type=int, default=PORT)
    parser.add_argument("--watchdog", type=float, default=0.5, help="seconds of silence that sit the robot down")
    options, stopped = parser.parse_args(), []
    if not 0.05 <= options.watchdog <= 30:
        parser.error("--watchdog must be from 0.05 to 30 seconds")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *signalled: stopped.append(True))
        signal.siginterrupt(number, False)
    listener = socket.socket()
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((options.host, options.port))
    except (EnvironmentError, OverflowError) as error:
        parser.error("cannot listen on %s:%d: %s" % (options.host, options.port, error))
    listener.listen(1)
    say("Listening on %s:%d" % listener.getsockname())
    while not stopped:
        if wait([listener], 0.2):
            attend(listener.accept()[0], options, stopped)


if __name__ == "__main__":
    main()

"""Passes LoLA's Unix socket on over TCP, and brings the robot to rest when its client falls silent.

Copy this one file to the Nao. It runs on the robot's Python 2.7 and on Python 3, with the standard library alone.

Any LoLA client may connect. Kickabout's sends two more MessagePack values, which never reach LoLA:
["hello", VERSION, the most that each motor may move in a cycle], once, and before each command of a walk
["way", joint numbers, their targets in each coming cycle], which lead to a stand. It is told what the relay
does in notices, which have the size of a sensor packet.
"""

# ruff: noqa: B904, B905, RUF005, SIM105, UP004, UP010, UP024, UP031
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
VERSION = 1  # of the messages that are not LoLA's
PACKET_BYTES = 896  # of sensors
NOTICE = b"\xc1relay: "  # MessagePack never uses the first byte
READY, TOOK_OVER, RESTED, FELL = "ready", "took over: ", "rested", "fell"
MOST_BYTES = 1 << 16  # of a message that has not ended
WAY_UNIT = 1e-4  # rad; a way's targets are little-endian 16-bit integers

PERIOD = 0.012  # s
WATCHDOG = 0.5  # s
OVERDUE = 1.5 * PERIOD  # s after the last sensor packet; it grows with a longer watchdog, for robots in lock-step
GRACE = 8  # cycles of a way after which the client does not get the robot back
SIT_TIME, FADE_TIME = 2.5, 0.5  # s; no joint's whole range needs more than 2.5 rad/s
LEVEL_TIME, LEVEL_SPEED = 0.15, 1.0  # s at least, rad/s on average

# Joints, in LoLA's order.
JOINTS = 25
HIP_YAW_PITCH = 7
LEFT_LEG, RIGHT_LEG = 8, 13  # where each leg's hip roll, hip pitch, knee, ankle pitch and ankle roll begin
MIRRORED = (-1, 1, 1, 1, -1)
REST = [  # the rest pose of nao.toml
    0.0, 0.0, 1.397, 0.16, -0.792, -1.074, 0.15, 0.0, 0.0, -0.95, 2.11, -1.18, 0.0,
    0.0, -0.95, 2.11, -1.18, 0.0, 1.397, -0.16, 0.792, 1.074, -0.15, 0.0, 0.0,
]  # fmt: skip
REST_STIFFNESS = [0.0] * 7 + [0.2] * 11 + [0.0] * 7  # a crouch is balanced, but with limp legs it topples

FALLEN_TILT = math.radians(45)
SLUMPED_PITCH = math.radians(80)  # the most that a torso leans when it rests on its thighs
LEVEL = math.radians(20)  # within which a sole is flat on the floor
MOST_TILT_CHANGE = 0.2  # rad in a cycle; twice what the gyro can measure
DOUBTED_FRAMES = 2  # in a row, after which a leap in the tilt is believed

NUMBERS = {0xCA: ">f", 0xCB: ">d", 0xCC: ">B", 0xCD: ">H", 0xCE: ">I", 0xD0: ">b", 0xD1: ">h", 0xD2: ">i"}
BINARIES = {0xC4: ">B", 0xC5: ">H"}  # how each gives its length


def take(data, at, count):
    if at + count > len(data):
        raise IndexError
    return bytes(data[at : at + count]), at + count


def take_number(data, at, form):
    taken, end = take(data, at, struct.calcsize(form))
    return struct.unpack(form, taken)[0], end


def unpack(data, at=0, depth=0):
    """The MessagePack value at `at`, and its end. An IndexError means that more must come."""
    kind, at = data[at], at + 1
    if kind < 0x80 or kind >= 0xE0:
        return kind - 256 * (kind >= 0xE0), at
    if kind in (0xC2, 0xC3):
        return kind == 0xC3, at
    if kind in NUMBERS:
        return take_number(data, at, NUMBERS[kind])
    if kind in BINARIES:
        count, at = take_number(data, at, BINARIES[kind])
        return take(data, at, count)
    if 0xA0 <= kind < 0xC0:
        text, end = take(data, at, kind - 0xA0)
        return text.decode("latin-1"), end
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
    # Python 2.7 has only this coarser steady clock. A robot's date is no clock, since it jumps when it is set.
    return time.monotonic() if hasattr(time, "monotonic") else os.times()[4]


class Balance(object):
    """Whether a Nao is on its feet. One bad frame from its IMU is no fall."""

    def __init__(self):
        self.tilt = (0.0, 0.0)  # roll and pitch, as last believed
        self.doubted = 0
        self.is_down = False

    def follow(self, tilt, position, cycles=1):
        """`cycles` have passed since the last call."""
        leap = max(abs(new - old) for new, old in zip(tilt, self.tilt))
        if leap > cycles * MOST_TILT_CHANGE and self.doubted < DOUBTED_FRAMES:
            self.doubted += 1
            return
        self.tilt = tilt
        self.doubted = 0
        roll, pitch = tilt
        is_upright = math.cos(roll) * math.cos(pitch) >= math.cos(FALLEN_TILT)
        self.is_down = not (is_upright or is_slumped(roll, pitch, position))


def is_slumped(roll, pitch, position):
    """A limp Nao folds forward over flat feet."""
    pelvis = pitch + position[HIP_YAW_PITCH] / math.sqrt(2)
    soles = [pelvis + sum(position[leg + 1 : leg + 4]) for leg in (LEFT_LEG, RIGHT_LEG)]
    return 0 < pitch < SLUMPED_PITCH and all(abs(angle) < LEVEL for angle in [roll] + soles)


class Sitting(object):
    """From any pose to the rest. The legs are made alike first, so that a lifted foot is put down."""

    def __init__(self, start, stiffness):
        self.start = start
        self.stiffness = stiffness
        self.level = list(start)
        for joint, sign in enumerate(MIRRORED):
            mean = (start[LEFT_LEG + joint] + sign * start[RIGHT_LEG + joint]) / 2
            self.level[LEFT_LEG + joint] = mean
            self.level[RIGHT_LEG + joint] = sign * mean
        self.level_time = max([LEVEL_TIME] + [abs(a - b) / LEVEL_SPEED for a, b in zip(start, self.level)])

    def command(self, seconds):
        """The position and the stiffness."""
        levelled = ease(seconds / self.level_time)
        seated = ease(seconds / SIT_TIME)
        faded = min(max((seconds - SIT_TIME) / FADE_TIME, 0), 1)
        position = [a + (b - a) * levelled + (c - b) * seated for a, b, c in zip(self.start, self.level, REST)]
        return position, [a + (min(a, b) - a) * faded for a, b in zip(self.stiffness, REST_STIFFNESS)]


class LolaLost(Exception):
    """Nothing more can be done for the robot."""


class Robot(object):
    """LoLA's end. Its packets count the cycles, and the clock does while they are overdue."""

    def __init__(self, lola, overdue):
        self.lola = lola
        self.overdue = overdue  # s
        self.unread = bytearray()
        self.packet = bytearray()  # the newest
        self.packet_time = uptime()
        self.packet_cycle = 0
        self.commanded_in = -1  # the cycle of the last command
        self.position = None  # as last commanded
        self.stiffness = [0.0] * JOINTS
        self.strides = None  # rad in a cycle, where the client has given them

    def cycle(self):
        lateness = uptime() - self.packet_time - self.overdue
        return self.packet_cycle + (0 if lateness < 0 else 1 + int(lateness / PERIOD))

    def read(self):
        """The whole packets that have come."""
        try:
            data = self.lola.recv(65536)
        except EnvironmentError as error:
            raise LolaLost(error)
        if not data:
            raise LolaLost("LoLA closed its socket")
        self.unread += data
        count = len(self.unread) // PACKET_BYTES
        packets = self.unread[: count * PACKET_BYTES]
        del self.unread[: count * PACKET_BYTES]
        if count:
            self.packet_cycle = max(self.packet_cycle + count, self.cycle())
            self.packet_time = uptime()
            self.packet = packets[-PACKET_BYTES:]
        return bytes(packets)

    def sensors(self):
        """The torso's tilt and the joints' angles, or None where there is no sound packet."""
        try:
            message = unpack(self.packet)[0]
            tilt, position = message["Angles"], message["Position"]
            return (tilt, position) if are_angles(tilt, 2) and are_angles(position) else None
        except (LookupError, TypeError, ValueError):
            return None

    def is_stiff(self):
        return any(each > resting + 1e-6 for each, resting in zip(self.stiffness, REST_STIFFNESS))

    def pass_on(self, data, command):
        try:
            self.lola.sendall(data)
        except EnvironmentError as error:
            raise LolaLost(error)
        self.position = command.get("Position", self.position)
        self.stiffness = command.get("Stiffness", self.stiffness)
        self.commanded_in = self.cycle()

    def command(self, position, stiffness):
        """No faster than the motors, also where control passes between the client and the relay."""
        if self.strides and self.position:
            position = [min(max(a, b - most), b + most) for a, b, most in zip(position, self.position, self.strides)]
        self.pass_on(pack(position, stiffness), {"Position": position, "Stiffness": stiffness})


def are_angles(values, count=JOINTS):
    return len(values) == count and all(abs(value) < 4 for value in values)


class Way(object):
    """Some joints' targets for each cycle after a command, up to a stand."""

    def __init__(self, joints=(), targets=b""):
        if not isinstance(targets, bytes) or not all(isinstance(j, int) and 0 <= j < JOINTS for j in joints):
            raise ValueError("a way is not the numbers of joints, and bytes")
        self.joints = joints
        self.targets = targets
        self.frame = struct.Struct("<%dh" % len(joints))
        self.cycles = len(targets) // self.frame.size if joints else 0

    def position(self, cycle, last):
        """`cycle` counts from 1. Other joints stay as in `last`."""
        position = list(last)
        values = self.frame.unpack_from(self.targets, (min(cycle, self.cycles) - 1) * self.frame.size)
        for joint, value in zip(self.joints, values):
            position[joint] = value * WAY_UNIT
        return position


class Session(object):
    """One client. Only whole commands reach LoLA, so that the relay can take over between any two."""

    def __init__(self, lola, client, watchdog):
        self.robot = Robot(lola, OVERDUE * max(watchdog / WATCHDOG, 1))
        self.client = client
        self.watchdog = watchdog
        self.unread = bytearray()
        self.unsent = b""
        self.has_greeted = False
        self.way = self.next_way = Way()
        self.heard_at = uptime()
        self.heard_in = 0  # the cycle of the client's last command

    def run(self, stopped):
        self.client.setblocking(False)
        try:
            reason = self.relay(stopped)
        except (EnvironmentError, EOFError, TypeError, ValueError) as error:
            reason = str(error)
        if not self.robot.is_stiff():
            return
        self.notify(TOOK_OVER + reason)
        if not self.has_greeted:
            self.client.close()
        outcome = self.bring_to_rest()
        self.notify(outcome)
        say("Sat the robot down: %s." % reason if outcome == RESTED else "The robot fell: %s." % reason)

    def relay(self, stopped):
        """Returns why it ended."""
        robot = self.robot
        while not stopped:
            readable = wait([robot.lola, self.client], PERIOD / 4)
            if self.client in readable:
                self.hear_client()
            if robot.lola in readable:
                packets = robot.read()
                self.unsent = self.unsent or packets  # a slow client misses whole packets
            self.flush()
            missed = robot.cycle() - self.heard_in - 1  # the client may still answer in the present cycle
            is_silent = uptime() - self.heard_at > self.watchdog or (self.way.cycles and missed > GRACE)
            if robot.is_stiff() and is_silent:
                return "the client went silent" if robot.packet_time >= self.heard_at else "LoLA went silent"
            if self.way.cycles and missed > 0 and robot.cycle() > robot.commanded_in:
                self.follow_way()
        return "the relay was told to stop"

    def hear_client(self):
        data = self.client.recv(65536)
        if not data:
            raise EOFError("the client left")
        self.unread += data
        while self.unread:
            try:
                message, end = unpack(self.unread)
            except IndexError:
                if len(self.unread) > MOST_BYTES:
                    raise ValueError("a command never ends")
                return
            self.obey(message, bytes(self.unread[:end]))
            del self.unread[:end]

    def obey(self, message, data):
        if isinstance(message, dict):
            self.obey_command(message, data)
        elif isinstance(message, list) and len(message) == 3 and message[0] == "way":
            self.next_way = Way(*message[1:])
        elif isinstance(message, list) and len(message) == 3 and message[:2] == ["hello", VERSION]:
            if not are_angles(message[2]):
                raise ValueError("a greeting has strides that are missing, NaN or too large")
            self.robot.strides = message[2]
            self.has_greeted = True
            self.notify(READY)
        else:
            raise ValueError("a command is not a map")

    def obey_command(self, command, data):
        if not all(are_angles(command[key]) for key in ("Position", "Stiffness") if key in command):
            raise ValueError("a command has joint values that are missing, NaN or too large")
        if self.has_greeted and sorted(command) == ["Position", "Stiffness"]:
            self.robot.command(command["Position"], command["Stiffness"])
        else:
            self.robot.pass_on(data, command)
        self.way = self.next_way if "Position" in command else Way()
        self.next_way = Way()
        self.heard_at = uptime()
        self.heard_in = self.robot.cycle()

    def notify(self, text):
        if self.has_greeted:
            self.unsent += (NOTICE + text.encode("ascii", "replace"))[:PACKET_BYTES].ljust(PACKET_BYTES)
            self.flush()

    def flush(self):
        try:
            if self.unsent:
                self.unsent = self.unsent[self.client.send(self.unsent) :]
        except EnvironmentError:  # full, or gone, which the next read will show
            pass

    def follow_way(self):
        robot = self.robot
        robot.command(self.way.position(max(robot.cycle() - self.heard_in, 1), robot.position), robot.stiffness)

    def bring_to_rest(self):
        """The rest of the way, and then down into the crouch. A robot that falls goes limp at once."""
        robot = self.robot
        balance = Balance()
        sitting = None
        while True:
            before = robot.commanded_in
            self.await_cycle()
            sensed = robot.sensors()
            if sensed and robot.cycle() == robot.packet_cycle:
                balance.follow(*sensed, cycles=robot.cycle() - before)
            position = robot.position or (sensed[1] if sensed else REST)
            if balance.is_down:
                robot.command(position, [0.0] * JOINTS)
                return self.leave(FELL)
            if self.way.cycles and before - self.heard_in < self.way.cycles:
                self.follow_way()
                continue
            if not sitting:
                sitting = Sitting(position, robot.stiffness)
                began = robot.cycle() - 1
            seconds = (robot.cycle() - began) * PERIOD
            robot.command(*sitting.command(seconds))
            if seconds >= SIT_TIME + FADE_TIME:
                return self.leave(RESTED)

    def await_cycle(self):
        """One that has had no command yet. Reading goes on, or LoLA would stop listening."""
        while self.robot.cycle() <= self.robot.commanded_in:
            if wait([self.robot.lola], PERIOD / 4):
                self.robot.read()
            self.ignore_client()

    def ignore_client(self):
        try:
            self.client.recv(65536)  # a socket that closes with bytes unread may lose its last notice
        except EnvironmentError:
            pass

    def leave(self, outcome):
        self.await_cycle()  # for LoLA to read the last command
        return outcome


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
    lola = socket.socket(socket.AF_UNIX)
    try:
        lola.connect(options.socket)
        Session(lola, client, options.watchdog).run(stopped)
    except (EnvironmentError, LolaLost) as error:
        say("No LoLA at %s: %s." % (options.socket, error))
    finally:
        client.close()
        lola.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--socket", default="/tmp/robocup", help="LoLA's")
    parser.add_argument("--host", default="127.0.0.1", help="anyone who can reach this address can move the robot")
    parser.add_argument("--port", type=int, default=PORT)
    parser.add_argument("--watchdog", type=float, default=WATCHDOG, help="seconds of silence that sit the robot down")
    parser.add_argument("--inherited", type=int, nargs=2, help=argparse.SUPPRESS)  # LoLA's socket and the client's
    options = parser.parse_args()
    stopped = []
    if not 0.05 <= options.watchdog <= 30:
        parser.error("--watchdog must be from 0.05 to 30 seconds")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP):
        signal.signal(number, lambda *signalled: stopped.append(True))
        signal.siginterrupt(number, False)
    if options.inherited:
        lola, client = (socket.socket(fileno=each) for each in options.inherited)
        Session(lola, client, options.watchdog).run(stopped)
        return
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

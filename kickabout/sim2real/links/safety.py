"""A `Robot` over any link. Every command to hardware passes through here, and no option turns it off."""

import logging
import math
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from typing import Protocol, Self

import numpy as np

from kickabout.robot import Sensors
from kickabout.sim2real.links.interrupts import Interrupts
from kickabout.sim2real.links.limits import Limits
from kickabout.sim2real.links.link import NO_WAY, EmergencyStop, Link, LinkError, Reading, RobotError, TakenOver
from kickabout.sim2real.links.monitor import Fall, Monitor, check_values
from kickabout.sim2real.links.stream import CONNECT_TIME
from kickabout.skills.interface import Interface

LISTENING_TIME, RAMP_TIME, SETTLING_TIME = 0.3, 0.5, 0.6  # s
LONGEST_HALT = 5.0  # s for a walk to come to a stand
LONGEST_ARRIVAL = 2.0  # s more for the joints to get to the rest pose
LEAST_RATE = 0.67  # share of the control rate at which frames must arrive
FAR_OUTSIDE = 0.5  # rad beyond a limit, where no joint can be
ARRIVED = 0.25  # rad from a pose, within which a joint is in it
SLUMPED_TILT = math.radians(35)
THREAD_TURN = 0.0005  # s; Python's usual 5 ms would let a busy thread take half of a Nao's cycle at each system call


def _is_mostly(angles: np.ndarray, pose: np.ndarray) -> bool:
    """In that pose, but for a drooping head or one limb."""
    return bool(np.quantile(np.abs(angles - pose), 0.75) < ARRIVED)


class Halt(Protocol):
    """How a motion comes to a stand. Targets are of the driven joints."""

    def brake(self, sensors: Sensors) -> np.ndarray | None:
        """The next targets, (1, joints), of a motion that must stop; None when it has slowed enough."""

    def way(self) -> np.ndarray:
        """Targets, (periods, joints), from the last ones to a stand, with no sensors."""

    def skip(self, sensors: Sensors, periods: int) -> None:
        """The robot has gone on for some periods by that way, so the motion must go on from there."""


class SafeRobot:
    """Use it in a `with`, which always ends with the robot at rest, or limp if it fell, and closes the link.

    The readings have the interface's layout; channels that the robot does not sense are left for the caller.
    """

    def __init__(
        self, link: Link, interface: Interface, timeout: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._link = link
        self._spec = link.spec
        self._timeout = timeout
        self._clock = clock
        self._limits = Limits(link.spec)
        self._monitor = Monitor(link.spec)
        self._interrupts = Interrupts()
        self._driven = np.array([list(link.spec.motors).index(joint) for joint in interface.joints])
        self._start = self._start_pose(interface)
        self._rest = self._limits.in_range(self._spec.pose("rest"))
        self._sensors = Sensors(interface.layout, np.zeros((1, interface.layout.size), np.float32))
        self._sensed = {name: self._sensors[name][0] for name in interface.layout.slices if name in link.sensors}
        self._bounds = interface.layout.bounds()
        self._targets, self._stiffness = np.zeros((2, len(link.spec.motors)))
        self._way = NO_WAY  # from the present targets to a stand
        self._engaged = self._blind = self._stopping = False
        self.halt: Halt | None = None
        self.may_fall = False
        self.frames = 1  # periods that the last step took
        self.sent = self._targets[self._driven]  # the last step's targets, after the limits
        self.played: list[np.ndarray] = []  # the targets in each period that it missed
        self.clamped = 0  # commands that a limit changed

    def _start_pose(self, interface: Interface) -> np.ndarray:
        """The joints that a policy does not drive are held as in the named pose that it starts from."""
        poses = (self._limits.in_range(self._spec.pose(name)) for name in self._spec.poses)
        usual = self._spec.pose("walk-ready" if "walk-ready" in self._spec.poses else "rest")  # as in the reaching envs
        pose = next((each for each in poses if np.allclose(each[self._driven], interface.start, atol=0.01)), usual)
        pose[self._driven] = interface.start
        return self._limits.in_range(pose)

    @property
    def fallen(self) -> bool:
        return self._monitor.fallen

    def __enter__(self) -> Self:
        self._interrupts.__enter__()
        self._usual_turn = sys.getswitchinterval()
        sys.setswitchinterval(THREAD_TURN)
        return self

    def begin(self) -> Sensors:
        """Check the robot, stiffen it where it is, and glide to the start pose."""
        self._listen()
        self._engaged = True
        self._ramp(np.ones_like(self._stiffness))
        for pose in filter(self._spec.poses.__contains__, self._way_up()):
            self._glide(self._limits.in_range(self._spec.pose(pose)))
        self._glide(self._start)
        return self._observe()

    def _way_up(self) -> tuple[str, ...]:
        """The poses to pass through before the start, of those that the robot has."""
        if self._monitor.tilt > SLUMPED_TILT:  # a Nao leans on its hands, and would tip over its toes if it simply rose
            return "squat-on-hands", "squat", "rest"
        is_lying = _is_mostly(self._targets, self._rest)
        low_poses = (self._spec.pose(name) for name in ("rest", "grab") if name in self._spec.poses)
        stays_low = any(_is_mostly(self._start, pose) for pose in low_poses)  # even a weak Aibo gets to those directly
        return ("splayed",) if is_lying and not stays_low else ()

    def step(self, targets: np.ndarray) -> Sensors:
        self._move(targets)
        sensors = self._observe()
        if self.halt and self.played and len(self._way) and self._link.has_watchdog:
            self.halt.skip(sensors, len(self.played))
        return sensors

    def hold(self) -> Sensors:
        """One period without moving."""
        self._cycle(self._targets, self._stiffness)
        return self._observe()

    def check_motion(self, targets: np.ndarray) -> None:
        """Refuse, before anything moves, what `play` could not take."""
        self._link.check_motion(self._limits.follow(self._whole_body(targets), self._start))

    def play(self, targets: np.ndarray) -> None:
        """On a link that does not stream, hand over the targets, (periods, joints), of the coming steps."""
        self._upload(self._whole_body(targets))

    def _move(self, targets: np.ndarray) -> None:
        """One period of the motion, with its way to a stand."""
        wanted = self._whole_body(targets)[0]
        way = self._whole_body(self.halt.way()) if self.halt else NO_WAY
        self._cycle(wanted, self._stiffness, way)

    def _whole_body(self, targets: np.ndarray) -> np.ndarray:
        targets = np.asarray(targets)
        if targets.shape[1:] != self._driven.shape or not np.isfinite(targets).all():
            raise RobotError("The policy gave a target that is NaN, infinite or of the wrong shape.")
        whole = np.empty((len(targets), len(self._start)))
        whole[:] = self._start
        whole[:, self._driven] = targets
        return whole

    def _observe(self) -> Sensors:
        for name, view in self._sensed.items():
            values = self._reading.channels[name]
            view[:] = values[self._driven] if len(values) == len(self._start) else values
        self._sensors.values.clip(*self._bounds, out=self._sensors.values)
        return self._sensors

    def _receive(self, timeout: float) -> Reading:
        reading = self._link.read(timeout)
        check_values(reading)
        self._monitor.follow_tilt(reading)
        self._reading = reading
        self._read_at = self._clock()
        self.frames = reading.frames
        self._account_for(reading.frames - 1)
        return reading

    def _account_for(self, missed: int) -> None:
        """In periods that got no command, a watchdog followed the way. Without one the robot held still."""
        for _ in range(min(missed, self._periods(self._timeout))):
            if self._link.has_watchdog and len(self._way):
                self._targets, self._way = self._way[0], self._way[1:]
            self.played.append(self._targets[self._driven])

    def _take_measured_pose(self) -> None:
        angles = self._reading.channels["angles"]
        self._targets = self._limits.in_range(angles)
        if (outside := np.abs(angles - self._targets)).max() > FAR_OUTSIDE:
            joint = list(self._spec.motors)[outside.argmax()]
            raise LinkError(f"{joint} reads {angles[outside.argmax()]:.2f} rad, far outside its range.")

    def _listen(self) -> None:
        """Change nothing: a robot that another program left standing stays stiff."""
        first = self._receive(max(CONNECT_TIME, self._timeout))
        self._take_measured_pose()
        self._stiffness = np.clip(first.stiffness, 0, 1)
        frames = []
        for _ in range(self._periods(LISTENING_TIME)):
            if self.fallen:
                raise RobotError(f"The robot is tipped {math.degrees(self._monitor.tilt):.0f} degrees; set it upright.")
            self._monitor.check_health(self._reading)
            # A limp joint may be sagging, and must stiffen where it is by then.
            measured = self._limits.in_range(self._reading.channels["angles"])
            self._cycle(np.where(self._stiffness > 0, self._targets, measured), self._stiffness)
            frames.append(self.frames)
        if (share := 1 / np.median(frames)) < LEAST_RATE:
            rate = 1 / self._spec.period
            raise RobotError(f"The link carries {share * rate:.0f} frames a second, and the policy needs {rate:.0f}.")

    def _periods(self, seconds: float) -> int:
        return round(seconds / self._spec.period)

    def _cycle(self, wanted: np.ndarray, stiffness: np.ndarray, way: np.ndarray = NO_WAY) -> None:
        """Send one command, and read the next frame."""
        if not self._stopping and (busy := self._clock() - self._read_at) > self._timeout:
            raise RobotError(f"The control loop stalled: one command took {busy:.1f} s.")
        targets = self._limits.pace(wanted[None], self._targets)[0]
        way = self._limits.pace(way, targets)
        self.clamped += bool(np.abs(targets - wanted).max() > 1e-6)
        with self._interrupts.held():  # so that no packet is cut in two
            self._targets = targets
            self._stiffness = stiffness
            self._way = way
            self.sent = targets[self._driven]
            self.played = []
            self._link.write(targets, stiffness, way)
            if self._stopping:
                return self._receive_if_possible()
            try:
                reading = self._receive(self._timeout)
            except LinkError:
                self._blind = True
                raise
        if (missed := (reading.frames - 1) * self._spec.period) > self._timeout:
            raise RobotError(f"The sensors are stale: {missed:.1f} s of frames came late or never.")
        if self._engaged:
            if self.fallen and not self.may_fall:
                raise Fall("The robot fell.")
            self._monitor.check_health(reading)
            if stiffness.min() == 1:
                self._monitor.check_motion(reading, targets)

    def _receive_if_possible(self) -> None:
        """On the way to rest. Without sensors the clock keeps the beat, and reading goes on, as LoLA needs."""
        due = time.monotonic() + self._spec.period
        try:
            self._receive(self._spec.period if self._blind else self._timeout)
            self._blind = False
        except LinkError:
            self._blind = True
            time.sleep(max(due - time.monotonic(), 0))
        if self.fallen and self._stiffness.any():
            raise Fall("The robot fell.")

    def _upload(self, wanted: np.ndarray) -> None:
        if not self._link.streams:
            with self._interrupts.held():
                self._link.play(self._limits.follow(wanted, self._targets))
            self._read_at = self._clock()

    def _ramp(self, stiffness: np.ndarray) -> None:
        for each in np.linspace(self._stiffness, stiffness, self._periods(RAMP_TIME) + 1)[1:]:
            self._cycle(self._targets, each)

    def _glide(self, pose: np.ndarray) -> None:
        frames = self._limits.glide(self._targets, pose)
        self._upload(frames)
        for targets in (*frames, *[pose] * self._periods(SETTLING_TIME)):
            self._cycle(targets, self._stiffness)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with ExitStack() as stack:
            stack.push(self._interrupts)
            stack.enter_context(self._interrupts.held())
            stack.callback(sys.setswitchinterval, self._usual_turn)
            stack.enter_context(closing(self._link))
            if not self._engaged:
                return
            self._stopping = True
            try:
                self._stop(error)
            except RobotError as failure:
                logging.getLogger("kickabout").warning(
                    "The robot may not be at rest, so hold it: it may still be stiff. %s", failure
                )
                if error is None:
                    raise

    def _stop(self, error: BaseException | None) -> None:
        try:
            if isinstance(error, TakenOver):
                raise error
            if isinstance(error, EmergencyStop) or self.fallen or not self._come_to_rest():
                self._go_limp()  # a robot on the ground is safest limp at once
        except TakenOver:
            self._monitor.fallen = not self._link.wait_for_rest()
            return
        if self._blind:  # a pulled cable swallows commands without a word
            raise LinkError("Its sensors did not confirm the last commands.")

    def _come_to_rest(self) -> bool:
        """Whether it did, with no fall or emergency stop on the way."""
        with suppress(Fall, EmergencyStop):
            self._link.cancel()
            if not self._link.streams:
                self._cycle(self._targets, self._stiffness)
                self._take_measured_pose()  # where a file begins
            self._come_to_stand()
            self._glide(self._rest)
            blocked = self._await_rest_pose()
            self._ramp(np.minimum(self._stiffness, self._link.rest_stiffness))
            self._repeat(self._stiffness)
            if blocked:
                raise RobotError(f"Something is in the way of {blocked}, which did not get to the rest pose.")
            return True
        return False

    def _come_to_stand(self) -> None:
        """By the sensors for as long as they come on time, and then by the last way that was sent."""
        for _ in range(self._periods(LONGEST_HALT)):
            if not self.halt or self._blind or (self.played and self._link.has_watchdog):
                break
            try:
                targets = self.halt.brake(self._observe())
                if targets is None:
                    break
                wanted = self._whole_body(targets)[0]
                way = self._whole_body(self.halt.way())
            except Exception:  # a policy that has failed may fail again, and the robot must still sit down
                break
            self._cycle(wanted, self._stiffness, way)
        while len(self._way):
            self._cycle(self._way[0], self._stiffness, self._way[1:])

    def _await_rest_pose(self) -> str | None:
        """A file may begin late, and a joint may be slow. Gives the name of one that never arrives."""
        for _ in range(self._periods(LONGEST_ARRIVAL)):
            distances = np.abs(self._reading.channels["angles"] - self._rest)
            if self._blind or distances.max() < ARRIVED:
                return None
            self._cycle(self._rest, self._stiffness)
        return list(self._spec.motors)[distances.argmax()]

    def _go_limp(self) -> None:
        self._repeat(np.zeros_like(self._stiffness))

    def _repeat(self, stiffness: np.ndarray) -> None:
        for _ in range(3):  # the last command goes more than once, in case one is lost
            with suppress(EmergencyStop):
                self._cycle(self._targets, stiffness)

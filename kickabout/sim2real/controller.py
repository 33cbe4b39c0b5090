"""Feeds a policy on a real robot what its env would have fed it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from kickabout.errors import InputError, one_of
from kickabout.robot import Sensors, sensor_channels
from kickabout.sim2real.links.link import Link, RobotError
from kickabout.skills import gait, keeper
from kickabout.skills.keyframes import KICK, Keyframes
from kickabout.skills.policy import Policy
from kickabout.skills.simple import Dithered
from kickabout.skills.trot import BEARING
from kickabout.skills.variable_kick import VariableKick

# Given the seconds since the policy began and the robot's readings, it returns values by channel.
Hook = Callable[[float, Sensors], Mapping[str, Any]]
OWN_CHANNELS = ("due", "stepping", "committed")  # which the controller fills in
# Inputs for which zero has a meaning: a kick goes as far as it can, and a trot has no beacon in sight.
OPTIONAL = (*KICK.layout.channels, BEARING)
BRAKING = 0.06  # m/s lost in a step, at least
MARKING_TIME = 1.5  # s that a commanded walk is told to stay in place before it stops
DIVE_TIME = 1.0  # s, by which the keeper has landed
ONLY_ROW = np.zeros(1, np.int32)


def check_fits(policy: Policy, link: type[Link]) -> None:
    """Refuse a policy whose robot, joints, rate or sensors are not the link's."""
    interface, spec = policy.interface, link.spec
    if interface.robot != spec.name:
        raise InputError(f"This {policy.env} policy was not made for the {spec.name.title()} that the URL names.")
    for joint in interface.joints:
        one_of(joint, spec.motors, f"{spec.name} joint")
    if len(set(interface.joints)) < len(interface.joints) or not interface.joints:
        raise InputError("This policy must drive at least one joint, and each joint once.")
    if interface.moves:
        policy.check_fits(keeper.KEEPER, "the Nao goalkeeper")
    elif not np.isclose(interface.dt, spec.period):
        raise InputError(f"This policy acts every {interface.dt:g} s, and the robot every {spec.period:g} s.")
    for channel in interface.layout.channels:
        if channel.name in spec.sensors and channel.name not in link.sensors:
            raise InputError(f"This policy observes {channel.name}, which the {link.__name__} link does not carry.")
        if channel.name in link.sensors and (channel,) != sensor_channels(spec, interface.joints, [channel.name]):
            raise InputError(f"This policy's {channel.name} has another size or unit than the robot's.")


class Controller:
    """Called once a control period with the robot's readings, in the layout of `body`."""

    def __init__(
        self, policy: Policy, link: type[Link], inputs: Mapping[str, Any] | None = None, hook: Hook | None = None
    ) -> None:
        """`inputs` are constant values for channels that the robot does not sense, and `hook` gives changing ones."""
        check_fits(policy, link)
        self.policy, self._hook, self._period = policy, hook, link.spec.period
        interface, layout = policy.interface, policy.interface.layout
        self.body = replace(interface, layout=keeper.BODY, dt=self._period, moves=()) if interface.moves else interface
        self._skill = policy.skill.skill if isinstance(policy.skill, Dithered) else policy.skill
        self._wanted = [name for name in layout.slices if name not in (*link.sensors, *OWN_CHANNELS)]
        self._inputs = {c.name: 0.0 for c in layout.channels if c in OPTIONAL and c.name in self._wanted}
        self._inputs |= inputs or {}
        for name in self._inputs:
            one_of(name, self._wanted or ["no inputs"], "input of this policy:")
        self._seen, self._bounds = Sensors(layout, np.zeros((1, layout.size), np.float32)), layout.bounds()
        self._bounds[1][layout.slices.get("due", slice(0))] = np.inf  # a motion file may outlast an episode
        self._supplied = np.array([i for name in self._wanted for i in range(layout.size)[layout.slices[name]]], int)
        self._constants: np.ndarray | None = None
        self._keeper = keeper.KeeperMoves(1) if interface.moves else None
        # A dry run finds what is missing, and compiles the kernels before the robot waits on them.
        self.reset()
        self(self._idle(), 0.0)
        self.halt(self._idle())
        self.reset()

    def _idle(self) -> Sensors:
        return Sensors(self.body.layout, np.zeros((1, self.body.layout.size), np.float32))

    def reset(self) -> None:
        self._state: tuple[np.ndarray, ...] | None = None
        self._cycles = self._halting = 0
        if self._keeper:
            self._keeper.reset(0)

    @property
    def _motion(self) -> int:
        return int(self._keeper.state[0, keeper.MOTION]) if self._keeper else 0

    @property
    def may_fall(self) -> bool:
        """The policy's file may declare it. A keeper declares it by choosing to block or dive."""
        return self.policy.may_fall or self._motion > 0

    @property
    def has_landed(self) -> bool:
        diving = self._motion > keeper.BLOCK
        return bool(self._keeper and diving and self._keeper.state[0, keeper.MOTION_TIME] > DIVE_TIME)

    @property
    def duration(self) -> float | None:
        """Of a keyframe motion, s. Other skills go on until they are stopped."""
        if isinstance(self._skill, VariableKick):
            return float(self._skill.motions(self._seen["target"][:, 0].astype(float)).times.max())
        return float(self._skill.times.max()) if isinstance(self._skill, Keyframes) else None

    def _supply(self, sensors: Sensors, seconds: float) -> None:
        if self._constants is not None:
            self._seen.values[0, self._supplied] = self._constants
            return
        given = {} if self._hook is None else self._hook(seconds, sensors)
        if not isinstance(given, Mapping):
            raise InputError(f"The hook must return a dict of channels, not {type(given).__name__}.")
        given = {**self._inputs, **given}
        if missing := [name for name in self._wanted if name not in given]:
            raise InputError(
                f"This policy needs {', '.join(missing)}, which the robot does not sense; use --hook or --inputs."
            )
        for name in self._wanted:
            channel = self._seen[name]
            try:
                channel[0] = np.array(given[name], float).reshape(channel.size)
            except (TypeError, ValueError):
                raise InputError(f"The input {name} must be {channel.size} number(s), not {given[name]!r}.") from None
            if not np.isfinite(channel).all():
                raise RobotError(f"The input {name} is NaN or infinite.")
        if self._hook is None:  # checked once, for good
            self._constants = self._seen.values[0, self._supplied]

    def _decide(self) -> np.ndarray:
        self._seen.values.clip(*self._bounds, out=self._seen.values)
        actions, self._state = self.policy.predict(self._seen.values, self._state)
        if not np.isfinite(self._state[0]).all():  # clipping to a joint's range would hide it
            raise RobotError("The policy's memory has become NaN or infinite.")
        return actions

    def __call__(self, sensors: Sensors, seconds: float) -> np.ndarray:
        """Targets, (1, joints). The observation is left in `sensors`, where the layouts are the same."""
        if self._keeper:
            if self._cycles % round(self.policy.interface.dt / self._period) == 0:
                self._supply(sensors, seconds)
                self._seen["stepping"][0] = self._keeper.state[0, gait.VY] / keeper.SIDE_SPEED
                self._seen["committed"][0] = self._motion == keeper.BLOCK + np.arange(3)
                self._move = self._decide()
            self._cycles += 1
            return self._keeper.targets(ONLY_ROW, self._move, sensors)
        self._seen.values[:] = sensors.values
        self._supply(sensors, seconds)
        if "due" in self._seen.layout.slices:
            self._seen["due"][0] = seconds + self._period
        actions = self._decide()
        sensors.values[:] = self._seen.values
        return self.body.to_targets(actions.astype(float))

    def plan(self, seconds: float) -> np.ndarray:
        """All the targets, (periods, joints), of a motion that needs no sensors."""
        if self.duration is None or self._hook or self._skill is not self.policy.skill:
            raise InputError("Tekkotsu 4 and 5 only play keyframe motions; any other policy needs 2.4 or URBI.")
        targets = [self(self._idle(), time)[0] for time in np.arange(0, seconds - 1e-9, self._period)]
        self.reset()
        return np.array(targets)

    def halt(self, sensors: Sensors | None) -> np.ndarray | None:
        """Targets that bring a Nao's walk to a stand on both feet, and then None.

        Without sensors the walk engine steps by the clock, which topples a robot far less often than freezing does.
        """
        if self._state is None:
            return None
        is_blind, sensors = sensors is None, sensors or self._idle()
        self._halting += 1
        if self._keeper:
            targets = self._keeper.targets(ONLY_ROW, np.array([keeper.STAND]), sensors)
            return targets if self._keeper.state[0, gait.STEPS] and not self._motion else None
        if isinstance(self._skill, gait.Gait):
            parameters, state = self._skill.parameters[0].copy(), self._state[0][0]
            parameters[gait.ACCELERATION] = max(parameters[gait.ACCELERATION], BRAKING)
            felt = sensors["gyro"][0], sensors["tilt"][0], sensors["foot_pressure"][0]
            targets = np.empty((1, len(gait.LEGS)))
            gait.walk_cycle(parameters, state, (0.0, 0.0, 0.0), bool(state[gait.VX]), *felt, targets[0])
            return targets if state[gait.STEPS] else None
        if is_blind or "command" not in self._wanted or self._halting * self._period > MARKING_TIME:
            return None
        self._seen.values[:] = sensors.values
        self._seen["command"][0] = 0
        return self.body.to_targets(self._decide().astype(float))

"""Position servos, the same on both engines: delay, play, a torque-speed line, rotor inertia, friction and heat.

A proportional controller sets the motor's voltage, so torque = stall * (duty - speed / top speed), up to a limit on
the current. The gears lose a share of that.
"""

import numpy as np

from kickabout.compiled import kernel
from kickabout.physics.engines.engine import Articulation
from kickabout.physics.specimen import Specimen

AMBIENT = 25.0  # degC
COOLING_TIME = 600.0  # s; estimate, by which walking legs reach the cut-out in 10-20 minutes
RATED_RISE = 75.0  # degC above ambient at the continuous torque; estimate
COPPER = 0.0039  # rise in winding resistance per degC
CUT_OUT = 76.0  # degC at which firmware cuts the stiffness
CUT_DUTY = 0.3  # estimate
DELAY_ROOM = 4  # times the spec's longest delay, since a fitted one takes in the sensors' too

SERVO = np.dtype(
    [
        ("motor", np.int64),  # the column of the targets that it follows
        ("stall", np.float64),  # Nm
        ("damping", np.float64),  # Nm for each rad/s: the slope of the torque-speed line
        ("most_torque", np.float64),  # Nm
        ("play", np.float64),  # rad either way
        ("friction", np.float64),  # Nm
        ("gear_loss", np.float64),  # more friction, as a share of the motor's torque
        ("offset", np.float64),  # of its encoder, rad
        ("heating", np.float64),  # degC/s per load^2
        ("start_temperature", np.float64),  # degC
        ("temperature", np.float64),  # degC
        ("full_drive_error", np.float64),  # rad
        ("angle_bias", np.float64),  # what a trouble adds to the angle that it acts on, for one timestep
        ("speed_bias", np.float64),  # likewise
        ("error", np.float64),  # rad, beyond its play
        ("load", np.float64),  # torque as a share of stall
        ("stiffness", np.float64),  # the most duty that it may use; 0 is limp
    ]
)


@kernel
def _enqueue(
    rows: np.ndarray, targets: np.ndarray, held: np.ndarray, queue: np.ndarray, clock: np.ndarray, shares: np.ndarray
) -> None:
    """Write one period of commands into each row's ring, a slot for each timestep."""
    slots = queue.shape[1]
    for row in rows:
        last_slot = (clock[row] - 1) % slots
        for motor in range(targets.shape[1]):
            held[row, motor] = targets[row, motor]
        for substep, share in enumerate(shares):
            slot = (clock[row] + substep) % slots
            for motor in range(targets.shape[1]):
                last = queue[row, last_slot, motor]
                queue[row, slot, motor] = last + share * (targets[row, motor] - last)


@kernel
def _limited(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@kernel
def _most_duty(servo: np.void) -> float:
    if servo["temperature"] > CUT_OUT:
        return min(CUT_DUTY, servo["stiffness"])
    resistance = 1 + COPPER * (servo["temperature"] - AMBIENT)  # as a share of a cold winding's
    return min(1 / resistance, servo["stiffness"])


@kernel
def _drive(
    rows: np.ndarray,
    servos: np.ndarray,
    queue: np.ndarray,
    clock: np.ndarray,
    delay: np.ndarray,
    angles: np.ndarray,
    speeds: np.ndarray,
    torques: np.ndarray,
    timestep: float,
) -> None:
    slots = queue.shape[1]
    for row in rows:
        # The delayed command lies between two slots.
        newer = (clock[row] - int(delay[row])) % slots
        older = (newer - 1) % slots
        older_share = delay[row] % 1
        clock[row] += 1
        for joint in range(servos.shape[1]):
            servo = servos[row, joint]
            target = queue[row, newer, servo.motor]
            target += older_share * (queue[row, older, servo.motor] - target)

            error = target - servo.offset - servo.angle_bias - angles[row, joint]
            error -= _limited(error, servo.play)
            servo.error = error
            duty = _limited(error / servo.full_drive_error, _most_duty(servo))
            back_emf = servo.damping * (speeds[row, joint] + servo.speed_bias)
            torque = _limited(servo.stall * duty - back_emf, servo.most_torque)
            # Coulomb friction, with a slope through zero that is gentle enough to be stable.
            friction = _limited(back_emf / 2, servo.friction + servo.gear_loss * abs(torque))
            torques[row, joint] = torque - friction

            servo.angle_bias = 0
            servo.speed_bias = 0
            servo.load = torque / servo.stall
            cooling = (servo.temperature - AMBIENT) / COOLING_TIME
            servo.temperature += timestep * (servo.heating * servo.load**2 - cooling)


class Servos:
    """One robot's, in every row. `state` has a `SERVO` for each of its skeleton's joints."""

    def __init__(self, articulation: Articulation, timestep: float) -> None:
        self._articulation = articulation
        self._timestep = timestep
        player = articulation.skeleton.player
        spec = player.robot
        size = articulation.size

        names = [joint.motor for joint in articulation.skeleton.joints]
        motors = [spec.motors[name] for name in names]
        self._in_spec = [list(spec.motors).index(name) for name in names]
        stall = np.array([motor.stall_nm for motor in motors])
        self._share = np.array([1 / names.count(name) for name in names])  # one motor may turn two joints
        self._stall = stall * self._share
        self._rotor_inertia = np.array([motor.rotor_inertia for motor in motors]) * self._share
        self._full_drive_error = np.array([motor.full_drive_error for motor in motors])
        self._top_speed = np.array([motor.top_speed for motor in motors])
        self._overload = stall / np.array([motor.continuous_nm for motor in motors])

        self.state = np.zeros((size, len(names)), SERVO)
        self.state["motor"] = [player.joints.index(name) for name in names]
        self.targets = np.zeros((size, len(player.joints)))  # the last that each row was sent

        self._longest_delay = DELAY_ROOM * max(spec.delay)
        slots = int(self._longest_delay / timestep) + spec.substeps + 3
        self._queue = np.zeros((size, slots, len(player.joints)))
        self._clock = np.zeros(size, np.int64)  # in timesteps
        self._delay = np.zeros(size)  # in timesteps
        # How far the hardware has moved from the last command to the new one, at each timestep of a period.
        frame_of_substep = np.arange(spec.substeps) * spec.frames // spec.substeps
        self._shares = (frame_of_substep + 1) / spec.frames
        self._shares[-1] = 1  # it gets there even if a timestep is longer than a frame

    def embody(self, row: int, specimen: Specimen) -> None:
        if not 0 <= specimen.delay <= self._longest_delay:
            raise ValueError(f"A specimen's delay must be 0 to {self._longest_delay} s, not {specimen.delay}.")
        # An engine's speeds lie half a timestep behind its angles, and a torque acts as much before its time.
        self._delay[row] = specimen.delay / self._timestep + 0.5
        state = self.state[row]
        state["stall"] = self._stall * specimen.strength[self._in_spec]
        state["damping"] = state["stall"] / (specimen.top_speed * self._top_speed)
        state["most_torque"] = self._share * specimen.usable_torque[self._in_spec]
        state["full_drive_error"] = self._full_drive_error / specimen.gain
        state["gear_loss"] = specimen.gear_loss
        state["play"] = specimen.backlash[self._in_spec] / 2
        state["friction"] = self._stall * specimen.friction[self._in_spec]
        state["offset"] = specimen.encoder_offset[self._in_spec]
        state["heating"] = specimen.heating * RATED_RISE / COOLING_TIME * self._overload**2
        state["start_temperature"] = specimen.start_temperature
        # The damping acts on the speed of the last timestep. Half a timestep's worth of it as inertia makes that the
        # mean of the last and the next, and a whole one keeps a joint with no rotor from ringing.
        lagging = state["damping"] * self._timestep
        self._articulation.armature[row] = np.maximum(specimen.inertia * self._rotor_inertia + lagging / 2, lagging)

    def reset(self, row: int, targets: np.ndarray) -> None:
        self.targets[row] = targets
        self._queue[row] = targets
        self._clock[row] = 0
        state = self.state[row]
        state["stiffness"] = 1
        state["temperature"] = state["start_temperature"]
        state["load"] = 0

    def command(self, rows: np.ndarray, targets: np.ndarray) -> None:
        """Once in each control period."""
        _enqueue(rows, targets, self.targets, self._queue, self._clock, self._shares)

    def drive(self, rows: np.ndarray) -> None:
        """Set the engine's joint torques for the next timestep."""
        articulation = self._articulation
        _drive(
            rows,
            self.state,
            self._queue,
            self._clock,
            self._delay,
            articulation.angles,
            articulation.speeds,
            articulation.torques,
            self._timestep,
        )

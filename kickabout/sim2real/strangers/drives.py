"""Troubles of the servos, their power and their gears, for which the simulator has no parameter. All are estimates."""

import numpy as np

from kickabout.physics.simulated_robot import SimulatedRobot
from kickabout.physics.troubles import Trouble


class ElasticGears(Trouble):
    """A spring lies between each motor and its joint, and the servo knows only the motor's side."""

    OUTPUT_INERTIA = 0.4  # of the gears beyond the spring, as a share of the rotor's
    DAMPING = 0.1  # in the spring, as a share of the motor's own
    FASTEST_SWING = 1.4  # rad of the spring's oscillation in a timestep; near 2 the steps would make it grow

    def __init__(self, rng: np.random.Generator) -> None:
        self._twist_at_stall = rng.uniform(0.04, 0.08)  # rad

    def embody(self, robot: SimulatedRobot, row: int) -> None:
        self._rotor_inertia = robot.armature[row].copy()
        robot.armature[row] *= self.OUTPUT_INERTIA
        reduced_inertia = self._rotor_inertia * self.OUTPUT_INERTIA / (1 + self.OUTPUT_INERTIA)
        self._stiffest = reduced_inertia * (self.FASTEST_SWING / robot.timestep) ** 2  # only small motors reach it

    def reset(self, robot: SimulatedRobot, row: int, rng: np.random.Generator) -> None:
        self._motor_angles = robot.angles[row].copy()
        self._motor_speeds = np.zeros_like(self._motor_angles)

    def before_servos(self, robot: SimulatedRobot, row: int) -> None:
        self._twist = self._motor_angles - robot.angles[row]
        self._twist_rate = self._motor_speeds - robot.speeds[row]
        servos = robot.servos.state[row]
        servos["angle_bias"] += self._twist
        servos["speed_bias"] += self._twist_rate

    def after_servos(self, robot: SimulatedRobot, row: int) -> None:
        servos = robot.servos.state[row]
        spring = np.minimum(servos["stall"] / self._twist_at_stall, self._stiffest) * self._twist
        spring += self.DAMPING * servos["damping"] * self._twist_rate
        self._motor_speeds += robot.timestep * (robot.torques[row] - spring) / self._rotor_inertia
        self._motor_angles += robot.timestep * self._motor_speeds
        robot.torques[row] = spring


class OtherServoLaw(Trouble):
    """Firmware that adds an integral and a derivative term to the proportional one."""

    MOST_INTEGRAL = 0.05  # rad

    def __init__(self, rng: np.random.Generator) -> None:
        self._integral_time = rng.uniform(0.1, 0.3)  # s
        self._derivative_time = rng.uniform(0.002, 0.006)

    def reset(self, robot: SimulatedRobot, row: int, rng: np.random.Generator) -> None:
        self._integral = np.zeros_like(robot.angles[row])

    def before_servos(self, robot: SimulatedRobot, row: int) -> None:
        self._bias = self._derivative_time * robot.speeds[row] - self._integral
        robot.servos.state["angle_bias"][row] += self._bias

    def after_servos(self, robot: SimulatedRobot, row: int) -> None:
        error = robot.servos.state["error"][row] + self._bias
        self._integral += robot.timestep * error / self._integral_time
        self._integral.clip(-self.MOST_INTEGRAL, self.MOST_INTEGRAL, out=self._integral)


class SaggingBattery(Trouble):
    """It is run down, and its voltage falls further with the current that all the motors draw."""

    LEAST_VOLTAGE = 0.5  # as a share of a full battery's, like the others
    SMOOTHING_TIME = 0.03  # s

    def __init__(self, rng: np.random.Generator) -> None:
        self._idle_voltage = rng.uniform(0.85, 0.93)
        self._sag = rng.uniform(0.2, 0.4)  # with every motor stalled

    def embody(self, robot: SimulatedRobot, row: int) -> None:
        self._full_stall = robot.servos.state["stall"][row].copy()

    def reset(self, robot: SimulatedRobot, row: int, rng: np.random.Generator) -> None:
        self._current = 0.0

    def before_servos(self, robot: SimulatedRobot, row: int) -> None:
        servos = robot.servos.state[row]
        self._current += robot.timestep / self.SMOOTHING_TIME * (np.abs(servos["load"]).mean() - self._current)
        voltage = max(self._idle_voltage - self._sag * self._current, self.LEAST_VOLTAGE)
        servos["stall"] = voltage * self._full_stall  # the line's slope stays, so the top speed falls with it


class EccentricGears(Trouble):
    """A wheel that is out of round makes each joint's torque ripple as it turns."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._ripple = rng.uniform(0.15, 0.3)  # share of the torque
        self._waves = rng.uniform(10, 25)  # in a turn of the joint
        self._seed = rng.integers(1 << 62)

    def embody(self, robot: SimulatedRobot, row: int) -> None:
        self._phases = np.random.default_rng(self._seed).uniform(0, 2 * np.pi, robot.angles.shape[1])

    def after_servos(self, robot: SimulatedRobot, row: int) -> None:
        robot.torques[row] *= 1 + self._ripple * np.sin(self._waves * robot.angles[row] + self._phases)


class StutteringBus(Trouble):
    """Now and then a command does not reach the motors, which keep to the last one."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._share_lost = rng.uniform(0.05, 0.15)

    def reset(self, robot: SimulatedRobot, row: int, rng: np.random.Generator) -> None:
        self._rng = rng.spawn(1)[0]
        self._last_targets = robot.start_targets.copy()

    def command(self, robot: SimulatedRobot, row: int, targets: np.ndarray) -> np.ndarray:
        if self._rng.random() >= self._share_lost:
            self._last_targets = targets.copy()
        return self._last_targets

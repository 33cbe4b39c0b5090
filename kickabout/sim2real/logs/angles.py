"""What a joint can do: mending the readings that it cannot have made, and refusing those in the wrong unit."""

import math

import numpy as np
from scipy.ndimage import median_filter

from kickabout.errors import InputError
from kickabout.sim2real.logs.joint_log import Run
from kickabout.sim2real.logs.table import LogTable
from kickabout.sim2real.tables.units import ANGLES, split_unit

_MAX_ANGLE_RAD = 7.0  # a full turn, with a margin
_BAD_READ_RAD_S = 20.0  # about three times a Nao's fastest joint
_WRAP_MARGIN_RAD = 1.0  # a jump this close to a full turn is the encoder's scale starting again
# Sweeps (rad) and speeds (rad/s) that no servo has together. A quadruped's knee reaches 30 rad/s, but within 2 rad.
_IMPOSSIBLE_MOTIONS = ((_MAX_ANGLE_RAD, 15.0), (math.pi, 45.0))
_ENOUGH_FRAMES = 30  # to judge a unit by


def mend(table: LogTable, rows: np.ndarray, ticks: np.ndarray, dt: float) -> tuple[Run, int]:
    """These rows without wraps and bad reads, and the number of bad reads."""
    joints = len(table.columns.joints)
    commands = table.radians[rows, :joints]
    angles = table.radians[rows, joints:]
    bad_reads = 0
    for joint in range(joints):
        command = commands[:, joint]
        turns = _turns(angles[:, joint])
        angle = angles[:, joint] + turns
        bad_reads += _repair_bad_reads(angle, ticks, dt)
        if bad_reads:  # one of them may have hidden a wrap
            hidden = _turns(angle)
            angle += hidden
            turns += hidden
        _check_range(table, joint, command, rows)
        _check_range(table, joints + joint, angle - turns, rows)
        _check_speed(table, joints + joint, angle - turns, ticks, dt)
        commands[:, joint], angles[:, joint] = _on_one_turn(command, angle)
    return Run(commands, angles), bad_reads


def check_units(table: LogTable, runs: list[Run]) -> None:
    """Catch angles in the wrong unit that are too small to be impossible one by one."""
    names = table.names
    joints = len(names) // 2
    if sum(map(len, runs)) <= _ENOUGH_FRAMES:
        return
    largest = 0.0
    for joint in range(joints):
        command = np.concatenate([run.commands[:, joint] for run in runs])
        angle = np.concatenate([run.angles[:, joint] for run in runs])
        largest = max(largest, np.abs(command).max(), np.abs(angle).max())
        # They move together, but one about 57 times as far.
        small, large = sorted([command.std(), angle.std()])
        if small > 2e-3 and large > 35 * small and np.corrcoef(command, angle)[0, 1] > 0.8:
            raise InputError(
                f"In {table.path}, {names[joint]} and {names[joints + joint]} differ {large / small:.0f}-fold "
                "in size; end the name of a column in _deg if it holds degrees and in _rad if radians."
            )
    if all(map(_is_in_degrees, names)) and 0 < math.degrees(largest) <= math.pi:
        raise InputError(
            f"No angle in {table.path} passes {math.degrees(largest):.2g}°, so its _deg columns seem to hold radians; "
            "end their names in _rad, after converting them if they do hold degrees."
        )


def _is_in_degrees(name: str) -> bool:
    return split_unit(name)[1] == "deg"


def _turns(values: np.ndarray) -> np.ndarray:
    """What to add to each value (rad), so that it does not jump where its scale wraps."""
    steps = np.diff(values, prepend=values[0])
    wraps = np.abs(np.abs(steps) - math.tau) < _WRAP_MARGIN_RAD
    if not wraps.any():
        return np.zeros(len(values))
    return -math.tau * np.cumsum(np.sign(steps) * wraps)


def _on_one_turn(command: np.ndarray, angle: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The command and the unwrapped angle, counted from the same zero."""
    # A command that jumps by a turn has wrapped only if the joint does not go the long way round after it.
    turns = _turns(command)
    if turns.any() and np.std(command + turns - angle) < np.std(command - angle):
        command = command + turns
    gap = float(np.mean(command - angle))
    whole_turns = math.tau * round(gap / math.tau)
    if whole_turns and abs(gap - whole_turns) < _WRAP_MARGIN_RAD:
        angle = angle + whole_turns
    return command, angle


def _repair_bad_reads(angle: np.ndarray, ticks: np.ndarray, dt: float) -> int:
    """Interpolate, in place, over up to three frames that jump away faster than the joint can move."""
    if len(angle) < 7:
        return 0
    steps = np.abs(np.diff(angle))
    limit = max(0.1, _BAD_READ_RAD_S * dt)
    if 3 * steps.max() <= limit:  # no angle can be that far from the median of its neighbours
        return 0
    limit = max(limit, 10 * np.quantile(steps, 0.75))
    bad = np.abs(angle - median_filter(angle, 7, mode="mirror")) > limit
    if bad.any():
        angle[bad] = np.interp(ticks[bad], ticks[~bad], angle[~bad])
    return int(bad.sum())


def _check_range(table: LogTable, column: int, values: np.ndarray, rows: np.ndarray) -> None:
    beyond = np.abs(values) > _MAX_ANGLE_RAD
    if not beyond.any():
        return
    name = table.names[column]
    row = beyond.argmax()
    written = values[row] / ANGLES[split_unit(name)[1]]
    way_out = "convert it to degrees" if _is_in_degrees(name) else "if it holds degrees, end its name in _deg"
    raise InputError(
        f"{table.path}, line {table.lines[rows[row]]}: {name} is {written:g}, more than a full turn; {way_out}."
    )


def _check_speed(table: LogTable, column: int, angle: np.ndarray, ticks: np.ndarray, dt: float) -> None:
    """Refuse degrees that pass for radians by their size, but not by their speed."""
    sweep = np.ptp(angle)
    if len(angle) <= _ENOUGH_FRAMES or sweep <= math.pi:
        return
    steps = np.abs(np.diff(angle + _turns(angle)))
    speed = np.quantile(steps / np.diff(ticks), 0.95) / dt
    if any(sweep > far and speed > fast for far, fast in _IMPOSSIBLE_MOTIONS):
        raise InputError(
            f"In {table.path}, {table.names[column]} sweeps {sweep / math.tau:.1f} turns at {speed:.0f} rad/s, "
            "which no servo does; if it holds degrees, end its name in _deg, and otherwise check the clock's unit."
        )

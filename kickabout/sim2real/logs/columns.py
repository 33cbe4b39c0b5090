"""What each column of a joint log holds, going by its name."""

import re
from dataclasses import dataclass
from pathlib import Path

from kickabout.errors import InputError
from kickabout.sim2real.tables.header import listed
from kickabout.sim2real.tables.units import TIMES, split_unit

EXPECTED = "columns named cmd_<joint>_rad and meas_<joint>_rad (or _deg)"
UNNAMED_JOINT = "joint"  # for a log with just cmd_rad and meas_rad

_ANGLE = re.compile(
    r"(?P<side>cmd|meas)[_ -](?:(?P<joint>.+)[_ -])?[(\[]?(?:rad(?:ians?)?|deg(?:rees?)?|°)[)\]]?", re.IGNORECASE
)
_CLOCK_STEM = re.compile(
    r"t|(?:(?:date|elapsed|epoch|unix|ros|sim)_?)?time(?:_?stamp)?|(?:header_)?stamp|elapsed|clock"
)
_COUNTERS = ("frame", "tick", "seq")
_SWITCH = r"(?:torque|motors?|servos?)_?(?:enabled?|on)|stiffness"


@dataclass(frozen=True)
class Columns:
    """Indices into the header."""

    joints: tuple[str, ...]
    commands: list[int]  # one for each joint
    angles: list[int]
    clock: int | None
    counter: int | None  # of frames
    run: int | None
    switches: list[int]  # each is zero while a motor is off


def is_known(name: str) -> bool:
    return bool(_ANGLE.fullmatch(name)) or _is_clock(name)


def match_columns(path: str | Path, names: list[str]) -> Columns:
    found: dict[tuple[str, str], int] = {}
    joints: dict[str, str] = {}  # from lower case to the first spelling
    for column, name in enumerate(names):
        if match := _ANGLE.fullmatch(name):
            joint = match["joint"] or UNNAMED_JOINT
            joints.setdefault(joint.lower(), joint)
            key = (match["side"].lower(), joint.lower())
        elif split_unit(name) in (("t", "s"), ("run", "")):
            key = split_unit(name)
        else:
            continue
        if key in found:
            raise InputError(f"{path} has two columns for one quantity, {names[found[key]]} and {name}; remove one.")
        found[key] = column
    if not joints:
        raise InputError(f"{path} has no {EXPECTED}, only {listed(names)}; name the columns that way.")
    for side, other in (("cmd", "meas"), ("meas", "cmd")):
        for joint in joints:
            if (side, joint) not in found:
                raise InputError(
                    f"{path} has {names[found[other, joint]]} but no {side} column to match it; "
                    "add that column, or remove this one."
                )
    # Of several clocks t_s is taken, or else the first that states its unit.
    clocks = [column for column, name in enumerate(names) if _is_clock(name)]
    first_clock = min(clocks, key=lambda column: not split_unit(names[column])[1], default=None)
    return Columns(
        joints=tuple(joints.values()),
        commands=[found["cmd", joint] for joint in joints],
        angles=[found["meas", joint] for joint in joints],
        clock=found.get(("t", "s"), first_clock),
        counter=next((column for column, name in enumerate(names) if name.lower() in _COUNTERS), None),
        run=found.get(("run", "")),
        switches=_switches(names, list(joints)),
    )


def _is_clock(name: str) -> bool:
    stem, unit = split_unit(name)
    if not stem:  # named for its unit alone, such as millis; but s may be anything
        return unit in TIMES and len(name) > 1
    return bool(_CLOCK_STEM.fullmatch(stem)) and (not unit or unit in TIMES)


def _switches(names: list[str], joints: list[str]) -> list[int]:
    """Columns such as torque_enable, for the whole robot or for one of the log's joints."""
    owners = {"", *(split_unit(joint)[0] for joint in joints)}
    switches = []
    for column, name in enumerate(names):
        owner, count = re.subn(_SWITCH, "", split_unit(name)[0])
        if count and owner.strip("_") in owners:
            switches.append(column)
    return switches

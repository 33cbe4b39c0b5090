"""Reads a robot's spec file, which holds what its URDF does not: motors, timing, sensors and poses."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from kickabout.assets.sources import depend_on, read_table
from kickabout.assets.urdf import read_urdf
from kickabout.errors import InputError, one_of, within
from kickabout.robot import Motor, Pad, RobotSpec

NUMBERS = {  # the least and the most that make sense
    "period_s": (0.001, 0.2),
    "frames": (1, 100),
    "substeps": (1, 100),
    "full_drive_error_rad": (0.001, 10),
    "encoder_step_rad": (1e-9, 0.1),
}
DEFAULTS = {"frames": 1, "self_collisions": []}
ENTRIES = (*NUMBERS, "delay_s", "sensors", "pads", "self_collisions", "motors", "poses")


@dataclass(frozen=True, eq=False)
class _SpecFromFile(RobotSpec):
    file: Path
    as_read: RobotSpec  # before any change that a program makes with `dataclasses.replace`


def _entries(spec: RobotSpec) -> dict[str, Any]:
    return {field.name: getattr(spec, field.name) for field in fields(RobotSpec)}


def read_robot(path: str | Path, urdf: str | Path | None = None) -> RobotSpec:
    """The robot takes the spec file's name. Its URDF is by default the one of that name beside it."""
    path = Path(path)
    given = DEFAULTS | read_table(path)
    for name in given:
        one_of(name, ENTRIES, f"entry in {path}:")
    if missing := [name for name in ENTRIES if not given.get(name) and name not in DEFAULTS]:
        raise InputError(f"{path} lacks {', '.join(missing)}.")
    for name, (low, high) in NUMBERS.items():
        within(given[name], low, high, f"{name} in {path}")
    try:
        spec = _spec(path, Path(urdf or path.with_suffix(".urdf")).resolve(), given)
    except (TypeError, AttributeError) as error:
        raise InputError(f"A list or table in {path} has the wrong form ({error}).") from error
    return _SpecFromFile(**_entries(spec), file=path.absolute(), as_read=deepcopy(spec))


def up_to_date(spec: RobotSpec) -> RobotSpec:
    """The robot as its files are now. A task's module reads them only once, when it is imported."""
    if not isinstance(spec, _SpecFromFile) or not depend_on(spec.file):  # a cluster's worker may lack the file
        return spec
    now = read_robot(spec.file, spec.as_read.urdf)
    entries = _merged(_entries(spec.as_read), _entries(spec), _entries(now))
    return spec if entries == _entries(spec) else replace(spec, **entries, as_read=deepcopy(now))


def _merged(as_read: Any, held: Any, now: Any) -> Any:
    """What the file says now, except where the program has put a value of its own. None stands for no entry."""
    if held == as_read:
        return now
    if not all(isinstance(each, Mapping) for each in (as_read, held, now)):
        return held
    entries = {name: _merged(as_read.get(name), held.get(name), now.get(name)) for name in {**held, **now}}
    return {name: value for name, value in entries.items() if value is not None}


def _spec(path: Path, urdf: Path, given: dict[str, Any]) -> RobotSpec:
    links = {link.name: link for link in read_urdf(urdf)}
    joints = {link.joint.name: link.joint for link in links.values() if link.joint and not link.joint.follows}
    for joint, line in given["motors"].items():
        one_of(joint, joints, f"joint in {path}:")
        for value in line:
            within(value, 1e-3, 1e4, f"Each of {joint}'s torques and speeds")
    motors = {name: Motor(joints[name].lower, joints[name].upper, *line) for name, line in given["motors"].items()}
    for name, pose in given["poses"].items():
        for joint, angle in pose.items():
            one_of(joint, motors, f"motor in the pose {name}:")
            within(
                angle, motors[joint].lower - 0.01, motors[joint].upper + 0.01, f"{joint} in the pose {name}, in rad,"
            )
    pads, pairs = tuple(Pad(*pad) for pad in given["pads"]), tuple(map(tuple, given["self_collisions"]))
    for link in (*(pad.link for pad in pads), *(name for pair in pairs for name in pair)):
        one_of(link, links, f"link in {path}:")
    for value in given["delay_s"]:
        within(value, 0, 1, f"delay_s in {path}")
    return RobotSpec(
        name=path.stem,
        urdf=urdf,
        motors=motors,
        period=given["period_s"],
        frames=int(given["frames"]),
        substeps=int(given["substeps"]),
        delay=(min(given["delay_s"]), max(given["delay_s"])),
        full_drive_error=given["full_drive_error_rad"],
        encoder_step=given["encoder_step_rad"],
        sensors=tuple(given["sensors"]),
        pads=pads,
        self_collisions=pairs,
        poses=given["poses"],
    )

"""Robot descriptions, motions and trained policies that ship with Kickabout."""

from functools import cache
from pathlib import Path

from kickabout.assets.urdf import read_urdf
from kickabout.errors import one_of
from kickabout.files import read_toml
from kickabout.robot import Motor, Pad, RobotSpec

ASSETS = Path(__file__).parent


@cache
def load_robot(name: str) -> RobotSpec:
    one_of(name, [path.stem for path in ASSETS.glob("*.urdf")], "robot")
    urdf = ASSETS / f"{name}.urdf"
    spec = read_toml(urdf.with_suffix(".toml"))
    joints = {link.joint.name: link.joint for link in read_urdf(urdf) if link.joint}
    return RobotSpec(
        name=name,
        urdf=urdf,
        motors={
            joint: Motor(joints[joint].lower, joints[joint].upper, *line) for joint, line in spec["motors"].items()
        },
        period=spec["period_s"],
        frames=spec["frames"],
        substeps=spec["substeps"],
        delay=tuple(spec["delay_s"]),
        full_drive_error=spec["full_drive_error_rad"],
        encoder_step=spec["encoder_step_rad"],
        sensors=tuple(spec["sensors"]),
        pads=tuple(Pad(*pad) for pad in spec["pads"]),
        self_collisions=tuple(map(tuple, spec["self_collisions"])),
        poses=spec["poses"],
    )

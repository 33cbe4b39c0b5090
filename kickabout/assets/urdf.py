"""Reads a URDF of primitives into the link tree that both engines and the kinematics are built from."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

Colour = tuple[float, ...]


def rotation(axis: np.ndarray, angle: float) -> np.ndarray:
    x, y, z = axis
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross


def frame(xyz: tuple[float, ...] | np.ndarray = (0, 0, 0), rpy: tuple[float, ...] = (0, 0, 0)) -> np.ndarray:
    """A 4 x 4 transform, in URDF's convention."""
    x, y, z = np.eye(3)
    result = np.eye(4)
    result[:3, :3] = rotation(z, rpy[2]) @ rotation(y, rpy[1]) @ rotation(x, rpy[0])
    result[:3, 3] = xyz
    return result


@dataclass(frozen=True, eq=False)
class Shape:
    kind: str  # box, sphere, cylinder or capsule; the last two lie along z
    size: tuple[float, ...]  # full edges, (radius,) or (radius, length)
    origin: np.ndarray
    colour: Colour = (0.8, 0.8, 0.8, 1.0)


@dataclass(frozen=True, eq=False)
class Joint:
    name: str
    axis: np.ndarray
    lower: float
    upper: float
    follows: str | None  # the joint whose motor turns this one too

    @property
    def motor(self) -> str:
        return self.follows or self.name


@dataclass(frozen=True, eq=False)
class Link:
    name: str
    parent: str | None
    origin: np.ndarray  # in the parent's frame, with the joint at zero
    joint: Joint | None  # None where the link is fixed to its parent
    mass: float
    centre: np.ndarray
    inertia: np.ndarray  # about the centre of mass, in the link's axes
    collisions: tuple[Shape, ...]
    visuals: tuple[Shape, ...]


def _numbers(element: ElementTree.Element | None, name: str, default: str = "0 0 0") -> tuple[float, ...]:
    return tuple(map(float, (default if element is None else element.get(name, default)).split()))


def _origin(element: ElementTree.Element | None) -> np.ndarray:
    origin = None if element is None else element.find("origin")
    return frame(_numbers(origin, "xyz"), _numbers(origin, "rpy"))


def _shape(element: ElementTree.Element, colours: dict[str, Colour]) -> Shape:
    (geometry,) = element.findall("geometry/*")
    size = sum((_numbers(geometry, name, "") for name in ("size", "radius", "length")), ())
    material = element.find("material")
    colour = Shape.colour if material is None else colours[material.attrib["name"]]
    return Shape(geometry.tag, size, _origin(element), colour)


def _joint(element: ElementTree.Element | None) -> Joint | None:
    if element is None or element.get("type") == "fixed":
        return None
    axis, limit, mimic = np.array(_numbers(element.find("axis"), "xyz")), *map(element.find, ("limit", "mimic"))
    return Joint(
        element.attrib["name"],
        axis / np.linalg.norm(axis),
        _numbers(limit, "lower")[0],
        _numbers(limit, "upper")[0],
        None if mimic is None else mimic.attrib["joint"],
    )


@cache
def read_urdf(path: Path) -> tuple[Link, ...]:
    """The links, depth first from the root: the order in which both engines number them."""
    robot = ElementTree.parse(path).getroot()
    colours = {m.attrib["name"]: _numbers(m.find("color"), "rgba") for m in robot.findall("material")}
    joints = {joint.findall("child")[0].attrib["link"]: joint for joint in robot.findall("joint")}
    links = []
    for element in robot.findall("link"):
        joint = joints.get(element.attrib["name"])
        moments = element.find("inertial/inertia")
        names = ("ixx", "ixy", "ixz", "ixy", "iyy", "iyz", "ixz", "iyz", "izz")
        inertia = np.reshape([_numbers(moments, name, "0") for name in names], (3, 3))
        inertial = _origin(element.find("inertial"))
        links.append(
            Link(
                name=element.attrib["name"],
                parent=None if joint is None else joint.findall("parent")[0].attrib["link"],
                origin=_origin(joint),
                joint=_joint(joint),
                mass=_numbers(element.find("inertial/mass"), "value", "0")[0],
                centre=inertial[:3, 3],
                inertia=inertial[:3, :3] @ inertia @ inertial[:3, :3].T,
                collisions=tuple(_shape(shape, colours) for shape in element.findall("collision")),
                visuals=tuple(_shape(shape, colours) for shape in element.findall("visual")),
            )
        )

    def below(parent: str | None) -> list[Link]:
        return [each for link in links if link.parent == parent for each in (link, *below(link.name))]

    return tuple(below(None))

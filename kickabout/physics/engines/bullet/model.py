"""One row of a batch: a PyBullet client, and the scene that is built in it."""

import math
import tempfile
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kickabout.geometry import TRANSLATION, Shape, frame
from kickabout.physics.engines.bullet.client import BASE, Client, bullet
from kickabout.physics.engines.bullet.rotors import add_rotors
from kickabout.physics.engines.bullet.urdf_text import quaternion_of
from kickabout.physics.scene import FLOOR_REACH, PLASTIC_GRIP, Scene
from kickabout.physics.skeleton import Skeleton
from kickabout.physics.softness import softness

SOLVER_ITERATIONS = 30  # at 20 a walking Nao's feet slip by a sixth of its speed
# PyBullet solves friction along x and y, and a sliding paw's force leans to the one along which its leg is heavier,
# by up to 45 degrees. Along the diagonals a leg is about equally heavy. A floor that is turned halfway there, and
# mirrors friction in its own x axis, moves both directions onto them.
FLOOR_TURN = math.pi / 8  # rad
MIRRORED = (1, -1, 1)
FLOOR_EDGE = 3 * FLOOR_REACH  # m; it reaches far enough however it is turned
# Against a box, a sole gets all four corners at once.
FLOOR = Shape("box", (FLOOR_EDGE, FLOOR_EDGE, 2), frame((0, 0, -1), (0, 0, FLOOR_TURN)))
GEAR_CORRECTION = 0.3  # share of the gap between two coupled joints that is closed in a timestep
GEAR_STRENGTH = 100  # Nm
URDF_FLAGS = (
    bullet.URDF_USE_INERTIA_FROM_FILE
    | bullet.URDF_USE_SELF_COLLISION
    | bullet.URDF_USE_SELF_COLLISION_INCLUDE_PARENT
    | bullet.URDF_USE_IMPLICIT_CYLINDER
    | bullet.URDF_IGNORE_VISUAL_SHAPES
)


def link_number(body: int) -> int:
    """PyBullet numbers a skeleton's bodies from `BASE`. A joint has its child's number."""
    return BASE + body


def joint_numbers(skeleton: Skeleton) -> dict[str, int]:
    return {body.joint.name: link_number(index) for index, body in enumerate(skeleton.bodies) if body.joint}


class Parts(NamedTuple):
    """The two bodies of one robot."""

    robot: int
    rotors: int


class Simulation:
    """PyBullet has one friction for each body, so each robot stands on a copy of the floor that only it touches.

    Bodies are always added in one order, which is the order of their contacts.
    """

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._connection = Client()
        self.client = self._connection.id
        self._floors: list[int] = []
        self._robots: dict[int, Parts] = {}  # by their index in the scene

    def clear(self) -> None:
        """Only a rebuilt world forgets its contact order; neither moving bodies nor restoreState does."""
        scene = self._scene
        bullet.resetSimulation(physicsClientId=self.client)
        bullet.setGravity(*scene.floor.gravity, physicsClientId=self.client)
        bullet.setPhysicsEngineParameter(
            fixedTimeStep=scene.timestep,
            numSolverIterations=SOLVER_ITERATIONS,
            deterministicOverlappingPairs=1,
            enableFileCaching=0,
            physicsClientId=self.client,
        )
        self._floors = [self._add_solid(FLOOR, scene.floor.grip) for _ in scene.players]
        for floor in self._floors:
            bullet.changeDynamics(floor, BASE, anisotropicFriction=MIRRORED, physicsClientId=self.client)
        for obstacle in scene.obstacles:
            self._add_solid(obstacle, PLASTIC_GRIP)
        self._robots = {}

    def _add_solid(self, shape: Shape, grip: float) -> int:
        if shape.kind == "box":
            size = {"halfExtents": np.array(shape.size) / 2}
        else:
            size = dict(zip(("radius", "height"), shape.size, strict=False))
        kind = getattr(bullet, f"GEOM_{shape.kind.upper()}")
        body = bullet.createMultiBody(
            baseCollisionShapeIndex=bullet.createCollisionShape(kind, **size, physicsClientId=self.client),
            basePosition=shape.origin[TRANSLATION],
            baseOrientation=quaternion_of(shape.origin),
            useMaximalCoordinates=True,
            physicsClientId=self.client,
        )
        bullet.changeDynamics(body, BASE, lateralFriction=grip, physicsClientId=self.client)
        return body

    def _keep_apart(self, body: int, link: int, other_body: int, other_link: int = BASE) -> None:
        bullet.setCollisionFilterPair(body, other_body, link, other_link, False, physicsClientId=self.client)

    def load_robot(self, index: int, skeleton: Skeleton, urdf: str, floor_grip: float, armature: np.ndarray) -> Parts:
        """The scene's robot with that index, in place of the one that is there."""
        if not self._floors:
            raise RuntimeError("A robot can be placed only in a row that has been reset.")
        for body in self._robots.get(index, ()):
            bullet.removeBody(body, physicsClientId=self.client)
        scene = self._scene
        floor = self._floors[index]
        bullet.changeDynamics(floor, BASE, lateralFriction=scene.floor.grip * floor_grip, physicsClientId=self.client)
        if not scene.patchy:  # or else the limbs carry the softness
            stiffness, damping = softness(scene.floor.sink_m, skeleton.mass, scene.timestep)
            bullet.changeDynamics(
                floor, BASE, contactStiffness=stiffness, contactDamping=damping, physicsClientId=self.client
            )

        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "robot.urdf")
            path.write_text(urdf, "utf-8")
            robot = bullet.loadURDF(str(path), flags=URDF_FLAGS, physicsClientId=self.client)
        bullet.changeDynamics(robot, BASE, linearDamping=0, angularDamping=0, physicsClientId=self.client)
        self._set_contacts(robot, skeleton, floor)
        self._couple_joints(robot, skeleton)
        rotors = add_rotors(self.client, robot, list(joint_numbers(skeleton).values()), armature)
        self._robots[index] = Parts(robot, rotors)
        return self._robots[index]

    def _set_contacts(self, robot: int, skeleton: Skeleton, own_floor: int) -> None:
        solids = [body for body in skeleton.bodies if body.collisions]
        links = {body.name: link_number(skeleton.index[body.name]) for body in solids}
        for body in solids:
            link = links[body.name]
            grip = skeleton.grip(body)
            bullet.changeDynamics(robot, link, lateralFriction=grip, physicsClientId=self.client)
            for floor in self._floors:
                if floor != own_floor or body.name not in skeleton.on_floor:
                    self._keep_apart(robot, link, floor)
        for first, second in combinations(links, 2):
            if (first, second) not in skeleton.self_collisions:
                self._keep_apart(robot, links[first], robot, links[second])

    def _couple_joints(self, robot: int, skeleton: Skeleton) -> None:
        numbers = joint_numbers(skeleton)
        for joint in skeleton.joints:
            if joint.follows:
                gear = bullet.createConstraint(
                    parentBodyUniqueId=robot,
                    parentLinkIndex=numbers[joint.follows],
                    childBodyUniqueId=robot,
                    childLinkIndex=numbers[joint.name],
                    jointType=bullet.JOINT_GEAR,
                    jointAxis=joint.axis,
                    parentFramePosition=(0, 0, 0),
                    childFramePosition=(0, 0, 0),
                    physicsClientId=self.client,
                )
                bullet.changeConstraint(
                    gear, gearRatio=-1, erp=GEAR_CORRECTION, maxForce=GEAR_STRENGTH, physicsClientId=self.client
                )

    def close(self) -> None:
        self._connection.close()

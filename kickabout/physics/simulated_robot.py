"""One robot of a world, in every row: its body in the engine, with its servos and sensors."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from kickabout.assets.urdf import link_frames
from kickabout.errors import InputError
from kickabout.geometry import TRANSLATION, X, Y, Z, rounded
from kickabout.physics.bodies import POSITION, SPIN, VELOCITY, BodyStates, at_rest
from kickabout.physics.engines.engine import Engine
from kickabout.physics.linkage import Linkages
from kickabout.physics.patches import Footing
from kickabout.physics.rotations import turned
from kickabout.physics.sensing import Sensing
from kickabout.physics.servos import Servos
from kickabout.physics.specimen import Specimen, nominal_specimen
from kickabout.physics.troubles import Trouble, TroubledSpecimen
from kickabout.physics.view import Figure
from kickabout.robot import Layout

DROP_HEIGHT = 0.05  # m, of the lowest pad's link before a robot has settled


@dataclass(frozen=True)
class Stance:
    """A robot at rest at the origin, facing along x."""

    base: np.ndarray
    angles: np.ndarray
    pads: np.ndarray


class SimulatedRobot:
    """Arrays have a row for each row of the world, and are kept current as it steps.

    `base` is the true state of the root link. `angles` and `speeds` are true too, and follow `skeleton.joints`.
    `targets` follows `player.joints`: write to it, and the servos go there from the next step on.
    """

    def __init__(
        self,
        engine: Engine,
        index: int,
        layout: Layout,
        ball: np.ndarray,
        linkages: Linkages | None,
        footing: Footing | None,
    ) -> None:
        """`index` is its place among the scene's players."""
        articulation = engine.articulations[index]
        self._articulation = articulation
        self._index = index
        self._linkages = linkages
        self._footing = footing
        self.skeleton = articulation.skeleton
        self.player = self.skeleton.player
        self.spec = self.player.robot
        self.nominal = nominal_specimen(self.spec)
        self.specimens: list[Specimen | None] = [None] * engine.size
        self._troubles: dict[int, tuple[Trouble, ...]] = {}  # by row, where it has any
        self.timestep = engine.scene.timestep

        self.base = articulation.base.view(BodyStates)
        self.angles = articulation.angles
        self.speeds = articulation.speeds
        self.pads = articulation.pads
        self.armature = articulation.armature
        self.torques = articulation.torques
        self.servos = Servos(articulation, engine.scene.timestep)
        self.targets = self.servos.targets
        self.sensing = Sensing(articulation, self.servos.state, layout, engine.scene, ball)
        self.sensors = self.sensing.sensors

        self.start_targets = self.spec.pose(self.player.pose, self.player.joints)
        self.start_from(self._hanging_stance())

    def _hanging_stance(self) -> Stance:
        """Exactly in its start pose, a little above the floor."""
        pose = self.spec.poses[self.player.pose]
        frames = link_frames(self.skeleton.bodies, pose)
        lowest = min(rounded(frames[pad.link])[TRANSLATION][Z] for pad in self.spec.pads)
        angles = np.array([pose.get(joint.motor, 0.0) for joint in self.skeleton.joints])
        return Stance(at_rest(0, 0, DROP_HEIGHT - lowest), angles, np.zeros(len(self.spec.pads)))

    def stance(self, row: int) -> Stance:
        """As it stands in this row, but stopped and moved to the origin."""
        base = self.base[row].copy()
        base[POSITION][[X, Y]] = 0
        base[VELOCITY] = 0
        base[SPIN] = 0
        return Stance(base, self.angles[row].copy(), self.pads[row].copy())

    def start_from(self, stance: Stance) -> None:
        """Begin every episode in this stance, at the place that the scene gives."""
        self._stance = stance
        self.start_base = self.standing_at(*self.player.place, self.player.heading)

    def standing_at(self, x: float, y: float, heading: float = 0.0) -> BodyStates:
        """A base for `place`: at rest in its start pose, `heading` radians anticlockwise from facing along x."""
        base = turned(self._stance.base, heading).view(BodyStates)
        base.position[[X, Y]] = (x, y)
        return base

    def embody(self, row: int, specimen: Specimen) -> None:
        if specimen is self.specimens[row] and specimen is not None:
            return
        self._check_fits(specimen)
        self.servos.embody(row, specimen)
        self._troubles.pop(row, None)
        if isinstance(specimen, TroubledSpecimen):
            self._troubles[row] = deepcopy(specimen.troubles)
            for trouble in self._troubles[row]:
                trouble.embody(self, row)
        self._articulation.embody(row, specimen)
        self.specimens[row] = specimen

    def _check_fits(self, specimen: Specimen) -> None:
        if not isinstance(specimen, Specimen):
            raise InputError(f"A function that is given as the specimen must return a Specimen, not {specimen!r}.")
        has_the_motors = np.shape(specimen.strength) == self.nominal.strength.shape
        has_the_links = np.shape(specimen.mass_scale) == self.nominal.mass_scale.shape
        if not (has_the_motors and has_the_links):
            raise InputError(f"This specimen is of another robot than {self.spec.name}.")

    def place(self, row: int, specimen: Specimen, rng: np.random.Generator, base: np.ndarray | None = None) -> None:
        """Start this robot afresh as `specimen`, in a row that has been reset. The rest of the row is left alone."""
        self.embody(row, specimen)
        self.base[row] = self.start_base if base is None else base
        self.angles[row] = self._stance.angles
        self.speeds[row] = 0
        self.pads[row] = self._stance.pads
        self._articulation.place(row)
        if self._linkages:
            self._linkages.place(row, self._index)
        if self._footing:
            self._footing.reset(row, specimen.floor_grip)
        self.servos.reset(row, self.start_targets)
        self.sensing.reset(row, specimen, rng)
        for trouble in self._troubles.get(row, ()):
            trouble.reset(self, row, rng)
        self.sense(np.array([row], np.int32))

    def _troubles_in(self, rows: np.ndarray) -> Iterator[tuple[int, Trouble]]:
        for row in rows.tolist():
            for trouble in self._troubles.get(row, ()):
                yield row, trouble

    def command(self, rows: np.ndarray, targets: np.ndarray) -> None:
        """Once in each control period."""
        if self._troubles:
            targets = targets.copy()
            for row, trouble in self._troubles_in(rows):
                targets[row] = trouble.command(self, row, targets[row])
        self.servos.command(rows, targets)

    def drive(self, rows: np.ndarray) -> None:
        """Set the joints' torques for the next timestep."""
        if not self._troubles:
            self.servos.drive(rows)
            return
        for row, trouble in self._troubles_in(rows):
            trouble.before_servos(self, row)
        self.servos.drive(rows)
        for row, trouble in self._troubles_in(rows):
            trouble.after_servos(self, row)

    def sense(self, rows: np.ndarray) -> None:
        self.sensing.read(rows)
        if self._troubles:
            for row, trouble in self._troubles_in(rows):
                trouble.sense(self, row)

    def push(self, row: int, change: np.ndarray) -> None:
        """Add to the whole robot's velocity, in m/s in the world's frame."""
        self._articulation.push(row, change)

    def pose(self, row: int) -> dict[str, float]:
        """The true angle of every motor, welded ones included."""
        pose = dict(self.spec.poses[self.player.pose])
        for joint, angle in zip(self.skeleton.joints, self.angles[row].tolist(), strict=True):
            pose[joint.name] = angle
        return pose

    def figure(self, row: int) -> Figure:
        return Figure(self.base[row].copy(), self.pose(row))

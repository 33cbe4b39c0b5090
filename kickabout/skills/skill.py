"""A skill maps sensors to joint targets, or to a choice of move, for a batch of robots."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import ClassVar, Self

import numpy as np

from kickabout.models.network import Network
from kickabout.robot import Sensors
from kickabout.skills.ranges import Range

MARKING_TIME = 1.5  # s that a commanded walk is told to stay in place before it stops


class Skill(ABC):
    """Subclasses are dataclasses of arrays whose first axis is 1, or one entry for each row of the batch."""

    __dataclass_fields__: ClassVar[dict]
    kind: ClassVar[str]  # its name in policy files
    memory: ClassVar[int] = 0  # numbers that it carries between steps, all zero at the start
    ignored: ClassVar[tuple[str, ...]] = ()  # channels of its interface that it makes no use of

    @abstractmethod
    def act(self, sensors: Sensors, state: np.ndarray) -> np.ndarray:
        """Joint targets (batch, joints) or moves (batch,). Updates `state`, (batch, memory), in place."""

    def input_ranges(self) -> dict[str, Range]:
        """What it was made for, by channel, where that is less than the channel can hold."""
        return {}

    def brake(self, sensors: Sensors, state: np.ndarray, seconds: float) -> np.ndarray | None:
        """Takes the place of `act` on a robot that was told to stop `seconds` ago. None when it has slowed enough."""
        if "command" not in sensors.layout.slices or seconds > MARKING_TIME:
            return None
        sensors["command"][:] = 0
        return self.act(sensors, state)

    def way_to_stand(self, state: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Targets, (periods, joints), that bring one robot to a stand with no sensors, from its last `targets` on.

        A watchdog plays them if the controller falls silent. There are none where it is safe to freeze.
        """
        return np.empty((0, len(targets)))

    def arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(**{field.name: np.asarray(arrays[field.name], float) for field in fields(cls)})

    def take(self, rows: np.ndarray) -> Self:
        """These members of a population."""
        return replace(self, **{name: a if len(a) == 1 else a[rows] for name, a in self.arrays().items()})


@dataclass(frozen=True, eq=False)
class NetworkSkill(Skill):
    """One network serves every row of a batch."""

    network: Network

    def arrays(self) -> dict[str, np.ndarray]:
        return self.network.arrays()

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(Network.from_arrays(arrays))

    def take(self, rows: np.ndarray) -> Self:
        return self


class GreedyMove(NetworkSkill):
    """Takes the move that a Q-network values most."""

    kind = "q-network"

    def act(self, sensors: Sensors, state: np.ndarray) -> np.ndarray:
        return self.network(sensors.values).argmax(axis=1)

"""A skill maps sensors to joint targets, or to a choice of move, for a batch of robots."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import ClassVar, Self

import numpy as np

from kickabout.models.network import Network
from kickabout.robot import Sensors


class Skill(ABC):
    """Subclasses are dataclasses of arrays whose first axis is 1, or one entry for each row of the batch."""

    __dataclass_fields__: ClassVar[dict]
    kind: ClassVar[str]  # its name in policy files
    memory: ClassVar[int] = 0  # numbers that it carries between steps, all zero at the start

    @abstractmethod
    def act(self, sensors: Sensors, state: np.ndarray) -> np.ndarray:
        """Joint targets (batch, joints) or moves (batch,). Updates `state`, (batch, memory), in place."""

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

"""A skill together with the interface that it was made for, and its file."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from kickabout.errors import InputError, one_of
from kickabout.files import save_archive
from kickabout.robot import Sensors
from kickabout.skills.interface import Interface
from kickabout.skills.ranges import Range
from kickabout.skills.skill import Skill


@dataclass(frozen=True)
class Policy:
    env: str  # the id of the env that it is scored in by default
    interface: Interface
    skill: Skill
    options: Mapping[str, Any] = field(default_factory=dict)  # of that env, where they shape the interface
    may_fall: bool = False  # a fall is intended, so a robot's safety layer does not stop for it
    ranges: Mapping[str, Range] = field(default_factory=dict)  # of inputs, in place of what its skill states

    def __post_init__(self) -> None:
        sizes = {channel.name: channel.size for channel in self.interface.layout.channels}
        for name, stated in self.ranges.items():
            one_of(name, sizes, "channel for a range:")
            if len(stated.low) != sizes[name]:
                raise InputError(f"The range of {name} must cover {sizes[name]} number(s), not {len(stated.low)}.")

    def input_ranges(self) -> dict[str, Range]:
        """What it was made for, by channel, where that is less than the channel can hold. A robot gets no more."""
        stated = self.skill.input_ranges() | dict(self.ranges)
        return {name: each for name, each in stated.items() if name in self.interface.layout.slices}

    def predict(
        self,
        observation: np.ndarray,
        state: tuple[np.ndarray, ...] | None = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = True,
    ) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
        """SB3's signature, for one observation or a batch. Pass the returned state to the next call."""
        values, layout = np.asarray(observation, np.float32), self.interface.layout
        if values.ndim not in (1, 2) or values.shape[-1] != layout.size:
            raise InputError(f"This {self.env} policy observes {layout.size} numbers, not shape {values.shape}.")
        batch = values.reshape(-1, layout.size)
        memory = np.zeros((len(batch), self.skill.memory)) if state is None else np.array(state[0], float)
        if memory.shape != (len(batch), self.skill.memory):
            raise InputError("The state comes from another policy or another batch size; pass state=None.")
        if episode_start is not None:
            memory[np.asarray(episode_start, bool).reshape(len(batch))] = 0
        actions = self.skill.act(Sensors(layout, batch), memory)
        if not self.interface.moves:
            actions = self.interface.to_actions(actions)
        return actions if values.ndim == 2 else actions[0], (memory,)

    def using(self, skill: Skill) -> "Policy":
        return replace(self, skill=skill)

    def check_fits(self, interface: Interface, where: str) -> None:
        if interface != self.interface:
            raise InputError(f"This policy was made for {self.env}, whose sensors or joints differ from {where}'s.")

    def save(self, path: str | Path) -> None:
        meta = {
            "env": self.env,
            "options": dict(self.options),
            "skill": self.skill.kind,
            "may_fall": self.may_fall,
            "ranges": {name: asdict(each) for name, each in self.input_ranges().items()},
            **self.interface.describe(),
        }
        save_archive(path, "policy", meta, self.skill.arrays())

"""A set of specimens that stands for what is known of one robot."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kickabout.physics.specimen import Specimen
from kickabout.sim2real.grounding.traits import Traits


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Pass it to an env as `specimen`: each episode draws one member."""

    traits: Traits
    scores: np.ndarray  # (members, traits.size)

    def __call__(self, rng: np.random.Generator) -> Specimen:
        return self.traits.specimen(self.scores[rng.integers(len(self.scores))])

    @cached_property
    def members(self) -> tuple[Specimen, ...]:
        return tuple(self.traits.specimen(each) for each in self.scores)

    def mean(self) -> Specimen:
        return self.traits.specimen(self.scores.mean(axis=0))

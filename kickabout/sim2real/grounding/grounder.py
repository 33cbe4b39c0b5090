"""The ways to make a simulator act like one robot. They work on any env that takes joint targets."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from kickabout.envs.core.command_filters import in_series
from kickabout.envs.rollouts import Setting, Workers
from kickabout.errors import one_of
from kickabout.models.joint_model import JointModel
from kickabout.models.joint_model.arx import Arx
from kickabout.models.joint_model.m5p import ModelTrees
from kickabout.seeds import training_seeds
from kickabout.sim2real.grounding.ensemble import Ensemble
from kickabout.sim2real.grounding.evidence import Evidence
from kickabout.sim2real.grounding.simulated_trials import record_simulation
from kickabout.sim2real.grounding.specimen_fit import MEMBERS, Check, SpecimenFit, with_responses
from kickabout.sim2real.grounding.traits import Traits
from kickabout.sim2real.joint_fit import fit_joint_model
from kickabout.sim2real.transforms import Transform
from kickabout.sim2real.trials import Recording, joint_log
from kickabout.skills.interface import Interface
from kickabout.skills.policy import Policy

# Each method, and the kind of joint model that it fits unless told otherwise.
METHODS = {
    "fit-randomise": "arx",
    "fit": "arx",
    "gat": "arx",
    "stochastic-gat": "arx",
    "blend": "m5p",
    "randomise": None,
    "none": None,
}
DECIMALS = 7  # of a linear model's weights
PASSES = 4  # of the fit over one batch of recordings, since a regression from far off gets only part of the way
RECENT_CHECKS = 3  # by which a fit is trusted or not


@dataclass
class Grounder:
    """Keeps what every trial so far has shown, so that each new one refines it."""

    method: str
    base: Setting  # ungrounded; its episodes last as long as the robot's explorations
    rng: np.random.Generator
    workers: Workers
    model_kind: str | None = None
    members: int = MEMBERS
    checks: list[Check] = field(default_factory=list)  # of a fit, on each trial before it was taken in
    _upright: list[Evidence] = field(default_factory=list)
    _simulated: list[Recording] = field(default_factory=list)  # the same trials, for GAT
    _fit: SpecimenFit | None = None
    _transform: Transform | None = None

    def __post_init__(self) -> None:
        one_of(self.method, METHODS, "grounding method")

    @property
    def explores(self) -> bool:
        return METHODS[self.method] is not None

    @property
    def ensemble(self) -> Ensemble | None:
        return self._fit.ensemble if self._fit else None

    @property
    def is_trusted(self) -> bool:
        """Whether the fit has foreseen the latest trials better than the ungrounded simulator did."""
        recent = self.checks[-RECENT_CHECKS:]
        return sum(check.grounded for check in recent) <= sum(check.ungrounded for check in recent)

    @property
    def setting(self) -> Setting:
        """The simulator as it is now grounded."""
        if self._transform:
            return replace(self.base, command_filter=in_series(self._transform, self.base.command_filter))
        randomises = self.method in ("randomise", "fit-randomise")
        if self.ensemble and self.is_trusted:
            return replace(with_responses(self.base), specimen=self.ensemble if randomises else self.ensemble.mean())
        return replace(self.base, specimen="random") if randomises else self.base

    def ground(self, policy: Policy, recordings: Sequence[Recording]) -> Setting:
        """`recordings` are the robot's under `policy`. With none, the grounding stays as it was."""
        if recordings and self._fits_specimens:
            for number in range(PASSES):
                share = recordings[number % len(recordings) :: PASSES]
                is_new = number < len(recordings)
                self._refit(Evidence(policy, tuple(share)), is_new)
        elif recordings:
            self.learn(Evidence(policy, tuple(recordings)))
        return self.setting

    def learn(self, evidence: Evidence) -> None:
        if self._fits_specimens:
            self._refit(evidence, is_new=True)
        elif self.explores and not evidence.fell:  # a fall would mislead a joint model
            self._upright.append(evidence)
            self._transform = self._new_transform(evidence)

    def most_telling(self, explorers: Sequence[Policy]) -> Policy:
        """The first, unless there is a fit whose doubts another would settle better."""
        return self._fit.most_telling(explorers) if self._fit else explorers[0]

    def joint_model(self) -> JointModel | None:
        """Of the robot, from all its trials without a fall."""
        return self._robots_model() if self._upright else None

    def _robots_model(self) -> JointModel:
        recordings = [recording for evidence in self._upright for recording in evidence.recordings]
        return self._joint_model(self._upright[0].policy.interface, recordings)

    def _joint_model(self, interface: Interface, recordings: Sequence[Recording]) -> JointModel:
        """A linear model loses its last bits, which differ between processors, before physics can magnify them."""
        spec = self.base.robot()
        log = joint_log(interface, [each.as_sent(interface, spec) for each in recordings])
        model = fit_joint_model(log, self.model_kind or METHODS[self.method] or "arx")
        if isinstance(model, Arx | ModelTrees):
            return replace(model, weights=model.weights.round(DECIMALS), spread=model.spread.round(DECIMALS))
        return model

    @property
    def _fits_specimens(self) -> bool:
        return self.method in ("fit", "fit-randomise")

    def _refit(self, evidence: Evidence, is_new: bool) -> None:
        is_first = self._fit is None
        if self._fit is None:
            traits = Traits(self.base.robot(), evidence.policy.interface.joints)
            unknown = Ensemble(traits, traits.draw(self.rng, self.members))
            self._fit = SpecimenFit(unknown, self.base, self.rng, self.workers)
        check = self._fit.update(evidence)
        if is_new and check and not is_first:
            self.checks.append(check)
        if is_new and not evidence.fell:
            self._upright.append(evidence)

    def _new_transform(self, latest: Evidence) -> Transform:
        robot = self._robots_model()
        if self.method == "blend":
            return Transform(robot)
        seeds = training_seeds(self.rng, len(latest.recordings)).tolist()
        self._simulated += record_simulation(latest.repeated_in(self.base), latest.policy, seeds)
        simulator = self._joint_model(latest.policy.interface, self._simulated)
        return Transform(robot, simulator, stochastic=self.method != "gat")

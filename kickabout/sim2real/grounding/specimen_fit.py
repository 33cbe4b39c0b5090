"""Finds the specimens that behave as a robot did, by an ensemble Kalman filter.

Every member repeats the robot's trial. A regression from the members' signatures to their traits then moves each one
by the difference between the robot's signature and its own. What the trials cannot tell apart stays spread out, which
is the right amount of randomisation about the fit.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kickabout.envs.core.command_filters import in_series
from kickabout.envs.rollouts import Setting, Workers
from kickabout.seeds import training_seeds
from kickabout.sim2real.grounding.ensemble import Ensemble
from kickabout.sim2real.grounding.evidence import Evidence
from kickabout.sim2real.grounding.regression import regress, surprise
from kickabout.sim2real.grounding.response import JointResponse
from kickabout.sim2real.grounding.signature import TINY, WHOLE_BODY, Signature
from kickabout.sim2real.grounding.simulated_trials import Repeat, record_simulation, repeat_trial
from kickabout.sim2real.grounding.traits import DECIMALS
from kickabout.skills.policy import Policy

MEMBERS = 256
# Of a member's scores before each trial; the rest is drawn afresh. What no member can do would otherwise count again
# in every trial, and drive the fit to extremes of which it was ever surer.
KEPT = 0.96
JITTER = 0.08  # on each score, to part members that have been drawn twice
MISMATCH = 0.05  # the weight of a member that fell where the robot did not, or the reverse
LEAST_USABLE = 1 / 3  # share of the members that must last long enough to have a signature
OUTCOME_NOISE = 0.03  # of a measured speed or distance, as a share of it
OUTCOME_WEIGHT = 9  # numbers of a signature that it counts for
CHECKING_EPISODES = 4  # of the ungrounded simulator
SCOUTS = 96  # members that try an exploration before it is chosen
SAFE_SHARE = 0.02  # of them, that may fall in it beyond those that fall in the plainest one


class Check(NamedTuple):
    """Errors in the joints' motion, in rad, on trials that the fit had not yet seen."""

    ungrounded: float
    grounded: float


def _fell(repeats: Sequence[Repeat]) -> np.ndarray:
    return np.array([repeat.summary.get("fell", False) for repeat in repeats], bool)


def _usable(repeats: Sequence[Repeat]) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the members that have a signature, and those signatures."""
    indices = np.flatnonzero([repeat.signature is not None for repeat in repeats])
    return indices, np.array([repeats[i].signature for i in indices.tolist()])


def _redrawn(agree: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Indices of members, mostly of those whose outcome agrees with the robot's. Each is drawn as often as is due."""
    weights = np.where(agree, 1.0, MISMATCH)
    marks = (np.arange(count) + rng.random()) / count
    return np.searchsorted(np.cumsum(weights) / weights.sum(), marks).clip(max=len(agree) - 1)


def with_responses(base: Setting) -> Setting:
    """The simulator in which a fitted specimen has its joint response too."""
    return replace(base, command_filter=in_series(JointResponse, base.command_filter))


@dataclass
class SpecimenFit:
    ensemble: Ensemble
    base: Setting  # ungrounded
    rng: np.random.Generator
    workers: Workers

    def update(self, evidence: Evidence) -> Check | None:
        """Takes in some trials. Gives how well they were foreseen, if they were long enough to tell."""
        count = len(self.ensemble.scores)
        prior = self._loosened()
        base = evidence.repeated_in(self.base)
        signature = evidence.signature(prior.traits.spec)
        repeats = self._repeat(prior, base, evidence.policy, signature)
        scores = prior.scores
        fell = _fell(repeats)

        check = None
        usable, signatures = _usable(repeats)
        if signature and len(usable) >= LEAST_USABLE * count:
            robots = np.mean([signature(each) for each in evidence.recordings], axis=0)
            check = self._check(base, evidence.policy, signature, signatures, robots)
            joints = signature.joints(evidence.recordings[0])
            if evidence.outcome:
                outcomes = self._outcomes([repeats[i] for i in usable], evidence.outcome.measure)
                signatures = np.hstack([signatures, outcomes[:, None].repeat(OUTCOME_WEIGHT, axis=1)])
                robots = np.append(robots, [evidence.outcome.value] * OUTCOME_WEIGHT)
                joints = np.append(joints, [WHOLE_BODY] * OUTCOME_WEIGHT)
            scores = self._moved(scores[usable], signatures, robots, joints)
            fell = fell[usable]

        scores = scores[_redrawn(fell == evidence.fell, count, self.rng)]
        scores = scores + JITTER * self.rng.standard_normal(scores.shape)
        self.ensemble = replace(prior, scores=scores.round(DECIMALS))
        return check

    def most_telling(self, explorers: Sequence[Policy]) -> Policy:
        """The one that would narrow the ensemble most, of those that are about as safe as the first."""
        scouts = replace(self.ensemble, scores=self.ensemble.scores[:SCOUTS])
        risks, gains = np.transpose([self._scout(scouts, explorer) for explorer in explorers])
        is_safe = risks <= risks[0] + SAFE_SHARE
        return explorers[int(np.where(is_safe, gains, -np.inf).argmax())]

    def _scout(self, scouts: Ensemble, explorer: Policy) -> tuple[float, float]:
        """The share of them that fall, and the information that the explorer's log would give, in nats."""
        (example,) = record_simulation(self.base, explorer, training_seeds(self.rng, 1).tolist())
        signature = Evidence(explorer, (example,)).signature(scouts.traits.spec)
        repeats = self._repeat(scouts, self.base, explorer, signature)
        risk = float(_fell(repeats).mean())
        usable, signatures = _usable(repeats)
        if not signature or len(usable) < LEAST_USABLE * len(repeats):
            return risk, 0.0
        scores = scouts.scores[usable]
        _, residuals = regress(scouts.traits, scores, signatures, signatures[0], signature.joints(example))
        narrowing = (scores.std(axis=0) + TINY) / (residuals.std(axis=0) + TINY)
        return risk, round(float(np.log(narrowing).sum()), DECIMALS)

    def _loosened(self) -> Ensemble:
        scores = self.ensemble.scores
        fresh = self.ensemble.traits.draw(self.rng, len(scores))
        return replace(self.ensemble, scores=KEPT * scores + math.sqrt(1 - KEPT**2) * fresh)

    def _repeat(self, ensemble: Ensemble, base: Setting, policy: Policy, signature: Signature | None) -> list[Repeat]:
        seeds = training_seeds(self.rng, len(ensemble.scores))
        return repeat_trial(with_responses(base), policy, signature, ensemble.members, seeds, self.workers)

    def _check(
        self, base: Setting, policy: Policy, signature: Signature, members: np.ndarray, robots: np.ndarray
    ) -> Check | None:
        seeds = training_seeds(self.rng, CHECKING_EPISODES)
        _, ungrounded = _usable(repeat_trial(base, policy, signature, None, seeds, self.workers))
        if not len(ungrounded):
            return None
        return Check(*(signature.joint_error(np.mean(each, axis=0), robots) for each in (ungrounded, members)))

    def _outcomes(self, repeats: Sequence[Repeat], measure: str) -> np.ndarray:
        """As a person would measure them. A fall is evidence of another kind, so it counts here as a usual outcome."""
        outcomes = np.array([repeat.summary[measure] for repeat in repeats])
        outcomes[_fell(repeats)] = np.median(outcomes)
        return outcomes * (1 + OUTCOME_NOISE * self.rng.standard_normal(len(outcomes)))

    def _moved(self, scores: np.ndarray, signatures: np.ndarray, robots: np.ndarray, joints: np.ndarray) -> np.ndarray:
        """Only part of the way if no member is like the robot, since the regression then reaches beyond its data."""
        centre, residuals = regress(self.ensemble.traits, scores, signatures, robots, joints)
        share = 1 / max(surprise(signatures, robots), 1)
        return scores + share * (centre + residuals - scores)

"""What some trials of one policy say about a robot."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kickabout.envs.rollouts import Setting
from kickabout.robot_spec import RobotSpec
from kickabout.sim2real.grounding.signature import FEWEST_FRAMES, Signature
from kickabout.sim2real.trials import Recording, Trial
from kickabout.skills.policy import Policy

TOPPLING = 0.36  # s at the end of a fall's log, in which the robot is past saving
LONGEST_LOOK = 6.0  # s of a log that its signature covers


class Outcome(NamedTuple):
    measure: str  # its name in the task's summary
    value: float  # by stopwatch or tape measure


@dataclass(frozen=True, eq=False)
class Evidence:
    policy: Policy
    recordings: tuple[Recording, ...]
    fell: bool = False
    outcome: Outcome | None = None
    seconds: float | None = None  # of the longest trial

    @classmethod
    def of(cls, policy: Policy, trials: Sequence[Trial], measure: str | None = None) -> Evidence:
        """`measure` is what the trials' values are, if they were scored."""
        upright = [trial for trial in trials if not trial.fell]
        fell = len(upright) < len(trials)
        seconds = max(trial.seconds for trial in trials)
        if upright:
            outcome = Outcome(measure, float(np.mean([trial.value for trial in upright]))) if measure else None
            return cls(policy, tuple(trial.recording for trial in upright), fell, outcome, seconds)
        kept = slice(-round(TOPPLING / policy.interface.dt))
        recordings = tuple(Recording(each.recording.readings[kept], each.recording.targets[kept]) for each in trials)
        return cls(policy, recordings, fell, None, seconds)

    def repeated_in(self, base: Setting) -> Setting:
        """With episodes as long as the trials, where their length is an option."""
        if self.seconds is None or "seconds" not in base.options:
            return base
        return replace(base, options={**base.options, "seconds": math.ceil(self.seconds)})

    def signature(self, spec: RobotSpec) -> Signature | None:
        """None if a log is too short to have one."""
        interface = self.policy.interface
        frames = min(round(LONGEST_LOOK / interface.dt), *(len(each.targets) for each in self.recordings))
        return Signature.like(interface, spec, self.recordings[0], frames) if frames >= FEWEST_FRAMES else None

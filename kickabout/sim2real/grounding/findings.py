"""What a fit has learned of a robot, in plain words."""

import re

import numpy as np

from kickabout.sim2real.grounding.ensemble import Ensemble

UNUSUAL = 1.0  # a score beyond the specimens' ranges
SURE = 0.9  # share of the members that must agree
SIDES = {"L": "left", "R": "right"}

# For a low score and for a high one. None is where that is no trouble.
OF_A_JOINT = {
    "strength": ("{joint} is weak", None),
    "backlash": (None, "{joint} has much play"),
    "friction": (None, "{joint} is sticky"),
    "encoder_offset": ("{joint} reads too low an angle", "{joint} reads too high an angle"),
}
OF_ALL_JOINTS = {
    "strength": ("the joints give under load", None),
    "backlash": (None, "the gears have much play"),
    "friction": (None, "the joints are sticky"),
}
OF_THE_ROBOT = {  # by the trait and the index in it
    ("delay", 0): (None, "its commands or its sensors come late"),
    ("gain", 0): ("the servos are soft", "the servos are stiff"),
    ("top_speed", 0): ("the motors are slow", None),
    ("torso_mass", 0): (None, "the torso is heavy"),
    ("torso_shift", 0): ("its weight is towards the back", "its weight is towards the front"),
    ("torso_shift", 1): ("its weight is to the right", "its weight is to the left"),
    ("floor_grip", 0): ("the soles slip", "the soles grip hard"),
    ("tilt_offset", 0): ("the IMU is askew in roll",) * 2,
    ("tilt_offset", 1): ("the IMU is askew in pitch",) * 2,
}


def joint_in_words(name: str) -> str:
    """LKneePitch is the left knee pitch joint. A name of another pattern is left as it is."""
    side, *words = re.split(r"(?<=[A-Za-z])(?=[A-Z][a-z])", name)
    if side in SIDES and words and name.isalpha():
        return f"the {SIDES[side]} {' '.join(words).lower()} joint"
    return f"the joint {name}"


def _said(scores: np.ndarray, words: tuple[str | None, ...]) -> list[str]:
    """`scores` has one for each member."""
    low, high = words
    if low and np.mean(scores < -UNUSUAL) >= SURE:
        return [low]
    if high and np.mean(scores > UNUSUAL) >= SURE:
        return [high]
    return []


def findings(ensemble: Ensemble) -> list[str]:
    """Where it differs from the usual robots of its make, as far as its trials have made sure."""
    traits = ensemble.traits
    found = []
    for name, words in OF_A_JOINT.items():
        scores = ensemble.scores[:, traits.columns[name]]
        if name in OF_ALL_JOINTS:
            common = np.median(scores, axis=1)
            found += _said(common, OF_ALL_JOINTS[name])
            scores = scores - common[:, None]
        for joint, own in zip(traits.joints, scores.T, strict=True):
            found += [each.format(joint=joint_in_words(joint)) for each in _said(own, words)]
    for (name, index), phrases in OF_THE_ROBOT.items():
        found += _said(ensemble.scores[:, traits.columns[name].start + index], phrases)
    return found

"""Targets that keep within a joint's range and its motor's speed."""

import numpy as np

from kickabout.compiled import kernel


@kernel
def paced(wanted: np.ndarray, last: np.ndarray, stride: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """The nearest frames to `wanted`, (periods, joints), that may follow `last`. `stride` is in rad a period."""
    frames = np.empty(wanted.shape)
    for joint in range(wanted.shape[1]):
        angle = last[joint]
        for period in range(len(wanted)):
            angle = min(max(wanted[period, joint], angle - stride[joint]), angle + stride[joint])
            angle = min(max(angle, lower[joint]), upper[joint])
            frames[period, joint] = angle
    return frames

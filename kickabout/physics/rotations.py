"""Quaternion (x, y, z, w) arithmetic."""

import math

import numpy as np

from kickabout.compiled import kernel


@kernel
def rotate(q: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
    """A vector in a body's frame, in the world's."""
    a, b, c = 2 * (q[1] * z - q[2] * y), 2 * (q[2] * x - q[0] * z), 2 * (q[0] * y - q[1] * x)
    return (
        x + q[3] * a + q[1] * c - q[2] * b,
        y + q[3] * b + q[2] * a - q[0] * c,
        z + q[3] * c + q[0] * b - q[1] * a,
    )


@kernel
def unrotate(q: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
    """A vector in the world's frame, in a body's."""
    return rotate((q[0], q[1], q[2], -q[3]), x, y, z)  # type: ignore[arg-type]


def turned(state: np.ndarray, angle: float) -> np.ndarray:
    """A resting body's state, turned about the vertical through the origin."""
    cos, sin, (x, y, z, w) = math.cos(angle / 2), math.sin(angle / 2), state[3:7]
    result = state.copy()
    result[:3] = rotate(np.array([0, 0, sin, cos]), *state[:3])
    result[3:7] = cos * x - sin * y, cos * y + sin * x, cos * z + sin * w, cos * w - sin * z
    return result


def uprightness(quaternions: np.ndarray) -> np.ndarray:
    """The cosine of each body's tilt from the vertical."""
    return 1 - 2 * (quaternions[..., 0] ** 2 + quaternions[..., 1] ** 2)

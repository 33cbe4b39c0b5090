"""A random stream for each row of a batch, so that a row's noise does not depend on its neighbours."""

import numpy as np

from kickabout.compiled import kernel


@kernel
def _bits(streams: np.ndarray, row: int) -> np.uint64:
    """SplitMix64."""
    streams[row] += np.uint64(0x9E3779B97F4A7C15)
    bits = streams[row]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def uniform(streams: np.ndarray, row: int) -> float:
    return float(_bits(streams, row) >> np.uint64(11)) / 2.0**53


@kernel
def normal(streams: np.ndarray, row: int) -> float:
    """Nearly standard normal: the sum of four 16-bit uniforms."""
    bits, total = _bits(streams, row), 0.0
    for shift in range(0, 64, 16):
        total += float((bits >> np.uint64(shift)) & np.uint64(0xFFFF))
    return (total / 65535 - 2) * 3**0.5


@kernel
def normals(streams: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """(batch, count) draws. Rows that are not listed get zeros and keep their place in the stream."""
    draws = np.zeros((len(streams), count))
    for row in rows:
        for i in range(count):
            draws[row, i] = normal(streams, row)
    return draws

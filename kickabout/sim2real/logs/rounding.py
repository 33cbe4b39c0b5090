"""Telling a rounded clock from dropped frames.

At 83 Hz, stamps with two decimals step by 10, 10, 20, 10 and 10 ms. So do those of a 100 Hz log that loses every
sixth frame. The joints tell the two apart: across a lost frame they move twice as far.
"""

import numpy as np
from scipy.ndimage import maximum_filter1d

from kickabout.sim2real.tables.numbers import resolution

_DROPPED_STRIDE = 1.5  # half way from one frame's motion to two frames'
_DROPPED_RISE = 0.6  # frames by which the stamps must fall behind, where a lost frame gives 1
_AVERAGED_STAMPS = 12  # enough for their rounding to cancel
_JUDGED_STEPS = 2000  # enough for a verdict, however long the log


def rounding_of(times: list[np.ndarray], angles: list[np.ndarray]) -> float:
    """The stamps' last decimal place (s), if rounding to it blurs the frames. Otherwise 0. Takes arrays by run."""
    steps = np.concatenate([np.diff(t) for t in times])
    place = resolution(np.concatenate([t - t[0] for t in times]))
    places = np.rint(steps / place)
    if not (places > 0).any():
        return 0.0
    usual = np.quantile(places[places > 0], 0.5, method="lower")
    if usual > 2:
        return 0.0
    if usual == 2 and np.sum(places == 3) > np.sum(places == 1):
        return place  # a dropped frame would make it 4
    if usual == 1 and any(_moves_within_a_stamp(t, angle) for t, angle in zip(times, angles, strict=True)):
        return place
    # Steps are now one place long or two. Compare each of the rarer kind with the usual ones on both its sides.
    ratios = np.concatenate(
        [_strides(angle, _odd_steps(t, place, usual)) for t, angle in zip(times, angles, strict=True)]
    )
    if usual == 2:
        ratios = 1 / np.maximum(ratios, 0.1)
    if np.isfinite(ratios).any():  # a rounded clock may drop frames as well, so a fair share is enough
        return place if np.nanquantile(ratios, 0.25) < _DROPPED_STRIDE else 0.0
    # The joints say nothing, but rounding comes round regularly, and never strays from a steady clock.
    return place if len(ratios) >= 3 and all(_is_steady(t, place) for t in times) else 0.0


def hidden_drops(lag: np.ndarray, angles: np.ndarray, frames_per_place: float) -> np.ndarray:
    """The steps that lost a frame, although rounding could explain their length.

    `lag` is how late each row is, in frames. After a lost frame it stays higher, and the joints show the very step.
    """
    reach = round(_AVERAGED_STAMPS * max(1, frames_per_place))
    sums = np.concatenate([[0], np.cumsum(lag)])
    steps = np.arange(reach - 1, len(lag) - reach)
    if not len(steps):
        return steps
    before = (sums[steps + 1] - sums[steps + 1 - reach]) / reach
    after = (sums[steps + 1 + reach] - sums[steps + 1]) / reach
    rises = after - before
    tops = np.flatnonzero((rises > _DROPPED_RISE) & (rises == maximum_filter1d(rises, reach)))
    tops = tops[np.diff(tops, prepend=-reach) > reach / 2]  # a flat top counts once
    peaks = steps[tops]
    nearby = peaks[:, None] + np.arange(-reach // 3, reach // 3 + 1)
    ratios = np.nan_to_num(_strides(angles, nearby.ravel())).reshape(nearby.shape)
    longest = nearby[np.arange(len(peaks)), ratios.argmax(axis=1)]
    joints_agree = ratios.max(axis=1) > _DROPPED_STRIDE
    beyond_rounding = rises[tops] > 1.05 * frames_per_place  # enough on its own, as when the joints are at rest
    return np.unique(np.where(joints_agree, longest, peaks)[joints_agree | beyond_rounding])


def _odd_steps(times: np.ndarray, place: float, usual: float) -> np.ndarray:
    places = np.rint(np.diff(times) / place)
    rarer = 2 if usual == 1 else 1
    is_odd = (places[:-2] == usual) & (places[1:-1] == rarer) & (places[2:] == usual)
    return np.flatnonzero(is_odd)[:_JUDGED_STEPS] + 1


def _strides(angles: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """How far the joints move in each of these steps, as a multiple of the steps beside it.

    It is NaN where no joint moves evenly enough to tell.
    """
    ratios = np.full(len(steps), np.nan)
    inside = (steps >= 1) & (steps + 2 < len(angles))
    at = steps[inside]
    before = angles[at] - angles[at - 1]
    during = angles[at + 1] - angles[at]
    after = angles[at + 2] - angles[at + 1]
    beside = (before + after) / 2
    beside[np.abs(after - before) >= np.abs(beside) / 2] = 0
    weights = np.square(beside).sum(axis=1)
    ratios[inside] = (during * beside).sum(axis=1) / np.where(weights > 0, weights, np.nan)
    return ratios


def _moves_within_a_stamp(times: np.ndarray, angles: np.ndarray) -> bool:
    """Whether rows that share a stamp follow one another, and are neither copies nor the rows of several joints."""
    ties = np.flatnonzero(np.diff(times) == 0)
    if not (angles[ties] != angles[ties + 1]).any():
        return False
    rows_per_stamp = round(len(times) / (len(times) - len(ties)))
    if rows_per_stamp >= len(times):
        return False
    to_next_row = np.abs(np.diff(angles, axis=0)).mean()
    to_next_stamp = np.abs(angles[rows_per_stamp:] - angles[:-rows_per_stamp]).mean()
    return bool(to_next_stamp > to_next_row / 2)


def _is_steady(times: np.ndarray, place: float) -> bool:
    straight = np.linspace(times[0], times[-1], len(times))
    return bool(np.abs(times - straight).max() <= place)

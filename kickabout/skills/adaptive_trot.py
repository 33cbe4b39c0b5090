"""A trot that feels the floor through its joints, and changes to the gait that suits it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from kickabout.compiled import kernel
from kickabout.errors import InputError
from kickabout.models.forward_prediction import prediction_errors
from kickabout.robot import Sensors
from kickabout.skills import trot
from kickabout.skills.skill import Skill
from kickabout.skills.trot import AGE, JOINTS, PERIOD, START_TIME, check_gaits, trot_cycle

READINGS = len(JOINTS)
CHANNELS = 2 * READINGS  # of a sample: readings, then the commands that followed them
FEELING_FROM = START_TIME + 0.2  # s; until then the strides are still growing
ERROR_RATE = PERIOD / 0.35  # share of a new error in the running ones
STRANGENESS_RATE = PERIOD / 1.0
SWITCH_RATE = PERIOD / 0.15  # share of the way to a new gait, each cycle
RELAPSE = 0.75  # of the limit, under which a strange floor is familiar again
BLEND_WIDTH = 2.0  # nats of running error over which a gait's share of a blend falls to 1/e

# The memory: the trot's own, these, then the mix of gaits, the running errors and the past samples.
STRANGENESS, UNFAMILIAR, LAST_READING = range(trot.MEMORY, trot.MEMORY + 3)
MIX = LAST_READING + READINGS


@kernel
def mixed_trot(
    gaits: np.ndarray, wanted: np.ndarray, mix: np.ndarray, s: np.ndarray, bearing: float, targets: np.ndarray
) -> None:
    """One cycle with `mix` a little nearer to `wanted`. The phase runs on, so no joint jumps."""
    mix += (SWITCH_RATE if s[AGE] else 1.0) * (wanted - mix)
    parameters = np.zeros(gaits.shape[1])
    for i, share in enumerate(mix):
        parameters += share * gaits[i]
    trot_cycle(parameters, s, bearing, targets)


@kernel
def feel(
    weights: np.ndarray, whitening: np.ndarray, usual: np.ndarray, s: np.ndarray, gait: int, reading: np.ndarray
) -> None:
    """Takes one reading into the running errors, the strangeness and the past. The newest commands are left blank."""
    count = len(weights)
    running, past = s[MIX + count : MIX + 2 * count], s[MIX + 2 * count :]
    dropped, taken = (reading == s[LAST_READING:MIX]).all(), reading.astype(np.float64)
    s[LAST_READING:MIX] = reading
    if s[AGE] >= FEELING_FROM:
        predicted, errors, misfits = prediction_errors(weights[gait], whitening[gait], past, taken)
        if dropped:
            taken = predicted[running.argmin()]
        else:
            running += ERROR_RATE * (errors - running)
            nearest = errors.argmin()
            s[STRANGENESS] += STRANGENESS_RATE * (misfits[nearest] - usual[gait, nearest] - s[STRANGENESS])
    for i in range(len(past) - CHANNELS):
        past[i] = past[i + CHANNELS]
    past[-CHANNELS:-READINGS] = taken


@kernel
def _shares(s: np.ndarray, count: int) -> np.ndarray:
    running = s[MIX + count : MIX + 2 * count]
    shares = np.exp((running.min() - running) / BLEND_WIDTH) if s[UNFAMILIAR] else 1.0 * (running == running.min())
    return shares / shares.sum()


@kernel
def _adapt(
    gaits: np.ndarray,
    weights: np.ndarray,
    whitening: np.ndarray,
    usual: np.ndarray,
    limit: float,
    state: np.ndarray,
    angles: np.ndarray,
    bearings: np.ndarray,
) -> np.ndarray:
    targets = np.empty((len(state), READINGS))
    for row, s in enumerate(state):
        mix = s[MIX : MIX + len(gaits)]
        feel(weights, whitening, usual, s, int(mix.argmax()), angles[row])
        s[UNFAMILIAR] = s[STRANGENESS] > limit * (RELAPSE if s[UNFAMILIAR] else 1.0)
        mixed_trot(gaits, _shares(s, len(gaits)), mix, s, bearings[row, 0], targets[row])
        s[-READINGS:] = targets[row]
    return targets


class Belief(NamedTuple):
    """What a batch of walkers make of the floor. Columns follow `AdaptiveTrot.surfaces`."""

    surface: np.ndarray  # the name of the likeliest; "" until it has felt any, and "unfamiliar" for a new one
    unfamiliar: np.ndarray
    errors: np.ndarray  # the kinesthetic experience: each surface's running prediction error, nats
    mix: np.ndarray  # each gait's share in the present stride


def encode_names(names: Sequence[str]) -> np.ndarray:
    """Policy files hold only numbers."""
    return np.frombuffer("\n".join(names).encode(), np.uint8)


@dataclass(frozen=True, eq=False)
class AdaptiveTrot(Skill):
    """One walker, shared by every row. The surfaces are judged by the models of the gait with the largest share."""

    kind = "adaptive-trot"
    names: np.ndarray  # from `encode_names`
    gaits: np.ndarray  # (surfaces, 12)
    weights: np.ndarray  # (gaits, surfaces, ...) of `ForwardModels`
    whitening: np.ndarray
    usual: np.ndarray  # (gaits, surfaces): each model's mean misfit where it is the best
    limit: np.ndarray  # (1,): the strangeness past which a floor is unfamiliar

    def __post_init__(self) -> None:
        check_gaits(self.gaits)
        count, terms = len(self.gaits), self.weights.shape[2] if self.weights.ndim == 4 else 0
        shapes = self.weights.shape, self.whitening.shape, self.usual.shape, self.limit.shape, len(self.surfaces)
        whole = (count, count, terms, READINGS), (count, count, READINGS, READINGS), (count, count), (1,), count
        if shapes != whole or terms < CHANNELS or terms % CHANNELS != 1:
            raise InputError("An adaptive trot needs a forward model for each of its gaits on each of its surfaces.")
        if not (np.diagonal(self.whitening, axis1=2, axis2=3) > 0).all():
            raise InputError("An adaptive trot's models must each expect to miss by a finite amount.")

    @property
    def surfaces(self) -> list[str]:
        return self.names.astype(np.uint8).tobytes().decode().split("\n")

    @property
    def memory(self) -> int:  # type: ignore[override]
        return MIX + 2 * len(self.gaits) + self.weights.shape[2] - 1

    def act(self, sensors: Sensors, state: np.ndarray) -> np.ndarray:
        models, was_unfamiliar = (self.weights, self.whitening, self.usual, self.limit[0]), state[0, UNFAMILIAR]
        targets = _adapt(self.gaits, *models, state, sensors["angles"], sensors["bearing"])
        if len(state) == 1 and state[0, UNFAMILIAR] > was_unfamiliar:
            logging.getLogger(__name__).warning("This floor is unfamiliar, so the known gaits are being blended.")
        return targets

    def belief(self, state: np.ndarray | tuple[np.ndarray, ...]) -> Belief:
        """From the state that `Policy.predict` returned."""
        memory, count = state[0] if isinstance(state, tuple) else state, len(self.gaits)
        mix, errors = np.split(memory[:, MIX : MIX + 2 * count].copy(), 2, axis=1)
        unfamiliar = memory[:, UNFAMILIAR] > 0
        likeliest = np.where(errors.any(axis=1), np.array(self.surfaces)[errors.argmin(axis=1)], "")
        return Belief(np.where(unfamiliar, "unfamiliar", likeliest), unfamiliar, errors, mix)

    def take(self, rows: np.ndarray) -> Self:
        return self

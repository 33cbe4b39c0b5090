"""One stranger, drawn from a seed: a specimen with three things wrong with it."""

from collections.abc import Callable

import numpy as np

from kickabout.physics.specimen import Specimen, draw_specimen
from kickabout.physics.troubles import Trouble, TroubledSpecimen
from kickabout.robot_spec import RobotSpec
from kickabout.seeds import FIRST_FINAL_STRANGER, random_specimen
from kickabout.sim2real.links.urls import Simulated
from kickabout.sim2real.strangers import drives, senses, wear

STRANGER_STREAM = 0x57A6  # keeps a stranger's draws apart from those of a specimen with the same seed
KINDS_EACH = 3

WEAR: dict[str, Callable[[Specimen, RobotSpec, np.random.Generator], Specimen]] = {
    "worn gears": wear.worn_gears,
    "slow servos": wear.slow_servos,
    "a weak joint": wear.weak_joint,
    "a sticky joint": wear.sticky_joint,
    "other soles": wear.other_soles,
    "a load on its back": wear.load_on_the_back,
    "poor calibration": wear.poor_calibration,
}
TROUBLES: dict[str, Callable[[np.random.Generator], Trouble]] = {
    "elastic gears": drives.ElasticGears,
    "another law in its servos": drives.OtherServoLaw,
    "a sagging battery": drives.SaggingBattery,
    "late sensors": senses.LateSensors,
    "a crooked IMU": senses.CrookedImu,
}
# Only final strangers have these. Nothing may be tuned on them.
SET_ASIDE: dict[str, Callable[[np.random.Generator], Trouble]] = {
    "eccentric gears": drives.EccentricGears,
    "a stuttering bus": drives.StutteringBus,
    "a dead foot sensor": senses.DeadPad,
    "warped encoders": senses.WarpedEncoders,
}


def _kinds(seed: int, rng: np.random.Generator) -> list[str]:
    """The first is always one that the simulator has no parameter for."""
    first = str(rng.choice(list(SET_ASIDE if seed >= FIRST_FINAL_STRANGER else TROUBLES)))
    others = [kind for kind in (*WEAR, *TROUBLES) if kind != first]
    return [first, *rng.choice(others, KINDS_EACH - 1, replace=False).tolist()]


def with_troubles(specimen: Specimen, spec: RobotSpec, kinds: list[str], rng: np.random.Generator) -> TroubledSpecimen:
    troubles = []
    for kind in kinds:
        if kind in WEAR:
            specimen = WEAR[kind](specimen, spec, rng)
        else:
            troubles.append((TROUBLES | SET_ASIDE)[kind](rng))
    return TroubledSpecimen(**vars(specimen), troubles=tuple(troubles), story=tuple(kinds))


def draw_stranger(spec: RobotSpec, seed: int) -> TroubledSpecimen:
    rng = np.random.default_rng([seed, STRANGER_STREAM])
    return with_troubles(draw_specimen(spec, random_specimen(rng)), spec, _kinds(seed, rng), rng)


def specimen_of(simulated: Simulated, spec: RobotSpec) -> Specimen:
    draw = draw_stranger if simulated.is_stranger else draw_specimen
    return draw(spec, simulated.seed)

"""Reads a robot's traits from its signature, by a ridge regression over the members of an ensemble."""

import numpy as np

from kickabout.sim2real.grounding.signature import TINY
from kickabout.sim2real.grounding.traits import Traits
from kickabout.threads import one_blas_thread

# Of the ridge regression, for each member. The least stands for all that no member shares with the robot.
PENALTIES = 10.0 ** np.arange(-1, 2.1, 0.5)
FURTHEST = 4  # standard deviations from the members' at which a number of the robot's signature is clipped


def _regress(signatures: np.ndarray, scores: np.ndarray, robots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scores that the robot's signature predicts, and the members' leave-one-out residuals.

    Each trait picks its own penalty.
    """
    from sklearn.linear_model import RidgeCV  # not above: it takes a second, and workers need only the signatures

    penalties = PENALTIES * len(signatures)
    # With a `scoring`, the results that are stored are the left-out predictions and not their squared errors.
    ridge = RidgeCV(penalties, scoring="neg_mean_squared_error", store_cv_results=True, alpha_per_target=True)
    ridge.fit(signatures, scores)
    (predicted,) = ridge.predict([robots])
    chosen = penalties.searchsorted(ridge.alpha_)
    left_out = ridge.cv_results_[:, np.arange(scores.shape[1]), chosen]
    return predicted, scores - left_out


def _joint_columns(traits: Traits, joint: int) -> list[int]:
    return [traits.columns[name].start + joint for name in traits.OF_EACH_JOINT]


def _standardised(signatures: np.ndarray, robots: np.ndarray) -> np.ndarray:
    """The members' rows and then the robot's, in the members' standard deviations from their mean."""
    both = np.vstack([signatures, robots])
    both = (both - signatures.mean(axis=0)) / (signatures.std(axis=0) + TINY)
    return both.clip(-FURTHEST, FURTHEST)


def surprise(signatures: np.ndarray, robots: np.ndarray) -> float:
    """About 1 for a robot that could be one of the members, and more for one that none of them is like."""
    return float(np.sqrt(np.mean(_standardised(signatures, robots)[-1] ** 2)))


@one_blas_thread()
def regress(
    traits: Traits, scores: np.ndarray, signatures: np.ndarray, robots: np.ndarray, joints: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`_regress`, with a joint's traits read from its own numbers. `joints` is the joint that each number speaks of.

    The other joints' numbers would only add chance. Their mean is kept, to allow for what all the joints share.
    """
    both = _standardised(signatures, robots)
    by_joint = [both[:, joints == joint] for joint in range(len(traits.joints))]
    of_all_joints = np.mean(by_joint, axis=0)
    of_all_joints /= of_all_joints[:-1].std(axis=0) + TINY

    whole = np.hstack([both, of_all_joints])
    centre, residuals = _regress(whole[:-1], scores, whole[-1])
    for joint, own in enumerate(by_joint):
        columns = _joint_columns(traits, joint)
        local = np.hstack([own, of_all_joints])
        centre[columns], residuals[:, columns] = _regress(local[:-1], scores[:, columns], local[-1])
    return centre, residuals

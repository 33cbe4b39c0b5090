"""Fits an ARX model by ridge regression.

The normal equations are summed a batch at a time and solved for all joints at once. scikit-learn's ridge would need
the whole table in memory, which is 0.8 GB for an hour's log.
"""

import numpy as np

from kickabout.models.joint_model.arx import PAST_ANGLES, PAST_COMMANDS, TERMS, Arx
from kickabout.sim2real.joint_fit.per_joint import Progress
from kickabout.sim2real.joint_fit.windows import transition_batches
from kickabout.sim2real.logs import JointLog

RIDGE = 1e-4


def fit_arx(log: JointLog, seed: int, progress: Progress) -> Arx:
    gram, samples = _gram_matrices(log)
    among_terms = gram[:, :TERMS, :TERMS]
    with_target = gram[:, :TERMS, TERMS:]
    weights = np.linalg.solve(among_terms + RIDGE * np.eye(TERMS), with_target)[..., 0]

    # A sample's error is its row of terms and target times (weights, -1).
    to_error = np.column_stack([weights, -np.ones(len(log.joints))])
    squared_errors = np.einsum("ji,jik,jk->j", to_error, gram, to_error)
    spread = np.sqrt(np.maximum(squared_errors, 0) / samples)
    return Arx(log.joints, log.dt, PAST_COMMANDS, spread, weights)


def _gram_matrices(log: JointLog) -> tuple[np.ndarray, int]:
    """For each joint, the summed products of its terms and, last, its target. Also the number of samples."""
    gram = np.zeros((len(log.joints), TERMS + 1, TERMS + 1))
    samples = 0
    for batch in transition_batches(log.runs, PAST_COMMANDS):
        target = batch.next_angles[:, None]
        table = np.concatenate([batch.angles[:, -PAST_ANGLES:], batch.commands, np.ones_like(target), target], axis=1)
        by_joint = np.ascontiguousarray(table.T)  # (joints, TERMS + 1, samples)
        gram += by_joint @ by_joint.mT
        samples += len(target)
    return gram, samples

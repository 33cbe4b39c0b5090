"""Repeats a robot's trials in a simulator."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kickabout.envs.core.task import Summary
from kickabout.envs.rollouts import Setting, Workers, borrowed_task, play
from kickabout.physics.specimen import Specimen
from kickabout.sim2real.grounding.signature import Signature
from kickabout.sim2real.trials import Recording
from kickabout.skills.policy import Policy


class Repeat(NamedTuple):
    """One member's."""

    signature: np.ndarray | None  # None if it fell too soon to have one
    summary: Summary


def _play_and_record(setting: Setting, policy: Policy, seeds: Sequence[int]) -> tuple[list[Recording], list[Summary]]:
    readings = []
    actions = []
    with borrowed_task(setting, setting.width) as task:

        def note(rows: np.ndarray, chosen: np.ndarray) -> None:
            readings.append(task.observations[: len(seeds)].copy())
            actions.append(np.zeros((len(seeds), chosen.shape[1])))
            actions[-1][rows] = chosen

        summaries = play(task, policy, seeds, watch=note)
    readings_by_row = np.stack(readings, axis=1)
    actions_by_row = np.stack(actions, axis=1)
    recordings = []
    for row, summary in enumerate(summaries):
        frames = slice(summary["steps"])
        targets = policy.interface.to_targets(actions_by_row[row, frames])
        recordings.append(Recording(readings_by_row[row, frames], targets))
    return recordings, summaries


def record_simulation(setting: Setting, policy: Policy, seeds: Sequence[int]) -> list[Recording]:
    """What the same policy's sensors and targets look like in a simulator."""
    recordings, _ = _play_and_record(setting, policy, seeds)
    return recordings


class _InTurn:
    """Gives the members to a batch's rows in order."""

    def __init__(self, members: Sequence[Specimen]) -> None:
        self._members = iter(members)

    def __call__(self, rng: np.random.Generator) -> Specimen:
        return next(self._members)


class _Job(NamedTuple):
    setting: Setting
    policy: Policy
    signature: Signature | None
    members: Sequence[Specimen] | None
    seeds: Sequence[int]  # one for each member


def _repeat_batch(job: _Job) -> list[Repeat]:
    setting = replace(job.setting, specimen=_InTurn(job.members)) if job.members else job.setting
    repeats = []
    for recording, summary in zip(*_play_and_record(setting, job.policy, job.seeds), strict=True):
        signature = None
        if job.signature and job.signature.fits(recording, bool(summary.get("fell"))):
            signature = job.signature(recording)
        repeats.append(Repeat(signature, summary))
    return repeats


def repeat_trial(
    setting: Setting,
    policy: Policy,
    signature: Signature | None,
    members: Sequence[Specimen] | None,
    seeds: np.ndarray,
    workers: Workers,
) -> list[Repeat]:
    """Once by each of the members, each with its own seed. With none, the setting's own robot takes every seed."""
    jobs = []
    for batch in workers.batches(len(seeds), setting.width):
        own_members = [members[i] for i in batch] if members else None
        jobs.append(_Job(setting, policy, signature, own_members, seeds[batch].tolist()))
    return [repeat for batch in workers.map(_repeat_batch, jobs) for repeat in batch]

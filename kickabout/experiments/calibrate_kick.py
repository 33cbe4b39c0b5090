"""`kickabout calibrate kick`: learn from a few kicks which motion gives which distance on one robot."""

from dataclasses import replace

import numpy as np

from kickabout.agents.search import training_seeds
from kickabout.envs.rollouts import Setting
from kickabout.errors import InputError
from kickabout.experiments.options import Calibrate
from kickabout.experiments.report import Section
from kickabout.experiments.runs import Record, Run
from kickabout.experiments.scoring import columns, fresh_seeds, half_width, make_setting, recorded
from kickabout.experiments.searching import starting_policy
from kickabout.experiments.workers import workers_for
from kickabout.skills.keyframes import Keyframes
from kickabout.skills.policy import Policy
from kickabout.skills.variable_kick import VariableKick, by_quadratic, recalibrated, slowed

FIELD = "AiboKickField-v0"
REQUESTS = 0.6, 3.0  # m; the range over which variable kicks are trained and scored
SLOWEST_STRIKE = 0.4  # s added to the striking pose


def score_requests(run: Run, phase: str, setting: Setting, policy: Policy, count: int) -> Record:
    """Requests that the kick cannot reach get its nearest effort, and count in full."""
    assert isinstance(policy.skill, VariableKick)
    targets, reach = np.linspace(*REQUESTS, count), policy.skill.reach
    asked = [{"target_m": target} for target in np.clip(targets, *reach).tolist()]
    seeds, workers = fresh_seeds(run.options.seed, count), workers_for(run.options)
    misses = np.abs(recorded(run, phase, setting, policy, seeds, workers, asked)["distance_m"] - targets)
    return {"miss_m": float(misses.mean()), "miss_m_ci": half_width(misses), "reach_m": list(reach)}


def execute(options: Calibrate, run: Run) -> Record:
    start = starting_policy(run, options.policy)
    if not isinstance(start.skill, Keyframes | VariableKick):
        raise InputError(f"{options.policy} is not a kick.")
    setting, kick = make_setting(FIELD, options, options.specimen, start), start.skill
    start.save(run.writable("start.npz"))
    rng, workers = np.random.default_rng(options.seed), workers_for(options)

    def distances(motions: Keyframes) -> np.ndarray:
        seeds = training_seeds(rng, len(motions.times))
        return recorded(run, "calibrate", setting, start.using(motions), seeds, workers)["distance_m"]

    if isinstance(kick, VariableKick):
        targets = np.linspace(*kick.reach, options.budget)
        variable = recalibrated(kick, targets, distances(kick.motions(targets)))
    else:  # Hausknecht's method. The striking pose is the one whose slowing costs the most distance.
        poses = np.arange(1, kick.times.shape[1])[: options.budget - 3]
        striking = int(poses[distances(slowed(kick, poses, np.full(len(poses), SLOWEST_STRIKE))).argmin()])
        delays = np.linspace(0, SLOWEST_STRIKE, options.budget - len(poses))
        variable = by_quadratic(kick, striking, delays, distances(slowed(kick, np.full(len(delays), striking), delays)))
    policy = replace(start, env=FIELD, skill=variable)
    policy.save(run.writable("policy.npz"))
    return {"episodes": options.budget, **score_requests(run, "after", setting, policy, options.test_episodes)}


def requests_section(run: Run, result: Record, how: str) -> Section:
    section = Section(
        "A kick to a requested distance",
        f"{how}, it reaches {result['reach_m'][0]:.2f} to {result['reach_m'][1]:.2f} m. On fresh requests of "
        f"{REQUESTS[0]} to {REQUESTS[1]} m it misses by "
        f"{100 * result['miss_m']:.1f} ± {100 * result['miss_m_ci']:.1f} cm.",
    )
    distances = columns(run.records("after"))["distance_m"]
    with section.plot("Fresh requests", "Requested (m)", "Kicked (m)") as axes:
        axes.plot(np.linspace(*REQUESTS, len(distances)), distances, "o", markersize=3)
        axes.plot(REQUESTS, REQUESTS, "--", color="grey")
    return section


def sections(options: Calibrate, run: Run, result: Record) -> list[Section]:
    return [requests_section(run, result, f"After {result['episodes']} calibration kicks")]

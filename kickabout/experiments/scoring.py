"""Scores policies on episodes that no learner has seen, and says how sure the figures are."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import stats

from kickabout.envs.catalogue import COMMON_OPTIONS, has_robot
from kickabout.envs.rollouts import Episodes, Setting, Workers, roll_out
from kickabout.errors import InputError
from kickabout.experiments.options import EnvOptions
from kickabout.experiments.report import Table
from kickabout.experiments.runs import Record, Run
from kickabout.skills.policy import Policy

OTHER_ENGINE = {"pybullet": "mujoco", "mujoco": "pybullet"}
NOT_MEASURES = ("phase", "seed", "steps", "shot_angle_deg", "shot_speed_mps", "crossing_offset_m")


def make_setting(env: str, options: EnvOptions, specimen: int | str, policy: Policy | None = None) -> Setting:
    """Checked now, so that a bad option is refused before any work begins."""
    own = {**(policy.options if policy and policy.env == env else {}), **options.options}
    for name, value in own.items():
        if name in COMMON_OPTIONS or not isinstance(value, int | float | str):
            raise InputError(f"{name}={value!r} is not one of {env}'s own options, which are numbers or words.")
    setting = Setting(env, options.engine, None if specimen == "nominal" else specimen, options=own)
    interface = setting.task(1).interface
    if policy:
        policy.check_fits(interface, env)
    return setting


def fresh_seeds(seed: int, count: int) -> np.ndarray:
    """Below every training seed, and different for each run seed."""
    return (seed << 20) + np.arange(count)


def recorded(
    run: Run,
    phase: str,
    setting: Setting,
    policy: Policy,
    seeds: np.ndarray,
    workers: Workers,
    options: Sequence[Mapping[str, Any]] | None = None,
) -> Episodes:
    """`roll_out`, with every episode kept in the run's record."""

    def perform() -> list[Record]:
        episodes = {"seed": seeds, **roll_out(setting, policy, seeds, workers, options)}
        return [{name: values[i] for name, values in episodes.items()} for i in range(len(seeds))]

    return columns(run.trials(phase, len(seeds), perform))


def columns(records: Sequence[Record]) -> Episodes:
    return {name: np.array([record[name] for record in records]) for name in records[0] if name != "phase"}


def half_width(values: np.ndarray) -> float:
    """Of the 95% interval of the mean."""
    return float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values.astype(float))) if len(values) > 1 else 0.0


def p_value(a: np.ndarray, b: np.ndarray) -> float:
    """Student's two-tailed t-test."""
    if not (np.ptp(a.astype(float)) or np.ptp(b.astype(float))):
        return float(a[0] == b[0])
    return float(stats.ttest_ind_from_stats(a.mean(), a.std(ddof=1), len(a), b.mean(), b.std(ddof=1), len(b)).pvalue)


def measures(episodes: Episodes) -> dict[str, float]:
    """Each figure's mean, and beside it the half-width of its 95% interval."""
    kept = {name: values for name, values in episodes.items() if name not in NOT_MEASURES}
    return {
        key: value
        for name, v in kept.items()
        for key, value in ((name, float(v.mean())), (f"{name}_ci", half_width(v)))
    }


def measures_table(rows: Mapping[str, Mapping[str, float]], caption: str = "Mean and 95% interval") -> Table:
    names = [name for name in next(iter(rows.values())) if f"{name}_ci" in next(iter(rows.values()))]
    cells = [[label, *(f"{row[n]:.3f} ± {row[f'{n}_ci']:.3f}" for n in names)] for label, row in rows.items()]
    return Table(caption, ["", *names], cells)


def before_and_after(
    run: Run, setting: Setting, before: Policy, after: Policy, count: int, workers: Workers, score: str = "score"
) -> Record:
    """Both policies on the same fresh seeds, on the engine that trained them and on the other one."""
    engines = [setting.engine, OTHER_ENGINE[setting.engine]] if has_robot(setting.env) else [setting.engine]
    seeds, result = fresh_seeds(run.options.seed, count), dict[str, Any](measures={})
    for engine, prefix in zip(engines, ("", "other_engine_"), strict=False):
        for label, key, policy in (("before", "baseline_score", before), ("after", "score", after)):
            episodes = recorded(run, f"{prefix}{label}", replace(setting, engine=engine), policy, seeds, workers)
            result |= {prefix + key: float(episodes[score].mean()), f"{prefix}{key}_ci": half_width(episodes[score])}
            result["measures"][f"{label}, {engine}" if has_robot(setting.env) else label] = measures(episodes)
    return result


def typical_seed(records: Sequence[Record]) -> int:
    """That of the median episode, so that a video shows no lucky one."""
    return sorted(records, key=lambda record: record["score"])[len(records) // 2]["seed"]

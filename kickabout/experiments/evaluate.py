"""`kickabout eval`."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from kickabout.envs.rollouts import Episodes, Setting
from kickabout.errors import InputError
from kickabout.experiments.kick_tables import kick_statistics, read_kicks, show_kicks
from kickabout.experiments.options import Evaluate
from kickabout.experiments.report import Section, Table
from kickabout.experiments.runs import Record, Run
from kickabout.experiments.scoring import (
    columns,
    fresh_seeds,
    make_setting,
    measures,
    measures_table,
    p_value,
    recorded,
    typical_seed,
)
from kickabout.experiments.videos import Clip, videos
from kickabout.experiments.workers import progress, workers_for
from kickabout.skills.library import load_policy
from kickabout.skills.policy import Policy

FIELD = "AiboKickField-v0"
FIRST_OF_FLEET = 1000  # specimen seeds


def _is_table(source: str) -> bool:
    return Path(source).suffix.lower() in (".csv", ".tsv", ".txt")


def _labels(sources: list[str]) -> list[str]:
    """As short as they can be while all different."""
    for parts in (1, 2, 3):
        labels = ["/".join(Path(source).parts[-parts:]) for source in sources]
        if len(set(labels)) == len(labels):
            return labels
    return [f"{i}: {label}" for i, label in enumerate(labels, 1)]


def _simulated(options: Evaluate) -> dict[int, tuple[Setting, Policy]]:
    policies = {i: load_policy(source) for i, source in enumerate(options.policies) if not _is_table(source)}
    has_tables = len(policies) < len(options.policies)
    env = options.env or (FIELD if has_tables else policies[0].env)
    if has_tables and (env != FIELD or options.fleet):
        raise InputError(f"Measured kicks can be compared only on {FIELD}, and without --fleet.")
    return {i: (make_setting(env, options, options.specimen, policy), policy) for i, policy in policies.items()}


def execute(options: Evaluate, run: Run) -> Record:
    simulated, workers = _simulated(options), workers_for(options)
    tables = {i: read_kicks(source) for i, source in enumerate(options.policies) if i not in simulated}
    robots = [FIRST_OF_FLEET * (options.seed + 1) + i for i in range(options.fleet)]
    seeds = fresh_seeds(options.seed, options.episodes * max(options.fleet, 1)).reshape(-1, options.episodes)
    scored: list[Episodes] = []
    with progress("Scoring", len(options.policies)) as advance:
        for i in range(len(options.policies)):
            if i in tables:
                rows = [dict(zip(tables[i], row, strict=True)) for row in zip(*tables[i].values(), strict=True)]
                scored.append(columns(run.trials(f"policy {i}", len(rows), rows.copy)))
            else:
                setting, policy = simulated[i]
                settings = [replace(setting, specimen=robot) for robot in robots] or [setting]
                parts = [
                    recorded(run, f"policy {i}", s, policy, each, workers)
                    for s, each in zip(settings, seeds, strict=True)
                ]
                scored.append({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})
            advance(i + 1)
    labels, key = _labels(options.policies), "distance_m" if "crossed" in scored[0] else "score"
    result: Record = {"policies": {}}
    for label, episodes in zip(labels, scored, strict=True):
        figures = measures(episodes) | (kick_statistics(episodes) if "crossed" in episodes else {})
        # Episodes on one robot are not independent, so a fleet is tested on its robots' means.
        means = [each[key].reshape(options.fleet or len(each[key]), -1).mean(axis=1) for each in (scored[0], episodes)]
        result["policies"][label] = figures | {"p_value": p_value(*means) if len(means[0]) > 1 else 1.0}
    if robots:
        # Each robot's policy is picked on half of its episodes and scored on the other half.
        scores, half = np.array([each[key].reshape(len(robots), -1) for each in scored]), options.episodes // 2
        best = scores[..., :half].mean(axis=2).argmax(axis=0)
        held_out = scores[best, np.arange(len(robots)), half:].mean(axis=1)
        result["fleet"] = [
            {
                "specimen": robot,
                **dict(zip(labels, scores[:, i].mean(axis=1), strict=True)),
                "picked": labels[best[i]],
                "picked_score": held_out[i],
            }
            for i, robot in enumerate(robots)
        ]
        result["picked_score"] = float(held_out.mean())
    return result | {"compared_on": key}


def sections(options: Evaluate, run: Run, result: Record) -> list[Section]:
    figures, key = result["policies"], result["compared_on"]
    episodes = {label: columns(run.records(f"policy {i}")) for i, label in enumerate(figures)}
    section = Section("Scores", f"Simulated policies met the same {options.episodes} fresh seeds on each robot.")
    rows = [[label, each[key], each[f"{key}_ci"], each["p_value"]] for label, each in figures.items()]
    section.tables.append(Table("Two-tailed t-test against the first", ["", key, "95% interval", "p"], rows))
    if key == "distance_m":
        show_kicks(section, episodes)
    else:
        section.tables.append(measures_table(figures))
    with section.plot("Every episode", key, "Episodes") as axes:
        axes.hist([each[key] for each in episodes.values()], 16, label=list(episodes))
    if fleet := result.get("fleet"):
        section.tables.append(Table(f"The fleet: mean {key}", list(fleet[0]), [list(row.values()) for row in fleet]))
    if options.videos:
        clips = {
            f"policy{i}": Clip(list(figures)[i], setting, policy, typical_seed(run.records(f"policy {i}")))
            for i, (setting, policy) in _simulated(options).items()
        }
        section.media += videos(run, clips)
    return [section]

"""Hausknecht's kick benchmark, for simulated kicks and for tables that people measured with a tape."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from kickabout.envs.aibo_kick_field import PASS_DISTANCE, PASS_OFFSET
from kickabout.envs.rollouts import Episodes
from kickabout.errors import InputError
from kickabout.experiments.report import Section, Table
from kickabout.sim2real.tables import read_table

UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "s": 1.0}


def read_columns(path: str | Path, wanted: Mapping[str, str], may_be_empty: str = "") -> list[np.ndarray]:
    """Columns in SI units. `wanted` maps each one's stem to an example of its full name, such as x to x_cm."""

    def parts(name: str) -> tuple[str, str] | None:
        found = re.fullmatch(r"(.+?)_?(mm|cm|m|s)", re.sub(r"[\W_]+", "_", name.lower()).strip("_"))
        return (found[1], found[2]) if found and found[1] in wanted else None

    table = read_table(path, parts, expected=", ".join(wanted.values()))
    named = [each for each in map(parts, table.names) if each]
    result = []
    for stem, example in wanted.items():
        at = [i for i, (name, _) in enumerate(named) if name == stem]
        if len(at) != 1:
            raise InputError(f"{path} needs one column named like {example}, and has {len(at)}.")
        values = table.numbers[:, at[0]] * UNITS[named[at[0]][1]]
        if (bad := np.isinf(values) | (np.isnan(values) & (stem != may_be_empty))).any():
            raise InputError(f"{path}, line {table.lines[bad.argmax()]}: {table.names[at[0]]} needs a number.")
        result.append(values)
    if len(table.numbers) < 2:
        raise InputError(f"{path} needs at least two rows.")
    return result


def read_kicks(path: str | Path) -> Episodes:
    """In the form of AiboKickField-v0's episodes."""
    x, y, crossing = read_columns(path, {"x": "x_cm", "y": "y_cm", "y_at_200": "y_at_200_cm"}, "y_at_200")
    crossed = ~np.isnan(crossing)
    passed = crossed & (np.abs(crossing) <= PASS_OFFSET + 1e-9)
    return {
        "distance_m": x,
        "offset_m": y,
        "crossed": crossed,
        "crossing_offset_m": np.nan_to_num(crossing),
        "is_success": passed,
    }


def read_roll_outs(path: str | Path) -> tuple[np.ndarray, np.ndarray]:
    """How far a ball rolled on a carpet (m), and how long it took to stop (s)."""
    distances, times = read_columns(path, {"distance": "distance_m", "time": "time_s"})
    return distances, times


def kick_statistics(kicks: Episodes) -> dict[str, float]:
    crossings = kicks["crossing_offset_m"][kicks["crossed"]]
    return {
        "kicks": len(kicks["distance_m"]),
        "longest_m": float(kicks["distance_m"].max()),
        "mean_distance_m": float(kicks["distance_m"].mean()),
        "mean_sideways_m": float(np.abs(kicks["offset_m"]).mean()),
        "share_past_2m": float(kicks["crossed"].mean()),
        "share_of_passes": float(kicks["is_success"].mean()),
        "crossing_variance_m2": float(crossings.var()) if len(crossings) else 0.0,
    }


def show_kicks(section: Section, kicks: Mapping[str, Episodes]) -> None:
    rows = {name: kick_statistics(each) for name, each in kicks.items()}
    header = ["", "Kicks", "Longest, m", "Mean, m", "Sideways, m", "Past 2 m", "Passes", "Variance at 2 m, m²"]
    section.tables.append(Table("The kick benchmark", header, [[name, *row.values()] for name, row in rows.items()]))
    with section.plot("Where the ball stopped", "Ahead (m)", "Left (m)") as axes:
        for name, each in kicks.items():
            axes.plot(each["distance_m"], each["offset_m"], "o", markersize=3, alpha=0.7, label=name)
        axes.plot([PASS_DISTANCE] * 2, [-PASS_OFFSET, PASS_OFFSET], color="black", linewidth=2, label="a pass")
        axes.plot(0, 0, "k*")
        axes.set_aspect("equal", "datalim")

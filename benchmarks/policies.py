"""Retrains shipped policies, and overwrites them in this checkout. The hand-set baselines are never retrained."""

import argparse
import json
from pathlib import Path

import kickabout

FOLDER = Path(__file__).parent.parent / "kickabout/assets/policies"
PASSING = {"env": "AiboKickField-v0", "options": {"score": "pass"}, "specimen": "random", "agent": "cma", "seed": 1}
RECIPES = {  # each run starts from the one before
    "aibo-kick": [
        ("train kick", PASSING | {"population": 24, "trials": 4, "step": 0.7, "budget": 12000}),
        ("train kick", PASSING | {"population": 20, "trials": 12, "step": 0.3, "budget": 14400}),
        ("train kick", PASSING | {"population": 20, "trials": 24, "step": 0.2, "budget": 19200, "seed": 2}),
    ],
    "aibo-kick-variable": [("train kick", {"variable": True, "specimen": "random", "budget": 45000})],
    "aibo-walk-adaptive": [
        ("train gaits", {"budget": 12000}),
        ("train gaits", {"budget": 6000, "step": 0.7, "walks": 3000, "seed": 1}),
    ],
    "keeper-2d": [("train goalkeeper", {"env": "PenaltyKeeper2D-v0"})],
    "nao-goalkeeper": [("train goalkeeper", {"budget": 12000})],
    "nao-omniwalk": [("train walk", {"env": "NaoOmniWalk-v0", "budget": 2400})],
    "nao-omniwalk-ppo": [("train walk", {"agent": "ppo"})],
    "nao-reach": [("train reach", {})],
    "nao-walk": [("train walk", {"budget": 3200})],
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=RECIPES)
    for name in parser.parse_args().names:
        start = {}
        for command, options in RECIPES[name]:
            engine = {} if name == "keeper-2d" else {"engine": "mujoco"}
            result = kickabout.run(command, **engine, **start, **options)
            start = {"from": result["out"]}
            print(json.dumps(result, indent=1))
        kickabout.load_policy(result["out"]).save(FOLDER / f"{name}.npz")

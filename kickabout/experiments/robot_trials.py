"""Trials on a robot, kept in a run folder."""

import math
from collections.abc import Callable
from dataclasses import asdict
from itertools import count
from pathlib import Path

from kickabout.experiments.runs import Record, Run
from kickabout.files import load_archive, save_archive
from kickabout.sim2real.links.urls import Address
from kickabout.sim2real.logs import write_log
from kickabout.sim2real.operator import Attempt, Operator
from kickabout.sim2real.standin import StandIn
from kickabout.sim2real.trials import Recording, Trial, joint_log, run_trial
from kickabout.skills.policy import Policy


def _recording(path: Path) -> Recording:
    return Recording(**load_archive(path, "recording")[1])


def _operated(path: Path, address: Address, operator: Operator, title: str, policy: Policy, seconds: float) -> Record:
    """A motion is on disk before its score is asked for, so a resumed run asks again without moving the robot."""

    def keep(attempt: Attempt, recording: Recording) -> None:
        save_archive(path, "recording", policy.interface.describe() | {"attempt": asdict(attempt)}, vars(recording))

    while True:
        if not path.exists():
            operator.attempt(address, title, policy, seconds, keep)
        attempt = Attempt(**load_archive(path, "recording")[0]["attempt"])
        if score := operator.score(title, attempt, is_scored=math.isinf(seconds)):
            return {"value": score[0], "fell": score[1], "seconds": attempt.seconds}
        path.rename(next(spare for i in count(1) if not (spare := path.with_stem(f"{path.stem}-redone-{i}")).exists()))


def recorded_trials(
    run: Run, robot: StandIn | Address, referee: StandIn | Operator
) -> Callable[[str, Policy, float], Trial]:
    """Gives `trial(purpose, policy, seconds)`. Each is on disk before the next, so a resumed run repeats none."""
    numbers = count()

    def trial(purpose: str, policy: Policy, seconds: float) -> Trial:
        number = next(numbers)
        path = run.writable("robot") / f"{number:04}.npz"

        def on_robot() -> list[Record]:
            path.parent.mkdir(exist_ok=True)
            if isinstance(robot, StandIn):
                made = run_trial(robot, robot, policy, (run.options.seed << 20) + number, seconds)
                save_archive(path, "recording", policy.interface.describe(), vars(made.recording))
                record = {"value": made.value, "fell": made.fell, "seconds": made.seconds}
            else:
                assert isinstance(referee, Operator)
                record = _operated(path, robot, referee, f"Trial {number + 1} ({purpose})", policy, seconds)
            if purpose == "explore":
                write_log(path.with_suffix(".csv"), joint_log(policy.interface, [_recording(path)]))
            return [{"purpose": purpose, **record}]

        (record,) = run.trials("robot", 1, on_robot)
        if isinstance(referee, Operator) and math.isinf(seconds):
            referee.scores.append(record["value"])
        return Trial(record["value"], record["fell"], record["seconds"], _recording(path))

    return trial

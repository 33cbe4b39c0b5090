"""Trials on a robot, kept in a run folder."""

from collections.abc import Callable
from itertools import count

from kickabout.experiments.runs import Record, Run
from kickabout.files import load_archive, save_archive
from kickabout.robot import Robot
from kickabout.sim2real.logs import write_log
from kickabout.sim2real.trials import Recording, Referee, Trial, joint_log, run_trial
from kickabout.skills.policy import Policy


def recorded_trials(run: Run, robot: Robot, referee: Referee) -> Callable[[str, Policy, float], Trial]:
    """Gives `trial(purpose, policy, seconds)`. Each is on disk before the next, so a resumed run repeats none."""
    numbers = count()

    def trial(purpose: str, policy: Policy, seconds: float) -> Trial:
        number = next(numbers)
        path = run.writable("robot") / f"{number:04}.npz"

        def on_robot() -> list[Record]:
            path.parent.mkdir(exist_ok=True)
            made = run_trial(robot, referee, policy, (run.options.seed << 20) + number, seconds)
            save_archive(path, "recording", policy.interface.describe(), vars(made.recording))
            if purpose == "explore":
                write_log(path.with_suffix(".csv"), joint_log(policy.interface, [made.recording]))
            return [{"purpose": purpose, "value": made.value, "fell": made.fell, "seconds": made.seconds}]

        (record,) = run.trials("robot", 1, on_robot)
        return Trial(
            record["value"], record["fell"], record["seconds"], Recording(**load_archive(path, "recording")[1])
        )

    return trial

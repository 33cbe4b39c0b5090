"""The report of `kickabout gsl`."""

import numpy as np

from kickabout.assets import load_robot
from kickabout.envs.robot_task import SpecimenChoice
from kickabout.envs.rollouts import Setting
from kickabout.experiments.gsl.options import ENV, Gsl
from kickabout.experiments.reports.page import Media, Section, Table
from kickabout.experiments.reports.videos import Clip, videos
from kickabout.experiments.runs.folder import Record, Run
from kickabout.experiments.searching import plot_scores
from kickabout.physics.engines import ENGINES
from kickabout.sim2real.grounding.gait_search import SHORT_WALK
from kickabout.sim2real.links.urls import simulated_robot
from kickabout.sim2real.strangers.drawing import draw_stranger, specimen_of
from kickabout.skills.library import load_policy
from kickabout.skills.nao.gait import WALK
from kickabout.skills.policy import Policy

CM = 100  # in a metre
MRAD = 1000  # in a radian
CLIP_SECONDS = 5.0
TIMED_PURPOSES = ("baseline", "candidate", "confirm")


def gsl_section(options: Gsl, run: Run, result: Record) -> Section:
    before = load_policy(run.file("start.npz"))
    after = load_policy(run.file("policy.npz"))
    section = Section("The Nao's walk, by grounded simulation learning", _in_words(options, result))
    candidates = result["candidates"]
    if candidates:
        rows = [list(candidate.values()) for candidate in candidates]
        section.tables.append(Table("Gaits tried on the robot", list(candidates[0]), rows))
        _plot_predictions(section, candidates)
        plot_scores(section, run, f"simulated m in {SHORT_WALK:g} s")
    if result.get("grounded_joint_errors_rad"):
        _plot_checks(section, result)
    _plot_trials(section, run)
    _plot_changes(section, before, after)
    section.media += _videos(options, run, before, after)
    return section


def _in_words(options: Gsl, result: Record) -> str:
    robot = f"The robot is {options.robot}"
    if simulated := simulated_robot(options.robot):
        body = f"specimen {simulated.seed}"
        if simulated.is_stranger:
            story = draw_stranger(load_robot(WALK.robot), simulated.seed).story
            body = f"stranger {simulated.seed} (with {', '.join(story)})"
        robot = f"Sim-to-sim: the robot is {body} on {ENGINES[options.engine].other}"
    return (
        f"{robot}, and the simulator is {options.engine}, "
        f"grounded by {options.method}. Over a timed 238 cm from standing, the walk went from "
        f"{CM * result['baseline_speed_mps']:.1f} to {CM * result['speed_mps']:.1f} cm/s. That took "
        f"{result['robot_trials']} robot trials and {result['robot_minutes']:.1f} robot minutes. "
        f"Falls: {result['robot_falls']}.{_findings_in_words(result)}"
    )


def _findings_in_words(result: Record) -> str:
    if "findings" not in result:
        return ""
    if result["findings"] is None:
        return " The fit foresaw the last trials no better than the ungrounded simulator, so it was set aside."
    if not result["findings"]:
        return " Its trials show nothing unusual for a robot of its make."
    return f" This robot moves as if {'; '.join(result['findings'])}."


def _plot_predictions(section: Section, candidates: list[Record]) -> None:
    foretold = [each for each in candidates if each["predicted_mps"] is not None]
    rounds = [each["round"] for each in foretold]
    with section.plot("Each round's prediction against the robot; a fall counts as 0", "Round", "Speed (cm/s)") as axes:
        axes.plot(rounds, [CM * each["predicted_mps"] for each in foretold], "x--", label="predicted")
        axes.plot(rounds, [CM * each["speed_mps"] for each in foretold], "o", label="on the robot")
        axes.locator_params(axis="x", integer=True)
        axes.set_ylim(bottom=-1)


def _plot_checks(section: Section, result: Record) -> None:
    caption = "How far each simulator was from the robot's joints, on motions that it had not yet seen"
    with section.plot(caption, "Motion", "Error (mrad)") as axes:
        for name in ("ungrounded", "grounded"):
            errors = MRAD * np.array(result[f"{name}_joint_errors_rad"])
            axes.plot(1 + np.arange(len(errors)), errors, "o-", label=name)
        axes.set_ylim(bottom=0)


def _plot_trials(section: Section, run: Run) -> None:
    trials = run.records("robot")
    numbers = 1 + np.arange(len(trials))
    speeds = CM * np.array([trial["value"] for trial in trials])
    purposes = np.array([trial["purpose"] for trial in trials])
    with section.plot("Every timed walk on the robot; a fall shows as 0", "Robot trial", "Speed (cm/s)") as axes:
        for purpose in TIMED_PURPOSES:
            own = purposes == purpose
            axes.plot(numbers[own], speeds[own], "o", markersize=4, label=purpose)
        axes.locator_params(axis="x", integer=True)
        axes.set_ylim(bottom=-1)


def _plot_changes(section: Section, before: Policy, after: Policy) -> None:
    first = before.skill.parameterisation(WALK)
    last = after.skill.parameterisation(WALK)
    free = first.space.free
    steps = (last.space.start - first.space.start)[free] / first.space.step[free]
    with section.plot("What changed", "Search steps from the start", "", (5.2, 4)) as axes:
        axes.barh(np.array(first.names)[free], steps)
        axes.invert_yaxis()


def _videos(options: Gsl, run: Run, before: Policy, after: Policy) -> list[Media]:
    where = "in simulation"
    specimen: SpecimenChoice = None
    if simulated := simulated_robot(options.robot):
        where = f"on the {simulated.kind}"
        specimen = specimen_of(simulated, load_robot(WALK.robot))
    robot = Setting(ENV, ENGINES[options.engine].other, specimen, options={"seconds": CLIP_SECONDS})
    clips = {"before": Clip(f"Before, {where}", robot, before, 0), "after": Clip(f"After, {where}", robot, after, 0)}
    return videos(run, clips)

"""How true the simulator is.

`servos` sets the Nao's joints beside real ones, `cadence` its walks, and `torques` the Aibo's kicks. `agreement` scores
each shipped skill on both engines and at a timestep 16 times finer, and `fresh` a newly trained kick. `strangers` sends
each walk to robots whose kinds of trouble nothing was tuned on.
"""

import argparse
import logging
import os
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from common import each, header, row, run, spread

import kickabout
from kickabout.agents.optimisers import make_optimiser
from kickabout.agents.parameterisations import kick_parameters
from kickabout.agents.search import search
from kickabout.assets import load_robot
from kickabout.envs.core.catalogue import make_task
from kickabout.envs.core.gym_env import ONLY_ROW
from kickabout.envs.rollouts import Setting, borrowed_task, play, roll_out
from kickabout.experiments.kick.requests import LONGEST_REQUEST, SHORTEST_REQUEST
from kickabout.physics.engines import ENGINES
from kickabout.physics.specimen import nominal_specimen
from kickabout.seeds import FIRST_FINAL_STRANGER, fresh_seeds
from kickabout.sim2real.logs import read_logs
from kickabout.skills.nao.gait import LEGS, USUAL_COMMANDS, WALK

LAGS = np.arange(0, 0.12, 0.001)  # s, that are tried
FITTED_SHARE = 0.6  # of the hip's log, on which the servos' gain was chosen
STEADY_FROM = 100  # cycles into a walk
PITCH_JOINTS = [index for index, joint in enumerate(LEGS) if joint.endswith("Pitch") and "Yaw" not in joint]
CLEARLY_BENT = 0.04  # rad
FINER = 16
SKILLS = (  # policy, env, its options, the measure, episodes
    ("aibo-kick-baseline", "AiboKickField-v0", {}, "distance_m", 60),
    ("aibo-kick", "AiboKickField-v0", {}, "distance_m", 60),
    ("aibo-kick-variable", "AiboKickField-v0", {}, "distance_m", 30),
    ("aibo-walk-baseline", "AiboWalk-v0", {"surface": "mixed"}, "speed_mps", 3),
    ("aibo-walk-adaptive", "AiboWalk-v0", {"surface": "mixed"}, "speed_mps", 3),
    ("nao-walk-baseline", "NaoWalk-v0", {"seconds": 8}, "speed_mps", 2),
    ("nao-walk", "NaoWalk-v0", {"seconds": 8}, "speed_mps", 2),
    ("nao-omniwalk", "NaoOmniWalk-v0", {}, "tracking_error_mps", 8),
    ("nao-omniwalk-ppo", "NaoOmniWalk-v0", {}, "tracking_error_mps", 8),
    ("nao-goalkeeper", "NaoGoalkeeper-v0", {}, "is_success", 30),
    ("nao-reach", "NaoReach-v0", {}, "score", 1),
)
WALKS = (
    "nao-walk-baseline",
    "nao-walk",
    "nao-omniwalk",
    "nao-omniwalk-ppo",
    "aibo-walk-baseline",
    "aibo-walk-adaptive",
)
WALK_SECONDS = 15
REAL_SEARCH = 650  # kicks


def lag_ms(dt, commands, angles):
    times = np.arange(len(commands)) * dt
    return 1000 * min(LAGS, key=lambda lag: np.var(np.interp(times - lag, times, commands) - angles))


def simulated_hip(times, commands, engine):
    """The log has one joint, so the robot sways on both feet: both hips follow it, and the ankles undo it."""
    task = make_task("NaoWalk-v0", 1, engine=engine)
    task.reset(0, np.random.default_rng(0))
    signs = np.array([("HipRoll" in joint) - ("AnkleRoll" in joint) for joint in LEGS])
    clock = np.arange(-0.5, times[-1] + 0.1, WALK.dt)
    angles = []
    for command in np.interp(clock, times, commands):
        angles.append(task.sensors["angles"][0, LEGS.index("RHipRoll")])
        task.step(ONLY_ROW, WALK.to_actions((WALK.start + command * signs)[None]))
    return np.interp(times, clock, angles)


def walking_lag_ms(task):
    commands = []
    angles = []

    def note(rows, actions):
        commands.append(WALK.to_targets(actions)[0])
        angles.append(task.sensors["angles"][0].copy())

    play(task, kickabout.load_policy("nao-walk-baseline"), [0], watch=note)
    steady = np.array([commands, angles])[:, STEADY_FROM:]
    return np.mean([lag_ms(WALK.dt, *steady[..., joint]) for joint in PITCH_JOINTS])


def servos(options):
    log = read_logs([Path(os.environ["KICKABOUT_DATA"], "nao-hiproll/walk.csv")], 50)
    commands = log.runs[0].commands[:, 0]
    real = log.runs[0].angles[:, 0]
    hips = {"real": real, "angle = command": commands}
    hips |= {engine: simulated_hip(np.arange(len(real)) * log.dt, commands, engine) for engine in ENGINES}
    held_out = slice(round(FITTED_SHARE * len(real)), None)
    header("Hip", "RMSE, mrad", "In the part held out", "Lag, ms")
    for name, angles in hips.items():
        errors = [1000 * np.sqrt(np.mean((angles - real)[part] ** 2)) for part in (slice(None), held_out)]
        row(name, *(f"{error:.1f}" for error in errors), f"{lag_ms(log.dt, commands, angles):.0f}")

    header("Lag while walking, ms", "Nominal", "20 specimens")
    for engine in ENGINES:
        task = make_task("NaoWalk-v0", 1, engine=engine, seconds=5)
        lags = []
        for specimen in (None, *range(1000, 1020)):
            task.configure(specimen, None)
            lags.append(walking_lag_ms(task))
        row(engine, f"{lags[0]:.0f}", spread(lags[1:], digits=0))


def speed_and_cadence(task, name, seed):
    """A step begins when the other knee is told to be clearly the more bent."""
    differences = []

    def note(rows, actions):
        (targets,) = WALK.to_targets(actions)
        differences.append(targets[LEGS.index("LKneePitch")] - targets[LEGS.index("RKneePitch")])

    (walk,) = play(task, kickabout.load_policy(name), [seed], watch=note)
    lifted = np.sign([each for each in differences if abs(each) > CLEARLY_BENT])
    return walk["speed_mps"], np.count_nonzero(np.diff(lifted)) / task.seconds


def cadence(options):
    header("On 20 specimens", "Speed, cm/s", "Steps a second")
    task = make_task("NaoWalk-v0", 1, engine="mujoco", specimen="random")
    for name in ("nao-walk-baseline", "nao-walk"):
        speeds, cadences = zip(*(speed_and_cadence(task, name, seed) for seed in fresh_seeds(0, 20)), strict=True)
        row(name, spread(speeds, 100), spread(cadences))


def figure(job):
    policy, (env, env_options, measure, episodes), engine, fineness = job
    with borrowed_task(Setting(env, "mujoco", options=env_options), 1) as task:
        timestep = task.world.scene.timestep / fineness
    is_variable = env == "AiboKickField-v0" and "target" in policy.skill.input_ranges()
    targets = np.linspace(SHORTEST_REQUEST, LONGEST_REQUEST, episodes)
    requests = [{"target_m": each} for each in targets] if is_variable else None
    setting = Setting(env, engine, options=env_options | {"timestep_s": timestep})
    return roll_out(setting, policy, fresh_seeds(0, episodes), options=requests)[measure].mean()


def print_agreement(scored, workers):
    """`scored` has the label, the policy and the test of each row."""
    cases = list(product(("mujoco", "pybullet"), (1, FINER)))
    header("Skill", "Measure", *(f"{engine} / {fineness}" for engine, fineness in cases), "Engines, %", "Timesteps, %")
    for label, policy, test in scored:
        _, _, measure, _ = test
        figures = list(each(figure, [(policy, test, *case) for case in cases], workers))
        usual, fine = np.reshape(figures, (2, 2)).T
        between_engines = 100 * np.ptp(usual) / abs(usual.mean())
        between_timesteps = 100 * np.abs(usual / fine - 1).max()
        row(label, measure, *(f"{each:.3g}" for each in figures), f"{between_engines:.0f}", f"{between_timesteps:.0f}")


def agreement(options):
    scored = [(name, kickabout.load_policy(name), test) for name, *test in SKILLS if options.only in name]
    print_agreement(scored, options.workers)


def fresh(options):
    """Of kicks that `train kick` has just made on MuJoCo, with its defaults."""
    test = ("AiboKickRamp-v0", {}, "score", 60)
    trained = ((seed, run("train kick", engine="mujoco", seed=seed, test_episodes=2)) for seed in range(3))
    scored = ((f"train kick --seed {seed}", policy, test) for seed, (_, policy) in trained)
    print_agreement(scored, options.workers)


def learned_distances(job):
    """On carpet, of the baseline and of what hill climbing makes of it in as many ramp kicks as Hausknecht's search."""
    scale, seed = job
    nominal = nominal_specimen(load_robot("aibo"))
    robot = replace(nominal, strength=scale * nominal.strength, usable_torque=scale * nominal.usable_torque)
    baseline = kickabout.load_policy("aibo-kick-baseline")
    kicks = kick_parameters(baseline.skill)
    rng = np.random.default_rng(seed)

    def evaluate(values, seeds):
        return roll_out(Setting("AiboKickRamp-v0", "mujoco", robot), baseline.using(kicks.skill(values)), seeds)[
            "score"
        ]

    optimiser = make_optimiser("hill-climb", kicks.space, 5, 1.0, rng)
    *_, last = search(kicks.space, optimiser, evaluate, REAL_SEARCH, 2, rng)
    carpet = Setting("AiboKickField-v0", "mujoco", robot)
    policies = baseline, baseline.using(kicks.skill(last.best[None]))
    return [roll_out(carpet, policy, fresh_seeds(seed, 50))["distance_m"] for policy in policies]


def torques(options):
    header("The Aibo's torques, scaled by", "Baseline, m", "Learned kick, m", "Its longest of 50")
    for scale in (0.5, 0.75, 1, 1.5):
        runs = np.array(list(each(learned_distances, [(scale, seed) for seed in range(3)], options.workers)))
        before, after = runs.swapaxes(0, 1)
        row(scale, f"{before.mean():.2f}", spread(after.mean(axis=1), digits=2), spread(after.max(axis=1), digits=2))


def walk_on_stranger(job):
    """Through the link and the safety layer, from rest to rest. A commanded walk is sent ahead at its fastest."""
    name, seed = job
    logging.disable()
    is_commanded = "command" in kickabout.load_policy(name).interface.layout.slices
    inputs = {"command": [USUAL_COMMANDS.high[0], 0, 0]} if is_commanded else {}
    engine = "pybullet"  # they were trained on the other
    result = kickabout.run(
        "deploy", policy=name, robot=f"stranger:{seed}", engine=engine, seconds=WALK_SECONDS + 0.1, inputs=inputs
    )
    went_well = not (result["fell"] or result.get("failed"))
    return went_well, result.get("speed_mps", 0.0) if went_well else 0.0


def strangers(options):
    header("Walk", f"Upright to the end, of {options.strangers}", "Speed, cm/s")
    for name in WALKS:
        if options.only in name:
            jobs = [(name, options.first + index) for index in range(options.strangers)]
            went_well, speeds = zip(*each(walk_on_stranger, jobs, options.workers), strict=True)
            row(name, sum(went_well), spread(speeds, 100))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (servos, cadence, torques, agreement, fresh, strangers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--only", default="", help="the policies whose names hold this")
    parser.add_argument("--strangers", type=int, default=20)
    parser.add_argument("--first", type=int, default=FIRST_FINAL_STRANGER, help="0 for those that development may use")
    parser.add_argument("--workers", type=int, default=0)
    chosen = parser.parse_args()
    parts[chosen.part](chosen)
    print(f"\nCPU time of this process: {time.process_time():.0f} s")

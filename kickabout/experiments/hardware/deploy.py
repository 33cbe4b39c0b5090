"""`kickabout deploy` and `kickabout record`. They need no physics engine and no torch, except for a stand-in."""

import logging
import math
import pkgutil
import runpy
from datetime import datetime
from pathlib import Path
from typing import Any

from kickabout.errors import InputError
from kickabout.experiments.hardware.options import Deploy, Record
from kickabout.sim2real.controller import DUE, Controller
from kickabout.sim2real.deployment import Deployment
from kickabout.sim2real.hooks import Hook
from kickabout.sim2real.links.hardware import HARDWARE
from kickabout.sim2real.links.link import Link
from kickabout.sim2real.links.urls import Simulated, parse_url, simulated_robot
from kickabout.sim2real.operator import wait_for_ball
from kickabout.sim2real.recorder import Recorder
from kickabout.sim2real.servers.start import served
from kickabout.sim2real.strangers.drawing import specimen_of
from kickabout.sim2real.terminal import Terminal
from kickabout.skills.library import load_policy
from kickabout.skills.policy import Policy
from kickabout.skills.simple import Dithered

USUAL_SECONDS = 5.0  # for a policy that does not end by itself


def deploy(options: Deploy) -> dict[str, Any]:
    deployment = _prepare(options, load_policy(options.policy))
    return _run(options, deployment)


def record(options: Record) -> dict[str, Any]:
    policy = load_policy(options.policy)
    if options.dither:
        if policy.interface.moves:
            raise InputError("A keeper chooses moves, not targets, so it takes no --dither.")
        policy = policy.using(Dithered(policy.skill, options.dither))
    deployment = _prepare(options, policy)
    out = options.out or Path("runs", f"record-{datetime.now():%Y%m%d-%H%M%S}")
    log = out if out.suffix.lower() == ".csv" else out / "joints.csv"
    with Recorder(log, deployment.controller.body) as recorder:
        deployment.keep = recorder.add
        result = _run(options, deployment)
    return result | {"log": str(log), "sensors": str(recorder.archive)}


def load_hook(name: str) -> Hook:
    source, _, function = name.rpartition(":")
    try:
        hook = runpy.run_path(source)[function] if source.endswith(".py") else pkgutil.resolve_name(name)
    except (AttributeError, ImportError, KeyError, SyntaxError, ValueError) as error:
        raise InputError(f"Cannot load the hook {name!r} as FILE.py:FUNCTION or MODULE:FUNCTION ({error}).") from error
    if not callable(hook):
        raise InputError(f"The hook {name!r} is not a function.")
    return hook


def _prepare(options: Deploy, policy: Policy) -> Deployment:
    """Everything that can be refused without a robot."""
    link = _link(options, policy)
    hook = load_hook(options.hook) if options.hook else None
    return Deployment(Controller(policy, link, options.inputs, hook))


def _link(options: Deploy, policy: Policy) -> type[Link]:
    if simulated_robot(options.robot) is not None:
        return HARDWARE[policy.interface.robot].default_link
    if "engine" in options.model_fields_set:
        raise InputError(f"--engine chooses the simulator of a stand-in or a stranger, and {options.robot} is neither.")
    return parse_url(options.robot).kind


def _run(options: Deploy, deployment: Deployment) -> dict[str, Any]:
    ends_by_itself = math.isfinite(deployment.controller.duration)
    seconds = options.seconds or (math.inf if ends_by_itself else USUAL_SECONDS)
    result: dict[str, Any] = {}
    if simulated := simulated_robot(options.robot):
        result = _run_in_simulation(deployment, seconds, simulated, options.engine)
    elif options.yes:
        deployment.run(parse_url(options.robot), seconds)
    else:
        address = parse_url(options.robot)
        terminal = Terminal()
        length = f"for up to {seconds:g} s" if math.isfinite(seconds) else "to its end"
        terminal.confirm(f"The robot at {options.robot} will run {options.policy} {length}.", address.caution)
        is_kick = DUE in deployment.controller.body.layout.slices  # only the kick tasks keep that clock
        is_ready = wait_for_ball(terminal) if is_kick else lambda: True
        deployment.run(address, seconds, is_ready)

    result |= {
        "robot": options.robot,
        "seconds": deployment.seconds,
        "fell": deployment.fell,
        "missed_frames": deployment.missed_frames,
        "clamped_commands": deployment.clamped_commands,
    }
    if deployment.stopped:
        logging.getLogger("kickabout").warning(deployment.stopped)
        result |= {"failed": True, "stopped": deployment.stopped}
    return result


def _run_in_simulation(deployment: Deployment, seconds: float, simulated: Simulated, engine: str) -> dict[str, Any]:
    """Gives what the simulator knows of the trial, and no link carries."""
    policy = deployment.controller.policy
    robot = policy.interface.robot
    specimen = specimen_of(simulated, HARDWARE[robot].default_link.spec)
    with served(robot, policy.env, engine, specimen) as (body, address):
        deployment.run(address, seconds)
    facts: dict[str, Any] = {"evidence": "sim-to-sim"}
    for trial in body.trials:  # one, or none if the robot never left a start pose
        facts |= trial
    return facts

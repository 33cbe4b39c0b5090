"""The simulated robot that a server exposes: every joint, with stiffness, and someone to set it up."""

from collections.abc import Callable
from typing import Any

import numpy as np

from kickabout.assets import load_robot
from kickabout.envs.aibo_kick import AiboKick
from kickabout.envs.catalogue import make_task
from kickabout.envs.gym_env import ONLY_ROW
from kickabout.envs.nao_walk import COURSE
from kickabout.physics.rotations import uprightness
from kickabout.physics.scene import SPL_TURF, Scene
from kickabout.physics.specimen import draw_specimen
from kickabout.physics.world import World
from kickabout.robot import Layout, Sensors, sensor_channels
from kickabout.sim2real.links.limits import Limits
from kickabout.sim2real.links.monitor import FALLEN_TILT

START_POSES = {"nao": ("walk-ready",), "aibo": ("grab", "crouch")}
IN_POSE, HOLD_TIME = 0.01, 0.25  # rad, s; a trial begins when the targets leave a start pose that they have held
AT_REST = 0.3  # rad from the rest pose
SCORED_TIME = 15.0  # s, as in NaoWalk-v0


class Body:
    """One trial a connection. Its facts are ground truth, which no protocol carries, so they go to `announce`."""

    def __init__(
        self,
        robot: str,
        engine: str = "pybullet",
        specimen: int | None = None,
        seed: int = 0,
        env: str = "AiboKickRamp-v0",
        pose: str = "rest",
        announce: Callable[[str], None] = lambda text: None,
    ) -> None:
        self.spec = spec = load_robot(robot)
        self._limits, self._seed, self._announce, self._task = Limits(spec), seed, announce, None
        self._pose, self._rest = (self._limits.in_range(spec.pose(name)) for name in (pose, "rest"))
        self._starts = {name: self._limits.in_range(spec.pose(name)) for name in START_POSES[robot]}
        if robot == "aibo":
            task = make_task(env, 1, engine=engine, specimen=specimen)
            assert isinstance(task, AiboKick)
            self._task, self.world = task, task.world
        else:
            joints = tuple(spec.motors)
            layout = Layout(sensor_channels(spec, joints, spec.sensors))
            self.world = World(Scene(spec, joints, pose, SPL_TURF), layout, 1, engine)
        self._specimen = self.world.nominal if specimen is None else draw_specimen(spec, specimen)
        self._motor_of = self.world.servos.state["motor"][0].copy()
        self.sensors: Sensors = self.world.sensors
        self.trials: list[dict[str, Any]] = []
        self.frame, self.battery = 0, 1.0  # the battery never runs down by itself
        if self._task:  # compiles its kernels before a client waits on them
            self._task.reset(0, np.random.default_rng(0))
            self._kick_step(self._pose)
            self._finish_kick()
        self.put_back()

    def put_back(self) -> None:
        """Carry the robot to the start, cooled down and limp."""
        world = self.world
        world.reset(0, self._specimen, np.random.default_rng([self._seed, len(self.trials)]))
        if np.abs(world.start_targets - self._pose).max() > IN_POSE:
            for targets in self._limits.glide(world.start_targets, self._pose):
                world.step(ONLY_ROW, targets[None])
        self.targets, self.stiffness = self._pose, np.zeros(len(self._pose))
        self._untouched, self._fell = True, False
        self._held, self._trail = 0.0, list[float]()  # s in a start pose; x at each step of the trial
        self._course_time = 0.0
        self._with_ball, self._kicking, self._kick = False, False, dict[str, Any]()

    def command(self, targets: np.ndarray | None = None, stiffness: np.ndarray | float | None = None) -> None:
        if targets is not None:
            self.targets = self._limits.in_range(targets)
        if stiffness is not None:
            self.stiffness = np.clip(np.broadcast_to(stiffness, self.targets.shape), 0, 1)

    @property
    def loads(self) -> np.ndarray:
        loads = np.zeros(len(self.targets))
        loads[self._motor_of] = self.world.servos.state["load"][0]
        return loads

    @property
    def milliseconds(self) -> int:
        return round(1000 * self.frame * self.spec.period) % (1 << 32)

    @property
    def _is_at_rest(self) -> bool:
        return bool(np.abs(self.sensors["angles"][0] - self._rest).max() < AT_REST)

    @property
    def _awaits_kick(self) -> bool:
        return self._with_ball and self._held >= HOLD_TIME and not self._trail

    def step(self) -> None:
        world, is_limp = self.world, not self.stiffness.any()
        self.frame, self._untouched = self.frame + 1, self._untouched and is_limp
        if not self._trail:
            self._watch_for_start()
        world.servos.state["stiffness"][0] = self.stiffness[self._motor_of]
        if self._kicking:
            self._kick_step(self.targets)
        elif self._untouched or self._awaits_kick or (is_limp and self._is_at_rest):
            world.sensing.read(ONLY_ROW)  # real gears hold a waiting robot still; the simulated ones would creep
        else:
            world.step(ONLY_ROW, self.targets[None])
        if self._trail:
            self._trail.append(float(world.base[0, 0]))
            self._fell |= bool(uprightness(world.base[0, 3:7]) < np.cos(FALLEN_TILT[self.spec.name]))
            if not self._course_time and self._trail[-1] - self._trail[0] >= COURSE:
                self._course_time = (len(self._trail) - 1) * self.spec.period
                self._announce(f"Crossed the line at {COURSE:g} m")

    def _watch_for_start(self) -> None:
        world, was_ready = self.world, self._held >= HOLD_TIME
        held = [name for name, pose in self._starts.items() if np.abs(self.targets - pose).max() < IN_POSE]
        if held and self.stiffness.any():
            self._held, self._with_ball = self._held + self.spec.period, held == ["grab"]
            if self._task and self._awaits_kick and not was_ready:  # line it and the ball up, as the env does
                self._task.reset(0, np.random.default_rng(self._seed + len(self.trials)))
        elif was_ready and self.stiffness.any():
            self._trail, self._kicking, self._course_time = [float(world.base[0, 0])], self._with_ball, 0.0
        else:
            self._held = 0.0

    def _kick_step(self, targets: np.ndarray) -> None:
        assert self._task
        _, terminated, truncated = self._task.step(
            ONLY_ROW, self._task.interface.to_actions(targets[None]).astype(float)
        )
        self._kicking = not (terminated[0] or truncated[0])
        if not self._kicking:
            self._kick = self._task.summary(0)

    def _finish_kick(self) -> None:
        while self._kicking:
            self._kick_step(self.world.start_targets)

    def end_trial(self) -> None:
        """For when the client has left."""
        if not self._trail:
            return
        self._finish_kick()
        walked, period = np.array(self._trail) - self._trail[0], self.spec.period
        facts = self._kick or {"walked_m": float(walked[-1])}
        if not self._kick and self._course_time:
            facts["course_time_s"] = self._course_time
        if not self._kick and len(walked) > (scored := round(SCORED_TIME / period)):
            facts["speed_mps"] = float(walked[scored]) / SCORED_TIME
        self.trials.append(facts | {"fell": self._fell})
        self._trail, self._held, self._kick = [], 0.0, {}
        figures = (
            f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}"
            for name, value in self.trials[-1].items()
        )
        self._announce(f"Trial {len(self.trials)}: {' '.join(figures)}")

    def close(self) -> None:
        self.world.close()

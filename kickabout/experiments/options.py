"""Each command's options. One class is at once the validation, the flags, the help and `config.toml`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from kickabout.errors import InputError, UnusedOption
from kickabout.files import printable

CURRICULA = ("widening", "none")
KICK_FIELD = "AiboKickField-v0"


class NamedFile(str):
    """An option's value that names a file to read. A run keeps a copy of each."""


class NamedPolicy(NamedFile):
    """Anything that `load_policy` takes."""


def _policy_or_table(name: str) -> str:
    return NamedFile(name) if Path(name).suffix.lower() in (".csv", ".tsv", ".txt") else NamedPolicy(name)


Source = Annotated[str, AfterValidator(lambda name: NamedPolicy(name))]
File = Annotated[str, AfterValidator(lambda name: NamedFile(name))]
PolicyOrTable = Annotated[str, AfterValidator(_policy_or_table)]
Curriculum = Annotated[str, AfterValidator(lambda name: name if name in CURRICULA else NamedFile(name))]
Specimen = Annotated[int, Field(ge=0)] | Literal["nominal", "random", "ideal"]
Engine = Literal["pybullet", "mujoco"]
Agent = Literal["archive", "cma", "policy-gradient", "hill-climb", "genetic"]
ModelKind = Literal["network", "arx", "m5p", "servo", "lwpr"]
POSITIONAL: Any = {"positional": True}
MOST_EPISODES = 10_000_000
MOST_AT_ONCE = 250_000  # episodes whose policies and results are in memory together; about 1 GB of kicks
ROBOT_HELP = "standin:SEED, lola:SOCKET_PATH, lola://HOST:PORT, naoqi://HOST, tekkotsu://HOST or urbi://HOST"
SCHEDULER_HELP = "a Dask scheduler, as tls://HOST:PORT, to run on in place of local processes"
SPECIMEN_HELP = "the robot: nominal, ideal, a seed, or random for a new one each episode"


class Options(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, validate_by_name=True, validate_default=True, allow_inf_nan=False
    )

    def check(self) -> None:
        """Refuse options that are each valid, but not together."""

    def refuse(self, reasons: Mapping[str, str]) -> None:
        """Refuse any of these options that was given. Each comes with the reason why it could have no effect."""
        for name, reason in reasons.items():
            if name in self.model_fields_set and not _asks_for_nothing(getattr(self, name)):
                raise UnusedOption(name, reason)

    def changed(self, given: set[str] | None = None, **values: Any) -> Self:
        """A copy. Only the names in `given`, by default the same as here, count as given by the user."""
        return self.model_construct(self.model_fields_set if given is None else given, **dict(self) | values)


def _asks_for_nothing(value: Any) -> bool:
    """As --no-videos does, which is obeyed wherever there are none."""
    return value is None or value is False or value == {}


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {printable(name): _plain(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return printable(value) if isinstance(value, str) else value


class RunOptions(Options):
    """Of a command that leaves a run folder."""

    seed: int = Field(0, ge=0, lt=1 << 19, description="seeds everything random")
    workers: int = Field(0, ge=0, le=1024, description="processes, at most; 0 for one on each core")
    scheduler: str | None = Field(None, description=SCHEDULER_HELP, exclude=True)  # where it runs is no part of a run
    out: Path | None = Field(None, description="a new or empty folder; by default a new one under runs/")
    videos: bool = Field(True, description="put videos in the report")

    def stored(self) -> dict[str, Any]:
        """As `config.toml` and the report list them."""
        fields = type(self).model_fields
        kept = {name: value for name, value in self if name not in ("out", "scheduler") and value is not None}
        return {fields[name].alias or name: _plain(value) for name, value in kept.items()}

    def files(self) -> list[NamedFile]:
        values = (each for _, value in self for each in (value if isinstance(value, list) else [value]))
        return [value for value in values if isinstance(value, NamedFile)]

    def with_files(self, change: Callable[[NamedFile], str]) -> Self:
        def changed(value: Any) -> Any:
            if isinstance(value, list):
                return [changed(each) for each in value]
            return change(value) if isinstance(value, NamedFile) else value

        return self.changed(**{name: changed(value) for name, value in self})


class EnvOptions(Options):
    engine: Engine = Field("pybullet", description="the simulator")
    options: dict[str, Any] = Field({}, description="the env's own options, as NAME=VALUE")

    def check(self) -> None:
        super().check()
        for name, value in self.options.items():
            if not isinstance(value, int | float | str):
                raise InputError(f"{name}={value!r} is not one of an env's own options, which are numbers or words.")


def _check_requests(options: EnvOptions) -> None:
    """For the commands that fit a kick to requested distances."""
    options.refuse({"videos": "this report has none"})
    if "score" in options.options:
        raise InputError("A kick to a requested distance is scored by its miss; leave out --options score.")


def robot_test_kicks(budget: int) -> int:
    """A robot's kicks are dear, so by default few go to scoring."""
    return min(max(budget // 10, 2), 50)


class Training(RunOptions, EnvOptions):
    test_episodes: int = Field(50, ge=2, le=100_000, description="fresh episodes that score the result")


class Search(Training):
    budget: int
    agent: Agent = Field("cma", description="the optimiser")
    population: int | None = Field(None, ge=3, le=10_000, description="policies an iteration; by default tuned")
    trials: int | None = Field(None, ge=1, le=1000, description="episodes for each policy; by default tuned")
    step: float | None = Field(None, gt=0, le=20, description="size of the first changes; by default tuned")

    def check(self) -> None:
        super().check()
        if (episodes := (self.population or 1) * (self.trials or 1)) > MOST_AT_ONCE:
            raise InputError(
                f"An iteration of {episodes} episodes is over the limit of {MOST_AT_ONCE}; "
                "lower --population or --trials."
            )


class TrainKick(Search):
    """Improve an Aibo keyframe kick."""

    agent: Agent = Field("archive", description="the optimiser")
    env: str = Field("AiboKickRamp-v0", description="or AiboKickField-v0, or your own subclass of either")
    start: Source = Field("aibo-kick-baseline", alias="from", description="a shipped name, policy.npz or .mot")
    budget: int = Field(500, ge=1, le=MOST_EPISODES, description="kicks")
    specimen: Specimen = Field("nominal", description=SPECIMEN_HELP)
    form: Literal["symmetric", "full", "timings"] = Field("symmetric", description="what may change")
    robot: str | None = Field(None, description=f"kick on a robot instead: {ROBOT_HELP}")
    yes: bool = Field(False, description="move a real robot without asking first")
    variable: bool = Field(False, description="learn to kick a requested distance, on the field")
    test_episodes: int = Field(
        50, ge=2, le=100_000, description="fresh kicks that score the result; on a robot, by default budget / 10"
    )

    @model_validator(mode="after")
    def _robot_defaults(self) -> Self:
        if self.robot and "test_episodes" not in self.model_fields_set:
            self.__dict__["test_episodes"] = robot_test_kicks(self.budget)  # the model is frozen
        return self

    def check(self) -> None:
        super().check()
        if self.robot and self.variable:
            raise InputError(
                "A variable kick takes thousands of trials, so it is trained in simulation, without --robot."
            )
        if self.robot:
            self.refuse(dict.fromkeys(("options", "specimen"), "a --robot has its own ramp and body"))
        else:
            self.refuse({"yes": "no --robot is named"})
        if self.variable:
            _check_requests(self)
            self.refuse({"agent": "--variable has a search of its own"})
            if self.env != KICK_FIELD:
                self.refuse({"env": f"--variable always trains on {KICK_FIELD}"})


class TrainWalk(Search):
    """Improve the Nao's gait in simulation, or train a neural walk with --agent ppo."""

    agent: Literal[Agent, "ppo"] = Field(  # type: ignore[assignment]
        "cma", description="an optimiser, or ppo, which defaults to NaoOmniWalk-v0, mujoco and 7680 episodes"
    )
    env: str = Field("NaoWalk-v0", description="or NaoOmniWalk-v0, or your own subclass of either")
    start: Source = Field("nao-walk-baseline", alias="from", description="a shipped name, policy.npz or .toml")
    budget: int = Field(1600, ge=1, le=MOST_EPISODES, description="episodes")
    specimen: Specimen = Field("random", description=SPECIMEN_HELP)

    @model_validator(mode="before")
    @classmethod
    def _ppo_defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        ppo = {"env": "NaoOmniWalk-v0", "engine": "mujoco", "budget": 7680}
        return ppo | given if given.get("agent") == "ppo" else given

    def check(self) -> None:
        if self.agent == "ppo":
            self.refuse(dict.fromkeys(("population", "trials", "step"), "it is for the optimisers and not for PPO"))
        super().check()


class TrainGoalkeeper(Training):
    """Train a goalkeeper by DQN, through a curriculum of widening shots."""

    env: str = Field(
        "NaoGoalkeeper-v0", description="or PenaltyKeeper2D-v0, or your own Task with moves that reports is_success"
    )
    agent: Literal["dqn"] = Field("dqn", description="the learner")
    start: Source | None = Field(None, alias="from", description="a trained keeper to go on from")
    budget: int | None = Field(None, ge=64, le=MOST_EPISODES, description="episodes; 3700, or 800 in 2-D")
    specimen: Specimen = Field("random", description=SPECIMEN_HELP)
    curriculum: Curriculum = Field("widening", description="widening, none, or a TOML file of [[stage]] tables")
    test_episodes: int = Field(200, ge=2, le=100_000, description="fresh shots that score the result")


class Gsl(RunOptions):
    """Grounded simulation learning: log a robot, ground the simulator, optimise the gait, try it, repeat."""

    robot: str = Field(description=ROBOT_HELP)
    yes: bool = Field(False, description="move a real robot without asking first")
    engine: Engine = Field("pybullet", description="the simulator; a stand-in runs on the other engine")
    start: Source = Field("nao-walk-baseline", alias="from", description="the gait to start from")
    budget: int = Field(120, ge=16, le=10_000, description="robot trials, exploration included")
    method: Literal["fit-randomise", "fit", "gat", "stochastic-gat", "blend", "randomise", "none"] = Field(
        "fit-randomise", description="how the simulator is grounded"
    )
    model: ModelKind | None = Field(None, description="joint model for blend and GAT; m5p and arx by default")
    servos: Literal["nominal", "ideal"] = Field("nominal", description="of the simulator, for none, blend and GAT")
    rounds: int = Field(4, ge=1, le=100, description="at most")
    generations: int = Field(25, ge=1, le=1000, description="of CMA-ES in a round")
    population: int = Field(20, ge=3, le=10_000, description="gaits a generation")
    weights: dict[str, Annotated[float, Field(ge=0, le=100)]] = Field(
        {}, description="how freely a gait parameter moves, as NAME=VALUE; 0 freezes it"
    )

    def check(self) -> None:
        if self.method not in ("blend", "gat", "stochastic-gat"):
            self.refuse({"model": f"only blend and the GATs take a choice of joint model, and not {self.method}"})
        if self.servos == "ideal" and self.method in ("fit-randomise", "fit", "randomise"):
            self.refuse({"servos": f"the method {self.method} puts specimens in the place of the simulator's servos"})


class Ground(RunOptions):
    """Fit a joint model to a robot's logs."""

    logs: list[File] = Field(min_length=1, description="CSV joint logs", json_schema_extra=POSITIONAL)
    model: ModelKind = Field("network", description="the kind of joint model")
    test: list[File] = Field([], description="a log to score on; without one, a part is held out")
    rate: float | None = Field(None, gt=0, description="in Hz, for logs with no clock column")
    horizon: float = Field(0.5, gt=0, le=60, description="seconds that the model runs free when scored")
    videos: bool = Field(False, description="this report has none")

    def check(self) -> None:
        self.refuse({"scheduler": "a joint model is fitted on this machine", "videos": "this report has none"})


class Evaluate(RunOptions, EnvOptions):
    """Score and compare policies on fresh episodes, or tables of tape-measured kicks."""

    policies: list[PolicyOrTable] = Field(
        min_length=1, description="names, files or CSVs", json_schema_extra=POSITIONAL
    )
    env: str | None = Field(None, description="by default the first policy's own")
    episodes: int = Field(50, ge=2, le=100_000, description="for each policy, on each robot")
    specimen: Specimen = Field("nominal", description=SPECIMEN_HELP)
    fleet: int = Field(0, ge=0, le=1000, description="score on this many specimens, and pick each one's best")
    videos: bool = Field(False, description="put videos in the report")

    def check(self) -> None:
        super().check()
        simulated = sum(isinstance(name, NamedPolicy) for name in self.policies)
        if self.fleet and simulated < len(self.policies):
            raise UnusedOption("fleet", "measured kicks come from one robot")
        if not simulated:
            for_simulation = ("engine", "env", "options", "specimen", "episodes", "seed", "videos", "scheduler")
            self.refuse(dict.fromkeys(for_simulation, "only measured kicks are named, and nothing is simulated"))
        if self.fleet:
            self.refuse({"specimen": "--fleet draws its own specimens"})
        if (episodes := self.fleet * self.episodes) > MOST_AT_ONCE:
            raise InputError(
                f"{episodes} episodes for a policy are over the limit of {MOST_AT_ONCE}; lower --fleet or --episodes."
            )


class Calibrate(RunOptions, EnvOptions):
    """Fit a kick to a requested distance on one robot, from a few kicks."""

    policy: Source = Field(description="a variable kick, or a plain one", json_schema_extra=POSITIONAL)
    specimen: Specimen = Field("nominal", description=SPECIMEN_HELP)
    budget: int = Field(20, ge=5, le=100_000, description="calibration kicks")
    test_episodes: int = Field(50, ge=2, le=100_000, description="fresh requests that score the result")
    videos: bool = Field(False, description="this report has none")

    def check(self) -> None:
        super().check()
        _check_requests(self)


class Carpet(Options):
    """Find a carpet's rolling deceleration from timed roll-outs."""

    table: File = Field(description="a CSV with distance_m and time_s", json_schema_extra=POSITIONAL)


class Sweep(RunOptions):
    """Run a grid of any of these commands, from a TOML file. A rerun does only the cells that are missing."""

    file: File = Field(description="command, [options] and [grid]", json_schema_extra=POSITIONAL)
    videos: bool = Field(False, description="put videos in each cell's report")


class Demo(RunOptions):
    """Short runs of the three main uses, with one report."""

    engine: Engine = Field("mujoco", description="the simulator; pybullet takes several times as long")


class Play(EnvOptions):
    """Watch a policy in a window, or save a video."""

    policy: Source = Field(description="a shipped name or a file", json_schema_extra=POSITIONAL)
    env: str | None = Field(None, description="by default the policy's own")
    video: Path | None = Field(None, description="write a .mp4, .webm, .gif or .webp, and open no window")
    specimen: Specimen = Field("nominal", description=SPECIMEN_HELP)
    target: float | None = Field(None, gt=0, description="the distance to ask a variable kick for, m")
    seed: int = Field(0, ge=0, description="of the episode")


class Export(Options):
    """Write a kick as a Tekkotsu .mot, a network as .onnx, or any policy as .npz."""

    policy: Source = Field(description="a shipped name or a file", json_schema_extra=POSITIONAL)
    file: Path = Field(description="a new file", json_schema_extra=POSITIONAL)
    target: float | None = Field(None, gt=0, description="the distance to fix a variable kick at, m")


class Listing(Options):
    """List the envs, shipped policies and agents."""


class Report(Options):
    """Rebuild a finished run's report.html."""

    run: Path = Field(description="its folder", json_schema_extra=POSITIONAL)


class Resume(Report):
    """Finish a run that was interrupted."""

    scheduler: str | None = Field(None, description=SCHEDULER_HELP)
    out: Path | None = Field(
        None, description="begin it again in this new folder, on the same inputs, reusing a real robot's trials"
    )

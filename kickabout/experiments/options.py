"""Each command's options. One class is at once the validation, the flags, the help and `config.toml`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator


def _anchored(source: str) -> str:
    """So that `resume` and `report` find a file from any folder. Shipped names stay as they are."""
    return str(Path(source).resolve()) if Path(source).exists() and (Path(source).suffix or "/" in source) else source


Source = Annotated[str, AfterValidator(_anchored)]
Specimen = Annotated[int, Field(ge=0)] | Literal["nominal", "random", "ideal"]
Engine = Literal["pybullet", "mujoco"]
Agent = Literal["archive", "cma", "policy-gradient", "hill-climb", "genetic"]
ModelKind = Literal["network", "arx", "m5p", "servo", "lwpr"]
POSITIONAL: Any = {"positional": True}
MOST_EPISODES = 10_000_000
ROBOT_HELP = "standin:SEED, lola:SOCKET_PATH, lola://HOST:PORT, naoqi://HOST, tekkotsu://HOST or urbi://HOST"
SCHEDULER_HELP = "a Dask scheduler, as tcp://HOST:PORT, to run on in place of local processes"
SPECIMEN_HELP = "the robot: nominal, ideal, a seed, or random for a new one each episode"


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, validate_by_name=True, allow_inf_nan=False)


class RunOptions(Options):
    """Of a command that leaves a run folder."""

    seed: int = Field(0, ge=0, lt=1 << 19, description="seeds everything random")
    workers: int = Field(0, ge=0, le=1024, description="processes; 0 for one on each core")
    scheduler: str | None = Field(None, description=SCHEDULER_HELP, exclude=True)  # where it runs is no part of a run
    out: Path | None = Field(None, description="a new or empty folder; by default a new one under runs/")
    videos: bool = Field(True, description="put videos in the report")


class EnvOptions(Options):
    engine: Engine = Field("pybullet", description="the simulator")
    options: dict[str, Any] = Field({}, description="the env's own options, as NAME=VALUE")


class Training(RunOptions, EnvOptions):
    test_episodes: int = Field(50, ge=2, le=100_000, description="fresh episodes that score the result")


class Search(Training):
    budget: int
    agent: Agent = Field("cma", description="the optimiser")
    population: int | None = Field(None, ge=3, le=10_000, description="policies an iteration; by default tuned")
    trials: int | None = Field(None, ge=1, le=1000, description="episodes for each policy; by default tuned")
    step: float | None = Field(None, gt=0, le=20, description="size of the first changes; by default tuned")


class TrainKick(Search):
    """Improve an Aibo keyframe kick."""

    agent: Agent = Field("archive", description="the optimiser")
    env: str = Field("AiboKickRamp-v0", description="or AiboKickField-v0, or a task of your own")
    start: Source = Field("aibo-kick-baseline", alias="from", description="a shipped name, policy.npz or .mot")
    budget: int = Field(500, ge=1, le=MOST_EPISODES, description="kicks")
    specimen: Specimen = Field("nominal", description=SPECIMEN_HELP)
    form: Literal["symmetric", "full", "timings"] = Field("symmetric", description="what may change")
    robot: str | None = Field(None, description=f"kick on a robot instead: {ROBOT_HELP}")
    yes: bool = Field(False, description="move a real robot without asking first")
    variable: bool = Field(False, description="learn to kick a requested distance, on the field")


class TrainWalk(Search):
    """Improve the Nao's gait in simulation, or train a neural walk with --agent ppo."""

    agent: Literal[Agent, "ppo"] = Field(  # type: ignore[assignment]
        "cma", description="an optimiser, or ppo, which defaults to NaoOmniWalk-v0, mujoco and 7680 episodes"
    )
    env: str = Field("NaoWalk-v0", description="or NaoOmniWalk-v0, or a task of your own")
    start: Source = Field("nao-walk-baseline", alias="from", description="a shipped name, policy.npz or .toml")
    budget: int = Field(1600, ge=1, le=MOST_EPISODES, description="episodes")
    specimen: Specimen = Field("random", description=SPECIMEN_HELP)

    @model_validator(mode="before")
    @classmethod
    def _ppo_defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        ppo = {"env": "NaoOmniWalk-v0", "engine": "mujoco", "budget": 7680}
        return ppo | given if given.get("agent") == "ppo" else given


class TrainGoalkeeper(Training):
    """Train a goalkeeper by DQN, through a curriculum of widening shots."""

    env: str = Field("NaoGoalkeeper-v0", description="or PenaltyKeeper2D-v0, or a task of your own")
    agent: Literal["dqn"] = Field("dqn", description="the learner")
    start: Source | None = Field(None, alias="from", description="a trained keeper to go on from")
    budget: int | None = Field(None, ge=64, le=MOST_EPISODES, description="episodes; 3700, or 800 in 2-D")
    specimen: Specimen = Field("random", description=SPECIMEN_HELP)
    curriculum: Source = Field("widening", description="widening, none, or a TOML file of [[stage]] tables")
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
    servos: Literal["nominal", "ideal"] = Field("nominal", description="of the simulator before grounding")
    rounds: int = Field(4, ge=1, le=100, description="at most")
    generations: int = Field(25, ge=1, le=1000, description="of CMA-ES in a round")
    population: int = Field(20, ge=3, le=10_000, description="gaits a generation")
    weights: dict[str, Annotated[float, Field(ge=0, le=100)]] = Field(
        {}, description="how freely a gait parameter moves, as NAME=VALUE; 0 freezes it"
    )


class Ground(RunOptions):
    """Fit a joint model to a robot's logs."""

    logs: list[Source] = Field(min_length=1, description="CSV joint logs", json_schema_extra=POSITIONAL)
    model: ModelKind = Field("network", description="the kind of joint model")
    test: list[Source] = Field([], description="a log to score on; without one, a part is held out")
    rate: float | None = Field(None, gt=0, description="in Hz, for logs with no t_s column")
    horizon: float = Field(0.5, gt=0, le=60, description="seconds that the model runs free when scored")


class Evaluate(RunOptions, EnvOptions):
    """Score and compare policies on fresh episodes, or tables of tape-measured kicks."""

    policies: list[Source] = Field(min_length=1, description="names, files or CSVs", json_schema_extra=POSITIONAL)
    env: str | None = Field(None, description="by default the first policy's own")
    episodes: int = Field(50, ge=2, le=100_000, description="for each policy, on each robot")
    specimen: Specimen = Field("nominal", description=SPECIMEN_HELP)
    fleet: int = Field(0, ge=0, le=1000, description="score on this many specimens, and pick each one's best")
    videos: bool = Field(False, description="put videos in the report")


class Calibrate(RunOptions, EnvOptions):
    """Fit a kick to a requested distance on one robot, from a few kicks."""

    policy: Source = Field(description="a variable kick, or a plain one", json_schema_extra=POSITIONAL)
    specimen: Specimen = Field("nominal", description=SPECIMEN_HELP)
    budget: int = Field(20, ge=5, le=100_000, description="calibration kicks")
    test_episodes: int = Field(50, ge=2, le=100_000, description="fresh requests that score the result")


class Carpet(Options):
    """Find a carpet's rolling deceleration from timed roll-outs."""

    table: Source = Field(description="a CSV with distance_m and time_s", json_schema_extra=POSITIONAL)


class Sweep(RunOptions):
    """Run a grid of any of these commands, from a TOML file. A rerun does only the cells that are missing."""

    file: Source = Field(description="command, [options] and [grid]", json_schema_extra=POSITIONAL)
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

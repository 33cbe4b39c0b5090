"""The options of `kickabout gsl`."""

from typing import Annotated, Literal

from pydantic import Field

from kickabout.experiments.ground.options import ModelKind
from kickabout.experiments.options import ROBOT_HELP, Engine, RunOptions, Source
from kickabout.physics.engines import FASTEST_ENGINE

ENV = "NaoWalk-v0"


class Gsl(RunOptions):
    """Grounded simulation learning: log a robot, ground the simulator, optimise the gait, try it, repeat."""

    robot: str = Field(description=ROBOT_HELP)
    yes: bool = Field(False, description="move a real robot without asking first")
    engine: Engine = Field(FASTEST_ENGINE, description="the simulator; a stand-in runs on the other engine")
    start: Source = Field("nao-walk-baseline", alias="from", description="the gait to start from")
    budget: int = Field(60, ge=16, le=10_000, description="robot trials, exploration included")
    method: Literal["fit-randomise", "fit", "gat", "stochastic-gat", "blend", "randomise", "none"] = Field(
        "fit-randomise", description="how the simulator is grounded"
    )
    model: ModelKind | None = Field(None, description="joint model for blend and GAT; m5p and arx by default")
    servos: Literal["nominal", "ideal"] = Field("nominal", description="of the simulator, for none, blend and GAT")
    rounds: int = Field(16, ge=1, le=100, description="at most")
    generations: int = Field(8, ge=1, le=1000, description="of CMA-ES in a round")
    population: int = Field(48, ge=3, le=10_000, description="gaits a generation")
    weights: dict[str, Annotated[float, Field(ge=0, le=100)]] = Field(
        {}, description="how freely a gait parameter moves, as NAME=VALUE; 0 freezes it"
    )

    def check(self) -> None:
        if self.method not in ("blend", "gat", "stochastic-gat"):
            self.refuse({"model": f"only blend and the GATs take a choice of joint model, and not {self.method}"})
        if self.servos == "ideal" and self.method in ("fit-randomise", "fit", "randomise"):
            self.refuse({"servos": f"the method {self.method} puts specimens in the place of the simulator's servos"})

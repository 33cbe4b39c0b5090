"""Opens a robot by its URL, together with the referee of its trials."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from kickabout.errors import InputError
from kickabout.experiments.workers import STDERR
from kickabout.sim2real.links.urls import Address, parse_url, simulated_robot
from kickabout.sim2real.operator import Operator, operator_for
from kickabout.sim2real.standin import StandIn
from kickabout.sim2real.strangers.trials import Stranger
from kickabout.sim2real.terminal import Terminal
from kickabout.skills.interface import Interface


def check_robot(url: str, interface: Interface) -> None:
    """Refuse a URL that is malformed or names the wrong kind of robot, without connecting."""
    if simulated_robot(url) is not None:
        return
    found = parse_url(url).kind.spec.name
    if found != interface.robot:
        raise InputError(f"This needs the {interface.robot.title()}, and {url} is the address of the {found.title()}.")


@contextmanager
def open_robot(
    url: str, env_id: str, interface: Interface, standin_engine: str, yes: bool
) -> Iterator[tuple[StandIn | Stranger | Address, StandIn | Stranger | Operator]]:
    """The pair that `recorded_trials` takes. A real robot is connected afresh for each trial."""
    check_robot(url, interface)
    simulated = simulated_robot(url)
    if simulated and simulated.is_stranger:
        stranger = Stranger(env_id, simulated.seed, standin_engine)
        yield stranger, stranger
        return
    if simulated:
        with closing(StandIn(env_id, simulated.seed, standin_engine)) as standin:
            yield standin, standin
        return
    address = parse_url(url)
    terminal = Terminal()
    if not yes:
        terminal.confirm(f"The robot at {url} will try new motions, and may fall.", address.caution)
    was_quiet = STDERR.quiet
    STDERR.quiet = True  # a progress bar would draw over the questions
    try:
        yield address, operator_for(env_id, terminal)
    finally:
        STDERR.quiet = was_quiet

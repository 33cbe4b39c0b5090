"""Opens a robot by its URL, together with the referee of its trials."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager

from kickabout.errors import InputError
from kickabout.robot import Robot
from kickabout.sim2real.standin import StandIn
from kickabout.sim2real.trials import Referee
from kickabout.skills.interface import Interface


def standin_seed(url: str) -> int | None:
    found = re.fullmatch(r"standin:(\d{1,9})", url)
    return int(found[1]) if found else None


def check_robot(url: str, interface: Interface) -> None:
    """Refuse a URL that is malformed or names the wrong kind of robot, without connecting."""
    if standin_seed(url) is None:
        raise InputError(f"The robot must be standin:SEED, such as standin:1, not {url!r}.")


@contextmanager
def open_robot(
    url: str, env_id: str, interface: Interface, standin_engine: str, yes: bool
) -> Iterator[tuple[Robot, Referee]]:
    check_robot(url, interface)
    with closing(StandIn(env_id, standin_seed(url) or 0, standin_engine)) as robot:
        yield robot, robot

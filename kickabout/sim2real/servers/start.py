"""Starts the server of a protocol."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

from kickabout.physics.specimen import Specimen
from kickabout.sim2real.links.hardware import HARDWARE
from kickabout.sim2real.links.link import Place
from kickabout.sim2real.links.urls import Address, parse_url
from kickabout.sim2real.servers.body import Body
from kickabout.sim2real.servers.server import Server

LOOPBACK = "127.0.0.1"
ANY_PORT = 0


def make_server(
    body: Body, protocol: str | None = None, place: Place = (LOOPBACK, ANY_PORT), lock_step: bool = True
) -> Server:
    """`place` may be a socket's path only where the protocol's link takes one."""
    hardware = HARDWARE[body.spec.name]
    kind = hardware.servers[protocol or hardware.default_protocol]
    return kind(body, lock_step, place)


@contextmanager
def in_background(server: Server) -> Iterator[str]:
    """Serves from a thread, and gives the URL."""
    thread = threading.Thread(target=server.run, daemon=True)
    with closing(server):
        thread.start()
        try:
            yield server.url
        finally:
            server.stopped = True
            thread.join()


@contextmanager
def served(
    robot: str, env: str, engine: str, specimen: int | Specimen, seed: int = 0
) -> Iterator[tuple[Body, Address]]:
    """A simulated robot in lock-step on loopback, in the nearest scene to `env` that it can be served in."""
    body = Body(robot, engine, specimen, seed, HARDWARE[robot].env_for(env))
    with closing(body), in_background(make_server(body)) as url:
        yield body, parse_url(url)

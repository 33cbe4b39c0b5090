"""Starts the server of a protocol."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

from kickabout.sim2real.servers.body import Body
from kickabout.sim2real.servers.lola import LolaServer
from kickabout.sim2real.servers.naoqi import NaoqiServer
from kickabout.sim2real.servers.server import Server
from kickabout.sim2real.servers.tekkotsu import TekkotsuServer
from kickabout.sim2real.servers.urbi import UrbiServer

LOOPBACK = "127.0.0.1"
PROTOCOLS = {
    "nao": ("lola", "naoqi", "naoqi-dcm"),
    "aibo": ("tekkotsu-2.4", "tekkotsu-4", "tekkotsu-5", "urbi"),
}  # the default first


def make_server(
    body: Body, protocol: str | None = None, address: str | tuple[str, int] = (LOOPBACK, 0), lock_step: bool = True
) -> Server:
    """Port 0 is any free one. Only LoLA takes a socket's path."""
    family, _, version = (protocol or PROTOCOLS[body.spec.name][0]).partition("-")
    if family == "lola" or isinstance(address, str):
        return LolaServer(body, lock_step, address)
    if family == "tekkotsu":
        return TekkotsuServer(body, lock_step, address, version)
    if family == "naoqi":
        return NaoqiServer(body, lock_step, address, is_stock=version != "dcm")
    return UrbiServer(body, lock_step, address)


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

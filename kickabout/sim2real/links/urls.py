"""Robot URLs, and the link that each one opens."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from urllib.parse import parse_qsl, urlsplit

from kickabout.errors import InputError, one_of, within
from kickabout.sim2real.links import relay
from kickabout.sim2real.links.link import Link
from kickabout.sim2real.links.lola import Lola
from kickabout.sim2real.links.naoqi import Naoqi
from kickabout.sim2real.links.tekkotsu import MENU_PORT, STOP, Tekkotsu
from kickabout.sim2real.links.urbi import Urbi

PORTS = {"lola": relay.PORT, "naoqi": 9559, "tekkotsu": MENU_PORT, "urbi": 54000}
FTP_PORT = 21
TIMEOUT, LONGEST_TIMEOUT = relay.WATCHDOG, 30.0  # s without sensors, or without a command, that stop the motion
FORMS = "standin:SEED, lola:SOCKET_PATH, lola://HOST:PORT, naoqi://HOST, tekkotsu://HOST or urbi://HOST"
NO_WATCHDOG = "Its protocol cannot rest it if the link fails or this program is killed: it then stays stiff."
NO_FALL_WATCH = "If the link fails it sits down by itself, but it stays stiff should it then fall."
IF_FORWARDED = "If that socket is forwarded from the robot, nothing can rest it when the network fails; the relay can."


@dataclass(frozen=True)
class Address:
    url: str
    kind: type[Link]
    connect: Callable[[], Link]
    timeout: float
    caution: str = ""  # what cannot be done for the robot over this link, for the question before it moves


def standin_seed(url: str) -> int | None:
    found = re.fullmatch(r"standin:(\d{1,9})", url)
    return int(found[1]) if found else None


def parse_url(url: str) -> Address:
    """Connects to nothing. `?timeout=SECONDS` may follow any URL, and `?ftp=PORT` Tekkotsu's."""
    malformed = InputError(f"The robot must be {FORMS}, not {url!r}.")
    place, _, query = url.partition("?")
    scheme, _, path = place.partition(":")
    is_socket = scheme == "lola" and not re.match("//[^/]|//$", path)
    try:
        settings = {name: float(value) for name, value in parse_qsl(query, True, bool(query))}
        parts = urlsplit("" if is_socket else place)
        host, port = parts.hostname or "", parts.port
    except ValueError:
        raise malformed from None
    if scheme not in PORTS or not (path if is_socket else host) or parts.path.strip("/") or parts.username:
        raise malformed
    for name in settings:
        one_of(name, ["timeout", *["ftp"] * (scheme == "tekkotsu")], "setting in the robot's URL")
    timeout, ftp_port = settings.get("timeout", TIMEOUT), settings.get("ftp", FTP_PORT)
    port = PORTS[scheme] if port is None else port
    within(timeout, 0.05, LONGEST_TIMEOUT, "A link's timeout")
    within(ftp_port, 1, 65535, "The FTP port")
    within(port, 1, 65535 - STOP * (scheme == "tekkotsu"), "The port")
    if scheme == "lola":
        connect = partial(Lola, path if is_socket else (host, port), timeout)
        return Address(url, Lola, connect, timeout, IF_FORWARDED if is_socket else "")
    if scheme == "tekkotsu":
        return Address(url, Tekkotsu, partial(Tekkotsu, host, port, int(ftp_port), timeout), timeout, NO_WATCHDOG)
    if scheme == "naoqi":
        return Address(url, Naoqi, partial(Naoqi, host, port, timeout), timeout, NO_FALL_WATCH)
    return Address(url, Urbi, partial(Urbi, host, port, timeout), timeout, NO_WATCHDOG)

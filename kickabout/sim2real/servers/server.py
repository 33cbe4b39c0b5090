"""One thread that serves sockets and steps a simulated robot, in real time or in lock-step."""

import logging
import selectors
import socket
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from kickabout.errors import InputError
from kickabout.sim2real.links.stream import MOST_BYTES
from kickabout.sim2real.links.urls import LONGEST_TIMEOUT
from kickabout.sim2real.servers.body import Body

IDLE_WAIT = 0.05  # s
MOST_BEHIND = 0.1  # s that a slow machine may try to catch up


class Port:
    """A listening socket that has one client at a time, as on the robots. Others wait their turn."""

    def __init__(self, listener: socket.socket, heard: Callable[["Port"], None], changed: Callable[[bool], None]):
        """`heard` takes what it can from `buffer`, and raises ValueError at nonsense. `changed` learns who is on."""
        self.listener, self.heard, self.changed = listener, heard, changed
        self.client: socket.socket | None = None
        self.through: Callable[[socket.socket], socket.socket] = lambda client: client  # may put something between
        self.buffer, self._unsent = bytearray(), b""

    def send(self, data: bytes, droppable: bool = False) -> None:
        """Never waits. A client that does not read misses whole `droppable` packets."""
        if self.client is None:
            return
        if not (self._unsent and (droppable or len(self._unsent) > MOST_BYTES)):
            self._unsent += data
        try:
            self._unsent = self._unsent[self.client.send(self._unsent) :]
        except OSError:  # full, or gone, which the next read will show
            return

    def take_until(self, end: bytes) -> list[str]:
        *parts, self.buffer = self.buffer.split(end)
        return [part.decode("ascii", "replace") for part in parts]

    def attend(self) -> None:
        if self.client is None:
            client = self.listener.accept()[0]
            if client.family != socket.AF_UNIX:
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.client = self.through(client)
            self.client.setblocking(False)
            self.buffer = bytearray()
            self._unsent = b""
            self.changed(True)
            return
        try:
            data = self.client.recv(1 << 16)
        except OSError:
            data = b""
        try:
            self.buffer += data
            if len(self.buffer) > MOST_BYTES:
                raise ValueError("a message never ends")
            if data:
                self.heard(self)
                return
        except ValueError as error:
            logging.getLogger("kickabout").warning("Dropped a client: %s.", error)
        self.hang_up()

    def hang_up(self) -> None:
        if self.client:
            self.client.close()
            self.changed(False)
            self.client = None  # last, since others wait on it to know that the session is over


class Server(ABC):
    """A protocol opens its ports, sends the sensors in `publish`, and calls `answered` for each command."""

    url: str

    def __init__(self, body: Body, lock_step: bool) -> None:
        self.body, self.lock_step = body, lock_step
        self.settings = {"timeout": f"{LONGEST_TIMEOUT:g}"} if lock_step else {}  # for the URL
        self.stopped = False
        self.resources, self._ports = ExitStack(), list[Port]()

    @abstractmethod
    def publish(self) -> None: ...

    def listen(
        self,
        address: str | tuple[str, int],
        heard: Callable[[Port], None] = lambda port: port.buffer.clear(),
        changed: Callable[[bool], None] = lambda connected: None,
    ) -> Port:
        listener = self.resources.enter_context(bound(address))
        if isinstance(address, str):
            self.resources.callback(Path(address).unlink, missing_ok=True)
        self._ports.append(Port(listener, heard, changed))
        return self._ports[-1]

    def named(self, place: str) -> str:
        query = "&".join(f"{name}={value}" for name, value in self.settings.items())
        return f"{place}?{query}" if query else place

    def session_changed(self, connected: bool) -> None:
        if not connected:
            self.body.end_trial()
        elif self.body.is_let_go:  # a robot that was left stiff stays where it is
            self.body.put_back()

    def tick(self) -> None:
        self.body.step()
        self.publish()

    def answered(self) -> None:
        if self.lock_step:
            self.tick()

    def run(self, seconds: float = float("inf")) -> None:
        """Until `stopped` is set, or for that long by the wall clock."""
        due = time.monotonic()
        end = due + seconds
        while not self.stopped and (now := time.monotonic()) < end:
            with selectors.SelectSelector() as selector:  # the others round waits up to a millisecond
                for port in self._ports:
                    selector.register(port.client or port.listener, selectors.EVENT_READ, port)
                ready = [key.data for key, _ in selector.select(IDLE_WAIT if self.lock_step else max(due - now, 0))]
            for port in self._ports:  # in the order of their opening, whichever spoke first
                if port in ready:
                    port.attend()
            if not self.lock_step and (now := time.monotonic()) >= due:
                due = max(due, now - MOST_BEHIND) + self.body.spec.period
                self.tick()

    def close(self) -> None:
        with self.resources:
            for port in self._ports:
                port.hang_up()


def bound(address: str | tuple[str, int]) -> socket.socket:
    try:
        return socket.create_server(address, family=socket.AF_UNIX if isinstance(address, str) else socket.AF_INET)
    except (OSError, OverflowError, TypeError) as error:
        name = address if isinstance(address, str) else f"{address[0]}:{address[1]}"
        reason = str(getattr(error, "strerror", None) or error).partition(" (")[0]
        raise InputError(f"Cannot listen on {name}: {reason}.") from error

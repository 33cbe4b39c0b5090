"""A socket to a robot, whose packets may arrive split, merged, late or not at all."""

import select
import socket
import time
from collections.abc import Callable
from typing import TypeVar

from kickabout.sim2real.links.link import LinkError

T = TypeVar("T")
CONNECT_TIME = 5.0  # s
MOST_BYTES = 1 << 20  # read at once, and held without a whole packet in them


class Stream:
    def __init__(
        self,
        address: str | tuple[str, int],
        timeout: float,
        starting: float = 0.0,
        through: Callable[[socket.socket], socket.socket] = lambda connection: connection,
    ) -> None:
        """`address` is a Unix socket's path, or a host and port. A server may be `starting` for some seconds.

        `through` may put something between the robot and this end.
        """
        self.name = address if isinstance(address, str) else f"{address[0]}:{address[1]}"
        self.buffer = bytearray()
        deadline = time.monotonic() + starting
        while True:
            try:
                self._socket = through(_connect(address))
                break
            except (OSError, UnicodeError) as error:
                if time.monotonic() >= deadline:
                    reason = getattr(error, "strerror", None) or error
                    raise LinkError(f"Cannot reach a robot at {self.name}: {reason}.") from error
                time.sleep(0.1)
        self._socket.setblocking(False)  # with a timeout of its own, each call would cost a second system call
        self._timeout, self._inbox = timeout, memoryview(bytearray(MOST_BYTES))

    def send(self, data: bytes) -> None:
        while data:
            try:
                data = data[self._socket.send(data) :]
            except BlockingIOError:
                if not select.select([], [self._socket], [], self._timeout)[1]:
                    raise LinkError(f"The robot at {self.name} has stopped taking commands.") from None
            except OSError as error:
                raise self._lost() from error

    def receive(self, timeout: float = 0.0) -> None:
        """Add whatever arrives within `timeout` to the buffer."""
        if not select.select([self._socket], [], [], timeout)[0]:
            return
        try:
            data = self._inbox[: self._socket.recv_into(self._inbox)]
        except OSError as error:
            raise self._lost() from error
        if not data:
            raise self._lost()
        if len(self.buffer) > MOST_BYTES:
            raise self.garbled("no packet ends")
        self.buffer += data

    def wait_for(self, take: Callable[[], T | None], timeout: float) -> T:
        """`take` removes whole packets from the buffer, and gives None until it has what it wants."""
        deadline, wait = time.monotonic() + timeout, 0.0 if self.buffer else timeout
        while True:
            self.receive(wait)
            if (taken := take()) is not None:
                return taken
            if (wait := deadline - time.monotonic()) <= 0:
                raise LinkError(f"The sensors are stale: {self.name} has sent nothing new for {timeout:g} s.")

    def lines(self) -> list[str]:
        """Remove the whole lines from the buffer."""
        *lines, self.buffer = self.buffer.split(b"\n")
        return [line.decode("ascii", "replace").strip() for line in lines]

    def garbled(self, how: str) -> LinkError:
        self.buffer.clear()
        return LinkError(f"The robot at {self.name} sent a garbled packet: {how}.")

    def _lost(self) -> LinkError:
        return LinkError(f"The connection to the robot at {self.name} was lost.")

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()


def _connect(address: str | tuple[str, int]) -> socket.socket:
    if isinstance(address, tuple):
        connection = socket.create_connection(address, CONNECT_TIME)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or small packets wait 40 ms
        return connection
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(CONNECT_TIME)
    try:
        connection.connect(address)
    except OSError:
        connection.close()
        raise
    return connection

"""Imports PyBullet quietly, and gives each user of it a client of its own."""

import ctypes
import os
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def silenced() -> Iterator[None]:
    """Drop what C code prints, which no Python-level redirection catches."""
    sys.stdout.flush()
    sys.stderr.flush()
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    with Path(os.devnull).open("wb") as nowhere:
        for descriptor in saved:
            os.dup2(nowhere.fileno(), descriptor)
    try:
        yield
    finally:
        if os.name == "posix":
            ctypes.CDLL(None).fflush(None)
        for descriptor, original in saved.items():
            os.dup2(original, descriptor)
            os.close(original)


with silenced():
    import pybullet as bullet


class Client:
    """Disconnects exactly once, since PyBullet hands a freed id to the next caller."""

    def __init__(self, window: bool = False) -> None:
        self.id: int = bullet.connect(bullet.GUI if window else bullet.DIRECT)
        if self.id < 0:
            raise RuntimeError("PyBullet has no client left; close some envs, or use the mujoco engine.")
        self.close = weakref.finalize(self, _disconnect, self.id, window)


def _disconnect(client: int, window: bool) -> None:
    if window:
        with silenced():
            if bullet.isConnected(client):  # the user may have closed it
                bullet.disconnect(client)
    else:
        bullet.disconnect(client)

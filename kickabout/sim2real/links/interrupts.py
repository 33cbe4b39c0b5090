"""Ctrl-C, SIGTERM and a closed terminal, at moments when they can do no harm."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

SIGNALS = tuple(each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP"))  # Windows has two


class Interrupts:
    """Inside its `with`, each of the signals raises KeyboardInterrupt. Only the main thread gets signals."""

    def __init__(self) -> None:
        self._holds, self._pending = 0, False

    def __enter__(self) -> Self:
        wanted = SIGNALS if threading.current_thread() is threading.main_thread() else ()
        self._saved = {number: signal.signal(number, self._handle) for number in wanted}
        return self

    def __exit__(self, *error: object) -> None:
        for number, handler in self._saved.items():
            signal.signal(number, handler)

    def _handle(self, *signalled: object) -> None:
        self._pending = True
        if not self._holds:
            self._raise()

    def _raise(self) -> None:
        self._holds += 1  # for good: a second Ctrl-C must not cut short what the first one began
        raise KeyboardInterrupt

    @contextmanager
    def held(self) -> Iterator[None]:
        """Put off any interrupt until the block has ended."""
        self._holds += 1
        try:
            yield
        finally:
            self._holds -= 1
        if self._pending and not self._holds:
            self._raise()

"""Keeps BLAS to one thread. It splits a sum between its threads, so the last bits depend on how many it has."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any


@cache
def _blas_libraries() -> Any:
    """NumPy and SciPy each bring their own, and only one that is loaded can be limited."""
    import scipy.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController  # not above: the light install for robots lacks it

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _in_control() -> Iterator[None]:
    """threadpoolctl ignores every thread but the first that set a limit, until it is told to forget that one."""
    from threadpoolctl import OpenBLASController

    OpenBLASController.clear_controlling_thread(force=True)
    yield
    OpenBLASController.clear_controlling_thread()


class _SharedLimit:
    """OpenBLAS has one limit for the whole process, so only the last holder to leave may lift it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._undo = ExitStack()

    def __enter__(self) -> None:
        with self._lock, _in_control():
            limit = _blas_libraries().limit(limits=1)  # set by every holder, since MKL has a limit for each thread
            if self._holders == 0:
                self._undo.callback(limit.restore_original_limits)
            self._holders += 1

    def __exit__(self, *error: object) -> None:
        with self._lock, _in_control():
            self._holders -= 1
            if self._holders == 0:
                self._undo.close()


_BLAS_LIMIT = _SharedLimit()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Also a decorator. It may be nested, and held by several threads at once."""
    with _BLAS_LIMIT:
        yield

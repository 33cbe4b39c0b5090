"""Worker processes, and progress bars for long work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import loky
from rich.console import Console
from rich.progress import Progress

from kickabout.envs.rollouts import Workers

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
STDERR = Console(stderr=True)


def local_workers(count: int) -> Workers:
    """0 for one on each core. loky needs no `__main__` guard in the user's script."""
    count = count or loky.cpu_count()
    if count == 1:
        return Workers()
    return Workers(
        count, lambda job, items: loky.get_reusable_executor(count, timeout=300, env=ONE_THREAD).map(job, items)
    )


@contextmanager
def progress(label: str, total: float) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the amount done. It draws on stderr, and only on a terminal."""
    with Progress(console=STDERR, disable=not STDERR.is_terminal, transient=True) as bar:
        task = bar.add_task(label, total=total)
        yield lambda done: bar.update(task, completed=done)

"""What the benchmarks share: runs in a scratch folder, several at a time, and Markdown tables."""

import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import kickabout
from kickabout.experiments.scoring.estimates import half_width
from kickabout.experiments.workers import local_workers
from kickabout.skills.policy import Policy


def run(command: str, **options: Any) -> tuple[dict[str, Any], Policy]:
    """One single-process run, with its CPU time, and the policy that it ends with."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "run")
        began = time.process_time()
        result = kickabout.run(command, out=folder, workers=1, videos=False, **options)
        result["cpu_s"] = time.process_time() - began
        return result, kickabout.load_policy(folder)


def each(job: Callable[[Any], Any], items: Iterable[Any], workers: int) -> Iterable[Any]:
    return local_workers(workers).map(job, items)


def spread(values: Iterable[float], scale: float = 1, digits: int = 1) -> str:
    """The median, then the least and the most."""
    least, median, most = scale * np.percentile(list(values), [0, 50, 100])
    return f"{median:.{digits}f} ({least:.{digits}f} to {most:.{digits}f})"


def interval(values: Sequence[float] | np.ndarray, scale: float = 100, digits: int = 1) -> str:
    """The mean, and its 95% interval."""
    values = np.asarray(values, float)
    return f"{scale * values.mean():.{digits}f} ± {scale * half_width(values):.{digits}f}"


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*names: Sequence[str] | str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))

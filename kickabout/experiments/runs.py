"""A run folder: its config, its append-only record of trials, and its result.

Recipes are deterministic, so a run resumes by starting again and reading trials back instead of repeating them.
"""

import json
import os
from collections import deque
from collections.abc import Callable, Sequence
from datetime import datetime
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any, Self

import numpy as np
import tomli_w
from filelock import FileLock, Timeout

from kickabout.errors import InputError
from kickabout.experiments.options import RunOptions, Sweep
from kickabout.files import FORMAT_VERSION, check_version, read_toml, write_atomically

PACKAGES = ("kickabout", "numpy", "numba", "pybullet", "mujoco-core", "gymnasium", "stable-baselines3", "torch", "cma")
Record = dict[str, Any]


def _json(value: Any, **style: Any) -> str:
    return json.dumps(
        value, default=lambda each: each.tolist() if isinstance(each, np.ndarray | np.generic) else str(each), **style
    )


def _storable(options: RunOptions) -> dict[str, Any]:
    return options.model_dump(mode="json", by_alias=True, exclude={"out"}, exclude_none=True)


def read_config(folder: Path) -> tuple[str, dict[str, Any]]:
    """The command and its options."""
    path = folder / "config.toml"
    config = read_toml(path) if path.is_file() else {}
    if not {"command", "options", "format_version"} <= config.keys():
        raise InputError(f"{folder} is not a Kickabout run folder.")
    check_version(config["format_version"], path)
    return config["command"], config["options"]


class Run:
    """The folder is made on the first write, so that bad input leaves nothing behind."""

    def __init__(self, command: str, options: RunOptions, folder: Path) -> None:
        self.command, self.options, self.folder = command, options, folder
        self._lock: FileLock | None = None
        self._recorded: deque[Record] = deque()
        self._is_new = not self.file("config.toml").exists()

    @classmethod
    def new(cls, command: str, options: RunOptions, again: bool = False) -> Self:
        """With `again`, a folder that holds this very run is taken up where it stopped."""
        folder = options.out
        if folder is None and isinstance(options, Sweep):  # the same one each time, so that a rerun skips cells
            folder = Path("runs", f"sweep-{Path(options.file).stem}")
        if folder is None:
            stem = f"{command.replace(' ', '-')}-{datetime.now():%Y%m%d-%H%M%S}-{os.getpid()}"
            folder = next(path for i in count() if not (path := Path("runs", f"{stem}-{i}" if i else stem)).exists())
        elif folder.is_file() or any(path.name[0] != "." for path in folder.glob("*")):
            if not (again and (folder / "config.toml").exists()):
                raise InputError(f"{folder} already holds something; choose a new --out, or use kickabout resume.")
            stored_command, stored = read_config(folder)
            if (stored_command, stored | {"workers": options.workers}) != (command, _storable(options)):
                raise InputError(f"{folder} holds a run with other options; choose a new --out.")
        return cls(command, options, folder)

    def file(self, name: str) -> Path:
        return self.folder / name

    def writable(self, name: str) -> Path:
        self._claim()
        return self.file(name)

    def _claim(self) -> None:
        if self._lock:
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.file(".lock"))
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise InputError(f"Another run is writing to {self.folder}.") from None
        self._lock = lock
        if self._is_new:
            if self.file("config.toml").exists():
                raise InputError(f"Another run has just written to {self.folder}.")
            config = {"format_version": FORMAT_VERSION, "command": self.command, "options": _storable(self.options)}
            write_atomically(
                self.file("config.toml"), tomli_w.dumps(config | {"versions": {p: version(p) for p in PACKAGES}})
            )
        elif (trials := self.file("trials.jsonl")).exists():
            os.truncate(trials, trials.read_bytes().rfind(b"\n") + 1)  # a line that was being written
            self._recorded.extend(self.records())

    def __enter__(self) -> Self:
        if not self._is_new:
            self._claim()
        return self

    def __exit__(self, *error: object) -> None:
        if self._lock:
            self._lock.release()

    def trials(self, phase: str, count: int, perform: Callable[[], Sequence[Record]]) -> list[Record]:
        """The next `count` trials: read back if they are on record, and otherwise performed and recorded."""
        known = [self._recorded.popleft() for _ in range(min(count, len(self._recorded)))]
        if any(record["phase"] != phase for record in known):
            raise InputError(f"The record in {self.folder} does not fit its config, so the run cannot continue.")
        if len(known) == count:
            return known
        lines = [_json({"phase": phase, **record}) for record in perform()[len(known) :]]
        with self.writable("trials.jsonl").open("a", encoding="utf-8") as file:
            file.write("".join(f"{line}\n" for line in lines))
        return known + [json.loads(line) for line in lines]

    def records(self, phase: str | None = None) -> list[Record]:
        path = self.file("trials.jsonl")
        try:
            records = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
        except ValueError as error:
            raise InputError(f"{path} is damaged.") from error
        return [record for record in records if phase in (None, record["phase"])]

    @property
    def finished(self) -> bool:
        return self.file("result.json").exists()

    def finish(self, result: Record) -> None:
        write_atomically(self.writable("result.json"), _json({"format_version": FORMAT_VERSION, **result}, indent=1))

    def result(self) -> Record:
        path = self.file("result.json")
        if not self.finished:
            raise InputError(f"The run in {self.folder} has not finished; use kickabout resume.")
        try:
            result = json.loads(path.read_text("utf-8"))
        except ValueError as error:
            raise InputError(f"{path} is damaged.") from error
        check_version(result.pop("format_version", None), path)
        return result | {"out": str(self.folder), "report": str(self.file("report.html"))}

"""A run that travels to a worker with no shared disk: its input files go with it, and its folder comes back."""

import re
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from kickabout.errors import InputError
from kickabout.experiments.commands import run_inside
from kickabout.experiments.runs import Record
from kickabout.files import write_atomically

TEXTS = (".toml", ".json", ".jsonl", ".html")
LAST = ("result.json", "report.html")  # a folder that has these counts as finished


@dataclass(frozen=True)
class Parcel:
    folder: Path  # where it belongs on the sender's disk
    command: str
    options: Record
    inputs: dict[Path, bytes]

    @classmethod
    def pack(cls, folder: Path, command: str, options: Record, inputs: Iterable[Path]) -> Self:
        return cls(folder, command, options, {path: path.read_bytes() for path in inputs})

    def run(self) -> dict[str, bytes]:
        """The finished folder's files, naming the sender's paths. A scratch folder stands for the sender's root."""
        with tempfile.TemporaryDirectory() as scratch:
            root = str(Path(scratch).resolve())
            for path, content in self.inputs.items():
                (copy := Path(f"{root}{path}")).parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(content)
            folder = Path(f"{root}{self.folder}")
            try:
                run_inside(folder, self.command, _moved(self.options, root))
            except InputError as error:
                raise InputError(str(error).replace(root, "")) from None
            return {
                str(path.relative_to(folder)): (
                    path.read_bytes().replace(root.encode(), b"") if path.suffix in TEXTS else path.read_bytes()
                )
                for path in folder.rglob("[!.]*")
                if path.is_file()
            }


def _moved(value: Any, root: str) -> Any:
    """Absolute paths stand alone, or follow a comma or a colon in a list of surfaces."""
    if isinstance(value, dict):
        return {name: _moved(each, root) for name, each in value.items()}
    if isinstance(value, list):
        return [_moved(each, root) for each in value]
    return re.sub("(?<![^,:])/", lambda _: f"{root}/", value) if isinstance(value, str) else value


def unpack(folder: Path, files: dict[str, bytes]) -> None:
    for name in sorted(files, key=lambda name: (name in LAST, name != "config.toml")):
        if not (path := (folder / name).resolve()).is_relative_to(folder):
            raise InputError(f"A worker sent back {name}, which lies outside its cell's folder.")
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, files[name])

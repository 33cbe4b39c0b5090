"""Files that users keep: written atomically, versioned, and read without pickle."""

import io
import json
import os
import tomllib
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from kickabout.errors import InputError

FORMAT_VERSION = 1
MAX_ARCHIVE_BYTES = 1 << 30  # unpacked; real policies and models are under 10 MB


def write_atomically(path: str | Path, content: str | bytes) -> None:
    """Leave either the old file or the whole new one, whenever the process dies."""
    path = Path(path)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read_toml(path: str | Path) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error


def check_version(version: object, path: str | Path) -> None:
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version} and this Kickabout reads version {FORMAT_VERSION}; upgrade Kickabout."
        )


def save_archive(path: str | Path, content: str, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    """Write arrays and a JSON description to one `.npz`. `content` says what it is, such as "policy"."""
    header = json.dumps({"content": content, "format_version": FORMAT_VERSION, **meta})
    entries: dict[str, Any] = {"meta": np.array(header), **arrays}
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **entries)
    write_atomically(path, buffer.getvalue())


def load_archive(path: str | Path, content: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Read what `save_archive` wrote: the description and the arrays."""
    try:
        with zipfile.ZipFile(path) as packed:
            if sum(entry.file_size for entry in packed.infolist()) > MAX_ARCHIVE_BYTES:
                raise InputError(f"{path} unpacks to more than the limit of {MAX_ARCHIVE_BYTES >> 30} GiB.")
        with np.load(path, allow_pickle=False) as archive:
            arrays = dict(archive)
        meta = json.loads(str(arrays.pop("meta")))
        found = meta.pop("content")
    except InputError:
        raise
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is not a Kickabout {content} file, or it is damaged.") from error
    if found != content:
        raise InputError(f"{path} holds a {found}, not a {content}.")
    check_version(meta.pop("format_version", None), path)
    return meta, arrays

"""Reads Tekkotsu's `.pos` postures and `.mot` motions for the ERS-7, and writes motions."""

import logging
import math
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from kickabout.errors import InputError
from kickabout.files import write_atomically
from kickabout.skills.keyframes import KICK, Keyframes

MAX_BYTES = 1 << 20  # a file; the robot itself holds fewer than 2,500 keyframes
MAX_KEYFRAMES = 100_000  # set while reading one motion, with all that it loads
MAX_LOADS, MAX_DEPTH = 1000, 16
MODEL = "ERS-7"
LEDS = "headC headW modeR modeG modeB wless".split()  # noqa: SIM905
LEDS += [f"face{letter}" for letter in "ABCDEFGHIJKLMN"] + "bkFrC bkFrW bkMdC bkMdW bkRrC bkRrW ABmod".split()  # noqa: SIM905
OUTPUTS = (*KICK.joints, *(f"LED:{name}" for name in LEDS), "EAR:left", "EAR:right")
LOGGED = ("meta-info", "buttons", "sensors", "pidduties")

Posture = dict[str, tuple[float, float]]  # output to value and weight
Motion = dict[str, dict[int, tuple[float, float]]]  # output to time in ms to value and weight


def _number(text: str) -> float | None:
    try:
        value = float(text)
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def _outputs_named(name: str, prefixes: bool) -> list[str]:
    """An unknown name is tried on both sides, and in a motion it may be the start of a name."""
    name = name.rstrip("~")
    for names in ([name], [f"L{name}", f"R{name}"]):
        found = [
            next((out for out in OUTPUTS if out == each or (prefixes and each and out.startswith(each))), "")
            for each in names
        ]
        if all(found):
            return found
    return []


@dataclass
class _Reader:
    notes: list[str] = field(default_factory=list)
    skipped: set[str] = field(default_factory=set)
    loads: int = 0
    keyframes: int = 0

    def lines(self, path: Path) -> tuple[bool, list[tuple[str, str]]]:
        """Whether it is a posture, and its lines up to #END, each with its place for messages."""
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB for a motion file.")
        lines = content.decode("utf-8-sig", "replace").splitlines()
        if not lines or lines[0][:4] not in ("#POS", "#MSq") or b"\0" in content:
            raise InputError(
                f"{path} is not Tekkotsu text, which starts with #POS or #MSq; binary motions cannot be read."
            )
        end = next((i for i, line in enumerate(lines) if line.startswith("#END")), None)
        if end is None:
            self.notes.append(f"{path.name} has no #END line, so it may be cut short.")
        return lines[0].startswith("#POS"), [(f"{path.name} line {i}", line) for i, line in enumerate(lines[1:end], 2)]

    def named(self, name: str, prefixes: bool = False) -> list[str]:
        outputs = _outputs_named(name, prefixes)
        if not outputs:
            self.skipped.add(name)
        return outputs

    def posture(self, lines: list[tuple[str, str]]) -> Posture:
        posture: Posture = {}
        section, ours, condensed = "outputs", True, False
        for where, line in lines:
            line = line.split("#")[0].strip()
            if line.startswith("<"):
                last = re.findall(r"<([^<>]*)>", line)[-1:] or ["/"]
                section = "outputs" if last[0].startswith("/") else last[0].strip()
                continue
            name, *rest = line.replace("=", " ").split() or ["verbose"]
            if name == "specialize":
                ours = not rest or self.matches_model(rest[0], where)
            elif not ours or name == "verbose" or name in LOGGED or section != "outputs":
                continue
            elif name == "condensed":
                if rest != [MODEL]:
                    raise InputError(f"{where}: a condensed posture must name the {MODEL}, not {' '.join(rest)!r}.")
                condensed = True
            else:
                values = [value for value in map(_number, rest) if value is not None]
                if not rest or len(values) < len(rest):
                    raise InputError(f"{where}: {name} needs a number, with a point for decimals.")
                if name in ("outputs", "weights"):
                    if not condensed or len(values) != len(OUTPUTS):
                        raise InputError(f"{where}: {name} needs 'condensed {MODEL}' first, and {len(OUTPUTS)} values.")
                    pairs = dict(zip(OUTPUTS, values, strict=True))
                    if name == "outputs":
                        posture = {output: (value, 1.0) for output, value in pairs.items()}
                    else:
                        posture = {output: (value, pairs[output]) for output, (value, _) in posture.items()}
                else:
                    posture |= dict.fromkeys(self.named(name), (values[0], [*values, 1.0][1]))
        return posture

    @staticmethod
    def matches_model(pattern: str, where: str) -> bool:
        try:
            return re.search(pattern, MODEL) is not None
        except re.error as error:
            raise InputError(f"{where}: {pattern!r} is not a regular expression.") from error

    def motion(self, path: Path, depth: int = 0, explicit: bool = False) -> tuple[Motion, int]:
        """The keyframes, and how far loading them moves the cursor. A posture's are at time 0."""
        self.loads += 1
        if depth > MAX_DEPTH or self.loads > MAX_LOADS:
            raise InputError(f"{path} loads itself, or passes the limit of {MAX_DEPTH} levels or {MAX_LOADS} loads.")
        is_posture, lines = self.lines(path)
        if is_posture:
            posture = dict.fromkeys(OUTPUTS if explicit else (), (0.0, 0.0)) | self.posture(lines)
            return {output: {0: key} for output, key in posture.items() if explicit or key[1] > 0}, 0
        motion: Motion = {}
        cursor, unit = 1, 1.0
        for where, line in lines:
            if line.startswith("#") or not line.strip():
                continue
            name, *rest = line.split()
            keyword, value = name.lower(), _number(rest[0]) if rest else None
            added: Motion = {}
            length = 0
            if keyword in ("radians", "degrees"):
                unit = 1.0 if keyword == "radians" else math.pi / 180
            elif keyword in ("load", "overlay", "loadexplicit"):
                other = path.parent / " ".join(rest)
                if other.is_file():
                    added, length = self.motion(other, depth + 1, keyword == "loadexplicit")
                else:
                    self.notes.append(f"{where}: skipped, because {other} cannot be read.")
            elif value is None:
                self.notes.append(f"{where}: skipped, because {name} needs a number, with a point for decimals.")
            elif keyword in ("advancetime", "delay", "settime"):
                cursor = max(0, int(value) + (0 if keyword == "settime" else cursor))
            else:
                weight = _number(rest[1]) if len(rest) > 1 else None
                key = value * unit, 1.0 if weight is None else weight
                added = {output: {0: key} for output in self.named(name, prefixes=True)}
            for output, keys in added.items():
                motion.setdefault(output, {}).update({cursor + time: key for time, key in keys.items()})
                self.keyframes += len(keys)
            if self.keyframes > MAX_KEYFRAMES:
                raise InputError(f"{path} passes the limit of {MAX_KEYFRAMES} keyframes.")
            cursor += length
        return motion, max((time for keys in motion.values() for time in keys), default=0)


def read_motion(path: str | Path) -> Keyframes:
    """A motion that starts from the grab pose. What was skipped or clamped is logged as a warning."""
    path, reader = Path(path), _Reader()
    motion, _ = reader.motion(path)
    tracks = []
    for joint, lower, start, upper in zip(KICK.joints, KICK.lower, KICK.start, KICK.upper, strict=True):
        track, worst = {0: start}, 0.0
        for time, (value, weight) in sorted(motion.get(joint, {}).items()):
            held = next(reversed(track.values()))  # a keyframe without weight leaves the joint alone
            track[max(time, 1)] = min(max(value, lower), upper) if weight > 0 else held
            worst = max(worst, (weight > 0) * max(lower - value, value - upper))
        if worst > 1e-3:
            reader.notes.append(
                f"{path.name}: {joint} was clamped to the {MODEL}'s range, by up to {math.degrees(worst):.0f} degrees."
            )
        tracks.append(track)
    times = sorted({time for track in tracks for time in track})
    if len(times) < 2:
        raise InputError(f"{path} moves none of the {MODEL}'s joints; their names are case-sensitive, as in LFr:rotor.")
    if reader.skipped:
        reader.notes.append(f"{path.name}: skipped what the {MODEL} lacks: {', '.join(sorted(reader.skipped))}.")
    for note in reader.notes:
        logging.getLogger("kickabout").warning(note)
    poses = np.column_stack([np.interp(times, list(track), list(track.values())) for track in tracks])
    return Keyframes(np.array([times]) / 1000, poses[None])


def write_motion(path: str | Path, motion: Keyframes) -> None:
    """Times are whole milliseconds. The start pose is not written: Tekkotsu starts from where the robot is."""
    lines = ["#MSq", "radians"]
    for time, pose in zip(motion.times[0, 1:], motion.poses[0, 1:], strict=True):
        lines.append(f"setTime\t{round(time * 1000)}")
        lines += [f"{joint:~<9}\t{angle!r}" for joint, angle in zip(KICK.joints, pose.tolist(), strict=True)]
    write_atomically(path, "\n".join([*lines, "#END", ""]))

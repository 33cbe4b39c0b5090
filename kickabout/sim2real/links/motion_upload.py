"""Turns targets into a Tekkotsu motion file, and puts it on the memory stick by FTP."""

import ftplib
import io
import os
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from kickabout.errors import InputError
from kickabout.sim2real.links.aibo import AIBO, MOTORS
from kickabout.sim2real.links.limits import Limits
from kickabout.sim2real.links.link import RobotError
from kickabout.sim2real.links.stream import CONNECT_TIME
from kickabout.skills.keyframes import Keyframes
from kickabout.skills.tekkotsu import write_motion

FILE_NAME = "KICKABT.MOT"  # the stick takes 8.3 names
MOST_POSES = (1222 - 47) // MOTORS  # Tekkotsu 4.0's room for keyframes, less those that it reserves
STRAIGHT = 0.005  # rad from a straight line, within which a frame needs no keyframe; under one encoder step


def _corners(frames: np.ndarray) -> list[int]:
    """The frames that straight lines must pass through."""
    corners = [0]
    for end in range(2, len(frames)):
        part = frames[corners[-1] : end + 1]
        if np.abs(part - np.linspace(part[0], part[-1], len(part))).max() > STRAIGHT:
            corners.append(end - 1)
    return [*corners, len(frames) - 1]


def motion_file(frames: np.ndarray) -> bytes:
    """`frames` are a period apart, and the first is where the robot is now."""
    if not Limits(AIBO).allow(frames):
        raise InputError("This motion passes a joint's limit of position or speed, so it was not uploaded.")
    corners = _corners(frames)
    if len(corners) - 1 > MOST_POSES:
        raise InputError(f"This motion needs {len(corners) - 1} poses, and Tekkotsu has room for {MOST_POSES}.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, FILE_NAME)
        write_motion(path, Keyframes(AIBO.period * np.array([corners]), frames[None, corners]))
        return path.read_bytes()


def upload(address: tuple[str, int], content: bytes) -> None:
    user, _, password = os.environ.get("KICKABOUT_FTP_LOGIN", "anonymous:anonymous").partition(":")
    try:
        with closing(ftplib.FTP(timeout=CONNECT_TIME)) as ftp:
            ftp.connect(*address)
            ftp.login(user, password)
            ftp.cwd("/ms/data/motion")
            with suppress(ftplib.error_perm):  # 5.x keeps its motions one folder further down
                ftp.cwd("aibo")
            ftp.storbinary(f"STOR {FILE_NAME}", io.BytesIO(content))
    except (ftplib.Error, OSError, EOFError, ValueError) as error:
        reason = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise RobotError(f"Cannot upload a motion by FTP to {address[0]}:{address[1]}: {reason}.") from error

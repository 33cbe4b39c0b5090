"""The Nao V6's LoLA: MessagePack maps back to back, on its Unix socket or through the relay."""

from itertools import accumulate, chain

import msgpack
import numpy as np

from kickabout.assets import load_robot
from kickabout.robot import GRAVITY
from kickabout.sim2real.links.link import Link, Reading
from kickabout.sim2real.links.relay import PACKET_BYTES
from kickabout.sim2real.links.stream import Stream

NAO = load_robot("nao")
MOTORS = len(NAO.motors)
JOINTS = MOTORS + 2  # the hands come last
SIZES = {
    **dict.fromkeys(("Position", "Stiffness", "Temperature"), JOINTS),
    **{"Accelerometer": 3, "Gyroscope": 3, "Angles": 2, "FSR": 8, "Battery": 4},
}
PLACES = {key: slice(end - SIZES[key], end) for key, end in zip(SIZES, accumulate(SIZES.values()), strict=True)}


def pack(message: dict[str, list]) -> bytes:
    return msgpack.packb(message, use_single_float=True)


def nao_reading(values: dict[str, np.ndarray], frames: int) -> Reading:
    """From LoLA's names and units. Its accelerometer reads the gravity vector, and its FSRs kilograms."""
    channels = {
        "angles": values["Position"][:MOTORS],
        "temperature": values["Temperature"][:MOTORS],
        "accelerometer": -values["Accelerometer"],
        "gyro": values["Gyroscope"],
        "tilt": values["Angles"],
        "foot_pressure": GRAVITY * values["FSR"],
    }
    return Reading(channels, values["Stiffness"][:MOTORS], float(values["Battery"][0]), frames)


class Lola(Link):
    spec = NAO
    sensors = ("angles", "temperature", "accelerometer", "gyro", "tilt", "foot_pressure")  # its currents have no sign

    def __init__(self, address: str | tuple[str, int], timeout: float) -> None:
        self._stream = Stream(address, timeout)

    def read(self, timeout: float) -> Reading:
        return self._stream.wait_for(self._newest, timeout)

    def _newest(self) -> Reading | None:
        buffer = self._stream.buffer
        count = len(buffer) // PACKET_BYTES
        if not count:
            return None
        packet = buffer[(count - 1) * PACKET_BYTES : count * PACKET_BYTES]
        del buffer[: count * PACKET_BYTES]
        try:
            message = msgpack.unpackb(packet)
            arrays = [message[key] for key in SIZES]
            if list(map(len, arrays)) != list(SIZES.values()):
                raise ValueError
            joined = np.fromiter(chain(*arrays), float)  # one conversion costs far less than eight
        except (ValueError, KeyError, TypeError, msgpack.UnpackException) as error:
            raise self._stream.garbled(f"it is not LoLA's map of {PACKET_BYTES} bytes") from error
        return nao_reading({key: joined[place] for key, place in PLACES.items()}, count)

    def write(self, targets: np.ndarray, stiffness: np.ndarray) -> None:
        hands = [0.0, 0.0]  # closed, and limp
        self._stream.send(pack({"Position": targets.tolist() + hands, "Stiffness": stiffness.tolist() + hands}))

    def close(self) -> None:
        self._stream.close()

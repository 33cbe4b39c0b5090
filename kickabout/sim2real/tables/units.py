"""The units that a column's name may end in."""

import math
import re
import unicodedata

# The size of each unit in metres, seconds or radians.
LENGTHS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
TIMES = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
ANGLES = {"rad": 1.0, "deg": math.pi / 180}
UNITS = LENGTHS | TIMES | ANGLES

_LONG_NAMES = {
    "m": "meters? metres?",
    "cm": "centimeters? centimetres?",
    "mm": "millimeters? millimetres?",
    "in": "inch inches",
    "ft": "feet",
    "s": "secs? seconds?",
    "ms": "msecs? millis milliseconds?",
    "us": "\N{GREEK SMALL LETTER MU}s usecs? micros microseconds?",
    "ns": "nsecs? nanos nanoseconds?",
    "rad": "radians?",
    "deg": "degrees?",
}
_SPELLINGS = {unit: re.compile("|".join([unit, *names.split()])) for unit, names in _LONG_NAMES.items()}


def split_unit(name: str) -> tuple[str, str]:
    """A name's stem and unit: "Y at 200 (cm)" gives y_at_200 and cm. The unit is "" where there is none."""
    plain = unicodedata.normalize("NFKC", name).lower().replace("°", " deg")
    words = re.sub(r"[\W_]+", "_", plain).strip("_")
    stem, _, last_word = words.rpartition("_")
    for unit, spelling in _SPELLINGS.items():
        if spelling.fullmatch(last_word):
            return stem, unit
    return words, ""

"""The error that means "the input is wrong", and the checks that raise it."""

import difflib
import numbers
from collections.abc import Collection


class InputError(ValueError):
    """Bad input. The message is one plain sentence that names the cause."""


def one_of(name: object, valid: Collection[object], what: str) -> None:
    """Refuse a name that is not valid, and offer the nearest one that is."""
    is_array = getattr(name, "ndim", 0) > 0
    if not is_array and any(name == option for option in valid):
        return
    names = [str(option) for option in valid]
    near = difflib.get_close_matches(str(name), names, n=1)
    way_out = f"did you mean {near[0]!r}?" if near else f"choose from {', '.join(names)}."
    raise InputError(f"Unknown {what} {name!r}; {way_out}")


def within(value: object, low: float, high: float, what: str) -> None:
    if not isinstance(value, numbers.Real) or value < low or not value <= high:
        raise InputError(f"{what} must be a number from {low:g} to {high:g}, not {value!r}.")


class UnusedOption(InputError):
    """An option that could have no effect where it was given."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(name, reason)
        self.name = name
        self.reason = reason

    def __str__(self) -> str:
        return f"--{self.name.replace('_', '-')} would have no effect, since {self.reason}; leave it out."

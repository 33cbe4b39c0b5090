"""The one error that means "the input is wrong", and a helper for unknown names."""

import difflib
from collections.abc import Collection


class InputError(ValueError):
    """Bad input. The message is one plain sentence that names the cause."""


def one_of(name: object, valid: Collection[object], what: str) -> None:
    """Refuse a name that is not valid, and offer the nearest one that is."""
    if any(name == option for option in valid):
        return
    names = [str(option) for option in valid]
    near = difflib.get_close_matches(str(name), names, n=1)
    way_out = f"did you mean {near[0]!r}?" if near else f"choose from {', '.join(names)}."
    raise InputError(f"Unknown {what} {name!r}; {way_out}")

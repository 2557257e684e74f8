"""The joystick as rigs hold it, turned into what a frame carries."""

from typing import Any

import numpy as np

from .messages import DIRECTIONS, Direction

#: A direction's name, or its code in the Yang lab's analysis tables. None, "", 0 and NaN are at rest.
Joystick = str | float | np.number[Any] | None

#: The tables' codes are 1 up, 2 down, 3 left and 4 right. The running task's `dirEnum` counts otherwise.
MEANINGS: dict[object, Direction | None] = {None: None, "": None, 0: None}
MEANINGS |= {name: name for name in DIRECTIONS}
MEANINGS |= dict(enumerate(DIRECTIONS, start=1))


def pushed_direction(joystick: Joystick) -> Direction | None:
    """None at rest."""
    value: object = joystick.tolist() if isinstance(joystick, np.generic | np.ndarray) else joystick
    if isinstance(value, str):
        value = value.lower()
    elif isinstance(value, float) and np.isnan(value):
        value = None
    # True would otherwise pass for the code 1.
    is_name_or_code = isinstance(value, str | int | float | None) and not isinstance(value, bool)
    if not (is_name_or_code and value in MEANINGS):
        raise ValueError(f"joystick is up, down, left, right, a code from 0 to 4 or None, not {joystick!r}")
    return MEANINGS[value]

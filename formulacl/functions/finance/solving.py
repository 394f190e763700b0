"""Root finding for rates and yields."""

from __future__ import annotations

from collections.abc import Callable


def secant(
    curve: Callable[[float], float], start: float, nudge: float, tolerance: float, lowest: float
) -> tuple[bool, float]:
    """Whether the steps settle above `lowest`, and where. The first step has the sign of the curve."""
    here, before, height_before = start, start, 0.0
    for count in range(60):
        height = curve(here)
        if height == 0:
            return True, here
        if count == 0:
            step = nudge if height > 0 else -nudge
        elif height != height_before:
            step = -height * (here - before) / (height - height_before)
        else:
            break
        before, height_before, here = here, height, here + step
        if not here > lowest:
            break
        if abs(step) < tolerance:
            return True, here
    return False, here


def root_nearby(curve: Callable[[float], float], start: float) -> tuple[bool, float]:
    """Looks ever further either side of a positive `start` for a change of sign, and bisects it."""
    positive = curve(start) > 0
    near, far, ratio, found = start, start, 1.0, False
    for count in range(140):
        if count % 2 == 0:
            ratio *= 1.01 * ratio**0.08
        far = start * ratio if count % 2 else start / ratio
        height = curve(far)
        if height <= 0 if positive else height > 0:
            found = True
            break
    for _ in range(100 if found else 0):
        middle = (near * far) ** 0.5
        if (curve(middle) > 0) == positive:
            near = middle
        else:
            far = middle
    return found, far

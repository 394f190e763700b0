from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

class Storage:
    version: int
    fetch: Callable[[], None] | None
    def show(self, top: int, array: NDArray[np.int64]) -> None:
        """Tell native code that this array holds the cells from row `top` on."""

def gather(columns: Mapping[int, Storage], top: int, left: int, right: int, boxes: NDArray[np.int64]) -> None:
    """Copy the cells that the columns from `left` to `right` hold into an array that starts at row `top`."""

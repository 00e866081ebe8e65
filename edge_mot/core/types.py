"""Names for the plain values that every part passes."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Image = NDArray[np.uint8]
Vectors = NDArray[np.float32]
Size = tuple[int, int]
"""A width and a height."""
Window = tuple[int, int, int, int]
"""A part of a picture: its left, top, right and bottom, in pixels."""
Point = tuple[float, float]

UNKNOWN_SIZE: Size = (0, 0)
"""The size of a frame that is known only by its detections."""

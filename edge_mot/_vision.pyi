from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_Bytes = NDArray[np.uint8]
_Floats = NDArray[np.float64]

def shrink(planes: Sequence[_Bytes], cuts: Sequence[Sequence[int]]) -> _Bytes: ...

class Pyramid:
    def __init__(self, grey: _Bytes, across: float, down: float) -> None: ...
    @property
    def size(self) -> tuple[int, int]: ...
    def __getitem__(self, index: int) -> _Bytes: ...

def track_points(before: Pyramid, after: Pyramid, points: _Floats, coarsest: int) -> _Floats: ...
def box_flow(
    before: Pyramid,
    after: Pyramid,
    wanted: _Floats,
    tracks: _Floats,
    camera: _Floats | None,
    seconds: float,
    skipped: float,
) -> _Floats: ...
def camera_motion(before: Pyramid, after: Pyramid, tracks: _Floats, skipped: float) -> _Floats | None: ...
def describe_colours(
    channels: Sequence[_Bytes],
    to_bgr: NDArray[np.float32],
    size: Sequence[int],
    rows: _Floats,
    in_front: NDArray[np.bool_],
) -> NDArray[np.float32]: ...

THUMBNAIL_SIZE: tuple[int, int]
CELL_GRID: tuple[int, int]

def measure_thumbnail(
    image: _Bytes, before: _Bytes, dark: int
) -> tuple[int, int, float, float, list[bytes], bytes]: ...
def read_layout(cells: bytes) -> NDArray[np.float32]: ...
def blend_layout(mean: NDArray[np.float32], layout: NDArray[np.float32], share: float) -> None: ...
def tile_shifts(
    reference: NDArray[np.float32], layout: NDArray[np.float32], reach: int
) -> dict[int, float]: ...

"""The compiled work on pixels. Each call is a whole stage of a frame, and runs without the GIL."""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, NAN, fabs, log2, sqrt, sqrtf
from libc.stdint cimport int16_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.stdlib cimport abs
from libc.string cimport memcpy, memset

import numpy as np

cnp.import_array()


cdef inline double clamp(double value, double low, double high) noexcept nogil:
    """NaN gives `low`."""
    return min(value, high) if value > low else low


cdef inline double square(double value) noexcept nogil:
    return value * value


cdef inline uint16_t high_half(uint16_t a, uint16_t b) noexcept nogil:
    """Of their product, which is one instruction for eight pairs."""
    return (<uint32_t> a * <uint32_t> b) >> 16


cdef check_columns(const double[:, ::1] rows, Py_ssize_t columns, name):
    if rows.shape[1] != columns:
        raise ValueError(f"{name} must have {columns} columns, not {rows.shape[1]}")


include "vision/planes.pxi"
include "vision/pyramid.pxi"
include "vision/boxes.pxi"
include "vision/lucas_kanade.pxi"
include "vision/similarity.pxi"
include "vision/flow.pxi"
include "vision/camera.pxi"
include "vision/colours.pxi"
include "vision/thumbnail.pxi"
include "vision/layout.pxi"

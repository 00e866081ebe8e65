"""The tracker of an area. edge_mot.areas.AreaTracker is its public face."""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, NAN, fabs, isfinite, log, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

import numpy as np

cnp.import_array()

cdef double TINY = 1e-9  # keeps a divisor from 0

cdef struct Point:
    double x, y


cdef inline double clamp(double value, double low, double high) noexcept nogil:
    return min(max(value, low), high)


cdef inline double square(double value) noexcept nogil:
    return value * value


cdef inline cnp.ndarray new_array(cnp.npy_intp rows, cnp.npy_intp columns, int kind):
    cdef cnp.npy_intp[2] shape = [rows, columns]
    return cnp.PyArray_EMPTY(2 if columns else 1, shape, kind, 0)


cdef cnp.ndarray as_array(values, int kind, Py_ssize_t size):
    """A contiguous array of `size` values, which may be the caller's own."""
    cdef bint is_ready = cnp.PyArray_CheckExact(values) and cnp.PyArray_ISCARRAY_RO(values) and cnp.PyArray_TYPE(values) == kind
    cdef cnp.ndarray array = values if is_ready else cnp.PyArray_FROM_OTF(values, kind, cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST)
    if cnp.PyArray_SIZE(array) != size:
        raise ValueError(f"an array has {cnp.PyArray_SIZE(array)} values, where {size} are needed")
    return array


include "lapjv.pxi"
include "analytics/projection.pxi"
include "areas/plane.pxi"
include "areas/grid.pxi"
include "areas/filter.pxi"
include "areas/object.pxi"
include "areas/camera.pxi"
include "areas/looks.pxi"
include "areas/expectation.pxi"
include "areas/matching.pxi"
include "areas/exchange.pxi"
include "areas/evidence.pxi"
include "areas/identity.pxi"
include "areas/agreement.pxi"
include "areas/learning.pxi"
include "areas/population.pxi"
include "areas/tracker.pxi"

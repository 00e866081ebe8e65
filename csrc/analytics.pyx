"""The analysers' work for each track. What happens to a few objects only, such as a visit, is in Python.

Each loop first finds its objects' structs, and then runs a kernel on them that needs no GIL.
"""

cimport cython
cimport numpy as cnp
from cpython.pystate cimport PyThreadState
from libc.math cimport INFINITY, NAN, fabs, hypot, isnan, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memmove

from collections import namedtuple

import numpy as np

cnp.import_array()

cdef extern from "Python.h":
    PyThreadState* PyEval_SaveThread()
    void PyEval_RestoreThread(PyThreadState*) nogil

cdef double TINY = 1e-9  # keeps a divisor from 0
cdef Py_ssize_t CROWD = 256  # fewer objects take less time than handing the GIL over and back

cdef struct Point:
    double x, y


cdef inline PyThreadState* release_gil(Py_ssize_t objects) noexcept:
    return PyEval_SaveThread() if objects >= CROWD else NULL


cdef inline void take_gil(PyThreadState* released) noexcept nogil:
    if released:
        PyEval_RestoreThread(released)


cdef inline double clamp(double value, double low, double high) noexcept nogil:
    return min(max(value, low), high)


cdef inline double square(double value) noexcept nogil:
    return value * value


cdef inline double apart(Point a, Point b) noexcept nogil:
    return sqrt(square(a.x - b.x) + square(a.y - b.y))


cdef inline double dot(Point a, Point b) noexcept nogil:
    return a.x * b.x + a.y * b.y


cdef inline double length(Point a) noexcept nogil:
    return sqrt(dot(a, a))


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


@cython.final
cdef class Columns:
    """A frame's `Tracks`, as pointers."""

    cdef Py_ssize_t count
    cdef const int64_t* ids
    cdef const int64_t* classes
    cdef const double* boxes
    cdef const cnp.npy_bool* hidden
    cdef tuple arrays

    def __cinit__(self, tracks):
        self.count = len(tracks.ids)
        ids, classes = as_array(tracks.ids, cnp.NPY_INT64, self.count), as_array(tracks.classes, cnp.NPY_INT64, self.count)
        boxes, hidden = as_array(tracks.boxes, cnp.NPY_FLOAT64, 4 * self.count), as_array(tracks.hidden, cnp.NPY_BOOL, self.count)
        self.arrays = ids, classes, boxes, hidden
        self.ids, self.classes = <int64_t*> cnp.PyArray_DATA(ids), <int64_t*> cnp.PyArray_DATA(classes)
        self.boxes, self.hidden = <double*> cnp.PyArray_DATA(boxes), <cnp.npy_bool*> cnp.PyArray_DATA(hidden)


include "analytics/identity.pxi"
include "analytics/continuation.pxi"
include "analytics/seats.pxi"
include "analytics/outline.pxi"
include "analytics/side.pxi"
include "analytics/projection.pxi"
include "analytics/ground.pxi"
include "analytics/speed.pxi"
include "analytics/paths.pxi"

"""The compiled kernels. They are one module, so that the compiler can inline across them."""

cimport cython
cimport numpy as cnp
from libc.limits cimport INT_MAX
from libc.math cimport INFINITY, exp, expm1, fabs, isfinite, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

import numpy as np

cnp.import_array()

cdef double TINY = 1e-9  # keeps a divisor from 0


cdef inline double clamp(double value, double low, double high) noexcept nogil:
    return min(max(value, low), high)


cdef inline double square(double value) noexcept nogil:
    return value * value


cdef inline double difference(double a, double b) noexcept nogil:
    return fabs(a - b) / (a + b)


cdef struct Spread:  # a running mean and variance
    double mean, variance, samples


cdef inline void observe(Spread* spread, double value, double most_samples) noexcept nogil:
    spread.samples = min(spread.samples + 1, most_samples)
    cdef double change = value - spread.mean
    spread.mean += change / spread.samples
    spread.variance += (change * (value - spread.mean) - spread.variance) / spread.samples


cdef inline cnp.ndarray new_array(cnp.npy_intp rows, cnp.npy_intp columns, int kind):
    cdef cnp.npy_intp[2] shape = [rows, columns]
    return cnp.PyArray_EMPTY(2 if columns else 1, shape, kind, 0)


include "overlap.pxi"
include "kalman.pxi"
include "lapjv.pxi"
include "track.pxi"
include "edges.pxi"
include "scene.pxi"
include "scores.pxi"
include "border.pxi"
include "bodies.pxi"
include "detections.pxi"
include "occlusion.pxi"
include "appearance.pxi"
include "neighbours.pxi"
include "shadows.pxi"
include "birth.pxi"
include "association.pxi"
include "life.pxi"
include "inputs.pxi"
include "tracker.pxi"

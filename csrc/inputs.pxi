# The checks that run on every call. They are compiled, since an update takes only microseconds.

cdef cnp.ndarray as_doubles(values):
    """A contiguous float64 array, which may be the caller's own."""
    if cnp.PyArray_CheckExact(values) and cnp.PyArray_ISCARRAY_RO(values):  # NumPy's own way in is slow
        if cnp.PyArray_TYPE(values) == cnp.NPY_FLOAT64:
            return values
        if cnp.PyArray_TYPE(values) == cnp.NPY_FLOAT32:
            return widened(values)
    return cnp.PyArray_FROM_OTF(values, cnp.NPY_FLOAT64, cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST)


cdef cnp.ndarray widened(cnp.ndarray singles):
    cdef cnp.ndarray result = cnp.PyArray_EMPTY(singles.ndim, singles.shape, cnp.NPY_FLOAT64, 0)
    cdef const float* source = <float*> cnp.PyArray_DATA(singles)
    cdef double* target = <double*> cnp.PyArray_DATA(result)
    cdef Py_ssize_t i, size = cnp.PyArray_SIZE(singles)
    for i in range(size):
        target[i] = source[i]
    return result


def checked_rows(detections, Py_ssize_t most):
    """Detections as N×5 or N×6 doubles. A row of NaN is only dropped, later, but a wrong column spoils them all."""
    cdef cnp.ndarray rows
    try:
        rows = as_doubles(detections)
    except (TypeError, ValueError) as error:
        raise ValueError(f"detections must be rows of x1, y1, x2, y2, score[, class]: {error}") from error
    if rows.ndim != 2 or not 5 <= rows.shape[1] <= 6:
        if not cnp.PyArray_SIZE(rows):
            return new_array(0, 6, cnp.NPY_FLOAT64)
        raise ValueError(
            f"detections has shape {np.shape(rows)}; it must be N×5 or N×6: x1, y1, x2, y2, score[, class]"
        )
    if rows.shape[0] > most:
        raise ValueError(f"{rows.shape[0]:,} detections in one frame; the limit is {most:,}. Apply NMS first")
    cdef const double* row = <double*> cnp.PyArray_DATA(rows)
    cdef Py_ssize_t i
    for i in range(rows.shape[0]):
        if 10 < row[4] < INFINITY:
            raise ValueError(f"row {i} has a score of {row[4]:g}; scores, in column 5, must run from 0 to 1")
        if rows.shape[1] > 5 and fabs(row[5]) < LARGEST_COORDINATE and row[5] != <int> row[5]:
            raise ValueError(f"row {i} has a class of {row[5]:g}; the columns must be x1, y1, x2, y2, score, class")
        row += rows.shape[1]
    return rows


cpdef cnp.ndarray checked_motion(camera_motion):
    """A warp as a contiguous 2×3 array, which may be the caller's own."""
    cdef cnp.ndarray motion = as_doubles(camera_motion)
    if motion.ndim != 2 or motion.shape[0] != 2 or motion.shape[1] != 3:
        raise ValueError(f"camera_motion has shape {np.shape(motion)}; it must be 2×3")
    cdef const double* m = <double*> cnp.PyArray_DATA(motion)
    if not (isfinite(m[2] + m[5]) and 1e-6 < m[0] * m[4] - m[1] * m[3] < 1e6):
        raise ValueError(f"camera_motion is {motion.tolist()}; it must be finite, and not mirror or flatten the frame")
    return motion


def confident_rows(const double[:, :] rows not None, double share, double least, double most):
    """Which rows are finite, with a score of at least `share` of the best one's, held from `least` to `most`."""
    if rows.shape[1] < 5:
        raise ValueError("rows must have 5 columns or more")
    cdef cnp.ndarray result = new_array(rows.shape[0], 0, cnp.NPY_BOOL)
    cdef cnp.npy_bool* chosen = <cnp.npy_bool*> cnp.PyArray_DATA(result)
    cdef Py_ssize_t i, k
    cdef double best = 0
    for i in range(rows.shape[0]):
        chosen[i] = True
        for k in range(rows.shape[1]):
            chosen[i] = chosen[i] and isfinite(rows[i, k])
        best = max(best, rows[i, 4]) if chosen[i] else best
    for i in range(rows.shape[0]):
        chosen[i] = chosen[i] and rows[i, 4] >= clamp(share * best, least, most)
    return result

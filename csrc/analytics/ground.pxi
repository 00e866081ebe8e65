# Where boxes stand on the ground.

cdef double COARSEST_METRES = 1  # where one pixel spans more than this, the horizon is too near
cdef double FILLS = 0.9  # a filtered box that spans this much of the frame may have been cut on both sides

cdef struct Footstep:
    double time
    double box[4]  # in fractions of the frame
    int cuts       # a bit for each of its sides that the frame or the crop cuts

cdef enum:  # which sides of a box are cut along one axis
    NEAR = 1
    FAR = 4
    BOTH = 5
    BOTTOM = 8  # FAR, on the second axis


cdef inline int cuts_along(int cuts, int axis) noexcept nogil:
    return cuts >> axis & BOTH


cdef inline Point on_ground(const double* matrix, Point at) noexcept nogil:
    cdef double depth = at.x * matrix[6] + at.y * matrix[7] + matrix[8]
    depth = depth if depth > 1e-9 else NAN
    return Point((at.x * matrix[0] + at.y * matrix[1] + matrix[2]) / depth, (at.x * matrix[3] + at.y * matrix[4] + matrix[5]) / depth)


def to_ground(matrix, points):
    """N×2 points through a 3×3 homography. One on or above the horizon is NaN."""
    cdef Py_ssize_t k, count = len(points)
    cdef cnp.ndarray entries = as_array(matrix, cnp.NPY_FLOAT64, 9), given = as_array(points, cnp.NPY_FLOAT64, 2 * count)
    cdef cnp.ndarray result = new_array(count, 2, cnp.NPY_FLOAT64)
    for k in range(count):
        (<Point*> cnp.PyArray_DATA(result))[k] = on_ground(<double*> cnp.PyArray_DATA(entries), (<Point*> cnp.PyArray_DATA(given))[k])
    return result


@cython.final
cdef class GroundView:
    """A ground as one camera sees it, in frames of one size. It never changes.

    `matrix` maps fractions of the frame to metres, `anchor` is where in its box an object stands, and `crop` is
    the detector's part of the frame, in fractions.
    """

    cdef double matrix[9]
    cdef double uncut[4]  # a box is whole while it stays within these
    cdef Point size, anchor

    def __cinit__(self, matrix, size, anchor, crop):
        cdef double margin = edge_margin(size)
        self.matrix = np.ravel(matrix).tolist()
        self.size, self.anchor = Point(size[0], size[1]), Point(anchor[0], anchor[1])
        self.uncut = [crop[k] * size[k % 2] + (margin if k < 2 else -margin) for k in range(4)]

    cdef inline Footstep footstep(self, double time, const double* box) noexcept nogil:
        cdef Footstep step
        cdef int k
        step.time, step.cuts = time, 0
        for k in range(4):
            step.box[k] = box[k] / (self.size.y if k % 2 else self.size.x)
            if box[k] <= self.uncut[k] if k < 2 else box[k] >= self.uncut[k]:
                step.cuts |= 1 << k
        for k in range(2):
            if box[2 + k] - box[k] > FILLS * (self.uncut[2 + k] - self.uncut[k]):
                step.cuts |= BOTH << k
        return step

    cdef inline bint hides_foot(self, int cuts) noexcept nogil:
        return cuts and not (cuts == NEAR << 1 and self.anchor.y == 1)

    cdef inline Point foot(self, const double* box) noexcept nogil:
        """Of a box in fractions of the frame."""
        return Point(box[0] + self.anchor.x * (box[2] - box[0]), box[1] + self.anchor.y * (box[3] - box[1]))

    cdef inline double nearness(self, Point foot) noexcept nogil:
        """It goes as one over the distance from the camera, and so as the size of whatever stands there."""
        return foot.x * self.matrix[6] + foot.y * self.matrix[7] + self.matrix[8]

    cdef inline Point locate(self, Point foot, double* coarseness) noexcept nogil:
        """Metres, which are NaN too near the horizon. `coarseness` is how many of them a pixel spans there."""
        cdef Point place = on_ground(self.matrix, foot)
        cdef double across = apart(place, on_ground(self.matrix, Point(foot.x + 1 / self.size.x, foot.y)))
        cdef double down = apart(place, on_ground(self.matrix, Point(foot.x, foot.y + 1 / self.size.y)))
        coarseness[0] = max(across, down)
        return place if across <= COARSEST_METRES and down <= COARSEST_METRES else Point(NAN, NAN)

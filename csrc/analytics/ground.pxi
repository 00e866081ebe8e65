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


cdef Projection as_projection(numbers):
    cdef cnp.ndarray array = as_array(numbers, cnp.NPY_FLOAT64, sizeof(Projection) // sizeof(double))
    return (<Projection*> cnp.PyArray_DATA(array))[0]


cdef cnp.ndarray map_points(numbers, points, bint is_to_ground):
    cdef Py_ssize_t k, count = len(points)
    cdef Projection projection = as_projection(numbers)
    cdef cnp.ndarray given = as_array(points, cnp.NPY_FLOAT64, 2 * count), result = new_array(count, 2, cnp.NPY_FLOAT64)
    cdef Point* before = <Point*> cnp.PyArray_DATA(given)
    cdef Point* after = <Point*> cnp.PyArray_DATA(result)
    for k in range(count):
        after[k] = on_ground(&projection, before[k]) if is_to_ground else in_picture(&projection, before[k])
    return result


def to_ground(projection, points):
    """N×2 fractions of the frame as metres. A point on or above the horizon is NaN."""
    return map_points(projection, points, True)


def to_picture(projection, metres):
    """N×2 metres as fractions of the frame. A place that is not in front of the camera is NaN."""
    return map_points(projection, metres, False)


@cython.final
cdef class GroundView:
    """A ground as one camera sees it, in frames of one size. It never changes.

    `projection` maps fractions of the frame to metres, `anchor` is where in its box an object stands, and `crop` is
    the detector's part of the frame, in fractions.
    """

    cdef Projection projection
    cdef double uncut[4]  # a box is whole while it stays within these
    cdef Point size, anchor

    def __cinit__(self, projection, size, anchor, crop):
        cdef double margin = edge_margin(size)
        self.projection = as_projection(projection)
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
        return nearness_at(&self.projection, foot)

    cdef inline Point locate(self, Point foot, double* coarseness) noexcept nogil:
        """Metres, which are NaN too near the horizon. `coarseness` is how many of them a pixel spans there."""
        cdef Point place = on_ground(&self.projection, foot)
        cdef double across = apart(place, on_ground(&self.projection, Point(foot.x + 1 / self.size.x, foot.y)))
        cdef double down = apart(place, on_ground(&self.projection, Point(foot.x, foot.y + 1 / self.size.y)))
        coarseness[0] = max(across, down)
        return place if across <= COARSEST_METRES and down <= COARSEST_METRES else Point(NAN, NAN)

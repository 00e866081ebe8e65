# From fractions of the frame to metres on the ground, and back. The includer declares `Point`, `NAN` and `sqrt`.
#
# The lens is the division model: a pinhole would show a point 1 / (1 - bulge) times as far from the frame's centre.
# The inverse is the root of a quadratic. The map is one to one while the bulge is between -1 and 1, and NaN beyond.

cdef struct Projection:  # the 20 numbers of `Ground.projection`
    double matrix[9]   # from the pinhole's picture to metres
    double inverse[9]
    double lens[2]     # the bulge is lens[0] * x² + lens[1] * y², from the frame's centre


cdef inline double bulge_at(const Projection* projection, Point at) noexcept nogil:
    return projection.lens[0] * (at.x - 0.5) * (at.x - 0.5) + projection.lens[1] * (at.y - 0.5) * (at.y - 0.5)


cdef inline double through_row(const double* row, Point at, double bulge) noexcept nogil:
    return (at.x - 0.5 * bulge) * row[0] + (at.y - 0.5 * bulge) * row[1] + (1 - bulge) * row[2]


cdef inline double nearness_at(const Projection* projection, Point at) noexcept nogil:
    """It goes as the size in the picture of whatever stands there, and is 0 on the horizon."""
    return through_row(projection.matrix + 6, at, bulge_at(projection, at))


cdef inline Point on_ground(const Projection* projection, Point at) noexcept nogil:
    """Metres, which are NaN on and above the horizon."""
    cdef double bulge = bulge_at(projection, at), depth = through_row(projection.matrix + 6, at, bulge)
    depth = depth if depth > 1e-9 and -1 < bulge < 1 else NAN
    return Point(through_row(projection.matrix, at, bulge) / depth, through_row(projection.matrix + 3, at, bulge) / depth)


cdef inline Point in_picture(const Projection* projection, Point place) noexcept nogil:
    """Fractions, which may lie outside the frame. They are NaN for a place that is not in front of the lens."""
    cdef double depth = through_row(projection.inverse + 6, place, 0)
    depth = depth if depth > 0 else NAN
    cdef Point at = Point(through_row(projection.inverse, place, 0) / depth, through_row(projection.inverse + 3, place, 0) / depth)
    cdef double shrink = 2 / (1 + sqrt(1 + 4 * bulge_at(projection, at)))
    return Point(0.5 + shrink * (at.x - 0.5), 0.5 + shrink * (at.y - 0.5))

# Vectors, boxes and symmetric 2×2 matrices.

cdef struct Box:
    double x1, y1, x2, y2


cdef struct Ellipse:  # a covariance, or its inverse
    double xx, xy, yy


cdef inline double dot(Point a, Point b) noexcept nogil:
    return a.x * b.x + a.y * b.y


cdef inline double length(Point a) noexcept nogil:
    return sqrt(dot(a, a))


cdef inline Point moved(Point start, Point step, double times) noexcept nogil:
    return Point(start.x + times * step.x, start.y + times * step.y)


cdef inline Point minus(Point a, Point b) noexcept nogil:
    return Point(a.x - b.x, a.y - b.y)


cdef inline Point scaled(Point a, double times) noexcept nogil:
    return Point(a.x * times, a.y * times)


cdef inline double covered_share(Box box, Box other) noexcept nogil:
    cdef double across = min(box.x2, other.x2) - max(box.x1, other.x1), down = min(box.y2, other.y2) - max(box.y1, other.y1)
    return across * down / ((box.x2 - box.x1) * (box.y2 - box.y1)) if across > 0 and down > 0 else 0


cdef inline double overlap(Box a, Box b) noexcept nogil:
    """The share of the larger box that the two have in common."""
    return min(covered_share(a, b), covered_share(b, a))


cdef inline Ellipse circle(double variance) noexcept nogil:
    return Ellipse(variance, 0, variance)


cdef inline Ellipse summed(Ellipse a, Ellipse b) noexcept nogil:
    return Ellipse(a.xx + b.xx, a.xy + b.xy, a.yy + b.yy)


cdef inline Ellipse stretched(Ellipse e, Point along, double variance) noexcept nogil:
    """With the variance of a step of `along` times a random number."""
    return Ellipse(e.xx + variance * along.x * along.x, e.xy + variance * along.x * along.y, e.yy + variance * along.y * along.y)


cdef inline double determinant(Ellipse e) noexcept nogil:
    return e.xx * e.yy - e.xy * e.xy


cdef inline Ellipse inverted(Ellipse e) noexcept nogil:
    cdef double scale = 1 / max(determinant(e), 1e-100)
    return Ellipse(e.yy * scale, -e.xy * scale, e.xx * scale)


cdef inline double between(Point a, Ellipse e, Point b) noexcept nogil:
    """aᵀ e b"""
    return a.x * (e.xx * b.x + e.xy * b.y) + a.y * (e.xy * b.x + e.yy * b.y)


cdef inline Point times(Ellipse e, Point a) noexcept nogil:
    return Point(e.xx * a.x + e.xy * a.y, e.xy * a.x + e.yy * a.y)


cdef inline Box box_around(Point centre, Ellipse covariance, double sigmas) noexcept nogil:
    cdef double x = sigmas * sqrt(covariance.xx), y = sigmas * sqrt(covariance.yy)
    return Box(centre.x - x, centre.y - y, centre.x + x, centre.y + y)


cdef inline double squared_sigmas(Point error, Ellipse covariance) noexcept nogil:
    return between(error, inverted(covariance), error)

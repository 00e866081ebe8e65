# How far points are from a counting line, or from a zone's outline.

cdef double NO_EDGE = 1e6


@cython.final
cdef class Segments:
    """Rows of x1, y1, x2, y2 in pixels, and 1 for an edge from which no distance is measured."""

    cdef const double[:, ::1] rows
    cdef bint is_closed

    def __init__(self, rows, bint is_closed):
        self.rows, self.is_closed = np.array(rows, np.float64).reshape(-1, 5), is_closed

    cpdef double distance(self, double x, double y):
        """From the nearest edge: positive inside a zone, or on a line's `in` side.

        Past a line's end it is from that edge's course, so that the dead band goes on along it.
        """
        cdef double nearest = NO_EDGE, shown = NO_EDGE, side = 0
        cdef double dx, dy, from_x, from_y, squared, along, gap, across
        cdef bint is_inside = False
        cdef Py_ssize_t edge, last = self.rows.shape[0] - 1
        for edge in range(last + 1):
            from_x, from_y = x - self.rows[edge, 0], y - self.rows[edge, 1]
            dx, dy = self.rows[edge, 2] - self.rows[edge, 0], self.rows[edge, 3] - self.rows[edge, 1]
            squared = max(dx * dx + dy * dy, TINY)
            along = clamp((from_x * dx + from_y * dy) / squared, 0, 1)
            across = (from_x * dy - from_y * dx) / sqrt(squared)
            # Inside a zone, a ray to the right meets an odd number of edges.
            is_inside ^= (from_y < 0) != (from_y < dy) and across * dy < 0
            gap = NO_EDGE if self.rows[edge, 4] else sqrt(square(from_x - along * dx) + square(from_y - along * dy))
            if gap < nearest - 1e-6:
                nearest, shown, side = gap, gap, across
                if not self.is_closed and ((edge == 0 and along == 0) or (edge == last and along == 1)):
                    shown = fabs(across)
            elif gap <= nearest + 1e-6:  # At a corner, both edges have their say.
                side += across
        return shown if (is_inside if self.is_closed else side > 0) else -shown

    def place(self, box, double across, double down, double width, double height):
        """Where a box stands, kept just inside the frame; and that point's distance."""
        cdef double x1, y1, x2, y2
        x1, y1, x2, y2 = box
        cdef double x = clamp(x1 + (x2 - x1) * across, 0.01, width - 0.01)
        cdef double y = clamp(y1 + (y2 - y1) * down, 0.01, height - 0.01)
        return (x, y), self.distance(x, y)

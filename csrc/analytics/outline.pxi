# How far points are from a counting line or a zone's outline, and where paths meet it.

cdef double NO_EDGE = 1e6

cdef struct Meeting:
    double share  # how far along the path
    int way       # 1 if inwards, and else -1


@cython.final
cdef class Segments:
    """Rows of x1, y1, x2, y2 in pixels, and 1 for an edge from which no distance is measured."""

    cdef const double[:, ::1] rows
    cdef bint is_closed
    cdef Meeting* met  # what `meet` found, with room for one more
    cdef cnp.ndarray storage
    cdef public double widest_band
    """A dead band that leaves room inside a narrow zone, and beyond a line near the frame's edge."""

    def __cinit__(self, rows, bint is_closed):
        self.rows, self.is_closed = np.array(rows, np.float64).reshape(-1, 5), is_closed
        self.storage = new_array((self.rows.shape[0] + 1) * sizeof(Meeting), 0, cnp.NPY_UINT8)
        self.met = <Meeting*> cnp.PyArray_DATA(self.storage)

    cdef double signed_distance(self, Point at) noexcept nogil:
        cdef double nearest = NO_EDGE, shown = NO_EDGE, side = 0
        cdef double dx, dy, from_x, from_y, squared, along, gap, across
        cdef bint is_inside = False
        cdef Py_ssize_t edge, last = self.rows.shape[0] - 1
        for edge in range(last + 1):
            from_x, from_y = at.x - self.rows[edge, 0], at.y - self.rows[edge, 1]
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

    cdef int meet(self, Point a, Point b) noexcept nogil:
        """Put the meetings of a straight path in `met`, in order, and return how many there are."""
        cdef double x1, y1, x2, y2, before, after
        cdef Meeting new
        cdef int edge, place, count = 0
        for edge in range(self.rows.shape[0]):
            x1, y1, x2, y2 = self.rows[edge, 0], self.rows[edge, 1], self.rows[edge, 2], self.rows[edge, 3]
            before = (a.x - x1) * (y2 - y1) - (a.y - y1) * (x2 - x1)
            after = (b.x - x1) * (y2 - y1) - (b.y - y1) * (x2 - x1)
            if (before > 0) == (after > 0) or is_left_of(a, b, Point(x1, y1)) == is_left_of(a, b, Point(x2, y2)):
                continue
            new, place = Meeting(before / (before - after), 1 if after > 0 else -1), count
            while place and comes_before(new, self.met[place - 1]):
                self.met[place] = self.met[place - 1]
                place -= 1
            self.met[place] = new
            count += 1
        return count

    def distance(self, double x, double y):
        """From the nearest edge: positive inside a zone, or on a line's `in` side.

        Past a line's end it is from that edge's course, so that the dead band goes on along it.
        """
        return self.signed_distance(Point(x, y))

    def meetings(self, start, end):
        """How far along a straight path it meets each edge, in order; with 1 if inwards, and else -1."""
        cdef int k, count = self.meet(Point(start[0], start[1]), Point(end[0], end[1]))
        return [(self.met[k].share, self.met[k].way) for k in range(count)]


cdef inline bint is_left_of(Point a, Point b, Point point) noexcept nogil:
    return (point.x - a.x) * (b.y - a.y) - (point.y - a.y) * (b.x - a.x) > 0


cdef inline bint comes_before(Meeting one, Meeting other) noexcept nogil:
    return one.share < other.share or (one.share == other.share and one.way < other.way)

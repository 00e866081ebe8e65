# Points laid over a box, and which of them lie behind another box.

cdef struct Box:
    double x1, y1, x2, y2

cdef struct Point:
    double x, y

cdef struct Lattice:  # the centres of a grid's cells, row by row, in fractions of a box
    int across, down
    double margin, top, bottom

cdef double SIDE_SHARE = 0.1  # the sides of a box are mostly background, and hide nothing


cdef inline void lay_lattice(Lattice grid, Box box, Point* points) noexcept nogil:
    cdef int row, column
    cdef double width = box.x2 - box.x1, height = box.y2 - box.y1
    cdef double across = width * (1 - 2 * grid.margin) / grid.across, down = height * (grid.bottom - grid.top) / grid.down
    for row in range(grid.down):
        for column in range(grid.across):
            points[row * grid.across + column] = Point(
                box.x1 + width * grid.margin + across * (column + 0.5), box.y1 + height * grid.top + down * (row + 0.5)
            )


cdef inline bint holds(Box box, Point point) noexcept nogil:
    return (box.x1 < point.x) & (point.x < box.x2) & (box.y1 < point.y) & (point.y < box.y2)


cdef inline void find_covered(
    const Point* points, int count, Box box, const Box* others, Py_ssize_t other_count, bint* covered
) noexcept nogil:
    """Whether each of a box's points is in another box whose foot is lower in the picture."""
    cdef Py_ssize_t j, k
    cdef Box other
    cdef double inset
    memset(covered, 0, count * sizeof(bint))
    for j in range(other_count):
        other = others[j]
        inset = SIDE_SHARE * (other.x2 - other.x1)
        other.x1, other.x2 = other.x1 + inset, other.x2 - inset
        if other.y2 > box.y2 > other.y1 and other.x1 < box.x2 and other.x2 > box.x1:
            for k in range(count):
                covered[k] |= holds(other, points[k])


cdef cnp.ndarray earlier_boxes(const double[:, ::1] tracks, Pyramid pyramid, double skipped):
    """Where tracks stood `skipped` seconds ago, in a pyramid's pixels. Rows are of serial, box and velocity."""
    check_columns(tracks, 7, "tracks")
    cdef cnp.ndarray result = np.empty((tracks.shape[0], 4))
    cdef double* boxes = <double*> cnp.PyArray_DATA(result)
    cdef Py_ssize_t i, k
    for i in range(tracks.shape[0]):
        for k in range(4):
            boxes[4 * i + k] = tracks[i, 1 + k] - tracks[i, 5 + k % 2] * skipped
            boxes[4 * i + k] *= pyramid.down if k % 2 else pyramid.across
    return result

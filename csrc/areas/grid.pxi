# Storage that grows, and a grid of boxes, so that a search looks only at those near it.

@cython.final
cdef class Storage:
    cdef cnp.ndarray array
    cdef Py_ssize_t size
    cdef void* data

    cdef inline void* reserve(self, Py_ssize_t size) except NULL:
        """Room for `size` bytes. What it held is kept, though it may move, and the rest is zero."""
        if size >= self.size:
            self.grow(2 * size + 64)
        return self.data

    cdef grow(self, Py_ssize_t size):
        cdef cnp.ndarray array = np.zeros(size, np.uint8)
        if self.size:
            memcpy(cnp.PyArray_DATA(array), self.data, self.size)
        self.array, self.size, self.data = array, size, cnp.PyArray_DATA(array)


@cython.final
cdef class BoxGrid:
    """Each box is listed in every cell that it touches."""

    cdef Storage box_storage, cell_storage, entry_storage
    cdef Box* boxes
    cdef int* found
    cdef int* last_search  # by box, so that one in several cells is found once
    cdef int* cell_start
    cdef int* entries
    cdef int across, down, searches
    cdef Box bounds
    cdef Point per_unit

    def __cinit__(self):
        self.box_storage, self.cell_storage, self.entry_storage = Storage(), Storage(), Storage()

    cdef int reserve(self, int count) except -1:
        """Make room in `boxes`, which the caller fills before `sort`."""
        self.boxes = <Box*> self.box_storage.reserve(count * (sizeof(Box) + 2 * sizeof(int)))
        self.found = <int*> (self.boxes + count)
        self.last_search = self.found + count
        return 0

    cdef int sort(self, int count) except -1:
        cdef int i, x, y, cells
        cdef Box box
        self.lay_out(count)
        cells = self.across * self.down
        self.cell_start = <int*> self.cell_storage.reserve((cells + 1) * sizeof(int))
        memset(self.cell_start, 0, (cells + 1) * sizeof(int))
        for i in range(count):
            box, self.last_search[i] = self.boxes[i], 0
            for y in range(self.row(box.y1), self.row(box.y2) + 1):
                for x in range(self.column(box.x1), self.column(box.x2) + 1):
                    self.cell_start[y * self.across + x] += 1
        for i in range(cells):
            self.cell_start[i + 1] += self.cell_start[i]
        self.entries = <int*> self.entry_storage.reserve(self.cell_start[cells] * sizeof(int))
        for i in range(count):
            box = self.boxes[i]
            for y in range(self.row(box.y1), self.row(box.y2) + 1):
                for x in range(self.column(box.x1), self.column(box.x2) + 1):
                    self.cell_start[y * self.across + x] -= 1
                    self.entries[self.cell_start[y * self.across + x]] = i
        self.searches = 0
        return 0

    cdef inline void lay_out(self, int count) noexcept:
        """Choose cells of about two boxes each way, and no more of them than boxes."""
        cdef int i
        cdef Box box, bounds = self.boxes[0] if count else Box(0, 0, 0, 0)
        cdef double widths = TINY, heights = TINY
        for i in range(count):
            box = self.boxes[i]
            bounds = Box(min(bounds.x1, box.x1), min(bounds.y1, box.y1), max(bounds.x2, box.x2), max(bounds.y2, box.y2))
            widths += box.x2 - box.x1
            heights += box.y2 - box.y1
        cdef double across = max((bounds.x2 - bounds.x1) * count / (2 * widths), 1.0)
        cdef double down = max((bounds.y2 - bounds.y1) * count / (2 * heights), 1.0)
        cdef double shrink = min(sqrt(count / (across * down)), 1.0)
        self.across, self.down = <int> clamp(across * shrink, 1, count + 1), <int> clamp(down * shrink, 1, count + 1)
        self.bounds = bounds
        self.per_unit = Point(self.across / (bounds.x2 - bounds.x1 + TINY), self.down / (bounds.y2 - bounds.y1 + TINY))

    cdef inline int column(self, double x) noexcept:
        return <int> clamp((x - self.bounds.x1) * self.per_unit.x, 0, self.across - 1)

    cdef inline int row(self, double y) noexcept:
        return <int> clamp((y - self.bounds.y1) * self.per_unit.y, 0, self.down - 1)

    cdef int touching(self, Box box) noexcept:
        """List in `found` the boxes that touch this one, and return their number."""
        if not (box.x1 <= box.x2 and box.y1 <= box.y2):  # NaN
            return 0
        cdef int y, n, i, count = 0, first = self.column(box.x1), last = self.column(box.x2)
        cdef const Box* other
        self.searches += 1
        for y in range(self.row(box.y1), self.row(box.y2) + 1):
            for n in range(self.cell_start[y * self.across + first], self.cell_start[y * self.across + last + 1]):
                i = self.entries[n]
                other = &self.boxes[i]
                if (
                    (other.x1 < box.x2) & (other.x2 > box.x1) & (other.y1 < box.y2) & (other.y2 > box.y1)
                    & (self.last_search[i] != self.searches)
                ):
                    self.last_search[i], self.found[count] = self.searches, i
                    count += 1
        return count

    cdef double cover(self, Box box, int own) noexcept:
        """The share of a box that the others hide, as if they lay independently."""
        cdef int n
        cdef double clear = 1
        for n in range(self.touching(box)):
            if self.found[n] != own:
                clear *= 1 - covered_share(box, self.boxes[self.found[n]])
        return 1 - clear

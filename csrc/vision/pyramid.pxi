# A grey picture at five sizes, each half the last.

cdef enum:
    LEVELS = 5


cdef inline Py_ssize_t reflected(Py_ssize_t index, Py_ssize_t count) noexcept nogil:
    index = -index if index < 0 else index
    return max(2 * count - 2 - index, 0) if index >= count else index


cdef void halve(Plane source, Plane out, uint16_t* scratch) noexcept nogil:
    """Blur by 1, 4, 6, 4, 1, and keep every other pixel. Both planes' rows are contiguous."""
    cdef Py_ssize_t x, y, k, width = source.width
    cdef const uint8_t* rows[5]
    cdef uint16_t* sums = scratch + 2
    cdef uint8_t* target
    for y in range(out.height):
        for k in range(5):
            rows[k] = source.data + reflected(2 * y + k - 2, source.height) * source.down
        target = out.data + y * out.down
        for x in range(width):
            sums[x] = rows[0][x] + rows[4][x] + 4 * (rows[1][x] + rows[3][x]) + 6 * rows[2][x]
        for k in range(2):
            sums[-1 - k], sums[width + k] = sums[reflected(-1 - k, width)], sums[reflected(width + k, width)]
        for x in range(width):
            scratch[x] = scratch[x] + scratch[x + 4] + 4 * (scratch[x + 1] + scratch[x + 3]) + 6 * scratch[x + 2] + 128
        for x in range(out.width):
            target[x] = scratch[2 * x] >> 8


@cython.final
cdef class Pyramid:
    """`grey` becomes its finest level, whose pixels are the frame's times `across` and `down`.

    The other levels are made when they are first needed, so use those on one thread at a time.
    """

    cdef Plane levels[LEVELS]
    cdef int made
    cdef double across, down
    cdef cnp.ndarray grey, coarser, scratch

    def __cinit__(self, cnp.ndarray grey not None, double across, double down):
        cdef Py_ssize_t level, width, height, size = 0
        self.grey, self.across, self.down, self.made = np.ascontiguousarray(grey), across, down, 1
        self.levels[0] = as_plane(self.grey)
        self.levels[0].across = 1
        for level in range(1, LEVELS):
            width, height = (self.levels[level - 1].width + 1) // 2, (self.levels[level - 1].height + 1) // 2
            self.levels[level] = Plane(NULL, width, height, 1, width)
            size += width * height
        self.coarser, self.scratch = np.empty(size, np.uint8), np.empty(self.levels[0].width + 6, np.uint16)
        size = 0
        for level in range(1, LEVELS):
            self.levels[level].data = <uint8_t*> cnp.PyArray_DATA(self.coarser) + size
            size += self.levels[level].width * self.levels[level].height

    cdef inline const Plane* level(self, int index) noexcept nogil:
        while self.made <= index:
            halve(self.levels[self.made - 1], self.levels[self.made], <uint16_t*> cnp.PyArray_DATA(self.scratch))
            self.made += 1
        return &self.levels[index]

    @property
    def size(self):
        """The finest level's width and height."""
        return self.levels[0].width, self.levels[0].height

    def __getitem__(self, int index):
        """A copy of one level."""
        if not 0 <= index < LEVELS:
            raise IndexError(f"there are {LEVELS} levels")
        cdef const Plane* plane
        with nogil:
            plane = self.level(index)
        cdef cnp.ndarray result = np.empty((plane.height, plane.width), np.uint8)
        memcpy(cnp.PyArray_DATA(result), plane.data, plane.height * plane.width)
        return result


cdef check_pair(Pyramid before, Pyramid after):
    if before.size != after.size:
        raise ValueError("the two pyramids must be of one size")

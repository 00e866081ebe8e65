# One channel of a picture, however it lies in memory, and its reduction by whole factors.

cdef struct Plane:
    uint8_t* data
    Py_ssize_t width, height
    Py_ssize_t across, down  # bytes from one pixel to the next

cdef enum:
    MOST_ROWS = 257  # as many bytes as sum to 16 bits
    QUICK_PIXELS = 500000  # fewer take less time than handing the GIL over and back
    CACHE_LINE = 64
    AHEAD = 2  # how many rows of blocks are fetched before their turn

cdef extern from *:
    void __builtin_prefetch(const void*) nogil


cdef Plane as_plane(cnp.ndarray array) except *:
    if array is None or array.ndim != 2 or cnp.PyArray_TYPE(array) != cnp.NPY_UINT8 or not cnp.PyArray_SIZE(array):
        raise ValueError("a plane must be an H×W array of bytes")
    return Plane(<uint8_t*> cnp.PyArray_DATA(array), array.shape[1], array.shape[0], array.strides[1], array.strides[0])


cdef inline Plane transposed(Plane plane) noexcept nogil:
    return Plane(plane.data, plane.height, plane.width, plane.down, plane.across)


cdef inline Plane mirrored(Plane plane) noexcept nogil:
    return Plane(plane.data + (plane.width - 1) * plane.across, plane.width, plane.height, -plane.across, plane.down)


cdef inline void fetch_rows(const uint8_t* row, Py_ssize_t down, Py_ssize_t rows, Py_ssize_t length) noexcept nogil:
    """A decoder's picture is seldom in the cache, and the processor stops fetching ahead at every page's end."""
    cdef Py_ssize_t line, y
    for y in range(rows):
        for line in range(length // CACHE_LINE + 1):
            __builtin_prefetch(row + y * down + line * CACHE_LINE)


cdef inline void sum_rows(
    const uint8_t* row, Py_ssize_t across, Py_ssize_t down, Py_ssize_t rows, Py_ssize_t width, uint16_t* sums
) noexcept nogil:
    cdef Py_ssize_t x, y
    if rows == 2:
        for x in range(width):
            sums[x] = row[x * across] + row[x * across + down]
    elif rows == 3:
        for x in range(width):
            sums[x] = row[x * across] + row[x * across + down] + row[x * across + 2 * down]
    else:
        for x in range(width):
            sums[x] = row[x * across]
        for y in range(1, rows):
            for x in range(width):
                sums[x] += row[x * across + y * down]


cdef inline void average_pairs(const uint16_t* sums, Py_ssize_t width, uint8_t* out) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(width):
        out[x] = <uint16_t> (sums[2 * x] + sums[2 * x + 1] + 2) >> 2


cdef inline void average_threes(uint16_t* sums, Py_ssize_t width, uint8_t* out) noexcept nogil:
    """Vectors cannot take every third value, so every mean is worked out, and a third of them kept."""
    cdef Py_ssize_t x
    for x in range(3 * width - 2):
        sums[x] = high_half(sums[x] + sums[x + 1] + sums[x + 2] + 4, 65536 // 9 + 1)
    for x in range(width):
        out[x] = <uint8_t> sums[3 * x]


cdef inline void average_columns(
    const uint16_t* sums, Py_ssize_t columns, uint32_t count, Py_ssize_t width, uint8_t* out, Py_ssize_t across
) noexcept nogil:
    cdef Py_ssize_t x, k
    cdef uint32_t total
    cdef float share = 1.0 / count
    for x in range(width):
        total = 0
        for k in range(columns):
            total += sums[x * columns + k]
        out[x * across] = <uint8_t> (<int> total * share + <float> 0.5)


cdef void shrink_plane(Plane source, Plane out, Py_ssize_t columns, Py_ssize_t rows, uint16_t* sums) noexcept nogil:
    """The usual cases are spelt out with constants, so that the compiler makes vector code for each."""
    cdef Py_ssize_t y
    cdef const uint8_t* row
    cdef uint8_t* target
    source.width, source.height = out.width * columns, out.height * rows
    # A turned picture is read in the order in which it is stored.
    if abs(source.across) > abs(source.down):
        source, out, columns, rows = transposed(source), transposed(out), rows, columns
    if source.across < 0:
        source, out = mirrored(source), mirrored(out)
    for y in range(out.height):
        row, target = source.data + y * rows * source.down, out.data + y * out.down
        if columns == rows == source.across == out.across == 1:
            memcpy(target, row, out.width)
            continue
        if y + AHEAD < out.height:
            fetch_rows(row + AHEAD * rows * source.down, source.down, rows, source.width * source.across)
        if source.across == 1:
            sum_rows(row, 1, source.down, rows, source.width, sums)
        elif source.across == 2:
            sum_rows(row, 2, source.down, rows, source.width, sums)
        else:
            sum_rows(row, source.across, source.down, rows, source.width, sums)
        if out.across == 1 and columns == rows == 1:
            average_columns(sums, 1, 1, out.width, target, 1)
        elif out.across == 1 and columns == rows == 2:
            average_pairs(sums, out.width, target)
        elif out.across == 1 and columns == rows == 3:
            average_threes(sums, out.width, target)
        elif out.across == 1 and columns == rows == 4:
            average_columns(sums, 4, 16, out.width, target, 1)
        else:
            average_columns(sums, columns, columns * rows, out.width, target, out.across)


cdef void shrink_planes(
    const Plane* sources, const Plane* targets, const Py_ssize_t* blocks, Py_ssize_t count, uint16_t* sums
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(count):
        shrink_plane(sources[k], targets[k], blocks[2 * k], blocks[2 * k + 1], sums)


def shrink(planes, cuts):
    """Up to three planes' parts, averaged over blocks of pixels, one after another in a new flat array.

    Each cut is the part's left and top, a block's columns and rows, and how many blocks go across and down.
    """
    cdef Plane sources[3]
    cdef Plane targets[3]
    cdef Py_ssize_t blocks[6]
    cdef Py_ssize_t k, left, top, columns, rows, width, height, count = len(planes), size = 0, read = 0, longest = 0
    if count > 3:
        raise ValueError("a picture has three planes at most")
    for k in range(count):
        sources[k], (left, top, columns, rows, width, height) = as_plane(planes[k]), cuts[k]
        if not (
            0 < min(columns, rows, width, height) and max(columns, rows) <= MOST_ROWS
            and 0 <= left <= sources[k].width - columns * width and 0 <= top <= sources[k].height - rows * height
        ):
            raise ValueError(f"{cuts[k]} cannot be cut from a plane of {sources[k].width}×{sources[k].height}")
        sources[k].data += left * sources[k].across + top * sources[k].down
        targets[k], blocks[2 * k], blocks[2 * k + 1] = Plane(NULL, width, height, 1, width), columns, rows
        size, read = size + width * height, read + width * height * columns * rows
        longest = max(longest, sources[k].width, sources[k].height)
    cdef cnp.ndarray result = np.empty(size, np.uint8), scratch = np.empty(longest, np.uint16)
    cdef uint16_t* sums = <uint16_t*> cnp.PyArray_DATA(scratch)
    for k in range(count):
        targets[k].data = targets[k - 1].data + targets[k - 1].width * targets[k - 1].height if k else <uint8_t*> cnp.PyArray_DATA(result)
    if read < QUICK_PIXELS:
        shrink_planes(sources, targets, blocks, count, sums)
    else:
        with nogil:
            shrink_planes(sources, targets, blocks, count, sums)
    return result

# An object's colours: a histogram for each of three stripes.

cdef enum:
    COLOUR_COLUMNS = 6
    COLOUR_ROWS = 18
    SAMPLES = 108
    STRIPES = 3
    LUMAS = 6
    CHROMAS = 4
    BINS = 96  # of a stripe

cdef Lattice COLOUR_LATTICE = Lattice(COLOUR_COLUMNS, COLOUR_ROWS, 0.2, 0.08, 0.92)
cdef float CHROMA_KNEE = 12  # most clothes and cars are nearly grey, so the bins are finest there
cdef float BEHIND_WEIGHT = 0.1


cdef inline float as_byte(float value) noexcept nogil:
    value = value if value > 0 else <float> 0
    return value if value < 255 else <float> 255


cdef inline float chroma_place(float difference) noexcept nogil:
    cdef float size = difference if difference > 0 else -difference
    return (CHROMAS - 1) * <float> 0.5 * (<float> 1 + difference / (size + CHROMA_KNEE))


cdef inline void read_lattice(const Plane* plane, const Point* points, float* values) noexcept nogil:
    """`points` are in fractions of the picture. Those outside it get the nearest pixel."""
    cdef Py_ssize_t columns[COLOUR_COLUMNS]
    cdef Py_ssize_t row, column
    cdef const uint8_t* pixels
    for column in range(COLOUR_COLUMNS):
        columns[column] = <Py_ssize_t> clamp(points[column].x * plane.width, 0, plane.width - 1) * plane.across
    for row in range(COLOUR_ROWS):
        pixels = plane.data + <Py_ssize_t> clamp(points[row * COLOUR_COLUMNS].y * plane.height, 0, plane.height - 1) * plane.down
        for column in range(COLOUR_COLUMNS):
            values[row * COLOUR_COLUMNS + column] = pixels[columns[column]]


cdef void fill_histograms(
    const Plane* planes, const float* to_bgr, Box box, const Box* others, Py_ssize_t other_count, float* bins
) noexcept nogil:
    """Each sample is shared among its eight nearest bins. The roots make a cosine Bhattacharyya's measure."""
    cdef Point points[SAMPLES]
    cdef bint covered[SAMPLES]
    cdef float values[3][SAMPLES]
    cdef float places[3][SAMPLES]
    cdef float weights[SAMPLES]
    cdef float shares[4][SAMPLES][2]
    cdef int nearest[SAMPLES]
    cdef float m[12]
    cdef float blue, green, red, luma, a, b, c, share
    cdef float* near
    cdef Py_ssize_t k, corner
    memcpy(m, to_bgr, sizeof(m))
    lay_lattice(COLOUR_LATTICE, box, points)
    find_covered(points, SAMPLES, box, others, other_count, covered)
    for k in range(SAMPLES):
        weights[k] = holds(Box(0, 0, 1, 1), points[k]) * (BEHIND_WEIGHT if covered[k] else <float> 1)
    for k in range(3):
        read_lattice(&planes[k], points, values[k])
    for k in range(SAMPLES):
        blue = as_byte(m[0] * values[0][k] + m[1] * values[1][k] + m[2] * values[2][k] + m[3])
        green = as_byte(m[4] * values[0][k] + m[5] * values[1][k] + m[6] * values[2][k] + m[7])
        red = as_byte(m[8] * values[0][k] + m[9] * values[1][k] + m[10] * values[2][k] + m[11])
        luma = (blue + green + green + red) * <float> 0.25
        places[0][k] = (LUMAS - 1) * sqrtf(luma * <float> (1.0 / 256))
        places[1][k], places[2][k] = chroma_place(red - green), chroma_place(blue - luma)
    for k in range(SAMPLES):
        a, b, c = places[0][k], places[1][k], places[2][k]
        nearest[k] = (<int> a * CHROMAS + <int> b) * CHROMAS + <int> c
        a, b, c = a - <int> a, b - <int> b, c - <int> c
        for corner in range(4):
            share = weights[k] * (a if corner & 2 else <float> 1 - a) * (b if corner & 1 else <float> 1 - b)
            shares[corner][k][0], shares[corner][k][1] = share * (<float> 1 - c), share * c
    for k in range(SAMPLES):
        for corner in range(4):
            near = bins + k // (SAMPLES // STRIPES) * BINS + nearest[k] + ((corner >> 1) * CHROMAS + (corner & 1)) * CHROMAS
            near[0], near[1] = near[0] + shares[corner][k][0], near[1] + shares[corner][k][1]
    for k in range(STRIPES * BINS):
        bins[k] = sqrtf(bins[k])


def describe_colours(
    channels, const float[:, ::1] to_bgr not None, size, const double[:, :] rows not None,
    const cnp.npy_bool[::1] in_front not None,
):
    """N×D for N rows that start with a box. What lies behind one of those `in_front` counts for little.

    Each of the three `channels` covers the whole frame of that `size`, and `to_bgr` is their 3×4 matrix.
    """
    if to_bgr.shape[0] != 3 or to_bgr.shape[1] != 4 or rows.shape[1] < 4 or in_front.shape[0] != rows.shape[0]:
        raise ValueError("to_bgr must be 3×4, and each row needs a box and a flag")
    first, second, third = channels
    cdef Plane[3] planes = [as_plane(first), as_plane(second), as_plane(third)]
    cdef Py_ssize_t i, count = rows.shape[0], other_count = 0
    cdef double across = 1.0 / size[0], down = 1.0 / size[1]
    cdef cnp.ndarray storage = np.empty((2 * count, 4)), result = np.empty((count, STRIPES * BINS), np.float32)
    cdef Box* boxes = <Box*> cnp.PyArray_DATA(storage)
    cdef float* bins = <float*> cnp.PyArray_DATA(result)
    with nogil:
        memset(bins, 0, count * STRIPES * BINS * sizeof(float))
        for i in range(count):
            boxes[i] = Box(rows[i, 0] * across, rows[i, 1] * down, rows[i, 2] * across, rows[i, 3] * down)
            boxes[count + other_count] = boxes[i]
            other_count += in_front[i] != 0
        for i in range(count):
            fill_histograms(planes, &to_bgr[0, 0], boxes[i], boxes + count, other_count, bins + i * STRIPES * BINS)
    return result

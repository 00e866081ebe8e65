# What a camera's health is judged by, measured on a grey thumbnail. Rows are laid end to end, so that each pass is one
# loop that the compiler makes into vector code. What wraps around at the sides is never read.

cdef enum:
    THUMB_WIDTH = 320
    THUMB_HEIGHT = 180
    THUMB_PIXELS = THUMB_WIDTH * THUMB_HEIGHT
    CAPTION_ROWS = 28  # at the top and at the bottom, where a camera's captions are sharp whatever it sees
    BANDS = 4
    BAND_ROWS = (THUMB_HEIGHT - 2 * CAPTION_ROWS) // BANDS
    BAND_TILES = 8
    BAND_PIXELS = (BAND_ROWS + 10) * THUMB_WIDTH
    CELL = 5
    CELLS_ACROSS = THUMB_WIDTH // CELL
    CELLS_DOWN = THUMB_HEIGHT // CELL

THUMBNAIL_SIZE, CELL_GRID = (THUMB_WIDTH, THUMB_HEIGHT), (CELLS_ACROSS, CELLS_DOWN)


cdef void smooth_thumbnail(const uint8_t* image, uint8_t* out) noexcept nogil:
    """The mean of 2×2 pixels."""
    cdef Py_ssize_t k, count = THUMB_PIXELS - THUMB_WIDTH - 1
    for k in range(count):
        out[k] = <uint16_t> (image[k] + image[k + 1] + image[k + THUMB_WIDTH] + image[k + THUMB_WIDTH + 1] + 2) >> 2
    memcpy(out + count, image + count, THUMB_PIXELS - count)


cdef inline void spread(
    const uint8_t* lows, const uint8_t* highs, Py_ssize_t step, Py_ssize_t count, uint8_t* low, uint8_t* high
) noexcept nogil:
    """The least and the greatest of three pixels that are `step` apart, put at the first one's place."""
    cdef Py_ssize_t k
    for k in range(count):
        low[k] = min(lows[k], lows[k + step], lows[k + 2 * step])
    for k in range(count):
        high[k] = max(highs[k], highs[k + step], highs[k + 2 * step])


cdef void greatest_of_tiles(const uint8_t* low, const uint8_t* high, uint8_t* out) noexcept nogil:
    """Of `high - low`, in each tile of a band."""
    cdef Py_ssize_t x, y, tile, width = (THUMB_WIDTH - 16) // BAND_TILES
    cdef uint8_t columns[THUMB_WIDTH]
    memset(columns, 0, THUMB_WIDTH)
    for y in range(BAND_ROWS):
        for x in range(THUMB_WIDTH - 16):
            columns[x] = max(columns[x], <uint8_t> (high[y * THUMB_WIDTH + x] - low[y * THUMB_WIDTH + x]))
    for tile in range(BAND_TILES):
        out[tile] = 0
        for x in range(tile * width, (tile + 1) * width):
            out[tile] = max(out[tile], columns[x])


cdef void measure_edges(const uint8_t* smooth, uint8_t* near, uint8_t* far, uint8_t* brightest) noexcept nogil:
    """For each tile: the greatest rise within 3×3 pixels and within 9×9, and the greatest level."""
    cdef uint8_t low[BAND_PIXELS]
    cdef uint8_t high[BAND_PIXELS]
    cdef uint8_t lower[BAND_PIXELS]
    cdef uint8_t higher[BAND_PIXELS]
    cdef Py_ssize_t band, centre = 3 * THUMB_WIDTH + 3
    cdef const uint8_t* first
    for band in range(BANDS):
        first = smooth + (CAPTION_ROWS + band * BAND_ROWS - 4) * THUMB_WIDTH + 3
        spread(first, first, THUMB_WIDTH, (BAND_ROWS + 7) * THUMB_WIDTH, lower, higher)
        spread(lower, higher, 1, (BAND_ROWS + 6) * THUMB_WIDTH, low, high)
        greatest_of_tiles(low + centre, high + centre, near + band * BAND_TILES)
        spread(low, high, 3 * THUMB_WIDTH, BAND_ROWS * THUMB_WIDTH, lower, higher)
        spread(lower, higher, 3, BAND_ROWS * THUMB_WIDTH - 6, low, high)
        greatest_of_tiles(low, high, far + band * BAND_TILES)
        memset(low, 0, BAND_ROWS * THUMB_WIDTH)
        greatest_of_tiles(low, high, brightest + band * BAND_TILES)


cdef void measure_directions(const uint8_t* smooth, uint8_t* cells) noexcept nogil:
    """Which way each cell's edges run: the cosine and the sine of twice their angle, in four bits each.

    Those are the same for a strong edge and a faint one, and whichever side is brighter, so they outlast a change of
    light. They shrink to nothing where a cell's edges disagree, or are under about one grey level.
    """
    cdef int xx[THUMB_WIDTH]
    cdef int yy[THUMB_WIDTH]
    cdef int xy[THUMB_WIDTH]
    cdef Py_ssize_t row, column, x, y
    cdef int16_t across, down
    cdef int sum_xx, sum_yy, sum_xy
    cdef float scale
    cdef const uint8_t* line
    for row in range(CELLS_DOWN):
        memset(xx, 0, sizeof(xx)), memset(yy, 0, sizeof(yy)), memset(xy, 0, sizeof(xy))
        for y in range(0, CELL, 2):
            line = smooth + min(max(row * CELL + y, 1), THUMB_HEIGHT - 2) * THUMB_WIDTH
            for x in range(THUMB_WIDTH):
                across, down = line[x + 1] - line[x - 1], line[x + THUMB_WIDTH] - line[x - THUMB_WIDTH]
                xx[x] += across * across
                yy[x] += down * down
                xy[x] += across * down
        for column in range(CELLS_ACROSS):
            sum_xx = sum_yy = sum_xy = 0
            for x in range(column * CELL, (column + 1) * CELL):
                sum_xx, sum_yy, sum_xy = sum_xx + xx[x], sum_yy + yy[x], sum_xy + xy[x]
            scale = <float> 7.4 / (sum_xx + sum_yy + 60)
            cells[row * CELLS_ACROSS + column] = (
                <int> ((sum_xx - sum_yy) * scale + <float> 8.5) << 4 | <int> (2 * sum_xy * scale + <float> 8.5)
            )


cdef uint32_t checksum_of(const uint8_t* image) noexcept nogil:
    cdef uint16_t columns[THUMB_WIDTH]
    cdef uint32_t total = 0
    cdef Py_ssize_t x, y
    memset(columns, 0, sizeof(columns))
    for y in range(THUMB_HEIGHT):
        for x in range(THUMB_WIDTH):
            columns[x] = columns[x] * 31 + image[y * THUMB_WIDTH + x]
    for x in range(THUMB_WIDTH):
        total = total * 65599 + columns[x]
    return total


cdef int median_change(const uint8_t* image, const uint8_t* before) noexcept nogil:
    cdef int counts[256]
    cdef int change = 0, left = 0
    cdef Py_ssize_t k
    memset(counts, 0, sizeof(counts))
    for k in range(0, THUMB_PIXELS, 53):
        counts[abs(image[k] - before[k])] += 1
        left += 1
    left //= 2
    while (left := left - counts[change]) > 0:
        change += 1
    return change


cdef int count_below(const uint8_t* image, uint8_t level) noexcept nogil:
    cdef Py_ssize_t k, start
    cdef int total = 0
    cdef uint8_t count
    for start in range(0, THUMB_PIXELS, 192):
        count = 0
        for k in range(192):
            count += image[start + k] < level
        total += count
    return total


cdef double deviation_of(const uint8_t* image, Py_ssize_t count) noexcept nogil:
    cdef uint32_t total = 0, squares = 0
    cdef Py_ssize_t k
    for k in range(count):
        total += image[k]
        squares += <uint16_t> (image[k] * image[k])
    return sqrt(max(<double> squares / count - square(<double> total / count), 0.0))


def measure_thumbnail(const uint8_t[:, ::1] image not None, const uint8_t[:, ::1] before not None, uint8_t dark):
    """Of a thumbnail and the one before it: a checksum, the median change, the share of pixels below `dark`, and the
    deviation of grey levels; the three rows of `measure_edges`; and the cells of `measure_directions`.
    """
    if (image.shape[1], image.shape[0]) != THUMBNAIL_SIZE or (before.shape[1], before.shape[0]) != THUMBNAIL_SIZE:
        raise ValueError(f"a thumbnail must be {THUMB_WIDTH}×{THUMB_HEIGHT}")
    cdef uint8_t smooth[THUMB_PIXELS]
    cdef uint8_t tiles[3][BANDS * BAND_TILES]
    cdef uint8_t cells[CELLS_DOWN * CELLS_ACROSS]
    cdef const uint8_t* pixels = &image[0, 0]
    smooth_thumbnail(pixels, smooth)
    measure_edges(smooth, tiles[0], tiles[1], tiles[2])
    measure_directions(smooth, cells)
    return (
        checksum_of(pixels),
        median_change(pixels, &before[0, 0]),
        count_below(pixels, dark) / <double> THUMB_PIXELS,
        deviation_of(pixels + CAPTION_ROWS * THUMB_WIDTH, BANDS * BAND_ROWS * THUMB_WIDTH),
        [tiles[k][:BANDS * BAND_TILES] for k in range(3)],
        cells[:CELLS_DOWN * CELLS_ACROSS],
    )

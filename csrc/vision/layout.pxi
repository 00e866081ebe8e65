# A layout is the directions of a thumbnail's cells as numbers. Two are compared tile by tile, to see what has moved.

cdef enum:
    LAYOUT_ROW = 2 * CELLS_ACROSS
    MOST_REACH = 4  # in cells. It is also the margin that the tiles leave, where the captions are.
    SPAN = 2 * MOST_REACH + 1
    TILE_COLUMNS = 8
    TILE_ROWS = 7
    TILES_ACROSS = (CELLS_ACROSS - 2 * MOST_REACH) // TILE_COLUMNS
    TILES_DOWN = (CELLS_DOWN - 2 * MOST_REACH) // TILE_ROWS

cdef float LEAST_CORRELATION = 0.5
cdef float LEAST_LEAD = 0.12  # over any place that is not next to it. A tile of one straight edge could be anywhere.
cdef float LEAST_ENERGY = 0.5 * TILE_COLUMNS * TILE_ROWS


cdef float* layout_data(cnp.ndarray layout) except NULL:
    if not (
        layout is not None and cnp.PyArray_TYPE(layout) == cnp.NPY_FLOAT32 and cnp.PyArray_ISCARRAY(layout)
        and cnp.PyArray_SIZE(layout) == CELLS_DOWN * LAYOUT_ROW
    ):
        raise ValueError(f"a layout must be {CELLS_DOWN}×{CELLS_ACROSS}×2 float32")
    return <float*> cnp.PyArray_DATA(layout)


def read_layout(bytes cells not None):
    """Each cell's direction, less the mean of the 5×5 around it: any two streets share much that is upright or level."""
    if len(cells) != CELLS_DOWN * CELLS_ACROSS:
        raise ValueError(f"a layout has {CELLS_DOWN * CELLS_ACROSS} cells, not {len(cells)}")
    cdef cnp.ndarray result = np.empty((CELLS_DOWN, CELLS_ACROSS, 2), np.float32)
    cdef float* out = layout_data(result)
    cdef const uint8_t* packed = cells
    cdef int16_t values[(CELLS_DOWN + 4) * LAYOUT_ROW]
    cdef int16_t sums[LAYOUT_ROW + 8]
    cdef int16_t* row
    cdef Py_ssize_t x, y
    memset(values, 0, sizeof(values)), memset(sums, 0, sizeof(sums))
    row = values + 2 * LAYOUT_ROW
    for x in range(CELLS_DOWN * CELLS_ACROSS):
        row[2 * x], row[2 * x + 1] = (packed[x] >> 4) - 8, (packed[x] & 15) - 8
    for y in range(CELLS_DOWN):
        row = values + (y + 2) * LAYOUT_ROW
        for x in range(LAYOUT_ROW):
            sums[x + 4] = row[x - 2 * LAYOUT_ROW] + row[x - LAYOUT_ROW] + row[x] + row[x + LAYOUT_ROW] + row[x + 2 * LAYOUT_ROW]
        for x in range(LAYOUT_ROW):
            out[y * LAYOUT_ROW + x] = <float> 0.04 * <int16_t> (
                25 * row[x] - sums[x] - sums[x + 2] - sums[x + 4] - sums[x + 6] - sums[x + 8]
            )
    return result


def blend_layout(cnp.ndarray mean, cnp.ndarray layout, float share):
    """Move `mean` a share of the way to `layout`, in place."""
    cdef float* target = layout_data(mean)
    cdef const float* source = layout_data(layout)
    cdef Py_ssize_t k
    for k in range(CELLS_DOWN * LAYOUT_ROW):
        target[k] += share * (source[k] - target[k])


cdef inline float tile_product(const float* a, const float* b) noexcept nogil:
    cdef float lanes[2 * TILE_COLUMNS]
    cdef Py_ssize_t x, y
    for x in range(2 * TILE_COLUMNS):
        lanes[x] = 0
        for y in range(TILE_ROWS):
            lanes[x] += a[y * LAYOUT_ROW + x] * b[y * LAYOUT_ROW + x]
    for x in range(4):
        lanes[x] = lanes[x] + lanes[x + 4] + lanes[x + 8] + lanes[x + 12]
    return lanes[0] + lanes[1] + lanes[2] + lanes[3]


cdef inline double peak_offset(float before, float peak, float after) noexcept nogil:
    """Of the parabola through three scores."""
    return (after - before) / (2 * (2 * peak - before - after) + 1e-6)


cdef double tile_shift(const float* tile, const float* there, int reach) noexcept nogil:
    """How far a tile is found from `there`, as a share of the picture. Negative if it is not found."""
    cdef float scores[SPAN][SPAN]
    cdef float energy = tile_product(tile, tile), rival = 0
    cdef int x, y, best_x = reach, best_y = reach, last = 2 * reach
    if energy < LEAST_ENERGY:
        return -1
    for y in range(last + 1):
        for x in range(last + 1):
            scores[y][x] = tile_product(tile, there + (y - reach) * LAYOUT_ROW + 2 * (x - reach))
    for y in range(last + 1):
        for x in range(last + 1):
            if scores[y][x] > scores[best_y][best_x]:
                best_x, best_y = x, y
    for y in range(last + 1):
        for x in range(last + 1):
            if abs(x - best_x) > 1 or abs(y - best_y) > 1:
                rival = max(rival, scores[y][x])
    there += (best_y - reach) * LAYOUT_ROW + 2 * (best_x - reach)
    cdef float best = scores[best_y][best_x], whole = sqrtf(energy * max(tile_product(there, there), LEAST_ENERGY))
    if best < LEAST_CORRELATION * whole or best - rival < LEAST_LEAD * whole:
        return -1
    cdef double across = best_x - reach, down = best_y - reach
    if 0 < best_x < last:
        across += peak_offset(scores[best_y][best_x - 1], best, scores[best_y][best_x + 1])
    if 0 < best_y < last:
        down += peak_offset(scores[best_y - 1][best_x], best, scores[best_y + 1][best_x])
    return sqrt(square(across / <int> CELLS_ACROSS) + square(down / <int> CELLS_DOWN))


def tile_shifts(cnp.ndarray reference, cnp.ndarray layout, int reach):
    """For each tile of `reference` that `layout` has within `reach` cells, how far it is from its place.

    The 7×4 tiles are numbered along their rows. The distances are shares of the picture.
    """
    cdef const float* tiles = layout_data(reference)
    cdef const float* searched = layout_data(layout)
    cdef Py_ssize_t row, column, start
    cdef double shift
    if not 1 <= reach <= MOST_REACH:
        raise ValueError(f"reach is {reach}; it must be from 1 to {MOST_REACH}")
    shifts = {}
    for row in range(TILES_DOWN):
        for column in range(TILES_ACROSS):
            start = (MOST_REACH + row * TILE_ROWS) * LAYOUT_ROW + 2 * (MOST_REACH + column * TILE_COLUMNS)
            if (shift := tile_shift(tiles + start, searched + start, reach)) >= 0:
                shifts[row * TILES_ACROSS + column] = shift
    return shifts

# Sparse pyramidal Lucas-Kanade, with the choice of a corner near each point.
#
# OpenCV's differentiates both whole pyramids on every call. This touches only the windows, so that its cost
# follows the number of points, and each point can use the levels that suit its object's size. Windows hold
# whole numbers of 16 bits, whose sums vectorise as they stand.

cdef enum:
    WINDOW = 8
    AREA = 64
    WIDE = 16        # the row of a template, which needs a pixel more on each side, in whole vectors
    SUBPIXELS = 128  # as many as fit a byte's weighted sum into 15 bits
    SHADES = 16      # to a grey level; a window's sum of products then fits 31 bits
    STEPS = 6

cdef double MIN_TEXTURE = 0.5   # the smaller eigenvalue of a window's gradients, in squared grey levels per pixel
cdef double MAX_RESIDUAL = 0.5  # what is left unexplained, as a share of the window's variance
cdef double NEARLY_RIGHT = 0.75  # in the level's pixels
cdef double NO_SHIFT = 0.1      # a shift of fewer pixels than this is noise

cdef struct Template:
    int16_t grey[AREA]
    int16_t gx[AREA]  # differences over two pixels
    int16_t gy[AREA]


cdef inline double length(Point shift) noexcept nogil:
    return max(fabs(shift.x), fabs(shift.y))


cdef inline double smaller_eigenvalue(double xx, double xy, double yy) noexcept nogil:
    return (xx + yy) / 2 - sqrt(square(xx - yy) / 4 + xy * xy)


cdef inline double total(const int16_t* a) noexcept nogil:
    cdef int k, result = 0
    for k in range(AREA):
        result += a[k]
    return result


cdef inline double covariance(const int16_t* a, double a_total, const int16_t* b, double b_total) noexcept nogil:
    """Summed over a window. Means are taken out, so a change of exposure is not motion."""
    cdef int k, result = 0
    for k in range(AREA):
        result += a[k] * b[k]
    return result - a_total * b_total / AREA


cdef void copy_edged(
    const Plane* image, Py_ssize_t left, Py_ssize_t top, Py_ssize_t rows, Py_ssize_t columns, uint8_t* out
) noexcept nogil:
    cdef Py_ssize_t row, column
    cdef const uint8_t* pixels
    for row in range(rows):
        pixels = image.data + min(max(top + row, 0), image.height - 1) * image.down
        for column in range(columns):
            out[row * columns + column] = pixels[min(max(left + column, 0), image.width - 1)]


cdef inline void sample(const Plane* image, Point at, Py_ssize_t side, Py_ssize_t wide, int16_t* out) noexcept nogil:
    """A square patch around a point, interpolated, in rows of `wide`. The picture's edge repeats."""
    cdef uint8_t near[(WINDOW + 3) * WIDE]
    cdef uint8_t far[(WINDOW + 3) * WIDE]  # each pixel's right neighbour
    cdef uint16_t blended[(WINDOW + 3) * WIDE]
    # Counted from beyond the picture's corner, so that truncating rounds down.
    cdef Py_ssize_t x = <Py_ssize_t> ((clamp(at.x, -side, image.width + side) - (side - 1) / 2.0 + 2 * WIDE) * SUBPIXELS + 0.5)
    cdef double y = clamp(at.y, -side, image.height + side) - (side - 1) / 2.0 + 2 * WIDE
    cdef Py_ssize_t left = x // SUBPIXELS - 2 * WIDE, top = <Py_ssize_t> y - 2 * WIDE, down = image.down, row, column
    cdef uint16_t right = x % SUBPIXELS, whole = 65536 // SUBPIXELS * SHADES
    cdef volatile uint16_t weights[2]  # or the compiler forgets that they are of 16 bits, and multiplies in 64
    weights[0] = <uint16_t> ((y - <Py_ssize_t> y) * whole)
    weights[1] = whole - weights[0]
    cdef uint16_t lower = weights[0], upper = weights[1]
    cdef const uint8_t* pixels
    if 0 <= left < image.width - wide and 0 <= top < image.height - side:
        for row in range(side + 1):
            pixels = image.data + (top + row) * down + left
            memcpy(&near[row * wide], pixels, wide)
            memcpy(&far[row * wide], pixels + 1, wide)
    else:
        copy_edged(image, left, top, side + 1, wide, near)
        copy_edged(image, left + 1, top, side + 1, wide, far)
    for column in range((side + 1) * wide):
        blended[column] = near[column] * <uint16_t> (SUBPIXELS - right) + far[column] * right
    for column in range(side * wide):
        out[column] = high_half(upper, blended[column]) + high_half(lower, blended[column + wide])


cdef inline void cut_template(const Plane* image, Point at, Template* t) noexcept nogil:
    cdef int16_t patch[(WINDOW + 2) * WIDE]
    cdef Template behind
    cdef const int16_t* first
    cdef Py_ssize_t row, k, size = WINDOW * sizeof(int16_t)
    sample(image, at, WINDOW + 2, WIDE, patch)
    for row in range(WINDOW):
        first, k = &patch[(row + 1) * WIDE + 1], row * WINDOW
        memcpy(&t.grey[k], first, size)
        memcpy(&t.gx[k], first + 1, size)
        memcpy(&t.gy[k], first + WIDE, size)
        memcpy(&behind.gx[k], first - 1, size)
        memcpy(&behind.gy[k], first - WIDE, size)
    for k in range(AREA):
        t.gx[k] -= behind.gx[k]
        t.gy[k] -= behind.gy[k]


cdef bint align(const Plane* before, const Plane* after, Point at, Point* shift, double reach) noexcept nogil:
    """Refine a point's shift on one level. Returns whether its window was found, within `reach` pixels."""
    cdef Template t
    cdef int16_t error[AREA]
    cdef Py_ssize_t step, k
    cdef double errors = 0, along_x, along_y, du, dv
    cdef Point guess = shift[0]
    cut_template(before, at, &t)
    cdef double x = total(t.gx), y = total(t.gy), greys = total(t.grey)
    cdef double xx = covariance(t.gx, x, t.gx, x), xy = covariance(t.gx, x, t.gy, y), yy = covariance(t.gy, y, t.gy, y)
    if smaller_eigenvalue(xx, xy, yy) < MIN_TEXTURE * AREA * square(2 * SHADES):
        return False
    cdef double inverse = 2 / (xx * yy - xy * xy)
    for step in range(STEPS):
        sample(after, Point(at.x + shift.x, at.y + shift.y), WINDOW, WINDOW, error)
        for k in range(AREA):
            error[k] -= t.grey[k]
        errors = total(error)
        along_x, along_y = covariance(error, errors, t.gx, x), covariance(error, errors, t.gy, y)
        du, dv = (yy * along_x - xy * along_y) * inverse, (xx * along_y - xy * along_x) * inverse
        shift.x, shift.y = shift.x - du, shift.y - dv
        if length(Point(shift.x - guess.x, shift.y - guess.y)) > reach:
            return False
        if du * du + dv * dv < 0.002:
            break
    return covariance(error, errors, error, errors) < MAX_RESIDUAL * covariance(t.grey, greys, t.grey, greys)


cdef bint follow(Pyramid before, Pyramid after, Point at, int coarsest, int finest, Point* shift) noexcept nogil:
    """Turn a guess at a point's shift into its measurement. Returns False if it has no texture, or was lost."""
    cdef int level
    cdef double unit
    cdef bint found = False
    cdef Point refined
    for level in range(coarsest, finest - 1, -1):
        unit = 1.0 / (1 << level)
        refined = Point(shift.x * unit, shift.y * unit)
        found = align(before.level(level), after.level(level), Point(at.x * unit, at.y * unit), &refined, INFINITY)
        if found:
            shift[0] = Point(refined.x * (1 << level), refined.y * (1 << level))
    return found and 0 <= at.x + shift.x < after.levels[0].width and 0 <= at.y + shift.y < after.levels[0].height


cdef inline bint confirm(Pyramid before, Pyramid after, Point at, int level, Point* shift) noexcept nogil:
    """The same, for a guess that is nearly right, as most are. It spares the coarser levels."""
    cdef double unit = 1.0 / (1 << level)
    cdef Point refined = Point(shift.x * unit, shift.y * unit)
    if not align(before.level(level), after.level(level), Point(at.x * unit, at.y * unit), &refined, NEARLY_RIGHT):
        return False
    shift[0] = Point(refined.x * (1 << level), refined.y * (1 << level))
    return 0 <= at.x + shift.x < after.levels[0].width and 0 <= at.y + shift.y < after.levels[0].height


cdef Point best_corner(Pyramid pyramid, int level, Point start, Point reach) noexcept nogil:
    """The best of four places, `reach` away from a point, by Shi and Tomasi's measure."""
    cdef const Plane* image = pyramid.level(level)
    cdef const uint8_t* pixel
    cdef Point best = start
    cdef int corner, gx, gy, xx, xy, yy
    cdef Py_ssize_t x, y, u, v
    cdef double strength, most = 0, unit = 1.0 / (1 << level)
    for corner in range(4):
        x = <Py_ssize_t> (clamp((start.x + reach.x * (2 * (corner & 1) - 1)) * unit, 0, image.width) + 0.5)
        y = <Py_ssize_t> (clamp((start.y + reach.y * ((corner & 2) - 1)) * unit, 0, image.height) + 0.5)
        if not (2 <= x < image.width - 2 and 2 <= y < image.height - 2):
            continue
        xx = xy = yy = 0
        for v in range(-1, 2):
            for u in range(-1, 2):
                pixel = image.data + (y + v) * image.down + x + u
                gx, gy = pixel[1] - (pixel - 1)[0], pixel[image.down] - pixel[-image.down]
                xx, xy, yy = xx + gx * gx, xy + gx * gy, yy + gy * gy
        strength = smaller_eigenvalue(xx, xy, yy)
        if strength > most:
            most, best = strength, Point(x << level, y << level)
    return best


def track_points(Pyramid before not None, Pyramid after not None, const double[:, ::1] points not None, int coarsest):
    """Where N points of the finest level went, as N×2 shifts; NaN if lost. Pixel centres are at whole numbers."""
    check_pair(before, after)
    check_columns(points, 2, "points")
    result = np.zeros((points.shape[0], 2))
    cdef double[:, ::1] shifts = result
    cdef Py_ssize_t n
    with nogil:
        for n in range(points.shape[0]):
            if not follow(before, after, Point(points[n, 0], points[n, 1]), min(coarsest, LEVELS - 1), 0, <Point*> &shifts[n, 0]):
                shifts[n, 0] = shifts[n, 1] = NAN
    return result

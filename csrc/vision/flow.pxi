# How each box moved and grew between two frames, with a variance, as a measurement for its filter.

cdef enum:
    FLOW_POINTS = 15
    MOST_FOLLOWED = 300  # flow follows the oldest tracks up to this many, so that its time has a bound

cdef Lattice FLOW_LATTICE = Lattice(3, 5, 0.25, 0.05, 0.75)  # legs and wheels do not move as their owner does
cdef Point FLOW_REACH = Point(0.5 / 3 / 4, 0.7 / 5 / 4)      # a quarter of a cell
cdef double FLOW_WIDTH = 24      # a box is followed down to the level where it is at least this many pixels wide
cdef double FLOW_TOLERANCE = 0.3  # points agree within this many of the level's pixels, plus as many widths a second
cdef double BACKGROUND_WEIGHT = 0.2
cdef double FEWEST_AGREEING = 4
cdef double DRIFT = 0.036        # the error of a centre that is followed for a second, in box widths
cdef double WIDTH_DRIFT = 0.055, HEIGHT_DRIFT = 0.018
cdef double SPEED_ERROR = 0.2
cdef int STILLNESS = 32          # a box stands if it changes less than a shift of 1/32 pixel would change it


cdef bint stands_still(const Plane* before, const Plane* after, Box box, double unit) noexcept nogil:
    """Judged on every other row. A box with no texture cannot be said to."""
    cdef Py_ssize_t left = <Py_ssize_t> clamp(box.x1 * unit, 0, before.width - 1), x, y
    cdef Py_ssize_t width = <Py_ssize_t> clamp(box.x2 * unit, 0, before.width - 1) - left
    cdef Py_ssize_t top = <Py_ssize_t> clamp(box.y1 * unit, 0, before.height)
    cdef const uint8_t* old
    cdef const uint8_t* new
    cdef int64_t change = 0, texture = 0
    cdef int row_change, row_texture
    for y in range(top, <Py_ssize_t> clamp(box.y2 * unit, 0, before.height), 2):
        old, new = before.data + y * before.down + left, after.data + y * after.down + left
        row_change = row_texture = 0
        for x in range(width):
            row_change += abs(<int> old[x] - <int> new[x])
            row_texture += abs(<int> old[x] - <int> old[x + 1])
        change, texture = change + row_change, texture + row_texture
    return change * STILLNESS < texture


cdef Similarity fit_box(
    Pyramid before, Pyramid after, Box box, Point step, const Box* others, Py_ssize_t other_count,
    const double* camera, double seconds, bint widely,
) noexcept nogil:
    """`step` is how far the box is expected to move. The camera's share is taken out of the answer.

    `widely` looks four times as far.
    """
    cdef Point points[FLOW_POINTS]
    cdef Match matches[FLOW_POINTS]
    cdef bint covered[FLOW_POINTS]
    cdef Point size = Point(max(box.x2 - box.x1, 1), max(box.y2 - box.y1, 1)), at, shift, background = Point(0, 0)
    cdef double narrow = min(size.x, size.y), weight
    cdef int k, count = 0, finest = <int> clamp(log2(narrow / FLOW_WIDTH), 0, LEVELS - 2)
    cdef int coarsest = min(finest + (1 if seconds < 0.1 else 2) + 2 * widely, LEVELS - 1)
    cdef bint still = not camera and length(step) < NO_SHIFT
    still = still and stands_still(before.level(finest), after.level(finest), box, 1.0 / (1 << finest))
    lay_lattice(FLOW_LATTICE, box, points)
    for k in range(0 if still else FLOW_POINTS):
        points[k] = best_corner(before, finest, points[k], Point(size.x * FLOW_REACH.x, size.y * FLOW_REACH.y))
    find_covered(points, FLOW_POINTS, box, others, other_count, covered)
    for k in range(FLOW_POINTS):
        at, shift, weight = points[k], Point(0, 0), 1
        if covered[k] or not (0 <= at.x <= before.levels[0].width and 0 <= at.y <= before.levels[0].height):
            continue
        if camera:
            background.x = camera[0] * at.x + camera[1] * at.y + camera[2] - at.x
            background.y = camera[3] * at.x + camera[4] * at.y + camera[5] - at.y
        if not still:
            shift = Point(background.x + step.x, background.y + step.y)
            if not (
                (seconds < 0.1 and not widely and confirm(before, after, at, finest, &shift))
                or follow(before, after, at, coarsest, finest, &shift)
            ):
                continue
            shift = Point(shift.x - background.x, shift.y - background.y)
        # A point that moves with the background is probably on it, unless the whole object stands still.
        if square(shift.x) + square(shift.y) < (square(step.x) + square(step.y)) / 16:
            weight = BACKGROUND_WEIGHT
        matches[count] = Match(Point(at.x - (box.x1 + box.x2) / 2, at.y - (box.y1 + box.y2) / 2), shift, weight)
        count += 1
    return fit_similarity(matches, count, FLOW_TOLERANCE * ((1 << finest) + narrow * seconds), 1)


cdef inline void as_measurement(Similarity fit, Box box, double seconds, double* out) noexcept nogil:
    cdef double width = max(box.x2 - box.x1, 1), height = max(box.y2 - box.y1, 1), scatter = fit.scatter + 1e-3
    cdef double centre = square(DRIFT * min(width, height)) * seconds + 2 * scatter / FLOW_POINTS
    cdef double size = 3 * scatter / (fit.spread + 1e-3), doubt = FLOW_POINTS / fit.support
    out[0], out[1], out[2], out[3] = fit.shift.x, fit.shift.y, fit.zoom * width, fit.zoom * height
    out[4] = doubt * (centre + square(SPEED_ERROR * fit.shift.x))
    out[5] = doubt * (centre + square(SPEED_ERROR * fit.shift.y))
    out[6] = (square(WIDTH_DRIFT) * seconds + size) * square(width)
    out[7] = (square(HEIGHT_DRIFT) * seconds + size) * square(height)


def box_flow(
    Pyramid before not None, Pyramid after not None, const double[:, ::1] wanted not None,
    const double[:, ::1] tracks not None, const double[:, :] camera, double seconds, double skipped,
):
    """N×8: the change in each wanted box's centre and size, less the camera's share, then those four's variances.

    A row is NaN where too few points agree. Points behind any of `tracks` are left out. Rows are of serial,
    box and velocity, in the frame's pixels, and have been predicted over `skipped` of the seconds.
    """
    check_pair(before, after)
    cdef cnp.ndarray own = earlier_boxes(wanted, after, skipped), others = earlier_boxes(tracks, after, skipped)
    cdef const Box* boxes = <Box*> cnp.PyArray_DATA(own)
    cdef const Box* in_front = <Box*> cnp.PyArray_DATA(others)
    cdef double[3] scale = [after.across, after.down, 1]
    cdef double warp[6]
    cdef bint moves = camera is not None
    cdef Py_ssize_t i, k, widely
    cdef Point step
    cdef Similarity fit
    if moves and (camera.shape[0] != 2 or camera.shape[1] != 3):
        raise ValueError("camera must be 2×3")
    for k in range(6 if moves else 0):
        warp[k] = scale[k // 3] * camera[k // 3, k % 3] / scale[k % 3]
    result = np.full((wanted.shape[0], 8), np.nan)
    cdef double[:, ::1] rows = result
    with nogil:
        for i in range(min(wanted.shape[0], MOST_FOLLOWED)):
            step = Point(wanted[i, 5] * scale[0] * seconds, wanted[i, 6] * scale[1] * seconds)
            for widely in range(2):
                fit = fit_box(
                    before, after, boxes[i], step, in_front, tracks.shape[0], &warp[0] if moves else NULL, seconds, widely
                )
                if fit.support >= FEWEST_AGREEING or length(step) > 0:  # only a new track has no speed to go by
                    break
            if fit.support >= FEWEST_AGREEING:
                as_measurement(fit, boxes[i], seconds, &rows[i, 0])
                for k in range(4):
                    rows[i, k] = rows[i, k] / scale[k % 2] - (wanted[i, 5 + k] * skipped if k < 2 else 0)
                    rows[i, 4 + k] /= square(scale[k % 2])
    return result

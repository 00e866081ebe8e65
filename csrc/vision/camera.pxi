# The camera's motion, from points of the background.

cdef Lattice CAMERA_LATTICE = Lattice(13, 8, 0.02, 0.02, 0.98)  # MOST_MATCHES points
cdef double CAMERA_TOLERANCE = 0.5
cdef int FEWEST_POINTS = 6, TRIAL_POINTS = 16


cdef int match_background(
    Pyramid before, Pyramid after, const Point* points, int count, int stride, int coarsest, Match* matches, int* still
) noexcept nogil:
    """Follow every `stride`th point. Returns how many were found, of which `still` have not moved."""
    cdef double width = before.levels[0].width, height = before.levels[0].height
    cdef Point at, shift, reach = Point(width / (4 * CAMERA_LATTICE.across), height / (4 * CAMERA_LATTICE.down))
    cdef int k, found = 0
    still[0] = 0
    for k in range((count + stride - 1) // stride):
        at, shift = best_corner(before, 0, points[k * stride], reach), Point(0, 0)
        if follow(before, after, at, coarsest, 0, &shift):
            matches[found] = Match(Point(at.x - width / 2, at.y - height / 2), shift, 1)
            found += 1
            still[0] += length(shift) < NO_SHIFT
    return found


cdef bint fit_camera(Pyramid before, Pyramid after, const Box* boxes, Py_ssize_t box_count, Similarity* fit) noexcept nogil:
    cdef Point points[MOST_MATCHES]
    cdef Match matches[MOST_MATCHES]
    cdef int k, still, count = 0
    cdef Py_ssize_t j
    cdef double lengths = 0
    lay_lattice(CAMERA_LATTICE, Box(0, 0, before.levels[0].width, before.levels[0].height), points)
    for k in range(MOST_MATCHES):
        for j in range(box_count):
            if holds(boxes[j], points[k]):
                break
        else:
            points[count] = points[k]
            count += 1
    # A passing lorry can outvote the background, but nothing else stays exactly put. So a third will do.
    cdef int stride = max(count // TRIAL_POINTS, 1)
    match_background(before, after, points, count, stride, 0, matches, &still)
    if still >= 4 and 3 * still > (count + stride - 1) // stride:
        return False
    count = match_background(before, after, points, count, 1, LEVELS - 1, matches, &still)
    if count < FEWEST_POINTS or 2 * still > count:
        return False
    for k in range(count):
        lengths += length(matches[k].shift)
    fit[0] = fit_similarity(matches, count, CAMERA_TOLERANCE + 0.1 * lengths / count, 3)  # parallax grows with motion
    # Where fewer agree, the camera is driving through a deep scene, which no one warp describes.
    return fit.support >= max(FEWEST_POINTS, 0.4 * count) and fabs(fit.zoom) + fabs(fit.turn) <= 0.3


def camera_motion(Pyramid before not None, Pyramid after not None, const double[:, ::1] tracks not None, double skipped):
    """The 2×3 warp from one frame's pixels to the next's, judged outside `tracks`, which are as for `box_flow`.

    None for a camera that is still, and where there is no telling: a black frame or a scene cut.
    """
    check_pair(before, after)
    cdef cnp.ndarray boxes = earlier_boxes(tracks, after, skipped)
    cdef const Box* first = <Box*> cnp.PyArray_DATA(boxes)
    cdef Similarity fit
    cdef bint moved
    with nogil:
        moved = fit_camera(before, after, first, tracks.shape[0], &fit)
    if not moved:
        return None
    cdef double x = after.levels[0].width / 2.0, y = after.levels[0].height / 2.0, squeeze = after.down / after.across
    return np.array([
        [1 + fit.zoom, -fit.turn * squeeze, (fit.shift.x - fit.zoom * x + fit.turn * y) / after.across],
        [fit.turn / squeeze, 1 + fit.zoom, (fit.shift.y - fit.turn * x - fit.zoom * y) / after.down],
    ])

# A speed from a path: the median slope between all pairs of sightings, which stray boxes do not move.

cdef enum:
    FEWEST_STEPS = 3
    MOST_STEPS = 64

cdef double HALF_WINDOW = 0.6  # seconds on each side of a moment whose sightings give its speed
cdef double WIDEST_HALF_WINDOW = 2  # it is widened up to this, to hold two on each side
cdef double LEAST_PIXELS = 0.5  # no box is taken to be more exact than this, however smooth its path
cdef double DOUBT_SHARE = 0.05, DOUBT_KMH = 1  # a speed whose standard error is over both of these is not given

cdef enum Sides:  # what is made of a box that is cut
    WHOLE    # nothing
    MENDED   # it is given the size that its object had when it was whole
    CORNERS  # its uncut sides are followed


cdef inline Py_ssize_t steps_until(const Footstep* steps, Py_ssize_t count, double time) noexcept nogil:
    """How many are not later than `time`."""
    cdef Py_ssize_t middle, low = 0
    while low < count:
        middle = (low + count) // 2
        if time < steps[middle].time:
            count = middle
        else:
            low = middle + 1
    return low


cdef double median(double* values, int count) noexcept nogil:
    """By Hoare's selection, which reorders them."""
    cdef int i, j, low = 0, high = count - 1, middle = count // 2
    cdef double pivot, below = -INFINITY
    while low < high:
        pivot, i, j = values[middle], low, high
        while i <= j:
            while values[i] < pivot:
                i += 1
            while pivot < values[j]:
                j -= 1
            if i <= j:
                values[i], values[j] = values[j], values[i]
                i, j = i + 1, j - 1
        low, high = (i if j < middle else low), (j if middle < i else high)
    if count % 2:
        return values[middle]
    for i in range(middle):
        below = max(below, values[i])
    return (below + values[middle]) / 2


cdef double fit_slope(const double* times, const double* places, int count, double* misses) noexcept nogil:
    """Along one axis. `misses` is how far each place is from the line."""
    cdef double values[MOST_STEPS * MOST_STEPS]
    cdef int i, j, pairs = 0
    for i in range(count):
        for j in range(i + 1, count):
            if times[i] < times[j]:
                values[pairs] = (places[j] - places[i]) / (times[j] - times[i])
                pairs += 1
    cdef double slope = median(values, pairs)
    for i in range(count):
        misses[i] = values[i] = places[i] - times[i] * slope
    cdef double offset = median(values, count)
    for i in range(count):
        misses[i] -= offset
    return slope


cdef struct Window:  # the sightings around a moment that have a place on the ground
    int count, moments
    double times[MOST_STEPS]
    double places[2][MOST_STEPS]
    double pixel  # the sum of the metres that a pixel spans at each


cdef inline const Footstep* nearest_whole(const Footstep* steps, Py_ssize_t total, Py_ssize_t at, int axis) noexcept nogil:
    """The sighting nearest to `at` of which neither side is cut along an axis, or NULL."""
    cdef Py_ssize_t away
    for away in range(1, total):
        if at - away >= 0 and not cuts_along(steps[at - away].cuts, axis):
            return &steps[at - away]
        if at + away < total and not cuts_along(steps[at + away].cuts, axis):
            return &steps[at + away]
    return NULL


cdef Point mended_foot(const Footstep* steps, Py_ssize_t total, Py_ssize_t at, GroundView ground) noexcept nogil:
    """Where a cut box's object stands, from its uncut sides and the size that it had when it was seen whole.

    That size is scaled by perspective, which depends on the foot in turn, so a few rounds find both.
    """
    cdef const Footstep* own = &steps[at]
    cdef const Footstep* wholes[2]
    cdef double box[4]
    cdef double size, nearness
    cdef int axis
    memcpy(box, own.box, sizeof(box))
    for axis in range(2):
        wholes[axis] = NULL
        if ground.hides_foot(own.cuts & BOTH << axis):
            wholes[axis] = nearest_whole(steps, total, at, axis)
            if wholes[axis] == NULL or cuts_along(own.cuts, axis) == BOTH:
                return Point(NAN, NAN)
    for _ in range(4):
        nearness = ground.nearness(ground.foot(box))
        for axis in range(2):
            if wholes[axis]:
                size = (wholes[axis].box[2 + axis] - wholes[axis].box[axis]) * nearness / ground.nearness(ground.foot(wholes[axis].box))
                if cuts_along(own.cuts, axis) == NEAR:
                    box[axis] = min(own.box[axis], own.box[2 + axis] - size)
                else:
                    box[2 + axis] = max(own.box[2 + axis], own.box[axis] + size)
    return ground.foot(box)


cdef Point uncut_corner(const Footstep* own, int cuts, GroundView ground) noexcept nogil:
    """For an object that is never seen whole, such as a long lorry: a point on the sides opposite to `cuts`.

    It is NaN where a side that it needs is cut, or where perspective makes it matter how much is out of sight.
    """
    cdef double box[4]
    cdef int k
    if own.cuts & ~cuts:
        return Point(NAN, NAN)
    for k in range(4):
        box[k] = own.box[(k + 2) % 4 if cuts >> k & 1 else k]
    cdef Point corner = ground.foot(box)
    cdef Point further = Point(corner.x, corner.y + 2 * (own.box[3] - own.box[1]))
    if cuts & BOTTOM and not fabs(ground.nearness(further) / ground.nearness(corner) - 1) < DOUBT_SHARE / 2:
        return Point(NAN, NAN)
    return corner


cdef int usual_cuts(const Footstep* steps, Py_ssize_t count) noexcept nogil:
    """Along each axis, the side that is more often cut, if either ever is."""
    cdef int axis, near, far, cuts = 0
    cdef Py_ssize_t k
    for axis in range(2):
        near = far = 0
        for k in range(count):
            near, far = near + (cuts_along(steps[k].cuts, axis) == NEAR), far + (cuts_along(steps[k].cuts, axis) == FAR)
        if near or far:
            cuts |= (NEAR if near > far else FAR) << axis
    return cuts


cdef void gather(
    Window* window, const Footstep* steps, Py_ssize_t total, double moment, double seconds, Sides sides, GroundView ground
) noexcept nogil:
    cdef Py_ssize_t now = steps_until(steps, total, moment)
    cdef Py_ssize_t first = min(steps_until(steps, total, moment - seconds), now - 2)
    cdef Py_ssize_t last = max(steps_until(steps, total, moment + seconds), now + 2)
    first = max(first, steps_until(steps, total, moment - WIDEST_HALF_WINDOW))
    last = min(last, steps_until(steps, total, moment + WIDEST_HALF_WINDOW))
    cdef Py_ssize_t stride = (last - first + MOST_STEPS - 1) // MOST_STEPS
    cdef int cuts = usual_cuts(steps + first, last - first) if sides == CORNERS else 0
    cdef int count = 0
    cdef double coarseness
    cdef Point place
    window.moments, window.pixel = 0, 0
    while first < last:
        if sides != CORNERS and cuts_along(steps[first].cuts, 0) == BOTH:  # It is longer than the view, so no box is whole.
            window.moments = 0
            break
        if sides == CORNERS:
            place = uncut_corner(&steps[first], cuts, ground)
        elif ground.hides_foot(steps[first].cuts):
            place = mended_foot(steps, total, first, ground) if sides == MENDED else Point(NAN, NAN)
        else:
            place = ground.foot(steps[first].box)
        place = ground.locate(place, &coarseness)
        if not isnan(place.x):
            window.times[count], window.places[0][count], window.places[1][count] = steps[first].time - moment, place.x, place.y
            window.moments += not count or window.times[count] > window.times[count - 1]
            window.pixel += coarseness
            count += 1
        first += stride
    window.count = count


cdef double fit_speed(const Window* window, int fewest) noexcept nogil:
    """In km/h, or NaN where it cannot be trusted."""
    cdef int k, count = window.count
    cdef const double* times = &window.times[0]
    cdef double misses[2][MOST_STEPS]
    cdef double mean = 0, spread = 0, worst = 0
    if window.moments < fewest or not times[0] - HALF_WINDOW < 0 < times[count - 1] + HALF_WINDOW:
        return NAN
    cdef double speed = 3.6 * hypot(
        fit_slope(times, window.places[0], count, misses[0]), fit_slope(times, window.places[1], count, misses[1])
    )
    for k in range(count):
        mean += times[k] / count
    for k in range(count):
        misses[0][k] = hypot(misses[0][k], misses[1][k])
        worst = max(worst, misses[0][k])
        spread += square(times[k] - mean)
    # The line goes through two of three sightings, so their median miss is 0 however wrong one is.
    cdef double miss = median(misses[0], count) if count > 3 else worst
    cdef double error = max(miss, LEAST_PIXELS * window.pixel / count) / sqrt(spread)
    return speed if 3.6 * error <= max(DOUBT_SHARE * speed, DOUBT_KMH) else NAN


cdef double speed_at(const Footstep* steps, Py_ssize_t total, double moment, GroundView ground) noexcept nogil:
    """From the best evidence that is enough: whole boxes, then cut ones too, then those of a longer time."""
    cdef Window window
    gather(&window, steps, total, moment, HALF_WINDOW, WHOLE, ground)
    cdef double speed = fit_speed(&window, FEWEST_STEPS + 1)
    if isnan(speed):
        gather(&window, steps, total, moment, HALF_WINDOW, MENDED, ground)
        speed = fit_speed(&window, FEWEST_STEPS)
    if isnan(speed):
        gather(&window, steps, total, moment, WIDEST_HALF_WINDOW, MENDED, ground)
        speed = fit_speed(&window, FEWEST_STEPS)
    if isnan(speed):
        gather(&window, steps, total, moment, WIDEST_HALF_WINDOW, CORNERS, ground)
        speed = fit_speed(&window, FEWEST_STEPS)
    return speed

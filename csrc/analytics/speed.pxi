# A speed from a path: the median slope between all pairs of sightings, which stray boxes do not move.

cdef enum:
    FEWEST_STEPS = 4
    MOST_STEPS = 64

cdef double HALF_WINDOW = 0.6  # seconds on each side of a moment whose sightings give its speed
cdef double WIDEST_HALF_WINDOW = 2  # it is widened up to this, to hold two on each side
cdef double LEAST_PIXELS = 0.5  # no box is taken to be more exact than this, however smooth its path
cdef double DOUBT_SHARE = 0.05, DOUBT_KMH = 1  # a speed whose standard error is over both of these is not given

cdef struct Footstep:
    double time
    Point at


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


cdef double speed_at(const Footstep* steps, Py_ssize_t total, double moment, GroundView ground) noexcept nogil:
    """In km/h, or NaN where it cannot be trusted."""
    cdef Py_ssize_t now = steps_until(steps, total, moment)
    cdef Py_ssize_t first = min(steps_until(steps, total, moment - HALF_WINDOW), now - 2)
    cdef Py_ssize_t last = max(steps_until(steps, total, moment + HALF_WINDOW), now + 2)
    first = max(first, steps_until(steps, total, moment - WIDEST_HALF_WINDOW))
    last = min(last, steps_until(steps, total, moment + WIDEST_HALF_WINDOW))
    cdef Py_ssize_t stride = (last - first + MOST_STEPS - 1) // MOST_STEPS
    cdef double times[MOST_STEPS]
    cdef double places[2][MOST_STEPS]
    cdef double misses[2][MOST_STEPS]
    cdef double coarseness, pixel = 0, mean = 0, spread = 0
    cdef Point place
    cdef int k, count = 0, moments = 0
    while first < last:
        place = ground.locate(steps[first].at, &coarseness)
        if not isnan(place.x):
            times[count], places[0][count], places[1][count] = steps[first].time - moment, place.x, place.y
            moments += not count or times[count] > times[count - 1]
            pixel, mean, count = pixel + coarseness, mean + times[count], count + 1
        first += stride
    if moments < FEWEST_STEPS or not times[0] - HALF_WINDOW < 0 < times[count - 1] + HALF_WINDOW:
        return NAN
    cdef double speed = 3.6 * hypot(fit_slope(times, places[0], count, misses[0]), fit_slope(times, places[1], count, misses[1]))
    for k in range(count):
        misses[0][k] = hypot(misses[0][k], misses[1][k])
        spread += square(times[k] - mean / count)
    cdef double error = max(median(misses[0], count), LEAST_PIXELS * pixel / count) / sqrt(spread)
    return speed if 3.6 * error <= max(DOUBT_SHARE * speed, DOUBT_KMH) else NAN

# How a camera should see an object, and how well a box fits that.
#
# Boxes are compared in the picture, by three numbers: their column, their head and their foot. In a crowd, behind a counter
# or at the frame's edge the foot is hidden, and then the box would stand metres too far away. Its column and head still hold.

cdef double STEP = 0.01          # metres, for slopes
cdef double GATE = 5             # standard deviations
cdef double OUTLIER = 2          # beyond so many, an error counts in proportion to its size, and not to its square
cdef double WORST_HEAD = 6, UNKNOWN = 1  # the cost of a head that is far out, and of a number that the box does not show
cdef double CUT_DEPTH = 0.25     # of its height: how far past the edge a cut object is taken to stand, and the error of that


cdef struct Forecast:  # an expectation with the filter's present doubt, as a chain: column, head given that, foot given both
    double column, head, row
    double column_sigma, head_sigma, row_sigma
    double head_by_column, row_by_column, row_by_head
    double cost  # of being so vague
    Ellipse doubt


cdef inline double error_cost(double sigmas) noexcept nogil:
    sigmas = fabs(sigmas)
    return sigmas * sigmas / 2 if sigmas < OUTLIER else OUTLIER * (sigmas - OUTLIER / 2)


cdef inline Box expected_box(const Expectation* e, double anchor) noexcept nogil:
    return Box(e.foot.x - e.width / 2, e.foot.y - anchor * e.height, e.foot.x + e.width / 2, e.foot.y + (1 - anchor) * e.height)


cdef bint expect(Expectation* e, Object* one, AreaCamera camera, const Tuning* t) noexcept:
    """Work out how an object should look. Returns false if it is nowhere near the picture."""
    e.lag = camera.time - one.time
    if fabs(e.lag) > t.lost_seconds:
        return False
    e.base = place_of(&one.filter, e.lag)
    cdef Point place = moved(e.base, camera.offset, 1), at = camera.in_pixels(place)
    if not (fabs(at.x - camera.size.x / 2) < camera.size.x and fabs(at.y - camera.size.y / 2) < 1.5 * camera.size.y):
        return False
    cdef Point east = camera.in_pixels(Point(place.x + STEP, place.y)), north = camera.in_pixels(Point(place.x, place.y + STEP))
    e.column_slope = Point((east.x - at.x) / STEP, (north.x - at.x) / STEP)
    e.row_slope = Point((east.y - at.y) / STEP, (north.y - at.y) / STEP)
    cdef double spanned = fabs(e.column_slope.x * e.row_slope.y - e.column_slope.y * e.row_slope.x)
    cdef double pixels_across = spanned / length(e.row_slope), pixels_down = spanned / length(e.column_slope)  # in a metre
    if not (pixels_across > TINY and pixels_down > TINY):
        return False
    cdef const Link* link = find_link(one, camera.index)
    cdef double extent = camera.anchor if camera.anchor else -1, stature = link.stature if link else 0
    e.metres = 1 / pixels_across
    e.width, e.height = one.width * pixels_across, (stature or one.height) * pixels_across
    e.foot = Point(at.x, at.y + depth_of(one.width, one.height, camera.anchor, t) * pixels_down)
    e.head = e.foot.y - extent * e.height
    cdef Box box = expected_box(e, camera.anchor)
    if box.x2 + e.width < 0 or box.x1 - e.width > camera.size.x or box.y2 + e.height < 0 or box.y1 - e.height > camera.size.y:
        return False
    cdef double nearness = nearness_at(&camera.projection, camera.in_fractions(at))
    cdef Point growth = Point(
        nearness_at(&camera.projection, camera.in_fractions(east)) - nearness,
        nearness_at(&camera.projection, camera.in_fractions(north)) - nearness,
    )
    e.head_slope = moved(e.row_slope, growth, -extent * e.height / (nearness * STEP))
    e.column_noise = square(t.across_noise * camera.noise[0] * e.width)
    e.head_noise = square(t.head_noise * camera.noise[1] * e.height) + (0 if stature else square(t.stature_noise * e.height))
    e.row_noise = square(t.foot_noise * camera.noise[2] * e.height)
    e.velocity = velocity_of(&one.filter)
    e.slack = stretched(
        circle(camera_doubt(camera, one.width, t) + process_noise(one, t) * fabs(e.lag) * square(e.lag) / 3),
        e.velocity, camera.unsettled(t) * square(t.first_delay),
    )
    e.own, e.sighting = link.sighting if link else -1, -1
    e.is_alone = one.watchers <= (link != NULL and link.is_current)
    return True


cdef inline double camera_doubt(AreaCamera camera, double width, const Tuning* t) noexcept:
    """The variance of the ground under an object, as this camera has it."""
    return square(width) * (square(t.ground_noise) + camera.unsettled(t) * square(t.first_offset))


cdef inline Ellipse sighting_doubt(const Sighting* seen, AreaCamera camera, const Tuning* t) noexcept:
    """The covariance of the place that one box gives."""
    cdef double pixels = 1 / length(seen.across)
    cdef double across = 1 if seen.cuts & CUT_SIDE else t.across_noise * camera.noise[0]
    cdef double down = CUT_DEPTH if seen.cuts & CUT_FOOT else t.foot_noise * camera.noise[2]
    cdef Ellipse doubt = stretched(circle(camera_doubt(camera, seen.width, t)), seen.across, square(across * seen.width * pixels))
    return stretched(doubt, seen.down, square(down * seen.height * pixels))


cdef inline void forecast(Forecast* f, const Expectation* e, const Filter* filter) noexcept nogil:
    cdef Point step = minus(place_of(filter, e.lag), e.base)
    f.column, f.row = e.foot.x + dot(e.column_slope, step), e.foot.y + dot(e.row_slope, step)
    f.head = e.head + dot(e.head_slope, step)
    f.doubt = summed(place_doubt(filter, e.lag), e.slack)
    cdef double column = between(e.column_slope, f.doubt, e.column_slope) + e.column_noise
    f.head_by_column = between(e.head_slope, f.doubt, e.column_slope) / column
    f.row_by_column = between(e.row_slope, f.doubt, e.column_slope) / column
    cdef double head = between(e.head_slope, f.doubt, e.head_slope) + e.head_noise - square(f.head_by_column) * column
    f.row_by_head = (between(e.row_slope, f.doubt, e.head_slope) - f.row_by_column * f.head_by_column * column) / head
    cdef double row = between(e.row_slope, f.doubt, e.row_slope) + e.row_noise
    row = row - square(f.row_by_column) * column - square(f.row_by_head) * head
    f.column_sigma, f.head_sigma, f.row_sigma = sqrt(column), sqrt(head), sqrt(row)
    # It is 0 for errors of a quarter of the width, and of a twentieth of the height.
    f.cost = log(f.column_sigma * f.head_sigma * f.row_sigma / (0.25 * e.width * square(0.05 * e.height)))


cdef inline double column_of(const Sighting* seen, const Expectation* e) noexcept nogil:
    """Where the middle of a box would be, if the frame's side did not cut it."""
    cdef double missing = max(e.width - (seen.box.x2 - seen.box.x1), 0.0) / 2
    return seen.foot.x + missing * ((seen.cuts & CUT_RIGHT != 0) - (seen.cuts & CUT_LEFT != 0))


cdef inline double stature_of(const Sighting* seen, const Expectation* e, const Object* one, double anchor) noexcept nogil:
    """A box's height in metres, measured from where the filter has its foot, which holds while the real one is hidden."""
    cdef double foot = e.foot.y + dot(e.row_slope, minus(place_of(&one.filter, e.lag), e.base))
    return clamp((foot - seen.head) / (anchor if anchor else -1) * e.metres, seen.height / 2, 4 * seen.height)


cdef struct Fit:
    double cost
    double sigmas[3]  # of the column, the head and the foot
    bint hides_foot


cdef inline Fit fit_of(
    const Sighting* seen, const Expectation* e, const Forecast* f, double anchor, const Tuning* t
) noexcept nogil:
    cdef Fit fit
    cdef double column = column_of(seen, e) - f.column
    fit.sigmas[0] = column / f.column_sigma / (2 if seen.cuts & CUT_SIDE else 1)
    fit.sigmas[1] = 0 if seen.cuts & CUT_HEAD else (seen.head - f.head - f.head_by_column * column) / f.head_sigma
    cdef double row = seen.foot.y - f.row - f.row_by_column * column
    row -= f.row_by_head * clamp(fit.sigmas[1], -OUTLIER, OUTLIER) * f.head_sigma
    fit.sigmas[2] = row / f.row_sigma / (2 if seen.cuts & CUT_SIDE or (seen.cuts & CUT_FOOT and anchor < 1) else 1)
    cdef double head_cost = UNKNOWN if seen.cuts & CUT_HEAD else error_cost(fit.sigmas[1])
    cdef double foot_cost = error_cost(fit.sigmas[2]), hidden_cost = INFINITY
    if anchor == 1 and row < 0:
        if seen.cuts & CUT_FOOT:
            hidden_cost = 0
        elif not seen.cuts & CUT_HEAD:
            hidden_cost = seen.hidden_cost + max(-row / e.height - 0.75, 0.0) * WORST_HEAD
    fit.hides_foot = hidden_cost < foot_cost
    fit.cost = f.cost + error_cost(fit.sigmas[0]) + (
        head_cost + hidden_cost if fit.hides_foot else min(head_cost, WORST_HEAD) + foot_cost
    )
    cdef double width = max(seen.box.x2 - seen.box.x1, THINNEST * (seen.box.y2 - seen.box.y1))
    if width > e.width or not seen.cuts & CUT_SIDE:
        fit.cost += t.width_cost * square(2 * (width - e.width) / (width + e.width))
    return fit


cdef inline void take_readings(Expectation* e, const Sighting* seen, const Fit* fit, double noisier) noexcept nogil:
    """Turn a match into two readings with independent errors: the column, and the foot or else the head."""
    cdef double column = column_of(seen, e) - e.foot.x, row = seen.foot.y - e.foot.y
    cdef double column_noise = e.column_noise + (square(e.width / 2) if seen.cuts & CUT_SIDE else 0)
    cdef double row_noise = e.row_noise, sigmas = fit.sigmas[2]
    cdef Point slope = e.row_slope
    cdef bint head_tells = e.head_noise * dot(slope, slope) < square(CUT_DEPTH * e.height) * dot(e.head_slope, e.head_slope)
    if fit.hides_foot and head_tells and not seen.cuts & CUT_HEAD:
        slope, row, row_noise, sigmas = e.head_slope, seen.head - e.head, 4 * e.head_noise, fit.sigmas[1]
    elif fit.hides_foot:  # the head says little where the camera is about as high
        row, row_noise, sigmas = max(row + CUT_DEPTH * e.height, 0.0) / 2, square(CUT_DEPTH * e.height), 0
    elif seen.cuts & (CUT_FOOT | CUT_SIDE):
        row_noise *= 4
    column_noise += between(e.column_slope, e.slack, e.column_slope)
    cdef double shared = between(slope, e.slack, e.column_slope) / column_noise
    row_noise += between(slope, e.slack, slope) - square(shared) * column_noise
    slope = moved(slope, e.column_slope, -shared)
    e.readings[0] = Reading(
        e.column_slope, column + dot(e.column_slope, e.base), noisier * column_noise * max(fabs(fit.sigmas[0]) / OUTLIER, 1.0)
    )
    e.readings[1] = Reading(
        slope, row - shared * column + dot(slope, e.base), noisier * row_noise * max(fabs(sigmas) / OUTLIER, 1.0)
    )
    e.is_whole = not seen.cuts and not fit.hides_foot
    memcpy(e.sigmas, fit.sigmas, sizeof(e.sigmas))

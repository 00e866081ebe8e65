# What is learnt as the tracker runs: each object's size and class, each camera's errors, and how sharply objects turn.
#
# An error's scale is moved up or down until a fixed share of errors are large, so that wild ones count for no more.

cdef double LARGE_SHARE = 0.2, LARGE_SIGMAS = 1.28  # this share of errors is beyond so many standard deviations
cdef double LEAST_ACROSS = 0.75, LEAST_UPRIGHT = 0.4, MOST_NOISE = 3  # as multiples of the tuning's errors
cdef double LEAST_ACCELERATION = 0.7, MOST_ACCELERATION = 2           # likewise
cdef double RAREST_HIDDEN_FOOT = 0.002
cdef double SIZE_SECONDS = 1, MOST_CLASS_LEAD = 20


cdef inline void learn_size(
    Object* one, Link* link, const Expectation* e, const Sighting* seen, AreaCamera camera, const Tuning* t
) noexcept:
    """A part of an object can show that it is larger than was thought, but not that it is smaller."""
    cdef double seconds = clamp(camera.time - link.time, 0, max(camera.period, t.independent_seconds))
    cdef double share = seconds / (seconds + SIZE_SECONDS)
    cdef double stature = seen.height if e.is_whole and e.is_alone else stature_of(seen, e, one, camera.anchor)
    if link.stature and not seen.cuts & CUT_HEAD:
        link.stature += (stature - link.stature) * share * (1 if e.is_whole else 0.3)
    elif e.is_whole:
        link.stature = stature
    share /= max(one.watchers, 1)
    if seen.width > 1.5 * one.width:  # it is coming into view
        one.width += (seen.width - one.width) * min(4 * share, 1.0)
    elif e.is_whole or seen.width > one.width:
        one.width += (seen.width - one.width) * share
    if e.is_whole or stature > one.height:
        one.height += (stature - one.height) * share


cdef inline void learn_class(Object* one, Class kind) noexcept nogil:
    """Boyer and Moore's vote, with a bound, so that it can change."""
    if one.class_lead <= 0:
        one.kind = kind
    one.class_lead = min(one.class_lead + (1 if kind.label == one.kind.label else -1), MOST_CLASS_LEAD)


cdef inline void learn_noise(AreaCamera camera, const Expectation* e, const Tuning* t) noexcept:
    """From an uncut box of an object that other cameras have too."""
    cdef int k
    cdef double cover = camera.sightings[e.sighting].cover, rate = t.learning_rate * camera.weight
    for k in range(2):
        camera.hidden_feet[k] += rate / 5 * square(cover if k else 1 - cover) * ((not e.is_whole) - camera.hidden_feet[k])
        camera.hidden_feet[k] = clamp(camera.hidden_feet[k], RAREST_HIDDEN_FOOT, 0.5 if k else 0.2)
    for k in range(3 if e.is_whole else 0):
        camera.noise[k] *= 1 + rate * ((fabs(e.sigmas[k]) > LARGE_SIGMAS) - LARGE_SHARE)
        camera.noise[k] = clamp(camera.noise[k], LEAST_UPRIGHT if k else LEAST_ACROSS, MOST_NOISE)


cdef double excess_surprise(const Object* objects, const Bundle* bundles, int count) noexcept nogil:
    """By what share more velocities were corrected by much than should be. People turn more in a room than in a street."""
    cdef int i
    cdef Ellipse before, after
    cdef Point change
    cdef double expected, excess = 0, judged = 2  # a few objects say less than a crowd
    for i in range(count):
        before, after = velocity_doubt(&bundles[i].prior), velocity_doubt(&objects[i].filter)
        expected = before.xx + before.yy - after.xx - after.yy
        if objects[i].stage == CONFIRMED and objects[i].watchers > 1 and expected > TINY:
            change = minus(velocity_of(&objects[i].filter), velocity_of(&bundles[i].prior))
            excess, judged = excess + (dot(change, change) > square(LARGE_SIGMAS) * expected) - LARGE_SHARE, judged + 1
    return excess / judged

# Whether two objects are one: twins that different cameras follow side by side, or a newcomer and a lost object.

cdef double STRAIGHTER = 0.25  # the share of its process noise that an object has over a gap, since sways cancel


cdef inline bint are_seen_apart(Object* a, Object* b) noexcept nogil:
    """Whether one camera has both."""
    cdef int k
    cdef const Link* link
    cdef const Link* other
    for k in range(a.link_count):
        link = &a.links[k]
        if link.is_current or link.track >= 0:
            other = find_link(b, link.camera)
            if other and (other.is_current or other.track >= 0):
                return True
    return False


cdef inline Ellipse lasting_doubt(const Object* one, const Tuning* t) noexcept nogil:
    """The error of its place. A camera errs the same way on each frame, so the filter's own doubt is too small."""
    cdef Ellipse precision = circle(TINY)
    cdef int k
    for k in range(one.link_count):
        if one.links[k].is_current:
            precision = summed(precision, one.links[k].precision)
    return inverted(precision)


cdef inline double twin_cost(Object* a, Object* b, const Tuning* t) noexcept nogil:
    """In squared standard deviations."""
    if not may_be_one(a.kind, a.width, b.kind, b.width, t) or are_seen_apart(a, b):
        return INFINITY
    cdef double lag = b.time - a.time, width = (a.width + b.width) / 2
    cdef Ellipse doubt = summed(
        summed(lasting_doubt(a, t), lasting_doubt(b, t)), circle(process_noise(a, t) * fabs(lag) * square(lag) / 3)
    )
    cdef double places = squared_sigmas(minus(place_of(&a.filter, lag), place_of(&b.filter, 0)), doubt)
    doubt = summed(summed(velocity_doubt(&a.filter), velocity_doubt(&b.filter)), circle(square(width / 2)))
    return places + squared_sigmas(minus(velocity_of(&a.filter), velocity_of(&b.filter)), doubt) / 2


cdef inline double resume_cost(const Object* lost, const Object* new, double alike, const Tuning* t) noexcept nogil:
    """The cost of taking a newcomer for a lost object. `alike` is the log of the odds that their looks give."""
    cdef bint is_heir = new.heir_to == lost.id
    if not is_heir and not may_be_one(lost.kind, lost.width, new.kind, new.width, t):
        return INFINITY
    cdef double seconds = new.time - lost.last_time, noise = STRAIGHTER * process_noise(lost, t)
    if not -t.lost_seconds < seconds < t.held_seconds:
        return INFINITY
    # It may have slowed, and the velocity that it was last seen with was itself in doubt.
    cdef Point travel = scaled(lost.last_velocity, seconds), heading = velocity_of(&new.filter)
    cdef Ellipse doubt = circle(square(lost.width) * (0.5 + square(seconds / 4)) + noise * fabs(seconds) * square(seconds) / 3)
    doubt = summed(stretched(doubt, travel, square(0.3)), lasting_doubt(new, t))
    cdef double cost = squared_sigmas(minus(place_of(&new.filter, 0), moved(lost.last_place, travel, 0.8)), doubt) / 2
    cost += log(determinant(doubt) / square(square(lost.width))) / 2
    doubt = summed(velocity_doubt(&new.filter), circle(square(lost.width) + noise * fabs(seconds)))
    cost += squared_sigmas(minus(heading, lost.last_velocity), doubt) / 2
    if is_heir:  # a camera's tracker says so, and may have kept it for long
        cost = min(cost, t.resume_limit) - t.heir_bonus
    # One who goes out by a door is often followed by another who comes in by it.
    if dot(heading, lost.last_velocity) < -square(lost.width) / 2 and seconds > t.hidden_seconds * lost.is_in_view:
        cost += t.resume_limit
    return cost - clamp(alike, -2 * t.resume_limit, t.resume_limit)


cdef inline bint is_senior(const Object* a, const Object* b) noexcept nogil:
    """Whether the first would keep its ID, if the two were joined."""
    if a.id and b.id:
        return a.id < b.id
    return a.id != 0 if a.id or b.id else a.born < b.born or (a.born == b.born and a < b)


cdef inline void take_links(Object* taker, Object* giver) noexcept nogil:
    cdef int k
    for k in range(giver.link_count):
        if giver.links[k].is_current or not find_link(taker, giver.links[k].camera):
            make_link(taker, giver.links[k].camera)[0] = giver.links[k]
    taker.watchers, taker.was_tracked = taker.watchers + giver.watchers, taker.was_tracked or giver.was_tracked
    giver.link_count = giver.watchers = 0

# Whether a new track continues an object that was lost. Lengths are in the object's sizes.

cdef double LONGEST_BREAK = 5, OVERLAP = 0.3, GLIMPSE = 0.5  # seconds
cdef double PAUSE = 1           # one that turns up after so long, where another vanished, may be coming out of a door
cdef double UNDECIDED = 3       # seconds that a new track has to show its heading,
cdef double IN_DOORWAY = 1.5    # and that one who comes out of a door may stand in it
cdef double SPOT = 0.5          # from where it stood, or behind where it had got to
cdef double REACH = 0.8         # from where one that was under way should be,
cdef double DRIFT = 0.3         # and this share of the way that it should have gone
cdef double SPEEDING_UP = 1.5   # the most, while it is out of sight
cdef double GROWTH = 1.3, GROWTH_A_SECOND = 0.15  # of both its sides; one alone may be hidden, up to `HIDDEN`
cdef double HIDDEN = 2.2
cdef double SAME_WAY = 0.25, STRAIGHT_ON = 0.7, IN_LINE = 0.85  # cosines
cdef double SAME_PACE = 2.5     # a ratio


cdef inline double ratio(double a, double b) noexcept nogil:
    return max(a, b, 1) / max(min(a, b), 1)


cdef inline double cosine(Point a, Point b) noexcept nogil:
    return dot(a, b) / max(length(a) * length(b), TINY)


cdef inline bint may_have_gone_in(const Object* one, const Seen* next) noexcept nogil:
    """Whether it walked up, stopped at most briefly, and vanished a while before the `next` was seen: as at a door."""
    return (
        one.has_set_off and one.seen - one.arrived < SETTLED and PAUSE < next.time - one.seen <= LONGEST_BREAK
        and not (last_of(one).cut or next.cut)
    )


def heading_wait(Identity lost not None, Identity found not None):
    """For how many seconds the way in which the new one sets off may tell whether it is the lost one."""
    if found.state.has_set_off:
        return 0
    return UNDECIDED if is_under_way(&lost.state) else IN_DOORWAY * may_have_gone_in(&lost.state, &found.state.first)


def is_parked_at(Identity lost not None, Identity found not None):
    """Whether one stood still until it was lost, is still awaited, and the other began on its spot."""
    cdef const Seen* first = &found.state.first
    return lost.is_parked and not is_under_way(&lost.state) and is_on_spot(&lost.state, first.box) and (
        first.time - lost.state.seen <= lost.patience and not may_have_gone_in(&lost.state, first)
    )


def misfit(Identity lost not None, Identity found not None, bint may_wait=True):
    """How far a new track began from where a lost object could be, had it gone on or stopped; 1 is too far.

    It is infinite if their sizes differ, or once the new one has set off another way than the other was going.
    Beyond `REACH`, both must go straight along the gap, at like paces. With `may_wait`, the new one may yet do so.
    """
    cdef const Object* old = &lost.state
    cdef const Seen* last = last_of(old)
    cdef const Seen* first = &found.state.first
    cdef double gap = first.time - last.time
    if last.cut or first.cut or not -OVERLAP <= gap <= (LONGEST_BREAK if last.time > old.first.time else GLIMPSE):
        return INFINITY
    cdef double across = ratio(last.box[2] - last.box[0], first.box[2] - first.box[0])
    cdef double down = ratio(last.box[3] - last.box[1], first.box[3] - first.box[1])
    if min(across, down) > GROWTH + GROWTH_A_SECOND * gap or max(across, down) > HIDDEN:
        return INFINITY
    cdef Point course = course_of(old), offset = step_between(last.box, first.box)
    cdef Point onset = step_between(first.box, found.state.onset.box)
    cdef double pace = length(course), new_pace = length(onset) / max(found.state.onset.time - first.time, TINY)
    if (-dot(offset, course) / max(pace, TINY) if is_under_way(old) else length(offset)) > SPOT * size_of(last.box):
        return INFINITY
    cdef bint is_far = length(offset) > REACH * size_of(last.box)
    if is_far and cosine(course, offset) < IN_LINE:
        return INFINITY
    if not found.state.has_set_off:
        if is_far and not may_wait:
            return INFINITY
    elif is_under_way(old) and cosine(old.heading, onset) < (STRAIGHT_ON if is_far or gap > PAUSE else SAME_WAY):
        return INFINITY
    elif may_have_gone_in(old, first) and cosine(old.heading, onset) < -SAME_WAY:
        return INFINITY
    elif is_far and (cosine(onset, offset) < IN_LINE or ratio(pace, new_pace) > SAME_PACE):
        return INFINITY
    elif not is_far and gap > PAUSE and min(pace, new_pace) * gap / 2 > length(offset) + REACH * size_of(last.box):
        return INFINITY  # Even had it slowed to a halt and set off again, it would be farther on.
    cdef double seconds = clamp(dot(offset, course) / max(square(pace), TINY), min(gap, 0), SPEEDING_UP * max(gap, 0))
    cdef double miss = hypot(offset.x - seconds * course.x, offset.y - seconds * course.y)
    return miss / (REACH * size_of(last.box) + DRIFT * pace * fabs(seconds))

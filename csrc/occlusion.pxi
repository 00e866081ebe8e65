# Boxes of only the part of an object that shows. Like a box that the frame cuts, such a box says where its
# other sides are, and little about the side that is hidden.

cdef inline bint is_standing(const Track* track, const Tuning* t) noexcept nogil:
    """Whether it has stood for long enough that `spot` is its whole box.

    If it stays smaller for longer than it had stood there whole, then that box was wrong.
    """
    return track.rested > t.standing_seconds and track.partly_seen < max(track.rested / 2, t.longest_wait)


cdef inline int hidden_side(const Track* track, const double* z, int axis, const Tuning* t) noexcept nogil:
    """The side, -1 or 1, at which a standing object's box falls short while the other three stay; or else 0.

    Something has come in front of it, which the detector need not report. Nothing nearer hides only the top.
    """
    cdef const double* whole = <double*> &track.spot
    cdef double size = whole[2 + axis] - whole[axis]
    if z[W + axis] > (1 - t.rest_radius) * size:
        return 0
    cdef Box box = corners(z)
    cdef const double* sides = <double*> &box
    cdef int k, hidden = 2 + axis if axis == Y or 2 * z[X] < whole[0] + whole[2] else axis
    for k in range(4):
        if k != hidden and fabs(sides[k] - whole[k]) > t.rest_radius / 2 * (whole[2 + k % 2] - whole[k % 2]):
            return 0
    return 1 if hidden >= 2 else -1


cdef inline bint has_shrunk(const Track* track, const double* z, const Tuning* t) noexcept nogil:
    """A quick test that most boxes fail, before `uncover_standing`. It has no branch to mispredict."""
    cdef Box spot = track.spot
    return (z[X] > spot.x1) & (z[X] < spot.x2) & (z[Y] > spot.y1) & (z[Y] < spot.y2) & (
        area_of(z) < (1 - t.rest_radius / 2) * area(spot)
    )


cdef bint uncover_standing(const Track* track, double* z, const Tuning* t) noexcept nogil:
    """If the box `z` is a part of a standing object, make it whole, and say so."""
    cdef int k, side
    for k in range(2):
        side = hidden_side(track, z, k, t)
        if side:
            extend(z, k, side, track.spot.y2 - track.spot.y1 if k else track.spot.x2 - track.spot.x1)
            return True
    return False


cdef inline bint uncover(const Track* track, DetectionGrid grid, int j, double* z, const Tuning* t) noexcept nogil:
    """Give the box `z` of a track's detection `j` the part that is hidden. Returns whether any is.

    One that moves gets only a share of its predicted height back, and only behind a nearer detection.
    """
    cdef const double* p = &track.filter.p[0]
    if is_standing(track, t) and has_shrunk(track, z, t) and uncover_standing(track, z, t):
        return True
    if z[H] > (1 - t.jitter) * p[H] or z[Y] > p[Y] or track.hits < t.missed_runs:
        return False
    cdef double growth = t.hidden_share * min(p[H] - z[H], grid.hidden_below(j, t))
    extend(z, Y, 1, z[H] + growth)
    return growth > 0


cdef inline void note_spot(Track* track, const double* z, bint is_part) noexcept nogil:
    """Average its box over the time for which it has stood. Call it after `note_travel`."""
    cdef Box box = corners(z)
    cdef double share = (track.unseen + TINY) / (track.rested + track.unseen + TINY)
    cdef int k
    track.partly_seen = track.partly_seen + track.unseen if is_part and track.rested else 0
    for k in range(4):
        (<double*> &track.spot)[k] += share * ((<double*> &box)[k] - (<double*> &track.spot)[k])

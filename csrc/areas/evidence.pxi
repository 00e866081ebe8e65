# Whether an object is there. Each camera that has a box of it votes for it, and each that should have one votes against.
#
# A camera's ground goes on behind walls and shelves. So each learns, for each part of its picture, how often it finds
# what other cameras follow there, and how much less often behind other boxes.
# Its vote against a spot goes by both.

cdef double FIRST_CHANCES = 2, MOST_CHANCES = 100
cdef double FOUND_AMONG_MARKS = 0.6, FOUND_ELSEWHERE = 0.3  # until it is learnt
cdef double TRAVEL = 2, TRAVEL_SIGMAS = 4  # widths from where it was first seen, and standard deviations of its place
cdef double STILL_WEIGHT = 0.1  # what is still teaches slowly, or a poster would teach the other cameras that they are blind
cdef double STRONG = 0.8  # of the usual score
cdef double PLAIN_DENIAL = 0.6  # the most that one camera's vote counts against a plain object


cdef inline double vote_for(const Sighting* seen, const Object* one, const Tuning* t) noexcept nogil:
    """A second box on one object lies over the first, so a newcomer's counts for less the more it is covered."""
    cdef double vote = square(seen.strength) * (1 if seen.track >= 0 else t.weak_weight)
    if seen.track >= 0:
        vote = (1 + vote) / 2
    return vote * (1 - seen.cover / 2) if one.stage == TENTATIVE else vote


cdef inline bint is_far_from_origin(const Object* one, const Tuning* t) noexcept nogil:
    """Near the horizon, the jitter of a still box is metres on the ground."""
    cdef Point way = minus(place_of(&one.filter, 0), one.origin)
    return length(way) > TRAVEL * one.width and squared_sigmas(way, lasting_doubt(one, t)) > square(TRAVEL_SIGMAS)


cdef inline bint is_proven(const Object* one, const Tuning* t) noexcept nogil:
    """A sign or a bin is a weak, still box in one camera, however long its votes add up."""
    if not one.watchers or not one.was_tracked or one.evidence < t.confirm_evidence:
        return False
    return one.watchers > 1 or one.strength >= STRONG or one.has_travelled


cdef inline void tally(Tally* known, bint is_found, double chance, double weight) noexcept nogil:
    known.found += weight * (is_found - known.found / MOST_CHANCES)
    known.chances += weight * (chance - known.chances / MOST_CHANCES)


cdef inline double rate_of(const Tally* known, double guess) noexcept nogil:
    return min((known.found + FIRST_CHANCES * guess) / (known.chances + FIRST_CHANCES), 1.0)


cdef inline double vote_of(AreaCamera camera, const Expectation* e, Object* one, bint learns, const Tuning* t) noexcept:
    """One camera's vote, as evidence. With `learns`, its tallies take in whether it found the object."""
    cdef const Sighting* seen = &camera.sightings[e.sighting] if e.sighting >= 0 else NULL
    cdef double vote = camera.weight * vote_for(seen, one, t) if seen else 0
    cdef int region = camera.region_at(e.foot)
    if not region:
        return vote
    cdef Box box = expected_box(e, camera.anchor)
    cdef double cover = seen.cover if seen else camera.grid.cover(box, -1)
    if not seen and find_link(one, camera.index):
        one.exposure += camera.weight * square(1 - cover)
    if box.x1 <= camera.uncut.x1 or box.x2 >= camera.uncut.x2:
        return vote
    cdef Point at = camera.in_fractions(e.foot)
    cdef Tally* of_spot = &camera.by_spot[<int> (at.y * CELLS)][<int> (at.x * CELLS)]
    cdef Tally* of_cover = &camera.by_cover[<int> (cover * (COVERS - 1) + 0.5)]
    # What one camera has seen walk about in the clear is not to be denied on a guess, nor by one other camera.
    cdef bint is_plain = one.is_plain and one.has_travelled
    cdef double guess = FOUND_AMONG_MARKS if region == MARKED else FOUND_ELSEWHERE
    cdef double chance = rate_of(of_spot, 0 if is_plain else guess) * rate_of(of_cover, 1 - cover)
    if learns and not e.is_alone and one.was_tracked:
        if one.stage == CONFIRMED and one.evidence > t.most_evidence / 2 and of_cover != camera.by_cover:
            tally(of_cover, seen != NULL, rate_of(of_spot, guess), camera.weight / 10)
        tally(of_spot, seen != NULL, 1, camera.weight * square(1 - cover) * (1 if one.has_travelled else STILL_WEIGHT))
    return vote if seen else -camera.weight * min(t.miss_weight * square(chance), PLAIN_DENIAL if is_plain else INFINITY)

# Whether an object is there. Each camera that has a box of it votes for it, and each that should have one votes against.
#
# A camera's ground goes on behind walls and shelves. So each learns, for each part of its picture, how often it finds
# what other cameras follow there, and its vote against a spot is worth that much.

cdef double FIRST_CHANCES = 2, MOST_CHANCES = 100
cdef double FOUND_AMONG_MARKS = 0.6, FOUND_ELSEWHERE = 0.3  # until it is learnt


cdef inline double vote_for(const Sighting* seen, const Object* one, const Tuning* t) noexcept nogil:
    """A second box on one object lies over the first, so a newcomer's counts for less the more it is covered."""
    cdef double vote = square(seen.strength) * (1 if seen.track >= 0 else t.weak_weight)
    if seen.track >= 0:
        vote = (1 + vote) / 2
    return vote * (1 - seen.cover / 2) if one.stage == TENTATIVE else vote


cdef inline double vote_of(AreaCamera camera, const Expectation* e, Object* one, bint learns, const Tuning* t) noexcept:
    cdef int region = camera.region_at(e.foot), x, y
    cdef double clear = 1, rate = 0, weight
    cdef Box box = expected_box(e, camera.anchor)
    if region and box.x1 > camera.uncut.x1 and box.x2 < camera.uncut.x2:
        x, y = <int> (camera.in_fractions(e.foot).x * CELLS), <int> (camera.in_fractions(e.foot).y * CELLS)
        rate = FOUND_AMONG_MARKS if region == MARKED else FOUND_ELSEWHERE
        rate = (camera.found[y][x] + FIRST_CHANCES * rate) / (camera.chances[y][x] + FIRST_CHANCES)
        clear = 1 - (camera.sightings[e.sighting].cover if e.sighting >= 0 else camera.grid.cover(box, -1))
        # A poster would teach the other cameras that they are blind there, so only what has travelled teaches.
        if learns and not e.is_alone and one.was_tracked and length(minus(e.base, one.origin)) > 2 * one.width:
            weight = camera.weight * square(clear)
            camera.found[y][x] += weight * ((e.sighting >= 0) - camera.found[y][x] / MOST_CHANCES)
            camera.chances[y][x] += weight * (1 - camera.chances[y][x] / MOST_CHANCES)
    if e.sighting >= 0:
        return camera.weight * vote_for(&camera.sightings[e.sighting], one, t)
    return -camera.weight * t.miss_weight * square(rate) * clear

# Whether a track is an object. No one score decides: the evidence adds up over its detections.

cdef struct Claim:
    double score  # a detection's strength as a new object: less if it may be a second box on a tracked one
    double twin   # its IoU with a tracked object of another class
    int owner     # and that object's track, if it was detected; or else -1


cdef inline Claim claim(const Track* tracks, DetectionGrid grid, int j, const Tuning* t) noexcept nogil:
    cdef int n
    cdef const Detection* item = &grid.items[j]
    cdef const Detection* other
    cdef Claim result = Claim(0, item.twin, -1)
    cdef double overlap, most = 0
    for n in range(grid.touching(grid.box(j))):
        other = &grid.items[grid.found[n]]
        if other == item or other.track < 0:
            continue
        if 0 <= item.track < other.track and not tracks[other.track].confirmed:  # the older of two has the say
            continue
        if other.label == item.label:
            most = max(most, iou(grid.box(j), grid.box(grid.found[n])))
            continue
        overlap = twin_overlap(item, grid.box(grid.found[n]))
        if overlap > result.twin:
            result.twin, result.owner = overlap, other.track
    result.score = item.strength * (1 - t.overlap_cost * most)
    return result


cdef inline double twin_overlap(const Detection* item, Box other) noexcept nogil:
    """Two slivers of one object may hardly overlap, so both are taken to go on past the frame's edge."""
    cdef Box box = corners(item.z)
    cdef double x = item.z[H] if item.cut[X] else 0, y = item.z[W] if item.cut[Y] else 0
    x, y = max(x - item.z[W], 0.0) / 2, max(y - item.z[H], 0.0) / 2
    return iou(grown(box, x, y), grown(other, x, y))


cdef inline void mark_twins(const Track* track, DetectionGrid grid) noexcept nogil:
    """A track that has just been missed may have been detected as another class."""
    cdef int n
    cdef Detection* item
    for n in range(grid.touching(track.box)):
        item = &grid.items[grid.found[n]]
        if item.label != track.label[0]:
            item.twin = max(item.twin, twin_overlap(item, track.box))


cdef inline void weigh(
    Track* track, const Detection* item, Claim own, double fit, const Scores* scores, const Tuning* t
) noexcept nogil:
    """Add a detection, whose IoU with the track's prediction is `fit`, to the evidence for a tentative track.

    It is worth its odds, and more where it was predicted, since stray boxes seldom are. That counts in full
    at the usual score, not at all at the confident score, and against the track below it. That bar falls
    as the track travels steadily, which scenery and stray boxes do not.
    """
    cdef double bar = item.bar / (1 + t.travel_gain * track.journey)
    if not scores.of_all.samples and track.journey > t.rest_radius:  # it is the first to move
        bar = min(bar, t.least_score)
    cdef double standing = clamp((own.score / bar - 1) / (1 / t.score_share - 1), -1, 1)
    if t.high_score >= 0:
        standing = item.strength >= t.high_score
    elif item.frames > 1 and own.score >= t.sure_score:  # waiting for a slow detector costs many frames
        standing = 1
    track.twin = own.twin
    standing *= max(1 - square(track.twin / t.same_object), 0.0) * (not is_sliver(item, t))
    track.evidence = max(track.evidence + standing * (own.score / (1 - own.score + TINY) + square(fit)), 0.0)


cdef inline bint is_moving(const Track* track, const Tuning* t) noexcept nogil:
    if not track.confirmed or is_at_rest(track, t):
        return False
    return track.moved or squared_sizes_from(track, track.origin) > square(t.rest_radius)


cdef inline void doubt(Track* track, const Detection* item, double seconds, const Tuning* t) noexcept nogil:
    """A confirmed track that has never moved is tentative again once it has been weak for long."""
    if track.moved or t.high_score >= 0:
        return
    track.moved = squared_sizes_from(track, track.origin) > 1
    track.doubted = max(track.doubted + (seconds if item.strength < item.bar else -seconds), 0.0)
    if track.doubted > t.scene_seconds:
        track.confirmed = False
        track.evidence = 0

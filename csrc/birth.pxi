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


cdef inline double travelling_bar(const Track* track, double bar, const Scores* scores, const Tuning* t) noexcept nogil:
    """The confident score falls as a track travels steadily, which scenery and stray boxes do not."""
    cdef double far = sqrt(squared_sizes_from(track, track.origin))
    if track.id and far < 1:  # it has faded here before
        return bar
    cdef bint is_first = not scores.of_all.samples and track.journey > t.rest_radius
    cdef bint keeps_going = far > t.leap and track.hits >= t.few_samples and not track.rested
    bar /= 1 + t.travel_gain * min(track.journey, far)  # swaying is not travel
    return min(bar, t.least_score) if is_first or keeps_going else bar


cdef inline void weigh(
    Track* track, const Detection* item, Claim own, double fit, const Scores* scores, const Tuning* t
) noexcept nogil:
    """Add a detection, whose IoU with the track's prediction is `fit`, to the evidence for a tentative track.

    It is worth its odds, and more where it was predicted, since stray boxes seldom are. That counts in full
    at the usual score, not at all at the confident score, and against the track below it.
    """
    cdef double bar = travelling_bar(track, item.bar, scores, t)
    cdef double standing = clamp((own.score / bar - 1) / (1 / t.score_share - 1), -1, 1)
    if t.high_score >= 0:
        standing = item.strength >= t.high_score
    elif item.frames > 1 and track.hits < t.missed_runs and own.score >= t.sure_score:
        standing = 1  # waiting for a slow detector costs a newcomer many frames
    standing *= sqrt(max(item.frames, 1.0))  # detections that are frames apart share fewer of their errors
    track.twin = own.twin
    standing *= max(1 - square(track.twin / t.same_object), 0.0) * (not is_sliver(item, t))
    track.evidence = max(track.evidence + standing * (own.score / (1 - own.score + TINY) + square(fit)), 0.0)


cdef inline bint is_proven(const Track* track, const Tuning* t) noexcept nogil:
    """Scenery flickers in one place, and has many tries at a lucky run. So a weak, still thing needs more."""
    if track.in_step > 0:
        return False
    if t.high_score >= 0 or track.mean_score >= t.sure_score:
        return track.evidence >= t.confirm_evidence
    if squared_sizes_from(track, track.origin) > square(t.rest_radius) and not is_at_rest(track, t):
        return track.evidence >= t.confirm_evidence
    return track.evidence >= t.still_evidence and not track.doubted


cdef inline void doubt(
    Track* track, const Detection* item, bint missed, double interval, const Tuning* t
) noexcept nogil:
    """A track that stands still is tentative again once it has been weak, or often missed, for long.

    One that walked there is given much longer. One that was plain to see there, such as a parked car before
    dusk, is never doubted. A slow detector's one box must not decide, so no step counts for very long.
    """
    if track.confirmed and not track.moved:
        track.moved = squared_sizes_from(track, track.origin) > 1
    if t.high_score >= 0 or (track.moved and not is_at_rest(track, t)):
        track.doubted = 0
    elif track.doubted > -t.scene_seconds:
        interval = min(interval, t.scene_seconds / t.missed_runs)
        if item.strength < own_bar(track, item, t):
            track.doubted += interval
        elif t.score_share * item.strength >= t.sure_score:
            track.doubted -= interval
        elif missed and item.strength < t.sure_score:
            track.doubted += interval
        else:
            track.doubted -= clamp(track.doubted, -interval, interval)
        if track.doubted > (t.memory_seconds if track.moved else t.scene_seconds):
            track.confirmed = track.moved = track.evidence = 0
            track.doubted = t.scene_seconds
            track.origin[X], track.origin[Y] = track.filter.p[X], track.filter.p[Y]


cdef inline void note_twin(Track* tracks, int i, Claim own, double seconds, const Tuning* t) noexcept nogil:
    cdef bint shared = own.twin > t.same_object and 0 <= own.owner < i and tracks[own.owner].confirmed
    tracks[i].twinned = tracks[i].twinned + seconds if shared else 0


cdef inline bint is_twin(const Track* track, const Tuning* t) noexcept nogil:
    """Whether it only follows another track's object, under another class."""
    return track.twinned > t.rest_seconds if track.id else track.twin > t.same_object

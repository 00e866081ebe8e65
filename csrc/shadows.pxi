# Shadows and reflections. They travel as steadily as their objects, so travel is no evidence for a weak box
# that keeps step with a much surer one of its class.

cdef inline bint is_child_of(const Track* small, const Track* large, const Tuning* t) noexcept nogil:
    """Whether it is a smaller one of the same shape, on the same ground, as no shadow or reflection is."""
    cdef const double* a = &small.filter.p[0]
    cdef const double* b = &large.filter.p[0]
    return (
        a[H] < (1 - t.rest_radius) * b[H] and a[W] < b[W]
        and fabs(a[Y] + a[H] / 2 - b[Y] - b[H] / 2) < t.rest_radius / 2 * b[H]
        and difference(a[W] * b[H], a[H] * b[W]) < t.rest_radius
    )


cdef inline bint walks_abreast_of(const Track* one, const Track* other, const Tuning* t) noexcept nogil:
    """Whether it is upright and of the other's size, on the same ground. So is a shadow on a wall."""
    cdef const double* a = &one.filter.p[0]
    cdef const double* b = &other.filter.p[0]
    return (
        a[H] > a[W] and difference(a[H], b[H]) < t.rest_radius / 2 and difference(a[W], b[W]) < t.rest_radius
        and fabs(a[Y] + a[H] / 2 - b[Y] - b[H] / 2) < t.rest_radius * b[H]
    )


cdef inline bint is_in_traffic_with(const Track* one, const Track* other, const Tuning* t) noexcept nogil:
    """Whether it has the other's size, and follows or leads it in its lane, or is a vehicle in the next one.

    A shadow touches its object, and does not lie above it. A reflection in a window is to a walker's side.
    """
    cdef const double* a = &one.filter.p[0]
    cdef const double* b = &other.filter.p[0]
    if max(difference(a[W], b[W]), difference(a[H], b[H])) > t.rest_radius:
        return False
    cdef double x = 2 * (a[X] - b[X]) / (a[W] + b[W]), y = 2 * (a[Y] - b[Y]) / (a[H] + b[H])
    cdef double gap = max(fabs(x), fabs(y)) - 1
    if b[W] > b[H]:
        return gap > t.jitter or y < -0.5
    cdef double vx = other.filter.v[X] / b[W], vy = other.filter.v[Y] / b[H]
    return gap > 0.5 and square(x * vy - y * vx) < square(t.rest_radius) * (square(vx) + square(vy))


cdef inline double shadow_limit(double sure_score, const Tuning* t) noexcept nogil:
    """The score below which a box may be the shadow of one that has `sure_score`."""
    return min(t.shadow_share * sure_score, t.shadow_score)


cdef inline bint may_be_shadow_of(const Track* weak, const Track* sure, const Tuning* t) noexcept nogil:
    if weak.label[0] != sure.label[0] or weak.long_score >= shadow_limit(sure.long_score, t):
        return False
    if is_child_of(weak, sure, t) or is_in_traffic_with(weak, sure, t):
        return False
    cdef double apart = 0, allowed = 0
    cdef int k
    for k in range(2):
        apart += square(weak.filter.v[k] - sure.filter.v[k])
        allowed += square(t.step_slack * sure.filter.v[k]) + min(weak.filter.vv[k], square(sure.filter.v[k]))
    return apart < allowed


cdef const Track* find_company(
    const Track* tracks, int i, DetectionGrid grid, int j, const Tuning* t
) noexcept nogil:
    """A track nearby of which track `i`, with its detection `j`, may be the shadow; or else NULL."""
    cdef double reach = t.shadow_reach * max(grid.items[j].z[W], grid.items[j].z[H])
    cdef int n, other
    for n in range(grid.touching(grown(grid.box(j), reach, reach))):
        other = grid.items[grid.found[n]].track
        if other >= 0 and may_be_shadow_of(&tracks[i], &tracks[other], t):
            return &tracks[other]
    return NULL


cdef inline void note_company(
    Track* tracks, int i, DetectionGrid grid, int j, double seconds, Scene* scene, const Tuning* t
) noexcept nogil:
    """Keep account of how far a track goes in step and alone, and stop showing one that goes more in step.

    A shadow may come into the frame before its object. One that has gone far alone, or has been sure for a
    while, is never doubted again. Nor is one that walks abreast where those before it cast no shadow.
    """
    cdef Track* track = &tracks[i]
    if track.in_step <= -t.shadow_sizes or t.high_score >= 0:
        return
    cdef const Filter* f = &track.filter
    cdef double gone = seconds * sqrt(square(f.v[X]) + square(f.v[Y])) / max(f.p[W], f.p[H])
    cdef const Track* surer = find_company(tracks, i, grid, j, t) if track.mean_score < t.sure_score else NULL
    if track.long_score >= t.sure_score and track.hits >= t.few_samples:
        track.in_step = -t.shadow_sizes
    elif track.mean_score >= t.sure_score:
        track.in_step = min(track.in_step, 0.0) - gone
    elif not surer:
        if track.long_score >= shadow_limit(track.surer_score, t):
            track.in_step = min(track.in_step, 0.0)
        track.in_step -= gone
    elif track.in_step > 0 and track.shadows_are_rare and walks_abreast_of(track, surer, t):
        track.in_step, scene.lone_passers = -t.shadow_sizes, 0
    else:
        track.surer_score = surer.long_score
        track.in_step = min((track.in_step if track.id else max(track.in_step, 0.0)) + gone, t.shadow_sizes)
        if track.in_step == t.shadow_sizes:
            scene.shadowy = t.memory_seconds
        if track.in_step > t.rest_radius:
            track.confirmed, scene.lone_passers = False, 0
    if track.in_step > 0:
        track.evidence = 0


cdef inline void expect_shadow(Track* track, const Detection* item, const Scene* scene, const Tuning* t) noexcept nogil:
    """Where there have been shadows of late, a weak newcomer at the edge may be one whose object is outside."""
    cdef double reach = t.shadow_reach * max(item.z[W], item.z[H])
    track.shadows_are_rare = scene.lone_passers >= t.lone_passers
    if scene.shadowy > 0 and item.score < shadow_limit(item.usual, t):
        if not is_inside(scene, grown(corners(item.z), reach, reach)):
            track.in_step, track.surer_score = t.shadow_sizes, item.usual

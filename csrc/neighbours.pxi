# The neighbour graph: an object keeps its place relative to the tracks around it.
#
# Confident matches are anchors. When the anchors near a weak or hidden object have all missed their
# predictions the same way, as when the camera jolts or a group turns, it has probably done so too.

cdef bint follow_neighbours(Track* tracks, int count, DetectionGrid grid, const Tuning* t) noexcept nogil:
    """Set each track's `shift`. Returns whether any is large enough to change the matching."""
    cdef int i, n, j
    cdef Track* track
    cdef Detection* item
    cdef double* p
    cdef double reach, weight, total, x, y, all_x = 0, all_y = 0, all_heights = 0, anchors = 0
    cdef bint moved = False
    for j in range(grid.count):
        item = &grid.items[j]
        track = &tracks[max(item.track, 0)]
        item.anchor = item.track >= 0 and item.strength >= item.bar and track.confirmed and not track.lost
        item.anchor &= not (item.cut[X] or item.cut[Y] or track.cut[X] or track.cut[Y])
        if item.anchor:
            item.residual[X], item.residual[Y] = item.z[X] - track.filter.p[X], item.z[Y] - track.filter.p[Y]
            all_x += item.residual[X]
            all_y += item.residual[Y]
            all_heights += item.z[H]
            anchors += 1
    if not anchors:
        return False
    for i in range(count):
        track = &tracks[i]
        p = track.filter.p
        # A nearer object moves farther in the picture, so it says less about a smaller one.
        if track.detection >= 0 and grid.items[track.detection].anchor:
            item = &grid.items[track.detection]  # it needs no search: the mean of all the others will do
            weight = square(min(p[H] * anchors / all_heights, 1.0))
            x, y = weight * (all_x - item.residual[X]), weight * (all_y - item.residual[Y])
            total = anchors - 1
        else:
            reach = t.neighbour_reach * sqrt(p[W] * p[H])
            total = x = y = 0
            for n in range(grid.touching(grown(corners(p), reach, reach))):
                item = &grid.items[grid.found[n]]
                if item.anchor:
                    weight = square(min(p[H] / item.z[H], 1.0))
                    total += weight
                    x += weight * item.residual[X]
                    y += weight * item.residual[Y]
        track.shift[X], track.shift[Y] = x / (total + 1), y / (total + 1)  # its own prediction has one vote
        moved |= fabs(track.shift[X]) > t.jitter * p[W] or fabs(track.shift[Y]) > t.jitter * p[H]
    return moved

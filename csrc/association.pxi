# Matching tracks to detections.
#
# Confident and weak detections compete in one optimal assignment, in which weakness is a cost. What is
# left over gets a second chance that needs no overlap.

cdef enum:
    MOST_PAIRS = 16  # candidates kept for one track

cdef double MAHALANOBIS_GATE = 13.3  # chi-squared's 99th percentile, with four degrees of freedom


cdef inline int offer(Assignment problem, int first, int end, int column, double cost) noexcept nogil:
    """Add a pair to the row that begins at `first`, in place of its worst if it is full. Returns the new end."""
    cdef int n, slot = end
    if end - first == MOST_PAIRS:
        slot = first
        for n in range(first + 1, end):
            if problem.pair_cost[n] > problem.pair_cost[slot]:
                slot = n
        if problem.pair_cost[slot] <= cost:
            return end
    problem.pair_column[slot] = column
    problem.pair_cost[slot] = cost
    return max(end, slot + 1)


cdef inline double difference(double a, double b) noexcept nogil:
    return fabs(a - b) / (a + b)


cdef void match(
    Track* tracks, int count, DetectionGrid grid, Assignment problem, Looks looks, const Tuning* t
) noexcept nogil:
    """Pair by overlap, less a cost for each doubt."""
    cdef int i, n, j, end = 0
    cdef Track* track
    cdef Detection* item
    cdef Box box, other
    cdef double p[4]
    cdef double wider, taller, gain, base, vertical, likeness, mismatch
    for i in range(count):
        track = &tracks[i]
        memcpy(p, track.filter.p, sizeof(p))
        for n in range(2):
            p[n] += t.neighbour_rematch * track.shift[n] + track.sway[n]
        # Both boxes grow by the track's uncertainty, so that a doubtful prediction still overlaps its object.
        wider = min(t.widen * sqrt(track.filter.pp[X]), 2 * p[W])
        taller = min(t.widen * sqrt(track.filter.pp[Y]), p[H])
        box = grown(corners(p), wider, taller)
        base = t.min_gain + track.lost * t.lost_cost * min(track.unseen, 1.0) + (not track.id) * t.tentative_cost
        for n in range(grid.touching(grown(box, wider, taller))):
            j = grid.found[n]
            item = &grid.items[j]
            other = grown(grid.box(j), wider, taller)
            gain = iou(box, other)
            if gain <= base:
                continue
            # Objects that overlap in the picture but stand at other depths differ most in their rows.
            vertical = (min(box.y2, other.y2) - max(box.y1, other.y1)) / (max(box.y2, other.y2) - min(box.y1, other.y1))
            gain = gain * (1 - t.vertical * (1 - vertical * sqrt(vertical))) - base
            if gain <= 0:
                continue
            gain -= t.foot_cost * min(fabs(other.y2 - box.y2) / p[H], 0.5)
            gain -= (t.weak_cost - t.presence_gain * track.presence) * item.weakness
            gain -= t.score_cost * fabs(min(item.score, 1.0) - track.mean_score)
            if looks.given & track.looks:
                likeness = looks.likeness(i, track, item, t)
                if likeness < 0 or mahalanobis(&track.filter, item.z, item.variance) < MAHALANOBIS_GATE:
                    likeness *= max(1 - t.look_weak * item.weakness, 0.0)
                    gain += (t.look_gain + track.lost * t.look_lost * min(track.unseen, 3.0)) * likeness
            # Another class loses to any rival of the track's own, but with no rival it can still match.
            mismatch = class_mismatch(track, item.label)
            gain = (gain - t.class_cost * mismatch) * (1 - t.class_share * mismatch)
            if gain > 0:
                end = offer(problem, problem.start[i], end, j, -gain)
        problem.start[i + 1] = end
    problem.solve(count, grid.count, 0)
    for i in range(count):
        tracks[i].detection = problem.column_of[i]
    for j in range(grid.count):
        grid.items[j].track = problem.row_of[j]


cdef inline bint is_newborn(const Track* track) noexcept nogil:
    return track.hits == 1 and not track.lost


cdef inline double leap_cost(const Track* track, const Detection* item, double reach) noexcept nogil:
    """A track of one detection has no velocity yet, so it takes the nearest box of its own size."""
    cdef const double* p = &track.filter.p[0]
    cdef double distance = sqrt(square(item.z[X] - p[X]) + square(item.z[Y] - p[Y]))
    return distance / reach + 2 * difference(item.z[W], p[W]) + 4 * difference(item.z[H], p[H]) - 1


cdef inline double return_cost(const Track* track, const Detection* item, const Tuning* t) noexcept nogil:
    cdef double distance = mahalanobis(&track.filter, item.z, item.variance)
    if distance > MAHALANOBIS_GATE:
        return INFINITY
    return distance / t.return_gate + t.return_size * difference(item.z[H], track.filter.p[H]) - 1


cdef void match_leftovers(
    Track* tracks, int count, DetectionGrid grid, Assignment problem, Looks looks, const Tuning* t
) noexcept nogil:
    """Before a confident detection starts a track, offer it to the fast newborn and the lost ones near it."""
    cdef int i, n, j, end = 0
    cdef Track* track
    cdef Detection* item
    cdef double* p
    cdef double reach, cost
    cdef bint any_spare = False
    for j in range(grid.count):
        item = &grid.items[j]
        item.spare = item.track < 0 and item.strength >= t.high_score and grid.claim(j, t) >= t.high_score
        any_spare |= item.spare
    if not any_spare:
        return
    for i in range(count):
        track = &tracks[i]
        p = track.filter.p
        if track.detection < 0 and (track.id or is_newborn(track)):
            reach = sqrt(p[W] * p[H]) * (t.leap if is_newborn(track) else t.return_reach)
            for n in range(grid.touching(grown(corners(p), reach, reach)) if reach else 0):
                j = grid.found[n]
                item = &grid.items[j]
                if not item.spare or item.label != track.label[0]:
                    continue
                cost = leap_cost(track, item, reach) if is_newborn(track) else return_cost(track, item, t)
                if looks.given & track.looks and cost < INFINITY:
                    cost -= t.look_return * looks.likeness(i, track, item, t)
                if cost < 0:
                    end = offer(problem, problem.start[i], end, j, cost)
        problem.start[i + 1] = end
    problem.solve(count, grid.count, 0)
    for i in range(count):
        j = problem.column_of[i]
        if j >= 0:
            tracks[i].detection, grid.items[j].track = j, i

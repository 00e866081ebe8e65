# Matching tracks to detections.
#
# Confident and weak detections compete in one optimal assignment, in which weakness is a cost. What is
# left over gets a second chance that needs no overlap.

cdef enum:
    MOST_PAIRS = 16  # candidates kept for one track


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


cdef inline double distance(
    const Track* track, const Detection* item, const double* p, const double* z, const Tuning* t
) noexcept nogil:
    """The squared Mahalanobis distance between completed boxes."""
    cdef double variance[4]
    cdef double total = 0
    cdef int k
    measurement_variance(track, item, z, t, variance)
    for k in range(4):
        total += square(z[k] - p[k]) / (track.filter.pp[k] + variance[k])
    return total


cdef inline bint turns_out(const Track* track, const Detection* item, int axis, double step) noexcept nogil:
    """Whether a step would take a track that has only just come in back towards the frame's edge."""
    return track.hits == 1 and (step * track.cut[axis] > 0 or step * item.cut[axis] > 0)


cdef inline bint is_next_in_line(
    const Track* track, const Detection* item, int axis, const double* z, const Tuning* t
) noexcept nogil:
    """Whether a box is at the edge that a track is coming away from, well behind where that was last seen."""
    cdef double least = t.rest_radius * z[W + axis]
    cdef double behind = (z[axis] - track.last[axis]) * item.cut[axis]
    return behind > least and -track.filter.v[axis] * track.unseen * item.cut[axis] > least


cdef inline bint is_of_another_size(
    const Track* track, const Detection* item, const double* p, const double* z, const Tuning* t
) noexcept nogil:
    """Whether a box is far larger or smaller. One that is partly hidden keeps its class, and its width or height."""
    if track.hits < t.missed_runs or track.cut[X] | track.cut[Y] | item.cut[X] | item.cut[Y]:
        return False
    if fabs(track.innovation[H]) == 1:  # its size was changing faster than its filter could follow
        return False
    cdef const double* small = p if area_of(p) < area_of(z) else z
    cdef const double* large = z if small == p else p
    if area_of(large) < t.other_area * area_of(small) * square(1 + track.growth * track.unseen):
        return False
    return class_mismatch(track, item.label) == 1 or min(large[W] / small[W], large[H] / small[H]) > t.other_side


cdef inline bint comes_out_of_door(const Track* track, const double* p, const double* z, const Tuning* t) noexcept nogil:
    """Whether a box is where a track vanished a while ago, or behind there. Had it only been hidden, it would be ahead."""
    if not (track.vanished and track.unseen > t.door_seconds and track.misses > t.missed_runs):
        return False
    cdef double x = (z[X] - track.last[X]) / z[W], y = (z[Y] - track.last[Y]) / z[H]
    cdef double ahead_x = (p[X] - track.last[X]) / z[W], ahead_y = (p[Y] - track.last[Y]) / z[H]
    cdef double course = sqrt(square(ahead_x) + square(ahead_y))
    if course < t.rest_radius / 2:  # it had stopped, so any way is ahead
        return square(x) + square(y) < square(0.5)
    cdef double step = course / track.misses  # it may have gone so much farther before it was first missed
    return (x * ahead_x + y * ahead_y) / course < clamp(course / 2, t.rest_radius / 2, 0.5 + step)


cdef bint is_somebody_else(
    const Track* track, const Detection* item, const double* p, const double* z, const Tuning* t
) noexcept nogil:
    """Whether a box cannot be a lost track's object, however near it is."""
    return track.lost and track.id and (is_of_another_size(track, item, p, z, t) or comes_out_of_door(track, p, z, t))


cdef inline double class_factor(const Track* track, const Detection* item, const Tuning* t) noexcept nogil:
    """Another class loses to any rival of the track's own, but with no rival it can still match."""
    return 1 - t.class_cost * class_mismatch(track, item.label)


cdef void match(
    Track* tracks, int count, DetectionGrid grid, Assignment problem, Looks looks, const Tuning* t
) noexcept nogil:
    """Pair by overlap, less a cost for each doubt."""
    cdef int i, n, j, end = 0
    cdef Track* track
    cdef Detection* item
    cdef Box own, box, other
    cdef int cut, has_looks, stands
    cdef double predicted[4]
    cdef double[4] p = [0, 0, 0, 0]
    cdef double[4] z = [0, 0, 0, 0]
    cdef double wider, taller, gain, base, cost, weak_cost, shared, either, rows, likeness
    for i in range(count):
        track = &tracks[i]
        for n in range(2):
            predicted[n] = track.filter.p[n] + track.shift[n] + track.drift[n]
            predicted[W + n] = track.filter.p[W + n]
        # Both boxes grow by the track's uncertainty, so that a doubtful prediction still overlaps its object.
        wider = min(t.widen * sqrt(track.filter.pp[X]), predicted[W])
        taller = min(t.widen * sqrt(track.filter.pp[Y]), predicted[H])
        base = t.min_overlap + (not track.confirmed) * t.weak_cost + t.youth_cost / (1 + 2 * track.age)
        base += t.flow_overlap * (was_followed(track) and not track.lost and track.unseen > t.flicker_seconds)
        own = grown(corners(predicted), wider, taller)
        cut, has_looks = track.cut[X] | track.cut[Y], looks.given & track.looks
        stands = is_standing(track, t)
        weak_cost = t.weak_cost * (1 - max(track.presence, 0.0)) * track.confirmed
        for n in range(grid.touching(grown(own, wider, taller))):
            j = grid.found[n]
            item = &grid.items[j]
            box, other = own, grown(grid.box(j), wider, taller)
            if cut | item.cut[X] | item.cut[Y] | has_looks or (stands and has_shrunk(track, item.z, t)):
                memcpy(p, predicted, sizeof(p))
                complete(track, item, p, z)
                if stands:
                    uncover_standing(track, z, t)
                box, other = grown(corners(p), wider, taller), grown(corners(z), wider, taller)
                if turns_out(track, item, X, z[X] - p[X]) or turns_out(track, item, Y, z[Y] - p[Y]):
                    continue  # the second chance weighs it against those farther in
                if is_next_in_line(track, item, X, z, t) or is_next_in_line(track, item, Y, z, t):
                    continue
            shared = intersection(box, other)
            either = area(box) + area(other) - shared
            cost = weak_cost * weakness(track, item) + t.score_cost * fabs(item.strength - track.mean_score)
            if shared <= (base if has_looks else base + cost) * either:  # most pairs end here, with no division
                continue
            # Objects that overlap in the picture but stand at other depths differ most in their rows.
            rows = (min(box.y2, other.y2) - max(box.y1, other.y1)) / (max(box.y2, other.y2) - min(box.y1, other.y1))
            gain = shared / either * rows * sqrt(rows) - base
            if gain <= 0:
                continue
            gain -= cost + t.foot_cost * fabs(other.y2 - box.y2) / (box.y2 - box.y1)
            if has_looks:
                likeness = looks.likeness(i, track, item)
                # A reflection looks the same on every frame too, so looks may count only against a weak box.
                if likeness < 0:  # and the longer a track has been lost, the less its place says beside them
                    likeness *= 1 + track.lost * track.unseen
                if likeness < 0 or (item.strength >= item.bar and distance(track, item, p, z, t) < gate(t)):
                    gain += t.look_gain * likeness * (1 - item.weakness)
            gain *= class_factor(track, item, t)
            if gain > 0 and track.lost:
                memcpy(p, predicted, sizeof(p))
                complete(track, item, p, z)
                gain *= not is_somebody_else(track, item, p, z, t)
            if gain > 0:
                end = offer(problem, problem.start[i], end, j, -gain)
        problem.start[i + 1] = end
    problem.solve(count, grid.count, 0)
    for i in range(count):
        tracks[i].detection = problem.column_of[i]
    for j in range(grid.count):
        grid.items[j].track = problem.row_of[j]


cdef inline double off_path(
    const Track* track, const Detection* item, const double* p, const double* z, const Tuning* t
) noexcept nogil:
    """How far a box is, in sizes, from where the track could be if it had stopped at any time since it was seen.

    What is behind a track that is under way is more likely the next in line, so that counts as much farther.
    """
    cdef double total = 0, stopped, gap, step
    cdef int k
    for k in range(2):
        stopped = p[k] + track.last[k] - track.filter.p[k]
        gap = (z[k] - clamp(z[k], min(stopped, p[k]), max(stopped, p[k]))) / p[W + k]
        step = track.filter.v[k] * track.unseen / p[W + k]
        if turns_out(track, item, k, gap) or (gap * step < 0 and fabs(step) > t.rest_radius):
            gap *= t.leap
        total += square(gap)
    return sqrt(total)


cdef inline double leftover_cost(const Track* track, const Detection* item, const Tuning* t) noexcept nogil:
    """Below 0 for a match.

    A track of one detection has no velocity yet, so it takes the nearest box of its size. One that was seen
    just now may have stopped or started, which its filter could not foresee unless flow has followed it.
    """
    cdef double p[4]
    cdef double z[4]
    cdef double far
    memcpy(p, track.filter.p, sizeof(p))
    complete(track, item, p, z)
    if is_next_in_line(track, item, X, z, t) or is_next_in_line(track, item, Y, z, t):
        return INFINITY
    if is_somebody_else(track, item, p, z, t):
        return INFINITY
    if track.hits == 1:
        far = off_path(track, item, p, z, t) / t.leap
    else:
        far = distance(track, item, p, z, t) / gate(t)
        if track.misses < t.missed_runs and not was_followed(track):
            far = min(far, off_path(track, item, p, z, t) / sqrt(1 + track.misses))
    return far + difference(z[W], p[W]) + difference(z[H], p[H]) - 1 if far < 1 else INFINITY


cdef void match_leftovers(
    Track* tracks, int count, DetectionGrid grid, Assignment problem, Looks looks, const Tuning* t
) noexcept nogil:
    """Before a detection starts a track, offer it to the fast newborn and the lost ones near it."""
    cdef int i, n, j, end = 0
    cdef Track* track
    cdef Detection* item
    cdef double reach, cost, bar, least = starting_score(t)
    cdef bint any_spare = False
    for j in range(grid.count):
        any_spare |= grid.items[j].track < 0 and grid.items[j].strength >= least
    if not (any_spare and t.leap):
        return
    for i in range(count):
        track = &tracks[i]
        if track.detection < 0:
            reach = t.leap if track.hits == 1 else sqrt(1 + min(track.misses, t.missed_runs))
            reach *= max(track.filter.p[W], track.filter.p[H])
            for n in range(grid.touching(grown(corners(track.filter.p), reach, reach))):
                j = grid.found[n]
                item = &grid.items[j]
                if item.track >= 0 or item.strength < least:
                    continue
                cost = leftover_cost(track, item, t)
                if looks.given & track.looks and cost < INFINITY:
                    cost -= looks.likeness(i, track, item)
                # A lost track needs a confident box, and one that was seen on the last run a little less.
                bar = own_bar(track, item, t) * (1 if track.lost else t.score_share) if track.confirmed else least
                if cost < 0 and claim(tracks, grid, j, t).score >= bar:
                    end = offer(problem, problem.start[i], end, j, cost * class_factor(track, item, t))
        problem.start[i + 1] = end
    if not end:
        return
    problem.solve(count, grid.count, 0)
    for i in range(count):
        j = problem.column_of[i]
        if j >= 0:
            tracks[i].detection, grid.items[j].track = j, i

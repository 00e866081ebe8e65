cdef enum:
    MOST_PAIRS = 16  # candidates kept for one track


cdef inline Box grown(Box box, double x, double y) noexcept nogil:
    return Box(box.x1 - x, box.y1 - y, box.x2 + x, box.y2 + y)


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


cdef inline double claim(DetectionGrid grid, int j, const Tuning* t) noexcept nogil:
    cdef int n, other
    cdef double most = 0
    cdef Box box = grid.box(j)
    cdef int x, y, first = grid.grid_column(box.x1 - grid.widest / 2), last = grid.grid_column(box.x2 + grid.widest / 2)
    for y in range(grid.grid_row(box.y1 - grid.tallest / 2), grid.grid_row(box.y2 + grid.tallest / 2) + 1):
        for other in range(grid.cell_start[y * grid.across + first], grid.cell_start[y * grid.across + last + 1]):
            if other != j and grid.items[other].track >= 0 and grid.items[other].label == grid.items[j].label:
                most = max(most, iou(box, grid.box(other)))
    return grid.items[j].strength - t.birth_overlap_cost * max(most - t.birth_overlap, 0.0)


cdef void match(Track* tracks, int count, DetectionGrid grid, Assignment problem, Looks looks, const Tuning* t, const Scene* scene) noexcept nogil:
    cdef int i, n, j, k, end = 0
    cdef Track* track
    cdef Detection* item
    cdef Box box, other
    cdef double p[4]
    cdef double gx, gy, gain, base, vertical, fit, spread, s, d, weak
    for i in range(count):
        track = &tracks[i]
        memcpy(p, track.filter.p, sizeof(p))
        p[X] += t.neighbour_rematch * track.shift[X]
        p[Y] += t.neighbour_rematch * track.shift[Y]
        gx = min(t.widen * sqrt(track.filter.pp[X]), 2 * p[W])
        gy = min(t.widen * sqrt(track.filter.pp[Y]), p[H])
        box = grown(corners(p), gx, gy)
        base = t.min_gain
        if track.misses:
            base += t.open_cost * track.exposed + t.lost_flat + t.lost_cost * min(track.unseen, 1.0)
        if not track.id:
            base += t.tentative_cost
        for n in range(grid.touching(grown(box, gx, gy))):
            j = grid.found[n]
            item = &grid.items[j]
            other = grown(grid.box(j), gx, gy)
            vertical = (min(box.y2, other.y2) - max(box.y1, other.y1)) / (max(box.y2, other.y2) - min(box.y1, other.y1))
            gain = iou(box, other) * vertical * sqrt(max(vertical, 0.0)) - base
            if gain <= 0:
                continue
            weak = max(1 - item.strength / scene.typical_score, 0.0)
            if item.to_unit and track.has_look:
                gain += (t.look + (t.look_lost if track.misses else 0)) * max(1 - t.look_weak * weak, 0.0) * (looks.likeness(i, track, item) - t.look_mid)
            gain -= t.foot * min(fabs(other.y2 - box.y2) / p[H], 0.5)
            gain -= (t.weak_cost + (t.lost_weak if track.misses else 0)) * weak
            gain -= t.score_cost * fabs(min(item.score, 1.0) - track.mean_score)
            gain -= t.class_cost * class_mismatch(track, item.label)
            if t.likelihood:
                fit = 1
                for k in range(4):
                    d = item.z[k] - p[k]
                    fit *= 1 + d * d / (4 * (track.filter.pp[k] + item.variance[k]))
                gain -= t.likelihood * log(fit)
            gain -= t.size_cost * fabs(item.z[H] - p[H]) / (item.z[H] + p[H])
            gain -= t.spread_cost * gx / (gx + p[W])
            if gain > 0:
                end = offer(problem, problem.start[i], end, j, -gain)
        problem.start[i + 1] = end
    problem.solve(count, grid.count, 0)
    for i in range(count):
        tracks[i].detection = problem.column_of[i]
    for j in range(grid.count):
        grid.items[j].track = problem.row_of[j]


cdef void match_leaps(Track* tracks, int count, DetectionGrid grid, Assignment problem, Looks looks, const Tuning* t, const Scene* scene) noexcept nogil:
    cdef int i, n, j, k, end = 0
    cdef Track* track
    cdef Detection* item
    cdef double* p
    cdef double reach, cost
    for i in range(count):
        track = &tracks[i]
        if track.hits == 1 and track.detection < 0 and not track.misses:
            p = track.filter.p
            reach = t.leap * sqrt(p[W] * p[H])
            for n in range(grid.touching(grown(corners(p), reach, reach))):
                j = grid.found[n]
                item = &grid.items[j]
                if item.track >= 0 or item.strength < t.high_score or item.label != track.label[0]:
                    continue
                cost = sqrt((item.z[X] - p[X]) ** 2 + (item.z[Y] - p[Y]) ** 2) / reach - 1
                cost += 2 * (fabs(item.z[W] - p[W]) / (item.z[W] + p[W]) + 2 * fabs(item.z[H] - p[H]) / (item.z[H] + p[H]))
                if cost < 0:
                    end = offer(problem, problem.start[i], end, j, cost)
        elif track.id and track.detection < 0 and t.back_gate:
            p = track.filter.p
            reach = min(3 * sqrt(track.filter.pp[X]), t.back_reach * sqrt(p[W] * p[H]))
            for n in range(grid.touching(grown(corners(p), reach, min(reach, 3 * sqrt(track.filter.pp[Y]))))):
                j = grid.found[n]
                item = &grid.items[j]
                if item.track >= 0 or item.strength < t.high_score or item.label != track.label[0] or claim(grid, j, t) < t.high_score:
                    continue
                cost = 0
                for k in range(4):
                    cost += (item.z[k] - p[k]) ** 2 / (track.filter.pp[k] + item.variance[k])
                if cost > t.gate_pos:
                    continue
                cost = cost / t.back_gate + t.back_size * fabs(item.z[H] - p[H]) / (item.z[H] + p[H]) - 1
                if item.to_unit and track.has_look:
                    cost -= t.back_look * (looks.likeness(i, track, item) - t.look_mid)
                if cost < 0:
                    end = offer(problem, problem.start[i], end, j, cost)
        problem.start[i + 1] = end
    if not end:
        return
    problem.solve(count, grid.count, 0)
    for i in range(count):
        j = problem.column_of[i]
        if j >= 0:
            tracks[i].detection = j
            grid.items[j].track = i
            for n in range(2 * (tracks[i].hits == 1)):
                reach = (grid.items[j].z[n] - tracks[i].filter.p[n]) ** 2 * 10
                tracks[i].filter.pp[n] += reach
                tracks[i].filter.pv[n] += reach / max(tracks[i].unseen, 1e-3)
                tracks[i].filter.vv[n] += reach / max(tracks[i].unseen, 1e-3) ** 2


cdef bint follow_neighbours(Track* tracks, int count, DetectionGrid grid, const Tuning* t) noexcept nogil:
    cdef int i, n, j, k
    cdef Track* track
    cdef Detection* item
    cdef double* p
    cdef double reach, weight, total, sx, sy, spread
    cdef bint moved = False
    cdef double all_x = 0, all_y = 0, all_h = 0, all_weight = 0
    for j in range(grid.count):
        item = &grid.items[j]
        item.trust = 0
        item.residual[X] = item.residual[Y] = 0
        if item.track >= 0 and item.strength >= t.high_score:
            track = &tracks[item.track]
            if not track.misses and track.hits > 2:
                item.trust = 1
                for k in range(2):
                    item.residual[k] = item.z[k] - track.filter.p[k]
                all_x += item.residual[X]
                all_y += item.residual[Y]
                all_h += item.z[H]
                all_weight += 1
    for i in range(count):
        track = &tracks[i]
        p = track.filter.p
        if track.detection >= 0 and grid.items[track.detection].trust and t.shared:
            item = &grid.items[track.detection]
            weight = min(p[H] * all_weight / all_h, 1.0) ** 2 * t.shared / (all_weight - 1 + t.neighbour_prior)
            track.shift[X], track.shift[Y] = weight * (all_x - item.residual[X]), weight * (all_y - item.residual[Y])
            moved |= fabs(track.shift[X]) > t.unsure * p[W] or fabs(track.shift[Y]) > t.unsure * p[H]
            continue
        reach = t.neighbour_reach * sqrt(p[W] * p[H])
        total, sx, sy = t.neighbour_prior, 0, 0
        for n in range(grid.touching(grown(corners(p), reach, reach))):
            item = &grid.items[grid.found[n]]
            if item.track != i:
                weight = item.trust * min(p[H] / item.z[H], 1.0) ** 2
                total += weight
                sx += weight * item.residual[X]
                sy += weight * item.residual[Y]
        track.shift[X], track.shift[Y] = sx / total, sy / total
        moved |= fabs(track.shift[X]) > t.unsure * p[W] or fabs(track.shift[Y]) > t.unsure * p[H]
    return moved

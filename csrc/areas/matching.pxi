# Matching one camera's boxes with objects, one to one, so that one camera's two objects are always two.

cdef enum:
    MOST_PAIRS = 16  # for each object

cdef double CARRIED_NOISE = 4  # how many times the variance of a detected box one has that flow has carried
cdef double STEADY = 0.3       # the overlap of a box with the last of its track, from which the track is hardly in doubt


cdef inline double link_bonus(const Sighting* seen, const Tuning* t) noexcept nogil:
    """What it is worth that a box continues a camera's track. That tracker errs where boxes overlap, or leap."""
    return (t.link_bonus + t.lone_link_bonus * square(1 - seen.cover)) * seen.steadiness


cdef inline double weakness(const Object* one, const Tuning* t) noexcept nogil:
    """The cost of giving a box to an object that may not be there."""
    return t.doubt_cost * (1 - one.evidence / t.most_evidence) if one.stage == CONFIRMED else 0


cdef inline bint has_left(const Object* one) noexcept nogil:
    """It has gone out of every view, and the next to come in must not be taken for it."""
    return not one.watchers and not one.is_in_view


@cython.final
cdef class Pairs:
    """An assignment that is listed row by row. Each row keeps its cheapest pairs."""

    cdef Assignment problem
    cdef int capacity, rows, columns, count

    cdef int begin(self, int rows, int columns) except -1:
        if max(rows, columns) >= self.capacity:
            self.capacity = 2 * max(rows, columns) + 1
            self.problem = Assignment(self.capacity, self.capacity, self.capacity * MOST_PAIRS)
        self.rows, self.columns, self.count = 0, columns, 0
        return 0

    cdef inline void add(self, int column, double cost) noexcept:
        cdef int k, slot = self.count, start = self.problem.start[self.rows]
        if not isfinite(cost):
            return
        if self.count - start < MOST_PAIRS:
            self.count += 1
        else:
            slot = start
            for k in range(start, self.count):
                slot = k if self.problem.pair_cost[k] > self.problem.pair_cost[slot] else slot
            if cost >= self.problem.pair_cost[slot]:
                return
        self.problem.pair_column[slot], self.problem.pair_cost[slot] = column, cost

    cdef inline void end_row(self) noexcept:
        self.rows += 1
        self.problem.start[self.rows] = self.count

    cdef inline void solve(self, double limit) noexcept:
        self.problem.solve(self.rows, self.columns, limit)


@cython.final
cdef class Matcher:
    cdef Pairs pairs
    cdef Storage forecasts

    def __cinit__(self):
        self.pairs, self.forecasts = Pairs(), Storage()

    cdef int match(self, AreaCamera camera, int first, int last, Object* objects, Looks looks, const Tuning* t) except -1:
        """Match a range of a camera's expectations with the boxes that no other has, and correct their filters.

        What they were matched with before is taken out first, so each is judged by the other cameras alone.
        """
        cdef int n, j, rows = last - first
        cdef Expectation* e
        cdef Fit fit
        if not rows or not camera.count:
            return 0
        self.pairs.begin(rows, camera.count)
        cdef Forecast* forecasts = <Forecast*> self.forecasts.reserve(rows * sizeof(Forecast))
        for n in range(rows):
            e = &camera.expectations[first + n]
            if e.sighting >= 0:
                correct(&objects[e.object].filter, &e.readings[1], e.lag, -1)
                correct(&objects[e.object].filter, &e.readings[0], e.lag, -1)
                camera.sightings[e.sighting].object = e.sighting = -1
        for n in range(rows):
            e = &camera.expectations[first + n]
            forecast(&forecasts[n], e, &objects[e.object].filter)
            self.list_pairs(camera, e, &forecasts[n], &objects[e.object], looks, t)
            self.pairs.end_row()
        self.pairs.solve(t.match_limit)
        for n in range(rows):
            e, j = &camera.expectations[first + n], self.pairs.problem.column_of[n]
            if j >= 0:
                fit = fit_of(&camera.sightings[j], e, &forecasts[n], camera.anchor, t)
                take_readings(e, &camera.sightings[j], &fit, 1 if camera.is_detected else CARRIED_NOISE)
                correct(&objects[e.object].filter, &e.readings[0], e.lag, 1)
                correct(&objects[e.object].filter, &e.readings[1], e.lag, 1)
                e.sighting, camera.sightings[j].object = j, e.object
        return 0

    cdef inline void list_pairs(
        self, AreaCamera camera, const Expectation* e, const Forecast* f, const Object* one, Looks looks, const Tuning* t
    ) noexcept:
        """List the boxes that an object may take, with their costs."""
        cdef int n, j
        cdef double cost, across = GATE * f.column_sigma, down = min(GATE * f.row_sigma, e.height)
        cdef const Sighting* seen
        cdef bint has_looks = len(camera.looks)
        across = min(across, 3 * e.width + 2 * f.column_sigma)
        for n in range(
            camera.grid.touching(Box(f.column - across, min(f.head, f.row) - down, f.column + across, max(f.head, f.row) + down))
        ):
            j = camera.grid.found[n]
            seen = &camera.sightings[j]
            if seen.object >= 0:
                continue
            if j != e.own and (
                has_left(one) or fabs(seen.foot.x - f.column) > across
                or not may_be_one(one.kind, one.width, seen.kind, seen.width, t)
            ):
                continue
            cost = fit_of(seen, e, f, camera.anchor, t).cost + t.weak_cost * (1 - seen.strength) + weakness(one, t)
            if j == e.own:
                cost -= link_bonus(seen, t)
                if e.is_alone and seen.steadiness >= STEADY:  # there is no better judge than this camera's tracker
                    cost = min(cost, t.match_limit - 1)
            if has_looks and cost < t.match_limit + t.most_look:
                cost -= looks.of_sighting(e.object, camera, seen, t)
            if cost < t.match_limit:
                self.pairs.add(j, cost)

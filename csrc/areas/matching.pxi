# Matching one camera's boxes with objects, one to one, so that one camera's two objects are always two.

cdef enum:
    MOST_PAIRS = 16  # for each object

cdef double CARRIED_NOISE = 4  # how many times the variance of a detected box one has that flow has carried


@cython.final
cdef class Matcher:
    cdef Assignment problem
    cdef int capacity
    cdef Storage forecasts

    def __cinit__(self):
        self.forecasts = Storage()

    cdef int match(self, AreaCamera camera, int first, int last, Object* objects, Looks looks, const Tuning* t) except -1:
        """Match a range of a camera's expectations with the boxes that no other has, and correct their filters.

        What they were matched with before is taken out first, so each is judged by the other cameras alone.
        """
        cdef int n, j, pairs = 0, rows = last - first
        cdef Expectation* e
        cdef Fit fit
        if not rows or not camera.count:
            return 0
        if max(rows, camera.count) > self.capacity:
            self.capacity = 2 * max(rows, camera.count)
            self.problem = Assignment(self.capacity, self.capacity, self.capacity * MOST_PAIRS)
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
            pairs = self.list_pairs(pairs, camera, e, &forecasts[n], &objects[e.object], looks, t)
            self.problem.start[n + 1] = pairs
        self.problem.solve(rows, camera.count, t.match_limit)
        for n in range(rows):
            e, j = &camera.expectations[first + n], self.problem.column_of[n]
            if j >= 0:
                fit = fit_of(&camera.sightings[j], e, &forecasts[n], camera.anchor, t)
                take_readings(e, &camera.sightings[j], &fit, 1 if camera.is_detected else CARRIED_NOISE)
                correct(&objects[e.object].filter, &e.readings[0], e.lag, 1)
                correct(&objects[e.object].filter, &e.readings[1], e.lag, 1)
                e.sighting, camera.sightings[j].object = j, e.object
        return 0

    cdef inline int list_pairs(
        self, int start, AreaCamera camera, const Expectation* e, const Forecast* f, const Object* one, Looks looks, const Tuning* t
    ) noexcept:
        """List the boxes that an object may take, with their costs. Returns where the list ends."""
        cdef int n, j, k, slot, end = start
        cdef double cost, across = GATE * f.column_sigma, down = min(GATE * f.row_sigma, e.height)
        cdef const Sighting* seen
        cdef int* columns = &self.problem.pair_column[0]
        cdef double* costs = &self.problem.pair_cost[0]
        cdef bint has_looks = len(camera.looks)
        cdef bint has_left = not one.watchers and not one.is_in_view  # and the next to come in must not be taken for it
        across = min(across, 3 * e.width + 2 * f.column_sigma)
        for n in range(camera.grid.touching(Box(f.column - across, min(f.head, f.row) - down, f.column + across, max(f.head, f.row) + down))):
            j = camera.grid.found[n]
            seen = &camera.sightings[j]
            if seen.object >= 0:
                continue
            if j != e.own and (has_left or fabs(seen.foot.x - f.column) > across or not may_be_one(one.kind, one.width, seen.kind, seen.width, t)):
                continue
            cost = fit_of(seen, e, f, camera.anchor, t).cost + t.weak_cost * (1 - seen.strength)
            if j == e.own:
                # A camera's tracker errs where boxes overlap. With no other camera, its word is the best there is.
                cost -= t.link_bonus + t.lone_link_bonus * square(1 - seen.cover)
                if e.is_alone:
                    cost = min(cost, t.match_limit - 1)
            if has_looks and cost < t.match_limit + t.most_look:
                cost -= looks.of_sighting(e.object, camera, seen, t)
            if not cost < t.match_limit:
                continue
            slot = end
            if end - start < MOST_PAIRS:
                end += 1
            else:
                slot = start
                for k in range(start, end):
                    slot = k if costs[k] > costs[slot] else slot
                if cost >= costs[slot]:
                    continue
            columns[slot], costs[slot] = j, cost
        return end

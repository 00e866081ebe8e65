# Exchanging whole bundles of boxes between objects.
#
# Cameras are matched one after another, so if the first confuses two neighbours, the rest agree with it. The boxes are then
# bundled rightly, and each bundle has a precise place, but it has gone to the wrong object. So bundles are matched again
# with where the objects were expected, by what all the cameras say together.

cdef double SHARED_ERRORS = 0.5  # what each camera's word counts for in their sum
cdef double OWN_BONUS = 0.5      # for an object's own bundle
cdef double SAME_TIME = 0.1      # seconds between two filters' times, within which their objects may be exchanged


cdef struct Member:  # one box of a bundle
    int camera, owner
    double bonus, stature, stature_sigma


cdef struct Bundle:  # the boxes that one object has taken
    Filter prior       # the object's filter without them
    Ellipse precision  # of the place that they give, and that place times it
    Point pull, place
    int count
    Member members[LINKS]
    bint is_led        # the object has been put at another bundle's place, by these readings
    Reading leads[2]


@cython.final
cdef class Exchange:
    cdef Storage storage
    cdef Bundle* bundles
    cdef BoxGrid grid
    cdef Pairs pairs

    def __cinit__(self):
        self.storage, self.grid, self.pairs = Storage(), BoxGrid(), Pairs()

    cdef int begin(self, const Object* objects, int count) except -1:
        """Note where the objects are expected, before any box is matched."""
        cdef int i
        self.bundles = <Bundle*> self.storage.reserve(count * sizeof(Bundle))
        for i in range(count):
            self.bundles[i].prior, self.bundles[i].is_led = objects[i].filter, False
        return 0

    cdef int lead(self, list cameras, Object* objects, int count, const Tuning* t) except -1:
        """Free each object that another bundle suits better, and put it there. Returns how many, which need matching again."""
        cdef int i, j, n, changes = 0
        cdef Bundle* own
        cdef Ellipse doubt
        cdef AreaCamera camera
        cdef Expectation* e
        self.gather(cameras, objects, count, t)
        self.pairs.begin(count, count)
        for i in range(count):
            if objects[i].stage == CONFIRMED:
                self.list_pairs(i, objects, t)
            self.pairs.end_row()
        self.pairs.solve(t.match_limit)
        for i in range(count):
            own, j = &self.bundles[i], self.pairs.problem.column_of[i]
            if j == i or (j < 0 and self.pairs.problem.row_of[i] < 0):
                continue
            objects[i].filter, own.count, changes = own.prior, -1, changes + 1
            if j >= 0:
                doubt, own.is_led = inverted(self.bundles[j].precision), True
                own.leads[0] = Reading(Point(1, 0), self.bundles[j].place.x, doubt.xx)
                own.leads[1] = Reading(Point(0, 1), self.bundles[j].place.y, doubt.yy)
                correct(&objects[i].filter, &own.leads[0], 0, 1)
                correct(&objects[i].filter, &own.leads[1], 0, 1)
        for camera in cameras:
            for n in range(camera.expected if changes else 0):
                e = &camera.expectations[n]
                if e.sighting >= 0 and self.bundles[e.object].count < 0:
                    camera.sightings[e.sighting].object = e.sighting = -1
        return changes

    cdef void release(self, Object* objects, int count) noexcept:
        """Take out what `lead` put in, now that the objects have the boxes themselves."""
        cdef int i
        for i in range(count):
            if self.bundles[i].is_led:
                correct(&objects[i].filter, &self.bundles[i].leads[1], 0, -1)
                correct(&objects[i].filter, &self.bundles[i].leads[0], 0, -1)

    cdef int gather(self, list cameras, const Object* objects, int count, const Tuning* t) except -1:
        cdef int i, n, k
        cdef Bundle* own
        cdef AreaCamera camera
        cdef const Expectation* e
        cdef const Sighting* seen
        cdef const Reading* reading
        cdef double value
        for i in range(count):
            self.bundles[i].precision, self.bundles[i].pull, self.bundles[i].count = circle(TINY), Point(0, 0), 0
        for camera in cameras:
            for n in range(camera.expected):
                e = &camera.expectations[n]
                own = &self.bundles[e.object]
                if e.sighting < 0 or own.count == LINKS:
                    continue
                seen = &camera.sightings[e.sighting]
                for k in range(2):
                    reading = &e.readings[k]
                    own.precision = stretched(own.precision, reading.slope, 1 / reading.variance)
                    value = reading.value - e.lag * dot(reading.slope, velocity_of(&objects[e.object].filter))
                    own.pull = moved(own.pull, reading.slope, value / reading.variance)
                own.members[own.count] = Member(
                    camera.index, seen.owner, link_bonus(seen, t),
                    0 if seen.cuts else stature_of(seen, e, &objects[e.object], camera.anchor), t.head_noise * camera.noise[1],
                )
                own.count += 1
        self.grid.reserve(count)
        for i in range(count):
            own = &self.bundles[i]
            own.place = times(inverted(own.precision), own.pull) if own.count else objects[i].origin
            self.grid.boxes[i] = box_around(own.place, circle(square(objects[i].width)), 0.5 * (own.count > 0))
        return self.grid.sort(count)

    cdef inline void list_pairs(self, int i, Object* objects, const Tuning* t) noexcept:
        cdef Object* one = &objects[i]
        cdef const Filter* prior = &self.bundles[i].prior
        cdef const Bundle* bundle
        cdef const Member* member
        cdef const Link* link
        cdef Ellipse doubt
        cdef int n, j, k
        cdef double cost
        if has_left(one) or (self.bundles[i].count == 1 and one.watchers <= 1):  # one camera's matching has settled it
            self.pairs.add(i, 0)
            return
        for n in range(self.grid.touching(box_around(place_of(prior, 0), place_doubt(prior, 0), 2 * OUTLIER))):
            j = self.grid.found[n]
            bundle = &self.bundles[j]
            if not bundle.count or not may_be_one(one.kind, one.width, objects[j].kind, objects[j].width, t):
                continue
            if j != i and ((bundle.count == 1 and objects[j].watchers <= 1) or fabs(one.time - objects[j].time) > SAME_TIME):
                continue
            doubt = summed(place_doubt(prior, 0), inverted(bundle.precision))
            cost = error_cost(sqrt(squared_sigmas(minus(bundle.place, place_of(prior, 0)), doubt)))
            cost += log(determinant(doubt) / square(square(one.width))) / 2 + weakness(one, t)
            for k in range(bundle.count):
                member = &bundle.members[k]
                link = find_link(one, member.camera)
                cost -= SHARED_ERRORS * member.bonus * (member.owner == i)
                if member.stature and link and link.stature:
                    cost += SHARED_ERRORS / 2 * (
                        min(error_cost((member.stature / link.stature - 1) / member.stature_sigma), WORST_HEAD / 2) - UNKNOWN
                    )
            self.pairs.add(j, cost - OWN_BONUS * (j == i))

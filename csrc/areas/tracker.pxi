# Gathering cameras' frames into moments, and the order of one moment's work.

cdef double LONGEST_STUDY = 0.5  # the most seconds that one moment stands for, when cameras are compared


@cython.final
cdef class AreaCore(Population):
    cdef Storage storage, spare
    cdef int first_free
    cdef double first_acceleration, studied_at, first_stamp
    cdef double batch_turn, batch_period  # the first turn of the waiting frames, and the least of their cameras' periods
    cdef list cameras, waiting
    cdef readonly Agreement agreement
    cdef Matcher matcher
    cdef Exchange exchange

    def __cinit__(self, Tuning tuning, int64_t first_id):
        self.tuning, self.next_id, self.first_acceleration = tuning, first_id, tuning.acceleration
        self.storage, self.spare, self.matcher, self.looks, self.grid = Storage(), Storage(), Matcher(), Looks(), BoxGrid()
        self.objects = <Object*> self.storage.reserve(0)
        self.exchange, self.cameras, self.waiting = Exchange(), [], []
        self.time = self.studied_at = self.first_stamp = -INFINITY

    def set_cameras(self, list cameras):
        """Objects keep their links with the cameras that stay. The agreement starts afresh."""
        cdef int i, k, kept
        cdef Object* one
        cdef AreaCamera camera
        for camera in self.cameras:
            camera.index = -1
        for k, camera in enumerate(cameras):
            camera.index = k
        for i in range(self.count):
            one, kept = &self.objects[i], 0
            for k in range(one.link_count):
                one.links[kept] = one.links[k]
                one.links[kept].camera = (<AreaCamera> self.cameras[one.links[k].camera]).index
                kept += one.links[kept].camera >= 0
            one.link_count = kept
        self.cameras, self.agreement = list(cameras), Agreement(len(cameras))
        self.waiting = [camera for camera in self.waiting if camera.index >= 0]

    @property
    def has_frames(self):
        return len(self.waiting) > 0

    def is_of_next_moment(self, AreaCamera camera not None, double turn):
        """Whether a frame cannot join those that are waiting. Its `turn` is its stamp, less its delay in whole frames."""
        cdef double period = min(self.batch_period, camera.period or INFINITY)
        return len(self.waiting) > 0 and (camera.is_waiting or turn - self.batch_turn > 0.9 * period)

    def add(self, AreaCamera camera not None, view, double stamp, double turn, const int[:, ::1] classes not None):
        """Take a frame into the next moment. Returns whether every camera that is running has one there."""
        cdef AreaCamera other
        cdef int place = len(self.waiting)
        if camera.is_waiting or camera.index < 0:
            raise ValueError("the camera has a frame waiting, or is not one of the area's")
        camera.load(view, stamp, classes, &self.tuning)
        self.looks.prepare(camera)
        if not self.waiting:
            self.batch_turn, self.batch_period = turn, INFINITY
        if self.first_stamp == -INFINITY:
            self.first_stamp = stamp
        self.batch_period = min(self.batch_period, camera.period or INFINITY)
        # Older frames are matched first, since less has changed by their time.
        while place and (<AreaCamera> self.waiting[place - 1]).time > camera.time + SAME_TIME:
            place -= 1
        self.waiting.insert(place, camera)
        for other in self.cameras:
            if not other.is_waiting and stamp - max(other.time + other.lag, self.first_stamp) < other.patience(&self.tuning):
                return False
        return True

    def complete(self):
        """Work the waiting frames in, and return the moment's fields."""
        cdef AreaCamera camera
        self.step(True)
        fields = self.fields(len(self.cameras))
        for camera in self.waiting:
            camera.is_waiting, camera.looks = False, []
        self.waiting = []
        return fields

    def preview(self):
        """The same, with nothing changed. It gives no ID out, since more frames may give that to another object."""
        cdef int count = self.count
        cdef double time = self.time, clock = self.clock
        memcpy(self.spare.reserve(count * sizeof(Object)), self.objects, count * sizeof(Object))
        try:
            self.step(False)
            return self.fields(len(self.cameras))
        finally:
            memcpy(self.objects, self.spare.data, count * sizeof(Object))
            self.count, self.time, self.clock = count, time, clock

    cdef step(self, bint is_final):
        cdef const Tuning* t = &self.tuning
        cdef AreaCamera camera
        cdef double before = self.clock, time = self.time
        cdef int room = self.count, n
        self.is_final, self.ended, self.births, self.first_free = is_final, [], {}, 0
        if not self.waiting:
            return
        for camera in self.waiting:
            self.time, room = max(self.time, min(camera.time, camera.stamp)), room + camera.count
        self.clock += self.time - time if isfinite(time) else 0
        for camera in self.waiting:
            self.clock = max(self.clock, camera.clock + min(camera.gap, t.silent_seconds))
        self.objects = <Object*> self.storage.reserve(room * sizeof(Object))
        self.looks.reserve(room)
        self.advance()
        self.follow_tracks()
        for camera in self.waiting:
            camera.expected = 0
            self.expect_all(camera, CONFIRMED)
        self.exchange.begin(self.objects, self.count)
        self.match_confirmed()
        if len(self.waiting) > 1:
            self.match_confirmed()
            if self.exchange.lead(self.waiting, self.objects, self.count, t):
                self.match_confirmed()
                self.exchange.release(self.objects, self.count)
        if is_final:
            self.learn_acceleration(self.clock - before)
        for camera in self.waiting:
            n = camera.expected
            self.expect_all(camera, TENTATIVE)
            self.matcher.match(camera, n, camera.expected, self.objects, self.looks, t)
            self.add_objects(camera)
        if is_final and self.clock - self.studied_at >= STUDY_SECONDS:
            detected = [camera for camera in self.waiting if camera.is_detected]
            self.agreement.study(detected, self.objects, self.count, min(self.clock - self.studied_at, LONGEST_STUDY), t)
            self.studied_at = self.clock
        for camera in self.waiting:
            self.keep_matches(camera)
        self.review(len(self.waiting) == len(self.cameras))
        self.join_twins(min(self.clock - before, t.twin_seconds))
        self.confirm(len(self.cameras) == 1)
        while self.count and self.objects[self.count - 1].stage == FREE:
            self.count -= 1
        if is_final:
            for camera in self.waiting:
                camera.lag, camera.clock = self.time - camera.time, self.clock

    cdef void learn_acceleration(self, double seconds) noexcept:
        cdef Tuning* t = &self.tuning
        cdef double rate = 2 * t.learning_rate * min(seconds / t.independent_seconds, 1.0)
        t.acceleration *= 1 + rate * excess_surprise(self.objects, self.exchange.bundles, self.count)
        t.acceleration = clamp(
            t.acceleration, LEAST_ACCELERATION * self.first_acceleration, MOST_ACCELERATION * self.first_acceleration
        )

    cdef match_confirmed(self):
        cdef AreaCamera camera
        for camera in self.waiting:
            self.matcher.match(camera, 0, camera.expected, self.objects, self.looks, &self.tuning)

    cdef inline double lag_of(self, AreaCamera camera) noexcept:
        return self.time - camera.time if camera.is_waiting else camera.lag

    cdef inline bint is_running(self, AreaCamera camera) noexcept:
        return self.time - self.lag_of(camera) - camera.time <= camera.patience(&self.tuning)

    cdef void advance(self) noexcept:
        """Bring each filter to the time of the promptest camera that has its object."""
        cdef int i, k
        cdef Object* one
        cdef double lag, seconds
        for i in range(self.count):
            one, lag = &self.objects[i], INFINITY
            if not is_followed(one):
                continue
            for k in range(one.link_count):
                if one.links[k].is_current:
                    lag = min(lag, self.lag_of(<AreaCamera> self.cameras[one.links[k].camera]))
            one.lag = lag if lag < INFINITY else one.lag
            seconds = self.time - one.lag - one.time
            if seconds > self.tuning.lost_seconds:  # every camera was silent
                one.watchers = 0
                self.lose(i)
            elif seconds > 0:
                predict(&one.filter, seconds, process_noise(one, &self.tuning), self.tuning.velocity_seconds)
                one.time += seconds

    cdef follow_tracks(self):
        """Find each link's track in its camera's frame."""
        cdef int i, k
        cdef Link* link
        cdef Sighting* seen
        cdef AreaCamera camera
        for camera in self.waiting:
            for i in range(camera.count):
                camera.sightings[i].owner = camera.sightings[i].object = -1
        for i in range(self.count):
            for k in range(self.objects[i].link_count):
                link = &self.objects[i].links[k]
                camera, link.sighting = <AreaCamera> self.cameras[link.camera], -1
                # After a silence its tracker may start again, and give the same IDs to others.
                if not self.is_running(camera) or (camera.is_waiting and camera.gap > self.tuning.lost_seconds):
                    link.track, link.is_current, link.is_listed = -1, False, False
                if not camera.is_waiting or link.track < 0:
                    continue
                track = link.track
                shown = camera.tracks.get(track)
                link.is_listed = shown is not None
                if link.is_listed:
                    link.sighting = shown
                elif not camera.is_trusted or (camera.ended is not None and track in camera.ended):
                    link.track = -1
                if link.sighting >= 0:
                    seen = &camera.sightings[link.sighting]
                    seen.owner, seen.steadiness = i, overlap(link.box, seen.box)

    cdef int expect_all(self, AreaCamera camera, Stage stage) except -1:
        cdef int i
        cdef Expectation* e
        cdef Py_ssize_t room = camera.expected + self.count + camera.count
        camera.expectations = <Expectation*> camera.expectation_storage.reserve(room * sizeof(Expectation))
        for i in range(self.count if camera.is_trusted else 0):
            e = &camera.expectations[camera.expected]
            if self.objects[i].stage == stage and expect(e, &self.objects[i], camera, &self.tuning):
                e.object = i
                camera.expected += 1
        return 0

    cdef void add_objects(self, AreaCamera camera) noexcept:
        """Start a tentative object from each box that is left, if it is tracked or strong."""
        cdef const Tuning* t = &self.tuning
        cdef int j
        cdef Sighting* seen
        cdef Object* one
        cdef Expectation* e
        for j in range(camera.count if self.is_final else 0):
            seen = &camera.sightings[j]
            if seen.object >= 0 or (seen.track < 0 and seen.strength * (1 - seen.cover / 2) < t.birth_share):
                continue
            while self.first_free < self.count and self.objects[self.first_free].stage != FREE:
                self.first_free += 1
            self.count = max(self.count, self.first_free + 1)
            one, e = &self.objects[self.first_free], &camera.expectations[camera.expected]
            memset(one, 0, sizeof(Object))
            one.origin = minus(middle_of(seen, depth_of(seen.width, seen.height, camera.anchor, t)), camera.offset)
            start_filter(&one.filter, one.origin, sighting_doubt(seen, camera, t), t.first_speed * seen.width)
            one.time = one.first_time = camera.time
            one.lag, one.born, one.seen, one.twin = self.time - camera.time, self.clock, self.clock, -1
            one.width, one.height, one.kind, one.watchers, one.is_in_view = seen.width, seen.height, seen.kind, 1, True
            one.strength = seen.strength
            if expect(e, one, camera, t):
                one.stage, seen.object, e.object, e.sighting = TENTATIVE, self.first_free, self.first_free, j
                e.is_whole, e.is_alone = not seen.cuts, True
                camera.expected += 1

    cdef void keep_matches(self, AreaCamera camera) noexcept:
        """Bring links, sizes, classes and evidence up to date with one camera's frame."""
        cdef const Tuning* t = &self.tuning
        cdef int i, n
        cdef Link* link
        cdef Object* one
        cdef const Sighting* seen
        cdef const Expectation* e
        for i in range(self.count):
            link = find_link(&self.objects[i], camera.index)
            if not link:
                continue
            if camera.is_detected or link.track >= 0 or not camera.is_trusted:
                link.is_current = False
            if link.sighting >= 0 and camera.sightings[link.sighting].object not in (i, -1):
                link.track, link.is_listed = -1, False
                one = &self.objects[camera.sightings[link.sighting].object]
                if self.objects[i].id and one.stage == TENTATIVE:
                    one.heir_to = self.objects[i].id
        for n in range(camera.expected):
            e = &camera.expectations[n]
            one = &self.objects[e.object]
            one.evidence += vote_of(camera, e, one, self.is_final, t)
            if camera.region_at(e.foot):
                one.viewed = self.clock
            if e.sighting < 0:
                continue
            seen, link = &camera.sightings[e.sighting], make_link(one, camera.index)
            if seen.track >= 0:
                link.has_look = link.has_look and link.track == seen.track
                link.track, link.is_listed, one.was_tracked = seen.track, True, True
            learn_size(one, link, e, seen, camera, t)
            learn_class(one, seen.kind)
            one.strength += (seen.strength - one.strength) * camera.weight / 4
            link.box = seen.box
            link.is_plain = seen.track >= 0 and seen.cover < CLEAR and (e.is_whole or e.is_alone)
            link.time, link.is_current, link.precision = camera.time, True, inverted(sighting_doubt(seen, camera, t))
            if not self.is_final:
                continue
            if camera.looks:
                self.looks.remember(e.object, link, camera, e.sighting)
            if not seen.cuts and not e.is_alone and one.stage == CONFIRMED:
                learn_noise(camera, e, t)

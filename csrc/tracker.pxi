# The tracker's state, and the order of one frame's work. edge_mot.Tracker is its public face.

cdef int CROWD = 256  # moving fewer tracks takes less time than handing the GIL over and back


@cython.final
cdef class Core:
    cdef Tuning tuning
    cdef Scene scene
    cdef Scores scores
    cdef Bodies bodies
    cdef Track[::1] tracks
    cdef object storage
    cdef DetectionGrid grid
    cdef Assignment problem
    cdef Looks looks
    cdef readonly int count
    cdef readonly int64_t dropped_rows
    cdef int64_t last_id, last_serial
    cdef double period, since_detector
    cdef double interval  # between the detector's last two runs
    cdef bint started
    cdef bint busy  # the kernels and NumPy's allocations release the GIL, and no other thread may come in

    def __cinit__(self, Tuning tuning, double period, int64_t last_id):
        self.tuning, self.period, self.last_id = tuning, period, last_id
        self.interval = INFINITY
        self.looks = Looks()
        start_scene(&self.scene, &self.tuning)
        self.reserve(0)

    cdef check_free(self):
        if self.busy:
            raise RuntimeError("one tracker was called from two threads at once")

    cdef enter(self):
        self.check_free()
        self.busy = True

    cdef reserve(self, int count):
        if self.storage is not None and count < self.tracks.shape[0]:
            return
        cdef int capacity = max(2 * count, 64)
        cdef cnp.ndarray storage = np.zeros(capacity * sizeof(Track), np.uint8)
        if self.count:
            memcpy(cnp.PyArray_DATA(storage), &self.tracks[0], self.count * sizeof(Track))
        self.grid = DetectionGrid(capacity)
        self.problem = Assignment(capacity, capacity, capacity * MOST_PAIRS)
        self.looks.reserve(capacity)
        self.tracks = <Track[:capacity]> <Track*> cnp.PyArray_DATA(storage)
        self.storage = storage

    def copy_from(self, Core other not None):
        """Take the state of another core that has the same tuning."""
        self.enter()
        try:
            other.enter()
            try:
                self.reserve(other.count)
                self.looks.copy_from(other.looks, other.count)
            finally:
                other.busy = False
        finally:
            self.busy = False
        memcpy(&self.tracks[0], &other.tracks[0], other.count * sizeof(Track))
        self.count, self.scene, self.bodies, self.started = other.count, other.scene, other.bodies, other.started
        self.last_id, self.last_serial, self.dropped_rows = other.last_id, other.last_serial, other.dropped_rows
        self.scores, self.since_detector, self.interval = other.scores, other.since_detector, other.interval

    def set_frame_size(self, double width, double height):
        memset(&self.bodies, 0, sizeof(Bodies))
        give_edges(&self.scene.edges, width, height, &self.tuning)

    def check_looks(self, looks, int rows):
        """Raise what `detect` would, with nothing changed."""
        self.looks.check(looks, rows)

    def advance(self, double dt, camera_motion=None, const double[:, ::1] flow=None):
        """Move on by `dt` seconds. A row of `flow` is a serial, then `predict_with_flow`'s eight values.

        Rows are in order of serial, and one with NaN is ignored.
        """
        cdef const double* camera = NULL
        cdef cnp.ndarray motion
        if camera_motion is not None:
            motion = checked_motion(camera_motion)
            camera = <double*> cnp.PyArray_DATA(motion)
        cdef int flows = 0 if flow is None else flow.shape[0]
        if flows and flow.shape[1] != 9:
            raise ValueError("flow must have 9 columns")
        cdef const double* first = &flow[0, 0] if flows else NULL
        self.enter()
        if self.count < CROWD:
            self.move(dt, camera, first, flows)
        else:
            with nogil:
                self.move(dt, camera, first, flows)
        self.busy = False

    def locate(self, const double[:, ::1] rows not None):
        """Take measured centres, in rows of serial, x, y, variance and presence, in order of serial."""
        if rows.shape[1] != 5:
            raise ValueError("rows must have 5 columns")
        cdef int i = 0, n, k
        cdef double share
        cdef Track* track
        self.check_free()
        for n in range(rows.shape[0]):
            while i < self.count and self.tracks[i].serial < rows[n, 0]:
                i += 1
            track = &self.tracks[i]
            if i < self.count and track.serial == rows[n, 0] and isfinite(rows[n, 1] + rows[n, 2] + rows[n, 4]):
                for k in range(2):  # as with flow, a wrong peak must not bend the velocity
                    share = track.filter.pp[k] / (track.filter.pp[k] + rows[n, 3] + TINY)
                    track.drift[k] += share * (rows[n, 1 + k] - track.filter.p[k] - track.lead[k] - track.drift[k])
                track.presence = rows[n, 4]

    def detect(self, detections, looks=None):
        """Take this frame's N×5 or N×6 detections, and an N×D array or None for each kind of appearance."""
        cdef cnp.ndarray rows = as_doubles(detections)
        if rows.ndim != 2 or not 5 <= rows.shape[1] <= 6:
            raise ValueError("rows must have 5 or 6 columns")
        cdef int count = rows.shape[0], columns = rows.shape[1]
        cdef const double* first = <double*> cnp.PyArray_DATA(rows)
        self.enter()
        try:
            self.reserve(self.count + count)
            self.looks.given = 0
            if looks is not None:
                self.looks.load(looks, count, &self.tuning)
            with nogil:
                self.dropped_rows += self.grid.load(
                    first, count, columns, &self.tuning, &self.scene, &self.scores, &self.bodies
                )
                self.associate()
        finally:
            self.busy = False

    cdef void move(self, double dt, const double* camera, const double* flow, int flows) noexcept nogil:
        cdef const Tuning* t = &self.tuning
        cdef Transition step
        cdef Track* track
        cdef const double* measured
        cdef int i, kept = 0
        cdef double stretch, calm = clamp(calmness(&self.scene, t), 1, t.life_stretch)
        cdef double patience = min(t.missed_runs * max(self.period, self.interval), max(t.longest_wait, self.period))
        cdef Warp motion
        if camera:
            make_warp(&motion, camera)
        scene_transition(&self.scene, t, dt, &step)
        self.since_detector += dt
        self.scene.frames += dt > 0
        for i in range(self.count):
            track = &self.tracks[i]
            track.age += dt
            track.unseen += dt
            track.unmeasured += dt
            stretch = calm * (1 + t.life_stretch * self.looks.trust(track)) if track.lost and track.looks else calm
            if has_expired(track, t, &self.scene, stretch, patience) or is_twin(track, t):
                self.looks.keep_ended(i, track)
                continue
            while flows and flow[0] < track.serial:
                flow, flows = flow + 9, flows - 1
            measured = flow + 1 if flows and flow[0] == track.serial and isfinite(flow[1]) else NULL
            carry(track, &step, measured, &motion if camera else NULL, t, &self.scene)
            if not is_sound(track.box) or has_left(track, &self.scene, t):
                self.looks.keep_ended(i, track)
                continue
            if kept != i:
                self.tracks[kept] = track[0]
                if track.looks:
                    self.looks.move(i, kept)
            kept += 1
        self.count = kept

    cdef void associate(self) noexcept nogil:
        cdef const Tuning* t = &self.tuning
        cdef Track* tracks = &self.tracks[0]
        cdef int i
        cdef double bar
        for i in range(0 if self.scene.edges.given else self.count):
            if tracks[i].hits == 1:  # an edge is found only on the second box that it cuts
                find_cuts(&self.scene, tracks[i].box, tracks[i].cut)
        match(tracks, self.count, self.grid, self.problem, self.looks, t)
        if t.neighbour_reach and follow_neighbours(tracks, self.count, self.grid, t):
            match(tracks, self.count, self.grid, self.problem, self.looks, t)
        match_leftovers(tracks, self.count, self.grid, self.problem, self.looks, t)
        if self.looks.given:
            self.looks.calibrate(tracks, self.count, self.grid, t)
        for i in range(self.count):
            if tracks[i].detection < 0:
                if not self.since_detector:  # a clock that is stuck must not keep tracks for ever
                    tracks[i].unseen += self.period
                    tracks[i].unmeasured += self.period
                if tracks[i].confirmed and not tracks[i].lost:
                    mark_twins(&tracks[i], self.grid)
                bar = confident_score(usual_score(&self.scores, tracks[i].label[0], t), t)
                miss(&tracks[i], self.grid, bar, t, &self.scene)
        for i in range(self.count):
            if tracks[i].detection >= 0:
                self.continue_track(i, tracks[i].detection)
        self.add_tracks()
        learn_scene(&self.scene, t, self.since_detector)
        age_scores(&self.scores, self.since_detector, t)
        if self.started:
            self.interval = self.since_detector
        self.since_detector = self.scene.frames = 0
        self.started = True

    cdef inline void continue_track(self, int i, int j) noexcept nogil:
        cdef const Tuning* t = &self.tuning
        cdef Track* track = &self.tracks[i]
        cdef Detection* item = &self.grid.items[j]
        if self.looks.given and item.strength >= item.bar:
            self.looks.remember(i, track, item.row, square(1 - self.grid.cover(self.grid.box(j), j, t)), t)
        cdef bint missed = track.lost, had_moved = track.moved
        cdef double fit = hit(track, self.grid, j, t, &self.scene)
        note_company(&self.tracks[0], i, self.grid, j, self.since_detector, &self.scene, t)
        if not track.confirmed:
            weigh(track, item, claim(&self.tracks[0], self.grid, j, t), fit, &self.scores, t)
        elif self.grid.mixed:
            note_twin(&self.tracks[0], i, claim(&self.tracks[0], self.grid, j, t), self.since_detector, t)
        if track.id:
            doubt(track, item, missed, self.since_detector, t)
            self.scene.lone_passers += track.moved > had_moved
        if track.confirmed and track.moved and not is_at_rest(track, t):
            learn_score(&self.scores, item, t)
        self.report(track, item)

    cdef inline void add_tracks(self) noexcept nogil:
        """Start tracks from the detections that are left, each after any stronger one that it touches."""
        cdef int j, n, first, other
        cdef Detection* items = &self.grid.items[0]
        cdef double least = starting_score(&self.tuning)
        for j in range(self.grid.count):
            while items[j].track == -1 and items[j].strength >= least:
                first = j
                for n in range(self.grid.touching(self.grid.box(j))):
                    other = self.grid.found[n]
                    if items[other].track == -1 and items[other].strength > items[first].strength:
                        first = other
                self.add_track(first, least)

    cdef inline void add_track(self, int j, double least) noexcept nogil:
        cdef const Tuning* t = &self.tuning
        cdef Track* track = &self.tracks[self.count]
        cdef Detection* item = &self.grid.items[j]
        cdef Claim own = claim(&self.tracks[0], self.grid, j, t)
        item.track = REFUSED
        if own.twin > t.same_object:
            if own.owner >= 0:
                cast_vote(&self.tracks[own.owner], item.label, item.strength)
            return
        # No object can have a history on the first frame, so a sure score is enough.
        cdef bint sure = not self.started and item.strength >= (t.sure_score if t.high_score < 0 else least)
        if own.score < least and not sure:
            return
        start_track(track, item, t, &self.scene)
        self.last_serial += 1
        track.serial = self.last_serial
        self.looks.remember(self.count, track, item.row, 1, t)
        weigh(track, item, own, 0, &self.scores, t)
        if sure:
            track.evidence = INFINITY
        self.report(track, item)
        item.track = self.count
        self.count += 1

    cdef inline void report(self, Track* track, const Detection* item) noexcept nogil:
        """Show a detected track, once there is enough evidence for it."""
        if not track.confirmed and is_proven(track, &self.tuning):
            track.confirmed, track.doubted, track.evidence = True, 0, 0
            if not track.id:
                self.last_id += 1
                track.id = self.last_id
        track.shown = track.confirmed
        track.detection = item.row

    cdef inline bint is_shown(self, const Track* track) noexcept nogil:
        return track.shown and (not track.lost or is_credible(track, &self.tuning, &self.scene))

    def shown(self):
        """New arrays of IDs, boxes, scores, classes, detection rows and hidden flags."""
        cdef int i, n = 0
        cdef Track* track
        self.check_free()
        for i in range(self.count):
            n += self.is_shown(&self.tracks[i])
        ids, boxes = new_array(n, 0, cnp.NPY_INT64), new_array(n, 4, cnp.NPY_FLOAT64)
        scores, classes = new_array(n, 0, cnp.NPY_FLOAT64), new_array(n, 0, cnp.NPY_INT64)
        rows, hidden = new_array(n, 0, cnp.NPY_INT64), new_array(n, 0, cnp.NPY_BOOL)
        n = 0
        for i in range(self.count):
            track = &self.tracks[i]
            if self.is_shown(track):
                (<int64_t*> cnp.PyArray_DATA(ids))[n] = track.id
                (<Box*> cnp.PyArray_DATA(boxes))[n] = track.box
                (<double*> cnp.PyArray_DATA(scores))[n] = track.score
                (<int64_t*> cnp.PyArray_DATA(classes))[n] = track.label[0]
                (<int64_t*> cnp.PyArray_DATA(rows))[n] = track.detection
                (<cnp.npy_bool*> cnp.PyArray_DATA(hidden))[n] = track.lost
                n += 1
        return ids, boxes, scores, classes, rows, hidden

    def velocities(self):
        """Those of the shown tracks' centres, in pixels a second."""
        self.check_free()
        result = new_array(self.count, 2, cnp.NPY_FLOAT64)
        cdef double[:, ::1] out = result
        cdef int i, n = 0
        for i in range(self.count):
            if self.is_shown(&self.tracks[i]):
                out[n, 0], out[n, 1] = self.tracks[i].filter.v[X], self.tracks[i].filter.v[Y]
                n += 1
        return result[:n]

    def births(self, ids):
        """For those of some IDs that were detected before this frame: their ages, and their first boxes."""
        self.check_free()
        cdef int i
        cdef Track* track
        found = {}
        for i in range(self.count):
            track = &self.tracks[i]
            if track.id and track.age > 0 and track.id in ids:
                found[track.id] = track.age, (track.born.x1, track.born.y1, track.born.x2, track.born.y2)
        return found

    def likenesses(self, ids):
        """For those of some IDs that have looks: how like them are the tracks that are lost or have ended."""
        self.check_free()
        cdef int i
        found = {}
        for i in range(self.count):
            if self.tracks[i].looks and self.tracks[i].id and self.tracks[i].id in ids:
                found[self.tracks[i].id] = self.looks.likenesses(&self.tracks[0], self.count, i)
        return found

    def living_ids(self):
        self.check_free()
        cdef int i
        return {self.tracks[i].id for i in range(self.count) if self.tracks[i].id}

    def followed(self):
        """The tracks that pixels can help, in rows of serial, x1, y1, x2, y2, and velocity x and y."""
        self.check_free()
        result = new_array(self.count, 7, cnp.NPY_FLOAT64)
        cdef double[:, ::1] out = result
        cdef int i, n = 0
        cdef Track* track
        for i in range(self.count):
            track = &self.tracks[i]
            if not track.lost:
                out[n, 0] = track.serial
                out[n, 5], out[n, 6] = track.filter.v[X], track.filter.v[Y]
                (<Box*> &out[n, 1])[0] = track.box
                n += 1
        return result[:n]

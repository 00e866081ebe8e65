# The tracker's state, and the order of one frame's work. edge_mot.Tracker is its public face.

cdef double LONGEST_INTERVAL = 6


@cython.final
cdef class Core:
    cdef Tuning tuning
    cdef Scene scene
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
    cdef double interval  # between the detector's runs, lately
    cdef bint started
    cdef bint busy  # the kernels and NumPy's allocations release the GIL, and no other thread may come in

    def __cinit__(self, Tuning tuning, double period, int64_t last_id):
        self.tuning, self.period, self.last_id = tuning, period, last_id
        self.interval = LONGEST_INTERVAL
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
        self.since_detector, self.interval = other.since_detector, other.interval

    def set_frame_size(self, double width, double height):
        if (width, height) != (self.scene.width, self.scene.height):
            memset(&self.bodies, 0, sizeof(Bodies))
        self.scene.width, self.scene.height = width, height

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
                    share = track.filter.pp[k] / (track.filter.pp[k] + rows[n, 3] + 1e-12)
                    track.sway[k] += share * (rows[n, 1 + k] - track.filter.p[k] - track.lead[k] - track.sway[k])
                track.presence = rows[n, 4]

    def detect(self, const double[:, ::1] rows not None, looks=None):
        """Take this frame's N×5 or N×6 detections, and an N×D array or None for each kind of appearance."""
        if rows.shape[0] and rows.shape[1] < 5:
            raise ValueError("rows must have 5 or 6 columns")
        self.enter()
        try:
            self.reserve(self.count + rows.shape[0])
            self.looks.given = 0
            if looks is not None:
                self.looks.load(looks, rows.shape[0])
            with nogil:
                self.dropped_rows += self.grid.load(rows, &self.tuning, &self.scene, &self.bodies)
                self.associate()
        finally:
            self.busy = False

    cdef void move(self, double dt, const double* camera, const double* flow, int flows) noexcept nogil:
        cdef const Tuning* t = &self.tuning
        cdef Transition step
        cdef Track* track
        cdef const double* measured
        cdef int i, kept = 0
        cdef double life = lost_life(&self.scene, t), own_life, fade = exp(-dt / t.lead_seconds)
        scene_transition(&self.scene, t, dt, &step)
        self.since_detector += dt
        for i in range(self.count):
            track = &self.tracks[i]
            track.age += dt
            track.unseen += dt
            track.unmeasured += dt
            if track.lost:
                own_life = life * (1 + t.look_life * self.looks.trust(track)) if track.looks else life
            else:
                own_life = max(life, 1.5, 2.5 * max(self.period, self.interval))
            if has_expired(track, t, &self.scene, own_life):
                continue
            while flows and flow[0] < track.serial:
                flow, flows = flow + 9, flows - 1
            measured = flow + 1 if flows and flow[0] == track.serial and isfinite(flow[1]) else NULL
            carry(track, &step, measured, camera, fade, t, &self.scene)
            if not is_sound(track.box):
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
        cdef int i, j
        match(tracks, self.count, self.grid, self.problem, self.looks, t)
        if t.neighbour_reach and follow_neighbours(tracks, self.count, self.grid, t):
            match(tracks, self.count, self.grid, self.problem, self.looks, t)
        match_leftovers(tracks, self.count, self.grid, self.problem, self.looks, t)
        if self.looks.given:
            self.looks.calibrate(tracks, self.count, self.grid, t)
        for i in range(self.count):
            if tracks[i].detection >= 0:
                self.continue_track(i, tracks[i].detection)
            else:
                if not self.since_detector:  # a clock that is stuck must not keep tracks for ever
                    tracks[i].unseen += self.period
                    tracks[i].unmeasured += self.period
                miss(&tracks[i], self.grid, t, &self.scene)
        for j in range(self.grid.count):
            if self.grid.items[j].track < 0 and self.grid.items[j].strength >= t.high_score:
                if not self.started or self.grid.claim(j, t) >= t.high_score:
                    self.add_track(j)
        learn_scene(&self.scene, t, self.since_detector)
        if self.started:
            self.interval = min(self.since_detector, LONGEST_INTERVAL)
        self.since_detector = 0
        self.started = True

    cdef inline void continue_track(self, int i, int j) noexcept nogil:
        cdef const Tuning* t = &self.tuning
        cdef Track* track = &self.tracks[i]
        cdef Detection* item = &self.grid.items[j]
        cdef double cover = self.grid.cover(self.grid.box(j), j)
        if self.looks.given and item.strength >= t.high_score:
            self.looks.remember(i, track, item.row, max(1 - t.look_cover * cover, 0.0), t)
        hit(track, item, cover, t, &self.scene)
        self.report(track, j)

    cdef inline void add_track(self, int j) noexcept nogil:
        cdef Track* track = &self.tracks[self.count]
        start_track(track, &self.grid.items[j], &self.tuning, &self.scene)
        self.last_serial += 1
        track.serial = self.last_serial
        self.looks.remember(self.count, track, self.grid.items[j].row, 1, &self.tuning)
        self.report(track, j)
        self.grid.items[j].track = self.count
        self.count += 1

    cdef inline void report(self, Track* track, int j) noexcept nogil:
        """Show a detected track. It earns its ID by its scores: at once if they are typical of the scene."""
        cdef const Tuning* t = &self.tuning
        cdef double margin = max(self.scene.typical_score - t.high_score, 0.1)
        if not track.id:
            track.evidence += (self.grid.claim(j, t) - t.high_score) / margin + t.confirm_base
            track.evidence = max(track.evidence, -0.5)  # a long spell of weak scores must not bury it
            if track.evidence >= t.confirm_need or not self.started:
                self.last_id += 1
                track.id = self.last_id
        track.shown = track.id != 0
        track.detection = self.grid.items[j].row

    cdef inline bint is_shown(self, const Track* track) noexcept nogil:
        if not track.shown or not track.unseen:
            return track.shown
        if track.lost:
            return is_credible(track, &self.tuning, &self.scene)
        return share_in_view(&self.scene, track.box) > self.tuning.in_view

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

    def followed(self):
        """The tracks that pixels can help, in rows of serial, x1, y1, x2, y2, velocity x and y, and lost."""
        self.check_free()
        result = new_array(self.count, 8, cnp.NPY_FLOAT64)
        cdef double[:, ::1] out = result
        cdef int i, n = 0
        cdef Track* track
        for i in range(self.count):
            track = &self.tracks[i]
            if not track.lost or self.is_shown(track):
                out[n, 0], out[n, 7] = track.serial, track.lost
                out[n, 5], out[n, 6] = track.filter.v[X], track.filter.v[Y]
                (<Box*> &out[n, 1])[0] = track.box
                n += 1
        return result[:n]


def check_columns(const double[:, ::1] rows not None):
    """Refuse columns that mean something else. One row of NaN is only dropped, but these spoil every row."""
    cdef Py_ssize_t i
    for i in range(rows.shape[0] if rows.shape[1] > 4 else 0):
        if 10 < rows[i, 4] < INFINITY:
            raise ValueError(f"row {i} has a score of {rows[i, 4]:g}; scores, in column 5, must run from 0 to 1")
        if rows.shape[1] > 5 and fabs(rows[i, 5]) < LARGEST_COORDINATE and rows[i, 5] != <int> rows[i, 5]:
            raise ValueError(f"row {i} has a class of {rows[i, 5]:g}; the columns must be x1, y1, x2, y2, score, class")


cpdef cnp.ndarray checked_motion(camera_motion):
    """A warp as a contiguous 2×3 array, which may be the caller's own."""
    cdef int flags = cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST
    cdef cnp.ndarray motion = cnp.PyArray_FROM_OTF(camera_motion, cnp.NPY_FLOAT64, flags)
    if motion.ndim != 2 or motion.shape[0] != 2 or motion.shape[1] != 3:
        raise ValueError(f"camera_motion has shape {np.shape(motion)}; it must be 2×3")
    cdef const double* m = <double*> cnp.PyArray_DATA(motion)
    if not (isfinite(m[2] + m[5]) and 1e-6 < m[0] * m[4] - m[1] * m[3] < 1e6):
        raise ValueError(f"camera_motion is {motion.tolist()}; it must be finite, and not mirror or flatten the frame")
    return motion

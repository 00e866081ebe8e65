@cython.final
cdef class Core:
    cdef Tuning tuning
    cdef Scene scene
    cdef Track[::1] tracks
    cdef object storage
    cdef DetectionGrid grid
    cdef Assignment problem
    cdef Looks looks
    cdef readonly int count
    cdef readonly int64_t dropped_rows
    cdef int64_t last_id
    cdef double period, since_detector
    cdef bint started

    def __init__(self, Tuning tuning, double period):
        self.tuning = tuning
        self.period = period
        self.looks = Looks()
        start_scene(&self.scene, &self.tuning)
        self.reserve(64)

    def set_frame_size(self, double width, double height):
        self.scene.width, self.scene.height = width, height

    cdef reserve(self, int capacity):
        cdef cnp.ndarray storage = np.zeros(capacity * sizeof(Track), np.uint8)
        if self.count:
            memcpy(cnp.PyArray_DATA(storage), &self.tracks[0], self.count * sizeof(Track))
        self.grid = DetectionGrid(capacity)
        self.problem = Assignment(capacity, capacity, capacity * MOST_PAIRS)
        self.tracks = <Track[:capacity]> <Track*> cnp.PyArray_DATA(storage)
        self.storage = storage
        if self.looks.size:
            self.looks.reserve(capacity, self.looks.size)

    def advance(self, double dt, camera_motion):
        cdef const double[:, ::1] motion
        cdef const double* m = NULL
        if camera_motion is not None:
            motion = camera_motion
            m = &motion[0, 0]
        self.move(dt, m)

    def detect(self, const double[:, ::1] rows, embeddings=None):
        if self.count + rows.shape[0] >= self.tracks.shape[0]:
            self.reserve(2 * (self.count + rows.shape[0]))
        if embeddings is not None:
            self.looks.of_row = embeddings
            if not self.looks.size:
                self.looks.reserve(self.tracks.shape[0], self.looks.of_row.shape[1])
        with nogil:
            self.dropped_rows += self.grid.load(rows, &self.tuning, &self.scene)
            if embeddings is not None:
                self.looks.begin(self.grid)
            self.associate()

    cdef void move(self, double dt, const double* m) noexcept nogil:
        cdef Tuning* t = &self.tuning
        cdef Scene* scene = &self.scene
        cdef Transition step
        cdef double memory[4]
        cdef double scale[4]
        cdef double prior[4]
        cdef int i, k, kept = 0
        cdef Track* track
        cdef double life, limit
        cdef double* p
        prior_process(t, prior)
        for k in range(2):
            memory[k] = t.memory * pow(clamp(2 * scene.speed[k] / scene.process[k], 0.05, 20), t.memory_adapt)
        memory[W] = memory[H] = t.size_memory
        make_transition(&step, dt, scene.process, memory)
        life = t.lost_seconds * clamp(pow(prior[X] / scene.process[X], t.slow_life), 1, 3)
        self.since_detector += dt
        for i in range(self.count):
            track = &self.tracks[i]
            p = track.filter.p
            track.unseen += dt
            if track.misses:
                limit = life * (1 + t.look_life * track.has_look * self.looks.trust) if track.id else t.tentative_seconds
                if scene.width and not (0 < p[X] < scene.width and 0 < p[Y] < scene.height):
                    limit = min(limit, 0.3)
            else:
                limit = max(life, 2.5 * self.period)
            if track.unseen > limit:
                continue
            squared_scale(p, t.square, scale)
            for k in range(4):
                scale[k] *= track.agility
            for k in range(W, H + 1):
                track.filter.v[k] = max(track.filter.v[k], -0.5 * p[k] / (step.travel[k] + 1e-9))
            predict(&track.filter, &step, scale)
            if m:
                warp(&track.filter, m)
            track.box = corners(p)
            track.detection = -1
            track.shift[X] = track.shift[Y] = 0
            if kept != i:
                self.tracks[kept] = track[0]
                if track.has_look:
                    self.looks.move(i, kept)
            kept += 1
        self.count = kept

    cdef void associate(self) noexcept nogil:
        cdef Tuning* t = &self.tuning
        cdef int i, j
        cdef Track* track
        match(&self.tracks[0], self.count, self.grid, self.problem, self.looks, t, &self.scene)
        if t.neighbour_reach and follow_neighbours(&self.tracks[0], self.count, self.grid, t):
            match(&self.tracks[0], self.count, self.grid, self.problem, self.looks, t, &self.scene)
        match_leaps(&self.tracks[0], self.count, self.grid, self.problem, self.looks, t, &self.scene)
        if self.looks.size:
            self.looks.compare(&self.tracks[0], self.count, self.grid, t.high_score)
        for i in range(self.count):
            track = &self.tracks[i]
            if track.detection >= 0:
                j = track.detection
                if self.grid.items[j].to_unit and self.grid.items[j].strength >= t.high_score:
                    self.looks.remember(i, track, &self.grid.items[j], min(1.0, max(1.0 / (track.hits + 1), t.look_rate * min(track.unseen, 0.3))) * (1 - min(t.look_gate * self.cover(self.grid.box(j), j), 1.0)))
                self.hit(track, &self.grid.items[track.detection])
            else:
                self.miss(track)
        for j in range(self.grid.count):
            if self.grid.items[j].track < 0 and self.grid.items[j].strength >= t.high_score:
                self.start_track(j)
        learn_scene(&self.scene, t, self.since_detector)
        self.since_detector = 0
        self.started = True

    cdef inline double cover(self, Box box, int own) noexcept nogil:
        cdef int n, j
        cdef double most = 0
        for n in range(self.grid.touching(box)):
            j = self.grid.found[n]
            if j != own and self.grid.items[j].track >= 0 and self.grid.boxes[3, j] > box.y2 - 0.05 * (box.y2 - box.y1):
                most += intersection(box, self.grid.box(j))
        return min(most / area(box), 1.0)

    cdef inline void weigh(self, Track* track, int j) noexcept nogil:
        cdef Tuning* t = &self.tuning
        track.evidence += (claim(self.grid, j, t) - t.high_score) / max(self.scene.typical_score - t.high_score, 0.1) + t.confirm_base
        if track.evidence >= t.confirm_need or not self.started:
            self.last_id += 1
            track.id = self.last_id

    cdef inline void hit(self, Track* track, Detection* item) noexcept nogil:
        cdef Tuning* t = &self.tuning
        cdef Scene* scene = &self.scene
        cdef Filter* f = &track.filter
        cdef double variance[4]
        cdef double scale[4]
        cdef double out[4]
        cdef double surprise[4]
        cdef int k
        cdef double occluded = 1 + t.occluded_noise * self.cover(corners(item.z), track.detection)
        for k in range(2):
            f.p[k] += t.neighbour_absorb * track.shift[k]
        for k in range(4):
            surprise[k] = (item.z[k] - f.p[k]) ** 2 / (f.pp[k] + item.variance[k])
            variance[k] = item.variance[k] * occluded * (1 + t.robust * min(surprise[k], 25.0))
        for k in range(4):
            out[k] = clamp((item.z[k] - f.p[k]) / sqrt(f.pp[k] + item.variance[k]), -1, 1)
            if track.hits > 1 and not track.misses and item.strength >= t.high_score:
                scene.echo[k] += out[k] * track.last[k]
                scene.power[k] += (out[k] ** 2 + track.last[k] ** 2) / 2
            track.last[k] = out[k]
        if track.hits > 1 and not track.misses and item.strength >= t.high_score:
            squared_scale(f.p, t.square, scale)
            scene.samples += 1
            for k in range(4):
                scene.surprise[k] += min(surprise[k], 4.0)
                scene.speed_sum[k] += min(f.v[k] ** 2 / scale[k], 100.0)
            track.agility = clamp(track.agility * exp(t.adapt_track * min(track.unseen, 0.2) * (min(surprise[X], 4.0) / 2 + min(surprise[Y], 4.0) / 2 - t.adapt_target)), 0.2, 30)
        if track.id and item.strength >= t.high_score:
            scene.score_sum += min(item.score, 1.0)
            scene.score_samples += 1
        correct(f, item.z, variance)
        for k in range(4):
            out[k] = f.p[k] + clamp((t.blend if k < 2 else t.blend_size) + t.rho_blend * (scene.rho[k] - t.rho0) - t.blend_weak * max(1 - item.score / scene.typical_score, 0.0), 0, 1) * (item.z[k] - f.p[k])
        track.box = corners(out)
        track.score = item.score
        track.mean_score += t.score_rate * (min(item.score, 1.0) - track.mean_score)
        track.unseen = track.misses = 0
        track.hits = min(track.hits + 1, 1000000)
        cast_vote(track, item.label, min(item.score, 1.0))
        if not track.id:
            self.weigh(track, track.detection)
        track.shown = track.id != 0 and track.mean_score >= t.show_score
        track.detection = item.row

    cdef inline void miss(self, Track* track) noexcept nogil:
        cdef Tuning* t = &self.tuning
        cdef Filter* f = &track.filter
        cdef int k
        for k in range(2):
            f.p[k] += t.neighbour_carry * track.shift[k]
        track.box = corners(f.p)
        track.misses += 1
        if t.open_cost:
            track.exposed += (1 - self.cover(track.box, -1) - track.exposed) / track.misses
        track.shown = (
            track.shown and track.unseen <= t.hidden_seconds and track.hits >= t.hidden_hits
            and track.mean_score >= t.hidden_score
            and f.pp[X] / (f.p[W] * f.p[W]) + f.pp[Y] / (f.p[H] * f.p[H]) < t.hidden_sigma * t.hidden_sigma
            and (not self.scene.width or intersection(track.box, Box(0, 0, self.scene.width, self.scene.height)) > 0.9 * area(track.box))
            and (track.unseen < t.hidden_free or self.cover(track.box, -1) >= t.hidden_cover)
        )

    cdef inline void start_track(self, int j) noexcept nogil:
        cdef Tuning* t = &self.tuning
        cdef Detection* item = &self.grid.items[j]
        cdef Track* track = &self.tracks[self.count]
        cdef double scale[4]
        cdef double v0[4]
        cdef int k
        if self.started and claim(self.grid, j, t) < t.high_score:
            return
        memset(track, 0, sizeof(Track))
        squared_scale(item.z, t.square, scale)
        v0[X], v0[Y], v0[W], v0[H] = t.v_x, t.v_y, t.v_size, t.v_size
        for k in range(4):
            track.filter.p[k] = item.z[k]
            track.filter.pp[k] = item.variance[k]
            track.filter.vv[k] = scale[k] * (v0[k] * v0[k] + t.speed_adapt * self.scene.speed[k])
        for k in range(VOTES):
            track.label[k] = item.label
        track.box = corners(item.z)
        track.vote[0] = track.mean_score = min(item.score, 1.0)
        track.score = item.score
        track.agility = track.hits = 1
        track.detection = item.row
        self.weigh(track, j)
        track.shown = track.id != 0
        item.track = self.count
        if item.to_unit:
            self.looks.remember(self.count, track, item, 1)
        self.count += 1

    def shown(self):
        cdef cnp.npy_intp shape[2]
        cdef int i, n = 0
        cdef Track* track
        for i in range(self.count):
            n += self.tracks[i].shown
        shape[0], shape[1] = n, 4
        cdef cnp.ndarray ids = cnp.PyArray_EMPTY(1, shape, cnp.NPY_INT64, 0)
        cdef cnp.ndarray boxes = cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT64, 0)
        cdef cnp.ndarray scores = cnp.PyArray_EMPTY(1, shape, cnp.NPY_FLOAT64, 0)
        cdef cnp.ndarray classes = cnp.PyArray_EMPTY(1, shape, cnp.NPY_INT64, 0)
        cdef cnp.ndarray rows = cnp.PyArray_EMPTY(1, shape, cnp.NPY_INT64, 0)
        cdef cnp.ndarray hidden = cnp.PyArray_EMPTY(1, shape, cnp.NPY_BOOL, 0)
        n = 0
        for i in range(self.count):
            track = &self.tracks[i]
            if track.shown:
                (<int64_t*> cnp.PyArray_DATA(ids))[n] = track.id
                (<Box*> cnp.PyArray_DATA(boxes))[n] = track.box
                (<double*> cnp.PyArray_DATA(scores))[n] = track.score
                (<int64_t*> cnp.PyArray_DATA(classes))[n] = track.label[0]
                (<int64_t*> cnp.PyArray_DATA(rows))[n] = track.detection
                (<cnp.npy_bool*> cnp.PyArray_DATA(hidden))[n] = track.misses > 0
                n += 1
        return ids, boxes, scores, classes, rows, hidden

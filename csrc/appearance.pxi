# Appearance: a unit vector for each track, compared by cosine with each detection's.
#
# Descriptors differ: a re-ID network gives strangers a cosine of 0.5, and a colour histogram 0.85.
# So no threshold is fixed. The tracker measures, as it runs, how alike one object is to itself and
# to others, and weighs appearance by how well those two are told apart.

cdef enum:
    LANES = 16  # separate sums, so that a dot product vectorises without reordering arithmetic


cdef struct Spread:
    double mean, variance, samples


cdef inline void observe(Spread* spread, double value) noexcept nogil:
    spread.samples = min(spread.samples + 1, 2000)
    cdef double change = value - spread.mean
    spread.mean += change / spread.samples
    spread.variance += (change * (value - spread.mean) - spread.variance) / spread.samples


cdef inline double dot(const float* a, const float* b, int size) noexcept nogil:
    cdef float part[LANES]
    cdef int block, k
    cdef double total = 0
    memset(part, 0, sizeof(part))
    for block in range(size // LANES):
        for k in range(LANES):
            part[k] += a[<Py_ssize_t> block * LANES + k] * b[<Py_ssize_t> block * LANES + k]
    for k in range(size - size % LANES, size):
        total += a[k] * b[k]
    for k in range(LANES):
        total += part[k]
    return total


@cython.final
cdef class Looks:
    cdef float[:, ::1] of_track
    cdef const float[:, ::1] of_row  # this frame's, by the caller's row
    cdef int size                    # 0 until embeddings are first given
    cdef Spread same, other
    cdef double trust

    def __cinit__(self):
        self.same = Spread(0.85, 0.01, 2)
        self.other = Spread(0.4, 0.01, 2)

    cdef reserve(self, int capacity, int size):
        larger = np.zeros((capacity, size), np.float32)
        if self.size:
            larger[: self.of_track.shape[0]] = self.of_track
        self.of_track, self.size = larger, size

    cdef void begin(self, DetectionGrid grid) noexcept nogil:
        """Measure this frame's embeddings. One of zeros or NaN counts as not given."""
        cdef int j
        cdef const float* vector
        cdef double length, apart = max(self.same.mean - self.other.mean, 0.0) ** 2
        for j in range(grid.count):
            vector = &self.of_row[grid.items[j].row, 0]
            length = sqrt(dot(vector, vector, self.size))
            grid.items[j].to_unit = 1 / length if 0 < length < INFINITY else 0
        self.trust = apart / (apart + self.same.variance + self.other.variance + 1e-6)

    cdef inline double cosine(self, int i, const Detection* item) noexcept nogil:
        return dot(&self.of_track[i, 0], &self.of_row[item.row, 0], self.size) * item.to_unit

    cdef inline double likeness(self, int i, const Track* track, const Detection* item) noexcept nogil:
        """From -1 for a stranger to 1 for the same object; 0 when there is no telling."""
        if not (track.has_look and item.to_unit and self.trust):
            return 0
        cdef double place = (self.cosine(i, item) - self.other.mean) / (self.same.mean - self.other.mean)
        return self.trust * clamp(2 * place - 1, -1, 1)

    cdef void compare(self, const Track* tracks, int count, DetectionGrid grid, double high_score) noexcept nogil:
        """Learn from the sure matches: each track against its own detection, and against the previous one's."""
        cdef int i
        cdef const Detection* item
        cdef const Detection* previous = NULL
        for i in range(count):
            if tracks[i].detection < 0 or not tracks[i].has_look:
                continue
            item = &grid.items[tracks[i].detection]
            if item.to_unit and item.strength >= high_score:
                observe(&self.same, self.cosine(i, item))
                if previous:
                    observe(&self.other, self.cosine(i, previous))
                previous = item

    cdef inline void remember(self, int i, Track* track, const Detection* item, double rate) noexcept nogil:
        cdef float* look = &self.of_track[i, 0]
        cdef const float* vector = &self.of_row[item.row, 0]
        cdef float keep = 1 - rate, take = rate * item.to_unit
        cdef int k
        if not track.has_look:
            keep, take = 0, item.to_unit
        for k in range(self.size):
            look[k] = keep * look[k] + take * vector[k]
        keep = 1 / sqrt(dot(look, look, self.size) + 1e-12)
        for k in range(self.size):
            look[k] *= keep
        track.has_look = True

    cdef inline void move(self, int source, int target) noexcept nogil:
        memcpy(&self.of_track[target, 0], &self.of_track[source, 0], self.size * sizeof(float))

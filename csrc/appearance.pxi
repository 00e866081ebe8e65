# Appearance: a unit vector of each kind for each track, compared by cosine with each detection's.
#
# Descriptors differ: a re-ID network gives strangers a cosine of 0.5, and a colour histogram 0.85.
# So no threshold is fixed. The tracker measures, as it runs, how alike one object is to itself and
# to others, and weighs appearance by how well those two are told apart.

cdef enum:
    LANES = 16  # separate sums, so that a dot product vectorises without reordering arithmetic
    ENDED = 64  # the latest tracks to have ended, whose looks are kept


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


cdef struct Kind:
    int size              # 0 until it is first given
    float* of_track       # unit vectors; those of ended tracks come before the first
    const float* of_row   # this frame's, by the caller's row; NULL if there are none
    float* to_unit        # by the caller's row; 0 for a row that has no vector
    Spread same, other
    double stranger       # the cosine to expect of another object
    double trust          # from 0 to 1


cdef inline void judge(Kind* kind, const Tuning* t) noexcept nogil:
    """Until two objects have been seen together, a stranger is whoever is clearly less alike than usual."""
    cdef double known = kind.other.samples / (kind.other.samples + t.few_samples)
    cdef double guess = kind.same.mean - max(t.outlier_sigmas * sqrt(kind.same.variance), t.look_margin)
    kind.stranger = guess + known * (kind.other.mean - guess)
    cdef double apart = square(max(kind.same.mean - kind.stranger, 0.0))
    kind.trust = apart / (apart + kind.same.variance + kind.other.variance + TINY) if kind.same.samples else 0


cdef inline double cosine(const Kind* kind, Py_ssize_t i, Py_ssize_t row) noexcept nogil:
    return dot(kind.of_track + i * kind.size, kind.of_row + row * kind.size, kind.size) * kind.to_unit[row]


cdef inline double vote_of(const Kind* kind, double alike) noexcept nogil:
    """A cosine, on a scale from a stranger's to the same object's, times the trust in its kind."""
    return kind.trust * clamp(2 * (alike - kind.stranger) / (kind.same.mean - kind.stranger) - 1, -1, 1)


@cython.final
cdef class Looks:
    cdef Kind kinds[KINDS]
    cdef list of_track, of_row  # the arrays behind the pointers
    cdef float[:, ::1] to_unit
    cdef int given              # a bit for each kind that this frame has
    cdef int64_t ended_id[ENDED]
    cdef int ended_looks[ENDED]
    cdef int next_ended

    def __cinit__(self):
        self.of_track, self.of_row = [np.empty((0, 0), np.float32)] * KINDS, [None] * KINDS

    cdef reserve(self, int capacity):
        self.to_unit = np.zeros((KINDS, capacity), np.float32)
        for k in range(KINDS):
            old = self.of_track[k][: ENDED + capacity]
            self.of_track[k] = np.zeros((ENDED + capacity, self.kinds[k].size), np.float32)
            self.of_track[k][: len(old), : old.shape[1]] = old
            self.kinds[k].of_track = <float*> cnp.PyArray_DATA(self.of_track[k]) + ENDED * self.kinds[k].size
            self.kinds[k].to_unit = &self.to_unit[k, 0]

    cdef copy_from(self, Looks other, int count):
        """Both must have room for `count` tracks."""
        for k in range(KINDS):
            if self.kinds[k].size != other.kinds[k].size:
                self.kinds[k].size, self.of_track[k] = other.kinds[k].size, np.empty((0, 0), np.float32)
                self.reserve(self.to_unit.shape[1])
            memcpy(self.kinds[k].of_track, other.kinds[k].of_track, count * sizeof(float) * self.kinds[k].size)
            self.kinds[k].same, self.kinds[k].other = other.kinds[k].same, other.kinds[k].other
            self.kinds[k].stranger, self.kinds[k].trust = other.kinds[k].stranger, other.kinds[k].trust

    cdef check(self, vectors, int rows):
        if len(vectors) > KINDS:
            raise ValueError(f"at most {KINDS - 2} cues can describe objects at once; choose fewer")
        for k, array in enumerate(vectors):
            if array is None or not rows:
                continue
            if array.ndim != 2 or len(array) != rows or not array.shape[1]:
                raise ValueError(f"the embeddings, or a cue's descriptors, have shape {array.shape}; they need a row for each of {rows} boxes")
            if self.kinds[k].size not in (0, array.shape[1]):
                raise ValueError(f"embeddings has {array.shape[1]} columns, but had {self.kinds[k].size} before")

    cdef load(self, vectors, int rows, const Tuning* t):
        """Take this frame's arrays, one or None for each kind. A row of zeros or NaN counts as not given."""
        cdef Kind* kind
        cdef Py_ssize_t row
        cdef double length
        self.check(vectors, rows)
        given = [k for k, array in enumerate(vectors) if array is not None and rows]
        for k in given:
            if not self.kinds[k].size:
                self.kinds[k].size = vectors[k].shape[1]
                self.reserve(self.to_unit.shape[1])
        for k in given:
            kind = &self.kinds[k]
            self.of_row[k] = np.ascontiguousarray(vectors[k], np.float32)
            kind.of_row = <float*> cnp.PyArray_DATA(self.of_row[k])
            for row in range(rows):
                length = sqrt(dot(kind.of_row + row * kind.size, kind.of_row + row * kind.size, kind.size))
                kind.to_unit[row] = 1 / length if 0 < length < INFINITY else 0
            judge(kind, t)
            self.given |= 1 << k

    cdef inline bint comparable(self, int k, const Track* track, const Detection* item) noexcept nogil:
        return (self.given & track.looks) >> k & 1 and self.kinds[k].to_unit[item.row] != 0

    cdef inline double likeness(self, int i, const Track* track, const Detection* item) noexcept nogil:
        """From 1 for the same object to -1 for a stranger, and 0 when there is no telling."""
        cdef int k
        cdef double total = 0, weights = 0
        cdef const Kind* kind
        for k in range(KINDS):
            kind = &self.kinds[k]
            if self.comparable(k, track, item) and kind.trust and (k != FOR_WEAK or item.strength < item.bar):
                total += vote_of(kind, cosine(kind, i, item.row))
                weights += kind.trust
        return total / max(weights, 1.0)

    cdef double likeness_of_tracks(self, Py_ssize_t first, Py_ssize_t second, int kinds) noexcept nogil:
        """The same between two tracks, by the kinds that both hold."""
        cdef int k
        cdef double total = 0, weights = 0
        cdef const Kind* kind
        for k in range(KINDS):
            kind = &self.kinds[k]
            if kinds >> k & 1 and kind.trust and k != FOR_WEAK:
                total += vote_of(kind, dot(kind.of_track + first * kind.size, kind.of_track + second * kind.size, kind.size))
                weights += kind.trust
        return total / max(weights, 1.0)

    cdef dict likenesses(self, const Track* tracks, int count, int i):
        """By ID: how like track `i` are those that have ended lately, and those that are lost."""
        cdef int n, own = tracks[i].looks
        found = {}
        for n in range(ENDED):
            if self.ended_looks[n] & own and self.ended_id[n] != tracks[i].id:
                found[self.ended_id[n]] = self.likeness_of_tracks(i, n - ENDED, self.ended_looks[n] & own)
        for n in range(count):
            if tracks[n].lost and tracks[n].id and tracks[n].looks & own and n != i:
                found[tracks[n].id] = self.likeness_of_tracks(i, n, tracks[n].looks & own)
        return found

    cdef inline void keep_ended(self, int i, const Track* track) noexcept nogil:
        """A track ends again on each replay for a late detection, and then keeps its slot."""
        cdef int slot
        if not (track.id and track.looks):
            return
        for slot in range(ENDED):
            if self.ended_id[slot] == track.id:
                break
        else:
            slot, self.next_ended = self.next_ended, (self.next_ended + 1) % ENDED
        self.move(i, slot - ENDED)
        self.ended_id[slot], self.ended_looks[slot] = track.id, track.looks

    cdef inline double trust(self, const Track* track) noexcept nogil:
        cdef int k
        cdef double most = 0
        for k in range(KINDS):
            most = max(most, self.kinds[k].trust * (track.looks >> k & 1))
        return most

    cdef void calibrate(self, const Track* tracks, int count, DetectionGrid grid, const Tuning* t) noexcept nogil:
        """Learn from the sure matches: each track against its own detection, and against another's."""
        cdef int i, k, previous
        cdef const Detection* item
        for k in range(KINDS):
            previous = -1
            for i in range(count):
                if tracks[i].detection < 0:
                    continue
                item = &grid.items[tracks[i].detection]
                if self.comparable(k, &tracks[i], item) and item.strength >= item.bar:
                    observe(&self.kinds[k].same, cosine(&self.kinds[k], i, item.row), t.most_samples)
                    if previous >= 0:
                        observe(&self.kinds[k].other, cosine(&self.kinds[k], i, previous), t.most_samples)
                    previous = item.row

    cdef inline void remember(self, int i, Track* track, Py_ssize_t row, double clear, const Tuning* t) noexcept nogil:
        """Blend in a view that is `clear` from 0 to 1: a mean at first, and then by the time since the last."""
        cdef double rate, waited
        cdef Kind* kind
        cdef float* look
        cdef const float* vector
        cdef float keep, take
        cdef int k, n
        for k in range(KINDS):
            kind = &self.kinds[k]
            if not (self.given >> k & 1 and kind.to_unit[row]):
                continue
            look, vector = kind.of_track + <Py_ssize_t> i * kind.size, kind.of_row + row * kind.size
            waited = track.age - track.looked[k]
            rate = max(waited / (waited + t.look_seconds), 1 / (track.views[k] + 1))
            track.looked[k] = track.age
            track.views[k] += clear
            keep = 1 - clear * rate if track.looks >> k & 1 else 0
            take = (1 - keep) * kind.to_unit[row]
            for n in range(kind.size):
                look[n] = keep * look[n] + take * vector[n]
            keep = 1 / sqrt(dot(look, look, kind.size) + TINY)
            for n in range(kind.size):
                look[n] *= keep
            track.looks |= 1 << k

    cdef inline void move(self, Py_ssize_t source, Py_ssize_t target) noexcept nogil:
        cdef Kind* kind
        cdef int k
        for k in range(KINDS):
            kind = &self.kinds[k]
            memcpy(kind.of_track + target * kind.size, kind.of_track + source * kind.size, kind.size * sizeof(float))

# Appearance: for each cue, a running mean of each object's descriptors, compared by cosine.
#
# Cameras differ in colour and in angle, so nothing is assumed. How alike one object looks is learnt from each new
# track's first look, against what other tracks had seen of that object. Strangers are the other boxes of that frame.

cdef enum:
    LANES = 16  # separate sums, so that a dot product vectorises without reordering arithmetic

cdef double LOOK_SAMPLES = 200, FEW_LOOKS = 3, MEAN_OF_LOOKS = 10, LEAST_LOOK_SPREAD = 0.02


cdef struct Likeness:  # a running mean and variance of cosines
    double mean, variance, samples


cdef inline void note_likeness(Likeness* known, double value) noexcept nogil:
    known.samples = min(known.samples + 1, LOOK_SAMPLES)
    cdef double change = value - known.mean
    known.mean += change / known.samples
    known.variance += (change * (value - known.mean) - known.variance) / known.samples


cdef inline double inner(const float* a, const float* b, int size) noexcept nogil:
    cdef float part[LANES]
    cdef int block, k
    cdef double total = 0
    memset(part, 0, sizeof(part))
    for block in range(size // LANES):
        for k in range(LANES):
            part[k] += a[block * LANES + k] * b[block * LANES + k]
    for k in range(size - size % LANES, size):
        total += a[k] * b[k]
    for k in range(LANES):
        total += part[k]
    return total


@cython.final
cdef class Gallery:
    """One cue's looks of all objects. Each has a row: the number of looks in its mean, then that as a unit vector."""

    cdef int size
    cdef Storage storage
    cdef Likeness same, other

    def __cinit__(self, int size, int objects):
        self.size, self.storage = size, Storage()
        self.reserve(objects)

    cdef reserve(self, Py_ssize_t objects):
        self.storage.reserve(objects * (self.size + 1) * sizeof(float))

    cdef inline float* of(self, Py_ssize_t i) noexcept:
        return <float*> self.storage.data + i * (self.size + 1)

    cdef inline void forget(self, int i) noexcept:
        memset(self.of(i), 0, (self.size + 1) * sizeof(float))

    cdef inline double cosine(self, int i, const float* look) noexcept:
        """NaN if either has no look."""
        if not self.of(i)[0]:
            return NAN
        return inner(self.of(i) + 1, look, self.size) / sqrt(inner(look, look, self.size))

    cdef inline double log_odds(self, int i, const float* look) noexcept:
        """That this is a look of that object, and not of a stranger."""
        cdef double samples = min(self.same.samples, self.other.samples), gap = self.same.mean - self.other.mean
        if not samples or gap <= 0:
            return 0
        cdef double odds = gap * (self.cosine(i, look) - self.other.mean - gap / 2)
        odds /= self.same.variance + self.other.variance + square(LEAST_LOOK_SPREAD) + square(gap) / (FEW_LOOKS * samples)
        return odds if isfinite(odds) else 0

    cdef void add(self, int i, const float* look) noexcept:
        cdef float* mean = self.of(i)
        cdef int k
        cdef double scale = 1 / sqrt(inner(look, look, self.size))
        if not 0 < scale < INFINITY:
            return
        for k in range(self.size):
            mean[1 + k] = mean[0] * mean[1 + k] + <float> scale * look[k]
        scale = 1 / sqrt(inner(mean + 1, mean + 1, self.size) + TINY)
        for k in range(self.size):
            mean[1 + k] *= <float> scale
        mean[0] = min(mean[0] + 1, MEAN_OF_LOOKS)


@cython.final
cdef class Looks:
    cdef list galleries  # for each cue, or None until it has described anything
    cdef int objects

    def __cinit__(self):
        self.galleries = []

    cdef reserve(self, int objects):
        self.objects = objects
        for gallery in self.galleries:
            if gallery is not None:
                (<Gallery> gallery).reserve(objects)

    cdef prepare(self, AreaCamera camera):
        """Have a gallery for each of a frame's cues. One whose size has changed is another cue, and starts afresh."""
        cdef int k
        for k in range(len(camera.looks)):
            if k == len(self.galleries):
                self.galleries.append(None)
            if camera.looks[k] is not None and self.gallery(camera, k) is None:
                self.galleries[k] = Gallery((<cnp.ndarray> camera.looks[k]).shape[1], self.objects)

    cdef inline Gallery gallery(self, AreaCamera camera, int k):
        cdef Gallery gallery = self.galleries[k]
        if gallery is None or camera.looks[k] is None or (<cnp.ndarray> camera.looks[k]).shape[1] != gallery.size:
            return None
        return gallery

    cdef void forget(self, int i) noexcept:
        for gallery in self.galleries:
            if gallery is not None:
                (<Gallery> gallery).forget(i)

    cdef double of_sighting(self, int i, AreaCamera camera, const Sighting* seen, const Tuning* t) noexcept:
        """The log of the odds that a box shows this object."""
        cdef int k
        cdef double odds = 0
        cdef Gallery gallery
        for k in range(len(camera.looks) if seen.row >= 0 else 0):
            gallery = self.gallery(camera, k)
            if gallery is not None:
                odds += gallery.log_odds(i, look_of(camera, k, seen))
        return clamp(odds, -t.most_look, t.most_look) * (1 - seen.cover)

    cdef double of_objects(self, int i, int j) noexcept:
        """The same for two objects. It has no bound, since each look is a mean of clear ones."""
        cdef double odds = 0
        for gallery in self.galleries:
            if gallery is not None:
                odds += (<Gallery> gallery).log_odds(i, (<Gallery> gallery).of(j) + 1)
        return odds

    cdef void remember(self, int i, Link* link, AreaCamera camera, int j) noexcept:
        """Add a tracked box to its object's looks, if it shows the whole of it, and little else."""
        cdef const Sighting* seen = &camera.sightings[j]
        cdef const Sighting* stranger = &camera.sightings[(j + 1) % camera.count]
        cdef int k
        cdef bint has_stranger = stranger != seen and stranger.track >= 0 and stranger.row >= 0
        cdef double alike
        cdef Gallery gallery
        if seen.track < 0 or seen.row < 0 or seen.cuts or seen.cover > 2 * CLEAR:
            return
        for k in range(len(camera.looks)):
            gallery = self.gallery(camera, k)
            if gallery is None:
                continue
            alike = NAN if link.has_look else gallery.cosine(i, look_of(camera, k, seen))
            if isfinite(alike):
                note_likeness(&gallery.same, alike)
            alike = gallery.cosine(i, look_of(camera, k, stranger)) if has_stranger else NAN
            if isfinite(alike):
                note_likeness(&gallery.other, alike)
            gallery.add(i, look_of(camera, k, seen))
        link.has_look = True

    cdef void hand_on(self, int giver, int taker) noexcept:
        for gallery in self.galleries:
            if gallery is not None:
                (<Gallery> gallery).add(taker, (<Gallery> gallery).of(giver) + 1)


cdef inline const float* look_of(AreaCamera camera, int k, const Sighting* seen) noexcept:
    cdef cnp.ndarray looks = <cnp.ndarray> camera.looks[k]
    return <float*> cnp.PyArray_DATA(looks) + seen.row * looks.shape[1]

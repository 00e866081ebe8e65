# An object as the counter knows it: its last few sightings, and how long it has stood where it is.

cdef enum:
    PATH = 32  # the most sightings that are kept
    NEWS = 40  # the most that the analysers are given at once, as when a new track has been held back

cdef double GONE = 5, MEMORY = 60, GONE_AT_EDGE = 1, MISSED = 0.15, PARKED = 2, SETTLED = 10  # seconds
cdef double BLINK = 0.15  # nothing goes somewhere and comes back in two steps as short as this
cdef double PACE = 0.2    # a velocity is measured over at least this long, where the object has been seen so long
cdef double COURSE = 0.5  # a course is measured over this long, or up to twice as long
cdef double HELD_STEP = 0.045  # the sightings that are held back are thinned to about this, and so fit in the news
cdef double STANDING = 0.2  # slower than so many of its sizes a second
cdef double HALT = 1.5  # after standing for longer, it may go on in any direction
cdef double SETTING_OFF = 0.35  # of its size
cdef double BAND_OF_BOX = 0.15, LEAST_BAND = 0.004, MOST_BAND = 0.02  # the last two are of the frame's diagonal
cdef double OVERHEAD_DIAGONAL = 3000  # an area has no frame, so its dead bands are those of a picture 30 m across
cdef double SAME_SPOT = 0.5  # an IoU

GONE_SECONDS, MEMORY_SECONDS = GONE, MEMORY
Sighting = namedtuple("Sighting", "time box band cut")

cdef struct Seen:
    double time
    double box[4]
    double band  # how many pixels past a line it must be, to be clearly past
    bint cut     # the box touches the frame's edge

cdef struct Object:  # What each frame touches lies together, since with many cameras it is not in the cache.
    int64_t track_id, class_index
    double seen
    double hidden_at     # when the tracker last showed a box for it that it had not detected
    double spot[4]       # its box when it came to where it is now,
    double arrived       # and when that was
    double uncut[4]      # its last box that the frame did not cut
    int path_count, news_count
    bint has_doubt, has_set_off, is_held
    Seen path[PATH + 1]  # its last few sightings that are believed
    Seen doubted         # a jump, which is believed unless the next sighting takes it back
    Seen first
    Seen onset           # the first that is `SETTING_OFF` from that
    Seen earlier[2]      # two from `COURSE` apart, of which the later is not so old yet
    Point heading        # the way that it went when it last moved,
    double moved_at      # and when that was
    double shown_at      # when the tracker first showed it
    double expected_at   # when a new track was last thought to be it
    Seen news[NEWS]      # those of its path's sightings that the analysers have not had


cpdef double edge_margin(size):
    """A box that comes this near the frame's edge is taken to be cut by it."""
    return LEAST_BAND * hypot(size[0], size[1])


cdef inline Seen sight(double time, const double* box, Point size, double diagonal) noexcept nogil:
    cdef Seen seen
    cdef double least = LEAST_BAND * diagonal
    seen.time = time
    memcpy(seen.box, box, sizeof(seen.box))
    seen.band = clamp(BAND_OF_BOX * sqrt(fabs((box[2] - box[0]) * (box[3] - box[1]))), least, MOST_BAND * diagonal)
    seen.cut = box[0] < least or box[1] < least or box[2] > size.x - least or box[3] > size.y - least
    return seen


cdef inline double boxes_apart(const double* a, const double* b) noexcept nogil:
    return sqrt(square(a[0] - b[0]) + square(a[1] - b[1]) + square(a[2] - b[2]) + square(a[3] - b[3]))


cdef inline bint is_on_spot(const Object* one, const double* box) noexcept nogil:
    cdef const double* spot = &one.spot[0]
    cdef double width = min(box[2], spot[2]) - max(box[0], spot[0]), height = min(box[3], spot[3]) - max(box[1], spot[1])
    cdef double areas = (box[2] - box[0]) * (box[3] - box[1]) + (spot[2] - spot[0]) * (spot[3] - spot[1])
    return width > 0 and height > 0 and width * height / (areas - width * height) >= SAME_SPOT


cdef inline const Seen* last_of(const Object* one) noexcept nogil:
    return &one.path[max(one.path_count - 1, 0)]


cdef inline double size_of(const double* box) noexcept nogil:
    return sqrt(max((box[2] - box[0]) * (box[3] - box[1]), 1))


cdef inline Point step_between(const double* a, const double* b) noexcept nogil:
    """From the centre of one box to that of another."""
    return Point((b[0] + b[2] - a[0] - a[2]) / 2, (b[1] + b[3] - a[1] - a[3]) / 2)


cdef inline Point course_of(const Object* one) noexcept nogil:
    """Its velocity over a longer time than its path's, which the last boxes before it was hidden do not spoil."""
    cdef Point step = step_between(one.earlier[0].box, last_of(one).box)
    cdef double seconds = max(last_of(one).time - one.earlier[0].time, TINY)
    return Point(step.x / seconds, step.y / seconds)


cdef inline bint is_under_way(const Object* one) noexcept nogil:
    """The box of one that has settled moves only because something passes in front of it."""
    return one.seen - one.moved_at < HALT and one.seen - one.arrived < SETTLED


cdef inline void note_course(Object* one, const Seen* seen) noexcept nogil:
    cdef Point step
    if not one.path_count:
        one.first = one.onset = one.earlier[0] = one.earlier[1] = seen[0]
    if seen.time - one.earlier[1].time >= COURSE:
        one.earlier[0] = one.earlier[1]
        one.earlier[1] = seen[0]
    step = step_between(one.earlier[0].box, seen.box)
    if length(step) > STANDING * size_of(seen.box) * max(seen.time - one.earlier[0].time, COURSE):
        one.heading, one.moved_at = step, seen.time
    if not one.has_set_off:
        one.onset, step = seen[0], step_between(one.first.box, seen.box)
        one.has_set_off = length(step) >= SETTING_OFF * size_of(one.first.box)


cdef inline void believe(Object* one, const Seen* seen) noexcept nogil:
    cdef int old = 0
    note_course(one, seen)
    if one.news_count == NEWS or (one.news_count > 2 and seen.time - one.news[one.news_count - 2].time < 2 * HELD_STEP):
        one.news_count -= 1
    one.path[one.path_count], one.news[one.news_count] = seen[0], seen[0]
    one.path_count += 1
    one.news_count += 1
    while one.path_count - old > 2 and (one.path[old + 1].time <= seen.time - PACE or one.path_count - old > PATH):
        old += 1
    one.path_count -= old
    memmove(one.path, &one.path[old], one.path_count * sizeof(Seen))
    if not seen.cut:
        memcpy(one.uncut, seen.box, sizeof(one.uncut))


cdef inline bint is_jump(const Object* one, const Seen* seen) noexcept nogil:
    cdef const Seen* last = last_of(one)
    if one.path_count < 2 or seen.time - (last - 1).time > 2 * BLINK:
        return False
    return boxes_apart(seen.box, last.box) > 2 * seen.band + 3 * boxes_apart(last.box, (last - 1).box)


cdef inline void take(Object* one, const Seen* seen) noexcept nogil:
    if one.has_doubt and boxes_apart(seen.box, one.doubted.box) < boxes_apart(seen.box, last_of(one).box):
        believe(one, &one.doubted)
    one.has_doubt = not one.has_doubt and is_jump(one, seen)
    if one.has_doubt:
        one.doubted = seen[0]
    else:
        believe(one, seen)
    arrive(one, seen)


cdef inline void arrive(Object* one, const Seen* seen) noexcept nogil:
    one.seen = seen.time
    if not is_on_spot(one, seen.box):
        memcpy(one.spot, seen.box, sizeof(one.spot))
        one.arrived = seen.time


cdef void make_whole(const Object* one, const double* box, size, double* out):
    cdef double margin = edge_margin(size), side
    cdef bint near, far
    cdef int k
    for k in range(2):
        side, near, far = one.uncut[2 + k] - one.uncut[k], box[k] < margin, box[2 + k] > <double> size[k] - margin
        out[k] = min(box[k], box[2 + k] - side) if near and not far else box[k]
        out[2 + k] = max(box[2 + k], box[k] + side) if far and not near else box[2 + k]


cdef as_sighting(const Seen* seen):
    return Sighting(seen.time, (seen.box[0], seen.box[1], seen.box[2], seen.box[3]), seen.band, seen.cut)


@cython.final
cdef class Identity:
    """One object, which has come to `box` at `time`. `follow_tracks` gives it its sightings."""

    cdef Object state

    def __cinit__(self, box, double time):
        self.state.spot, self.state.arrived, self.state.hidden_at = list(box), time, -INFINITY
        self.state.shown_at, self.state.expected_at, self.state.moved_at = time, -INFINITY, -INFINITY

    @property
    def track_id(self):
        return self.state.track_id

    @property
    def class_index(self):
        return self.state.class_index

    @property
    def seen(self):
        """When it was last detected."""
        return self.state.seen

    @property
    def shown_at(self):
        return self.state.shown_at

    @property
    def is_held(self):
        """While it is, its sightings gather, and `follow_tracks` does not return it."""
        return self.state.is_held

    @is_held.setter
    def is_held(self, bint is_held):
        self.state.is_held = is_held

    @property
    def onset(self):
        """The first sighting that shows which way it set off, or its last if none does."""
        return as_sighting(&self.state.onset)

    @property
    def first(self):
        return as_sighting(&self.state.first)

    @property
    def last(self):
        return as_sighting(last_of(&self.state))

    @property
    def path(self):
        """Its last few sightings that are believed."""
        return [as_sighting(&self.state.path[k]) for k in range(self.state.path_count)]

    @property
    def is_cut(self):
        """Whether its last box touches the frame's edge."""
        return last_of(&self.state).cut

    @property
    def is_parked(self):
        return self.state.seen - self.state.arrived >= PARKED

    @property
    def patience(self):
        """How long it may go unseen before it has left its zones. What stood still does not just vanish."""
        if self.is_parked:
            return clamp(self.state.seen - self.state.arrived, GONE, MEMORY)
        return GONE_AT_EDGE if last_of(&self.state).cut else GONE

    def is_there(self, double looked_at):
        """Whether it is seen, or believed to be hidden. One that has only vanished may yet turn up."""
        cdef const Object* one = &self.state
        cdef double missed = 0 if last_of(one).cut else MISSED
        return one.seen - one.arrived >= SETTLED or looked_at <= max(one.seen + missed, one.hidden_at)

    def expect(self, double time):
        """Note that a new track may prove to be this one, which is believed to be there meanwhile."""
        self.state.hidden_at = self.state.expected_at = time

    def has_gone(self, double time):
        return time - self.state.seen > self.patience and self.state.expected_at < time

    def absorb(self, Identity found not None):
        """Take over a new track, whose sightings become its news."""
        cdef Object* one = &self.state
        cdef const Object* new = &found.state
        cdef int k
        one.track_id, one.class_index, one.news_count = new.track_id, new.class_index, 0
        for k in range(new.news_count):
            if new.news[k].time > last_of(one).time:
                believe(one, &new.news[k])
                arrive(one, &new.news[k])
        one.seen, one.has_doubt, one.doubted = new.seen, new.has_doubt, new.doubted

    def whole_box(self, size):
        """Its last box, with the part that the frame has cut off, as far as that has been seen."""
        cdef double box[4]
        make_whole(&self.state, last_of(&self.state).box, size, box)
        return box[0], box[1], box[2], box[3]

    def velocity(self, size):
        """Its centre's, in pixels a second. None until it has been seen twice."""
        cdef const Seen* last = last_of(&self.state)
        cdef double seconds = last.time - self.state.path[0].time
        cdef double before[4]
        cdef double after[4]
        cdef int k
        if seconds <= 0:
            return None
        make_whole(&self.state, self.state.path[0].box, size, before)
        make_whole(&self.state, last.box, size, after)
        result = new_array(2, 0, cnp.NPY_FLOAT64)
        for k in range(2):
            (<double*> cnp.PyArray_DATA(result))[k] = ((after[k] - before[k]) + (after[2 + k] - before[2 + k])) / 2 / seconds
        return result

    def rescale(self, double across, double down):
        """Go on in a frame of another size."""
        cdef int k, n
        cdef double scale
        self.state.has_doubt = False
        for k in range(4):
            scale = down if k % 2 else across
            self.state.spot[k] *= scale
            self.state.uncut[k] *= scale
            self.state.first.box[k] *= scale
            self.state.onset.box[k] *= scale
            for n in range(2):
                self.state.earlier[n].box[k] *= scale
            for n in range(self.state.path_count):
                self.state.path[n].box[k] *= scale
            for n in range(self.state.news_count):
                self.state.news[n].box[k] *= scale


def follow_tracks(observation, dict known not None, list doubted not None):
    """Give the objects their sightings. Returns those whose paths go further, and apart from them, the new ones.

    Hidden boxes count for nothing. `known` has the objects by track ID. `doubted` is kept from call to call: it
    lists those whose last sighting was a jump.
    """
    cdef Columns tracks = Columns(observation.tracks)
    cdef double time = observation.time
    cdef Point size = Point(observation.size[0], observation.size[1])
    cdef double diagonal = OVERHEAD_DIAGONAL if observation.is_overhead else hypot(size.x, size.y)
    cdef cnp.ndarray storage = new_array(tracks.count, 0, cnp.NPY_UINTP)
    cdef Object** objects = <Object**> cnp.PyArray_DATA(storage)
    cdef Identity one
    cdef Seen seen
    cdef Py_ssize_t row, k
    cdef double[4] born
    in_view, new = [], []
    for row in range(tracks.count):
        one, objects[row] = known.get(tracks.ids[row]), NULL
        if tracks.hidden[row]:
            if one is not None:
                one.state.hidden_at = time
            continue
        if one is None:
            one = known[tracks.ids[row]] = Identity([tracks.boxes[4 * row + k] for k in range(4)], time)
            new.append(one)
            if birth := observation.births.get(tracks.ids[row]):
                born = list(birth[1])
                seen = sight(birth[0], born, size, diagonal)
                believe(&one.state, &seen)
        else:
            one.state.news_count *= one.state.is_held
            in_view.append(one)
        one.state.track_id, one.state.class_index, objects[row] = tracks.ids[row], tracks.classes[row], &one.state

    cdef PyThreadState* released = release_gil(tracks.count)
    for row in range(tracks.count):
        if objects[row]:
            seen = sight(time, tracks.boxes + 4 * row, size, diagonal)
            take(objects[row], &seen)
    take_gil(released)

    for one in doubted:  # One that has jumped and then gone has nothing more to say.
        if one.state.has_doubt and one.state.seen < time:
            one.state.has_doubt, one.state.news_count = False, one.state.news_count * one.state.is_held
            believe(&one.state, &one.state.doubted)
            in_view.append(one)
    doubted[:] = [one for one in in_view if one.state.has_doubt]
    return [one for one in in_view if one.state.news_count and not one.state.is_held], new

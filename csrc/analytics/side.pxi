# Which side of a line, or of a zone's outline, an object is on, from the path between its sightings.
#
# The side changes only when the object has clearly changed it. It must be beyond the dead band, and its box must
# have moved rather than lost or gained one edge, as a parked car's does when somebody stands in front of it.

cdef enum:
    UNKNOWN = -1  # the side of one that has been on a line ever since it was first seen
    PROBES = 8    # the parts into which a stretch of a long step is cut, to find how deep it goes

Change = namedtuple("Change", "inwards time at crossed", defaults=[True])

cdef struct Standing:
    Seen last
    Point at
    double distance
    double box[4]        # when it was last clearly on one side
    double stepped_time  # when and where it last stepped over, which is before the change is certain
    Point stepped_at
    int inside
    int net              # its steps inwards less its steps outwards, since it was last clearly on one side
    bint is_clear, has_begun

cdef struct Crossing:
    Py_ssize_t owner
    double time
    Point at
    bint inwards, crossed

cdef struct Crossings:
    Crossing* items
    Py_ssize_t count, owner


cdef inline void add_crossing(Crossings* out, const Standing* side, bint inwards, bint crossed) noexcept nogil:
    out.items[out.count] = Crossing(out.owner, side.stepped_time, side.stepped_at, inwards, crossed)
    out.count += 1


cdef inline Point between(Point a, Point b, double share) noexcept nogil:
    return Point(a.x + share * (b.x - a.x), a.y + share * (b.y - a.y))


cdef inline bint has_moved_whole(const double* box, const double* before, double least) noexcept nogil:
    """Whether two or more of its edges have moved by so much."""
    cdef int k, moved = 0
    for k in range(4):
        moved += fabs(box[k] - before[k]) >= least
    return moved >= 2


cdef inline void settle(Standing* side, Segments edges, double distance, const Seen* seen, Crossings* out) noexcept nogil:
    cdef double band = min(seen.band, edges.widest_band)
    cdef bint was_clear = side.is_clear, inwards = distance > 0, crossed = inwards != side.inside
    side.is_clear = fabs(distance) >= band
    if not side.is_clear:
        return
    if not edges.is_closed:  # One that lingered at a line's end may have gone round it, and come back through.
        crossed = side.net != 0 and side.inside != UNKNOWN and (was_clear or crossed)
    # A box that the frame cuts does lose an edge as it moves.
    if crossed and not seen.cut and not has_moved_whole(seen.box, side.box, band / 2):
        side.is_clear = False
        return
    if crossed:
        add_crossing(out, side, inwards if edges.is_closed else side.net > 0, True)
    side.inside, side.net = inwards, 0
    memcpy(side.box, seen.box, sizeof(side.box))


cdef void settle_deepest(
    Standing* side, Segments edges, const Seen* seen, Point at, double start, double end, Crossings* out
) noexcept nogil:
    """Take the place that is furthest from the edges, between two shares of the step to `at`, as a sighting."""
    cdef double share, depth, deepest = 0, deepest_share = 0
    cdef Seen there = seen[0]
    cdef int k
    for k in range(1, PROBES):
        share = k * ((end - start) / PROBES) + start
        depth = edges.signed_distance(between(side.at, at, share))
        if k == 1 or fabs(depth) > fabs(deepest):
            deepest, deepest_share = depth, share
    for k in range(4):
        there.box[k] = side.last.box[k] + deepest_share * (seen.box[k] - side.last.box[k])
    settle(side, edges, deepest, &there, out)


cdef inline void begin(Standing* side, Segments edges, const Seen* seen, Point at, Crossings* out) noexcept nogil:
    side.last, side.at, side.distance, side.has_begun = seen[0], at, edges.signed_distance(at), True
    side.stepped_time, side.stepped_at = seen.time, at
    memcpy(side.box, seen.box, sizeof(side.box))
    side.is_clear = fabs(side.distance) >= min(seen.band, edges.widest_band)
    side.inside = <int> (side.distance > 0) if side.is_clear or edges.is_closed else <int> UNKNOWN
    add_crossing(out, side, side.distance > 0, False)


cdef inline void step(Standing* side, Segments edges, const Seen* seen, Point at, Crossings* out) noexcept nogil:
    """Add the crossings that the path to this sighting completes: one more than the edges, and one, at most."""
    cdef double distance = edges.signed_distance(at), length = apart(side.at, at), since = side.last.time, share = 0
    cdef int k, count = 0 if fabs(distance) + fabs(side.distance) > length + 1e-6 else edges.meet(side.at, at)
    if seen.time - since > GONE:  # Nobody knows when it crossed, so that is now.
        since = side.stepped_time = seen.time
    if not count and (distance > 0) != (side.distance > 0):  # Round a line's end, or from exactly on it.
        side.stepped_time, side.stepped_at = seen.time, at
    # A long step may go deep into a zone, and end outside it or on its edge.
    if count or (not side.is_clear and length > seen.band):
        edges.met[count] = Meeting(1, 0)
        for k in range(count + 1):
            settle_deepest(side, edges, seen, at, share, edges.met[k].share, out)
            if k < count:
                share = edges.met[k].share
                side.net += edges.met[k].way
                side.stepped_time, side.stepped_at = since + share * (seen.time - since), between(side.at, at, share)
    side.last, side.at, side.distance = seen[0], at, distance
    settle(side, edges, distance, seen, out)


cdef inline void follow_side(
    Standing* side, Segments edges, const Object* one, Point anchor, Point size, Crossings* out
) noexcept nogil:
    cdef const double* box
    cdef Point at
    cdef int k
    for k in range(one.news_count):
        box = &one.news[k].box[0]
        at.x = clamp(box[0] + (box[2] - box[0]) * anchor.x, 0.01, size.x - 0.01)  # just inside the frame
        at.y = clamp(box[1] + (box[3] - box[1]) * anchor.y, 0.01, size.y - 0.01)
        if side.has_begun:
            step(side, edges, &one.news[k], at, out)
        else:
            begin(side, edges, &one.news[k], at, out)


@cython.final
cdef class Side:
    """The side of one line or outline that one object is on."""

    cdef Standing state

    @property
    def at(self):
        return self.state.at.x, self.state.at.y

    @property
    def distance(self):
        return self.state.distance

    @property
    def inside(self):
        return self.state.inside == 1

    @property
    def stepped_time(self):
        """When it last stepped over, which is before the change is certain."""
        return self.state.stepped_time

    def rescale(self, Segments edges not None, double across, double down):
        """Go on in a frame of another size."""
        self.state.at = Point(self.state.at.x * across, self.state.at.y * down)
        self.state.stepped_at = Point(self.state.stepped_at.x * across, self.state.stepped_at.y * down)
        self.state.distance = edges.signed_distance(self.state.at)


def watch_sides(Segments edges not None, dict sides not None, list moved not None, anchor, size):
    """Of objects with new sightings, those that have changed sides or are in a zone, each with its `Change`s."""
    cdef Py_ssize_t k, n, done = 0, count = len(moved), most = NEWS * (edges.rows.shape[0] + 2), room = most + 64
    cdef cnp.ndarray pointers = new_array(2 * count, 0, cnp.NPY_UINTP)
    cdef cnp.ndarray storage = new_array(room * sizeof(Crossing), 0, cnp.NPY_UINT8)
    cdef Object** objects = <Object**> cnp.PyArray_DATA(pointers)
    cdef Standing** standings = <Standing**> cnp.PyArray_DATA(pointers) + count
    cdef Crossings out = Crossings(<Crossing*> cnp.PyArray_DATA(storage), 0, 0)
    cdef Point stands = Point(anchor[0], anchor[1]), frame = Point(size[0], size[1])
    cdef PyThreadState* released
    cdef Crossing* item
    cdef Side side
    for k in range(count):
        side = sides.get(moved[k])
        if side is None:
            side = sides[moved[k]] = Side()
        objects[k], standings[k] = &(<Identity?> moved[k]).state, &side.state
    found = []
    while done < count:
        released, out.count, out.owner = release_gil(count - done), 0, done
        while out.owner < count and out.count + most <= room:
            follow_side(standings[out.owner], edges, objects[out.owner], stands, frame, &out)
            out.owner += 1
        take_gil(released)
        n = 0
        for k in range(done, out.owner):
            changes = ()
            while n < out.count and out.items[n].owner == k:
                item, n = &out.items[n], n + 1
                changes += (Change(item.inwards, item.time, (item.at.x, item.at.y), item.crossed),)
            if changes or (edges.is_closed and standings[k].inside == 1):
                found.append((moved[k], changes))
        done = out.owner
    return found

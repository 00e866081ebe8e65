# What the objects that cameras share say about the cameras. edge_mot/areas/calibration.py draws the conclusions.
#
# A camera puts an object at  place + velocity × (stamp - delay) + offset.  Between two cameras' boxes the place
# drops out, which leaves an equation that is linear in the offset and the delay of each.
# The normal equations of all such pairs are summed here.

cdef enum:
    UNKNOWNS = 3  # of each camera: the offset's x and y, and the delay

cdef double STUDY_SECONDS = 0.2  # between the moments from which cameras are compared, at the least
cdef double LASTING_SECONDS = 5  # a camera repeats its error about one object for so long
cdef double SAME_PLACE = 1.5     # widths within which two cameras agree


cdef struct Witness:  # one camera's whole box of a shared object
    int camera
    double stamp, weight
    Point place, corrected
    Point slopes[UNKNOWNS]
    Ellipse doubt


cdef struct Witnesses:
    int count
    Witness of[LINKS]


@cython.final
cdef class Agreement:
    cdef readonly cnp.ndarray information, pull
    """The two sides of the normal equations."""
    cdef readonly cnp.ndarray chances, matches
    """By two cameras: the seconds for which the first's objects were among the second's marks, and it had them too."""
    cdef readonly cnp.ndarray shared
    """For each camera, the seconds of objects that it shared."""
    cdef readonly cnp.ndarray widths
    """Their widths, summed over those seconds."""
    cdef int cameras
    cdef Storage storage

    def __cinit__(self, int cameras):
        self.cameras, self.storage = cameras, Storage()
        self.information, self.pull = np.zeros((UNKNOWNS * cameras,) * 2), np.zeros(UNKNOWNS * cameras)
        self.chances, self.matches = np.zeros((2, cameras, cameras))
        self.shared, self.widths = np.zeros((2, cameras))

    cdef int study(self, list cameras, Object* objects, int count, double seconds, const Tuning* t) except -1:
        """Take in one moment, which stands for so many seconds."""
        cdef Witnesses* witnesses = <Witnesses*> self.storage.reserve(count * sizeof(Witnesses))
        cdef Witnesses* own
        cdef AreaCamera camera
        cdef const Expectation* e
        cdef int i, n
        for i in range(count):
            witnesses[i].count = 0
        for camera in cameras:
            for n in range(camera.expected):
                e = &camera.expectations[n]
                own = &witnesses[e.object]
                if e.sighting >= 0 and is_witness(&camera.sightings[e.sighting], e) and own.count < LINKS:
                    own.of[own.count] = witness_of(camera, e, &objects[e.object], t)
                    own.count += 1
        for camera in cameras:
            for n in range(camera.expected):
                e = &camera.expectations[n]
                if camera.region_at(e.foot) == MARKED and length(e.velocity) > objects[e.object].width / 2:
                    self.note_chance(camera, e, &witnesses[e.object], &objects[e.object], seconds, t)
        for i in range(count):
            own = &witnesses[i]
            for n in range(own.count if own.count > 1 and objects[i].stage == CONFIRMED else 0):
                self.compare(&own.of[n], &own.of[(n + 1) % own.count], seconds / LASTING_SECONDS / (2 if own.count == 2 else 1))
                (<double*> cnp.PyArray_DATA(self.shared))[own.of[n].camera] += seconds * own.of[n].weight
                (<double*> cnp.PyArray_DATA(self.widths))[own.of[n].camera] += seconds * own.of[n].weight * objects[i].width
        return 0

    cdef inline void note_chance(
        self, AreaCamera camera, const Expectation* e, const Witnesses* others, const Object* one, double seconds, const Tuning* t
    ) noexcept:
        cdef int k, pair
        cdef Witness own
        if e.sighting >= 0 and not is_witness(&camera.sightings[e.sighting], e):
            return
        if e.sighting >= 0:
            own = witness_of(camera, e, one, t)
        else:
            seconds *= 1 - camera.grid.cover(expected_box(e, camera.anchor), -1)
        for k in range(others.count):
            if others.of[k].camera != camera.index:
                pair = others.of[k].camera * self.cameras + camera.index
                (<double*> cnp.PyArray_DATA(self.chances))[pair] += seconds
                if e.sighting < 0:
                    continue
                if length(gap_between(&own, &others.of[k], own.corrected, others.of[k].corrected)) < SAME_PLACE * one.width:
                    (<double*> cnp.PyArray_DATA(self.matches))[pair] += seconds

    cdef inline void compare(self, const Witness* a, const Witness* b, double seconds) noexcept:
        cdef Ellipse precision = inverted(summed(a.doubt, b.doubt))
        cdef Point gap = gap_between(a, b, a.place, b.place), left = gap_between(a, b, a.corrected, b.corrected)
        cdef double weight = seconds * a.weight * b.weight / (1 + between(left, precision, left) / square(2 * OUTLIER))
        cdef Point slopes[2 * UNKNOWNS]
        cdef int places[2 * UNKNOWNS]
        cdef int i, k
        cdef Point weighted
        cdef double* information = <double*> cnp.PyArray_DATA(self.information)
        for k in range(UNKNOWNS):
            slopes[k], slopes[UNKNOWNS + k] = a.slopes[k], scaled(b.slopes[k], -1)
            places[k], places[UNKNOWNS + k] = UNKNOWNS * a.camera + k, UNKNOWNS * b.camera + k
        for i in range(2 * UNKNOWNS):
            weighted = scaled(times(precision, slopes[i]), weight)
            (<double*> cnp.PyArray_DATA(self.pull))[places[i]] += dot(weighted, gap)
            for k in range(2 * UNKNOWNS):
                information[places[i] * UNKNOWNS * self.cameras + places[k]] += dot(weighted, slopes[k])


cdef inline bint is_witness(const Sighting* seen, const Expectation* e) noexcept nogil:
    """A wrong offset makes feet seem hidden, and must be put right all the same, so a box in the clear always counts."""
    return seen.track >= 0 and not seen.cuts and (e.is_whole or seen.cover < CLEAR)


cdef inline Witness witness_of(AreaCamera camera, const Expectation* e, const Object* one, const Tuning* t) noexcept:
    cdef Witness witness
    cdef const Sighting* seen = &camera.sightings[e.sighting]
    witness.camera, witness.stamp = camera.index, camera.stamp
    # What stands still repeats one error, and what is covered may be matched wrongly.
    witness.weight = min(length(e.velocity) / one.width, 1.0) * (1 - seen.cover / 2)
    witness.place = middle_of(seen, depth_of(one.width, one.height, camera.anchor, t))
    # Lines of sight alone would pull every camera's objects towards it, where their errors are smaller.
    witness.doubt = summed(sighting_doubt(seen, camera, t), circle(square(one.width / 2)))
    witness.slopes[0], witness.slopes[1], witness.slopes[2] = Point(1, 0), Point(0, 1), scaled(e.velocity, -1)
    witness.corrected = moved(minus(witness.place, camera.offset), e.velocity, camera.delay)
    return witness


cdef inline Point gap_between(const Witness* a, const Witness* b, Point a_place, Point b_place) noexcept nogil:
    """Less the way that the object went between the two frames' stamps."""
    return moved(minus(a_place, b_place), a.slopes[2], a.stamp - b.stamp)

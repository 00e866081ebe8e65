# Where each track has lately stood, kept so that its speed can be worked out if somebody asks for it.

cdef double KEPT_SECONDS = 10
cdef double FRESH_SECONDS = 0.25  # a track shows the same speed for this long


@cython.final
@cython.no_gc
cdef class SpeedReading:
    """A track's speed at one moment, which is worked out when it is first read. Any thread may read it."""

    cdef cnp.ndarray storage
    cdef const Footstep* steps
    cdef Py_ssize_t count
    cdef GroundView ground
    cdef double moment, kmh
    cdef bint is_known

    cdef double read(self) noexcept:
        if not self.is_known:
            self.kmh, self.is_known = speed_at(self.steps, self.count, self.moment, self.ground), True
        return self.kmh


@cython.final
@cython.no_gc
cdef class Path:
    """A track's footsteps. None is ever moved or overwritten, since a `SpeedReading` may be made of them later."""

    cdef cnp.ndarray storage
    cdef Footstep* steps
    cdef Py_ssize_t count, room
    cdef SpeedReading present
    cdef double present_time

    cdef add(self, Footstep footstep):
        cdef cnp.ndarray larger
        if self.count == self.room:
            larger = new_array((2 * self.count + 16) * sizeof(Footstep), 0, cnp.NPY_UINT8)
            if self.count:
                memcpy(cnp.PyArray_DATA(larger), self.steps, self.count * sizeof(Footstep))
            self.storage, self.steps, self.room = larger, <Footstep*> cnp.PyArray_DATA(larger), 2 * self.count + 16
        self.steps[self.count] = footstep
        self.count += 1

    cdef SpeedReading reading(self, double moment, GroundView ground):
        cdef SpeedReading made = SpeedReading.__new__(SpeedReading)
        made.storage, made.steps, made.count, made.moment, made.ground = self.storage, self.steps, self.count, moment, ground
        return made


@cython.final
cdef class Paths:
    """One camera's paths, by track ID."""

    cdef dict paths

    def __cinit__(self):
        self.paths = {}

    def follow(self, observation, GroundView ground not None):
        """Take a frame. Returns its tracks' N×2 places in metres, and a list for `read_speeds`."""
        cdef Columns tracks = Columns(observation.tracks)
        cdef cnp.ndarray positions = new_array(tracks.count, 2, cnp.NPY_FLOAT64)
        cdef cnp.ndarray storage = new_array(tracks.count * sizeof(Footstep), 0, cnp.NPY_UINT8)
        cdef Point* places = <Point*> cnp.PyArray_DATA(positions)
        cdef Footstep* steps = <Footstep*> cnp.PyArray_DATA(storage)
        cdef double coarseness, time = observation.time
        cdef double[4] born
        cdef bint is_timed = observation.detected and not observation.time_is_assumed
        cdef Py_ssize_t row
        cdef Path path

        cdef PyThreadState* released = release_gil(tracks.count)
        for row in range(tracks.count):
            steps[row] = ground.footstep(time, tracks.boxes + 4 * row)
            places[row] = Point(NAN, NAN) if ground.hides_foot(steps[row].cuts) else ground.locate(ground.foot(steps[row].box), &coarseness)
        take_gil(released)

        if observation.time_is_assumed:  # No later frame's time compares with an earlier one's either.
            self.paths.clear()
        readings = []
        for row in range(tracks.count):
            path = self.paths.get(tracks.ids[row])
            if is_timed and not tracks.hidden[row]:
                if path is None:
                    path = self.paths[tracks.ids[row]] = Path()
                    if (birth := observation.births.get(tracks.ids[row])) and birth[0] < time:
                        born = list(birth[1])
                        path.add(ground.footstep(birth[0], born))
                path.add(steps[row])
            if path is not None and (path.present is None or time - path.present_time >= FRESH_SECONDS):
                path.present, path.present_time = path.reading(time - HALF_WINDOW, ground), time
            readings.append(None if path is None or tracks.hidden[row] else path.present)
        return positions, readings

    def can_measure(self, track_id, double moment, double time):
        """Whether, by `time`, all the sightings have come that give a track's speed at `moment`."""
        cdef Path path = self.paths.get(track_id)
        cdef bint has_two_after = path is not None and path.count > 1 and path.steps[path.count - 2].time > moment
        return time - moment >= (HALF_WINDOW if has_two_after else WIDEST_HALF_WINDOW)

    def speed(self, track_id, double moment, GroundView ground not None):
        """In km/h, or NaN where it cannot be trusted."""
        cdef Path path = self.paths.get(track_id)
        return NAN if path is None else path.reading(moment, ground).read()

    def forget_old(self, double time):
        cdef Path path
        cdef Py_ssize_t old
        for track_id, path in list(self.paths.items()):
            old = steps_until(path.steps, path.count, time - KEPT_SECONDS)
            path.steps, path.count, path.room = path.steps + old, path.count - old, path.room - old
            if not path.count:
                del self.paths[track_id]


def read_speeds(list readings not None):
    """The speeds of a frame's tracks in km/h, each over about the second before it. NaN is unknown."""
    cdef SpeedReading reading
    return np.array([NAN if reading is None else reading.read() for reading in readings], np.float64)

# One camera of an area: its geometry, what has been learnt about it, and the boxes of its latest frame.

cdef enum:
    REGION = 64  # cells along each side of the map of where it looks
    CELLS = 16   # the same, for the map of how often it finds what is there
    COVERS = 6   # steps from an object that is in the clear to one that is wholly behind others
    MARKED = 2   # in the first map: among the ground's own points, so that it is known to see the ground there

cdef double COARSEST_METRES = 1  # where one pixel spans more than this, the horizon is too near
cdef double EDGE_MARGIN = 0.004  # of the frame's diagonal: a box that comes this near the edge is cut by it
cdef double THINNEST = 0.3       # a box that is narrower than this share of its height shows only a part
cdef double SCORE_SAMPLES = 500


cdef struct Tally:  # how many objects a camera found, of those that it could have
    double found, chances


cdef struct Expectation:  # an object, as one camera should see it
    int object
    double lag          # of the frame's time after the filter's
    Point base          # the ground at which the rest was worked out
    Point foot          # in pixels
    double head, width, height
    double metres       # that a pixel spans across
    Point column_slope, row_slope, head_slope  # the pixels that these move for a metre each way
    double column_noise, row_noise, head_noise  # variances of a box's
    Ellipse slack       # the doubt about this camera's ground and time, in metres
    Point velocity      # as it was before this moment's boxes
    int own             # the sighting of the track that it is linked with, or -1
    bint is_alone       # no other camera has it
    int sighting        # the one that it is matched with, or -1; the rest is about that match
    Reading readings[2]
    double sigmas[3]    # the errors of column, head and foot
    bint is_whole


@cython.final
cdef class AreaCamera:
    cdef Projection projection
    cdef double anchor  # how far down its box an object meets the ground
    cdef Box crop, uncut
    cdef unsigned char region[REGION][REGION]
    cdef int index

    # What is learnt.
    cdef double delay, shared_seconds
    cdef Point offset
    cdef double noise[3]  # of a box's column, head and foot, as multiples of the tuning's
    cdef double hidden_feet[2]  # how often a box misses its foot: in the clear, and when it is covered
    cdef double usual_score, scores
    cdef Tally by_spot[CELLS][CELLS]
    cdef Tally by_cover[COVERS]

    # Its latest frame.
    cdef bint is_waiting, is_detected, is_trusted
    cdef double stamp, time  # before and after the learnt delay is taken off
    cdef double lag          # after the area's time, when it came; below 0 for a camera that is ahead of most
    cdef double clock        # the core's, when it came
    cdef double gap          # since the frame before
    cdef readonly double period
    cdef double detected_at
    cdef double weight       # of its evidence, from 0 to 1: frames that are close in time share their errors
    cdef Point size
    cdef int count, expected
    cdef Sighting* sightings
    cdef Expectation* expectations
    cdef Storage sighting_storage, expectation_storage, taken_storage
    cdef BoxGrid grid
    cdef dict tracks  # each shown track's sighting, or -1
    cdef set ended
    cdef list looks

    def __cinit__(self):
        self.sighting_storage, self.expectation_storage, self.taken_storage = Storage(), Storage(), Storage()
        self.grid, self.tracks, self.looks, self.index = BoxGrid(), {}, [], -1
        self.stamp = self.time = self.detected_at = -INFINITY

    def configure(self, projection, double anchor, crop, region):
        """Take its geometry, and forget what was learnt under the last."""
        cdef cnp.ndarray numbers = as_array(projection, cnp.NPY_FLOAT64, sizeof(Projection) // sizeof(double))
        cdef cnp.ndarray cells = as_array(region, cnp.NPY_UINT8, REGION * REGION)
        memcpy(&self.projection, cnp.PyArray_DATA(numbers), sizeof(Projection))
        memcpy(self.region, cnp.PyArray_DATA(cells), sizeof(self.region))
        memset(self.by_spot, 0, sizeof(self.by_spot))
        self.anchor, self.crop, self.noise = anchor, Box(crop[0], crop[1], crop[2], crop[3]), [1, 1, 1]
        self.hidden_feet = [0.02, 0.2]
        self.stamp = self.time = self.detected_at = -INFINITY

    def calibrate(self, double x, double y, double delay, double shared_seconds):
        """Take its offset and its delay, and the seconds of shared objects that they rest on."""
        self.offset, self.delay, self.shared_seconds = Point(x, y), delay, shared_seconds

    cdef load(self, view, double stamp, const int[:, ::1] classes, const Tuning* t):
        """Take a `CameraView`. `classes` has the area's label and family for each of the camera's numbers."""
        tracks, rows = view.tracks, view.rows
        cdef int i, row, count = len(tracks.ids), row_count = 0 if rows is None else len(rows)
        cdef cnp.ndarray id_array = as_array(tracks.ids, cnp.NPY_INT64, count)
        cdef cnp.ndarray label_array = as_array(tracks.classes, cnp.NPY_INT64, count)
        cdef cnp.ndarray box_array = as_array(tracks.boxes, cnp.NPY_FLOAT64, 4 * count)
        cdef cnp.ndarray hidden_array = as_array(tracks.hidden, cnp.NPY_BOOL, count)
        cdef cnp.ndarray index_array = as_array(tracks.detection_index, cnp.NPY_INT64, count)
        cdef cnp.ndarray row_array = as_array(() if rows is None else rows, cnp.NPY_FLOAT64, 6 * row_count)
        cdef const int64_t* ids = <int64_t*> cnp.PyArray_DATA(id_array)
        cdef const double* detections = <double*> cnp.PyArray_DATA(row_array)
        cdef int64_t taken_row
        cdef Sighting* seen
        cdef Box box
        cdef double score
        cdef bint is_fresh = not view.rows_age
        self.looks = [None if cue is None else as_looks(cue, row_count) for cue in view.looks] if row_count else []
        self.note_frame(view, stamp, t)
        self.sightings = <Sighting*> self.sighting_storage.reserve((count + row_count) * sizeof(Sighting))
        self.grid.reserve(count + row_count)
        cdef char* taken = <char*> self.taken_storage.reserve(row_count)
        memset(taken, 0, row_count)
        self.count, self.tracks = 0, {}
        for i in range(count if self.is_trusted else 0):
            taken_row = (<int64_t*> cnp.PyArray_DATA(index_array))[i]
            row = taken_row if 0 <= taken_row < row_count else -1
            box, score = (<Box*> cnp.PyArray_DATA(box_array))[i], self.usual_score
            if row < 0 and not is_fresh:  # a track does not say which late row it took, and that has its score and looks
                row = row_under(box, detections, row_count)
            if row >= 0:
                taken[row], score = True, detections[6 * row + 4]
                self.scores = min(self.scores + 1, SCORE_SAMPLES)
                self.usual_score += (score - self.usual_score) / self.scores
                if is_fresh:  # the track's box is filtered already, and trails
                    box = (<Box*> &detections[6 * row])[0]
            if (<cnp.npy_bool*> cnp.PyArray_DATA(hidden_array))[i]:
                self.tracks[ids[i]] = -1
            else:
                self.tracks[ids[i]] = self.add(
                    box, score, class_of((<int64_t*> cnp.PyArray_DATA(label_array))[i], classes), ids[i], row
                )
        for row in range(row_count if self.is_trusted and is_fresh else 0):  # a late one shows where an object was
            if not taken[row] and fabs(detections[6 * row + 5]) < 1e9:
                box, score = (<Box*> &detections[6 * row])[0], detections[6 * row + 4]
                self.add(box, score, class_of(<int64_t> detections[6 * row + 5], classes), -1, row)
        self.grid.sort(self.count)
        for i in range(self.count):
            seen = &self.sightings[i]
            seen.cover = self.grid.cover(seen.box, i)
            seen.hidden_cost = -log(
                self.hidden_feet[0] + seen.cover * (self.hidden_feet[1] - self.hidden_feet[0])
            )

    cdef note_frame(self, view, double stamp, const Tuning* t):
        self.size, self.ended = Point(view.size[0], view.size[1]), set(view.ended) if view.ended else None
        self.is_detected, self.is_trusted, self.is_waiting = view.rows is not None, view.is_trusted, True
        cdef double margin = EDGE_MARGIN * length(self.size), gap = stamp - self.stamp
        self.uncut = Box(
            self.crop.x1 * self.size.x + margin, self.crop.y1 * self.size.y + margin,
            self.crop.x2 * self.size.x - margin, self.crop.y2 * self.size.y - margin,
        )
        self.gap = gap
        if 0 < gap < t.lost_seconds:
            self.period += (gap - self.period) / 8 if self.period else gap
        self.weight = clamp((stamp - self.detected_at) / t.independent_seconds, 0, 1) if self.is_detected else 0
        self.stamp, self.time = stamp, stamp - self.delay
        if self.is_detected:
            self.detected_at = stamp

    cdef inline int add(self, Box box, double score, Class kind, int64_t track, int row) noexcept:
        """Keep a box that stands on the ground. Returns its number, or -1."""
        cdef Sighting* seen = &self.sightings[self.count]
        cdef double width = box.x2 - box.x1, height = box.y2 - box.y1
        if not (0 < width < 4 * self.size.x and 0 < height < 4 * self.size.y and isfinite(score)):
            return -1
        seen.foot = Point(box.x1 + width / 2, box.y1 + self.anchor * height)
        seen.place = self.locate(seen.foot)
        seen.across = minus(self.locate(Point(seen.foot.x + 1, seen.foot.y)), seen.place)
        seen.down = minus(self.locate(Point(seen.foot.x, seen.foot.y + 1)), seen.place)
        if not (length(seen.across) <= COARSEST_METRES and length(seen.down) <= COARSEST_METRES):
            return -1
        cdef bint is_top_cut = box.y1 <= self.uncut.y1, is_bottom_cut = box.y2 >= self.uncut.y2
        seen.cuts = CUT_LEFT * (box.x1 <= self.uncut.x1) | CUT_RIGHT * (box.x2 >= self.uncut.x2)
        seen.cuts |= CUT_FOOT * ((is_bottom_cut and self.anchor > 0) or (is_top_cut and self.anchor < 1))
        seen.cuts |= CUT_HEAD * (is_top_cut if self.anchor > 0 else is_bottom_cut)
        seen.box, seen.head = box, box.y1 if self.anchor > 0 else box.y2
        seen.kind, seen.track, seen.row = kind, track, row
        seen.steadiness = 0
        seen.strength = clamp(score / self.usual_score, 0, 1) if self.usual_score > 0 else 1
        seen.width, seen.height = max(width, THINNEST * height) * length(seen.across), height * length(seen.across)
        self.grid.boxes[self.count] = box
        self.count += 1
        return self.count - 1

    cdef inline Point locate(self, Point pixel) noexcept:
        return on_ground(&self.projection, self.in_fractions(pixel))

    cdef inline Point in_fractions(self, Point pixel) noexcept:
        return Point(pixel.x / self.size.x, pixel.y / self.size.y)

    cdef inline Point in_pixels(self, Point place) noexcept:
        cdef Point at = in_picture(&self.projection, place)
        return Point(at.x * self.size.x, at.y * self.size.y)

    cdef inline int region_at(self, Point pixel) noexcept:
        """0 where it does not look, and `MARKED` where it is known to see the ground."""
        cdef Point at = self.in_fractions(pixel)
        return self.region[<int> (at.y * REGION)][<int> (at.x * REGION)] if 0 <= at.x < 1 and 0 <= at.y < 1 else 0

    cdef inline double patience(self, const Tuning* t) noexcept:
        """The seconds after its last frame for which it still counts as running."""
        return max(t.silent_seconds, 2.5 * self.period)

    cdef inline double unsettled(self, const Tuning* t) noexcept:
        """From 1 to 0: how much of the first doubt about its offset and delay is left."""
        return t.settle_seconds / (t.settle_seconds + self.shared_seconds)


cdef inline Class class_of(int64_t number, const int[:, ::1] classes) noexcept:
    return Class(classes[number, 0], classes[number, 1]) if 0 <= number < classes.shape[0] else Class(<int> number, 0)


cdef inline double depth_of(double width, double height, double anchor, const Tuning* t) noexcept nogil:
    """The metres by which an object's middle is behind its box's foot: a few centimetres for a person, and more for a car."""
    return t.depth * width * min(width / height, 1.0) if anchor == 1 else 0


cdef inline Point middle_of(const Sighting* seen, double depth) noexcept nogil:
    return moved(seen.place, seen.down, -depth / (length(seen.down) + TINY))


cdef int row_under(Box box, const double* rows, int count) noexcept nogil:
    """The one detection that is much the same as a box, or -1 if there is none, or more."""
    cdef int row, found = -1
    for row in range(count):
        if overlap(box, (<Box*> &rows[6 * row])[0]) > 0.5:
            if found >= 0:
                return -1
            found = row
    return found


cdef cnp.ndarray as_looks(cue, int rows):
    cdef cnp.ndarray looks = np.ascontiguousarray(cue, np.float32)
    if looks.ndim != 2 or looks.shape[0] != rows:
        raise ValueError(f"looks must have a row for each of the {rows} detections")
    return looks

# One frame's detections: checked, then sorted into a grid so that a track looks only at those near it.

cdef double LARGEST_COORDINATE = 1e9
cdef double SMALLEST_SIDE = 1e-6


cdef struct Detection:
    double z[4]         # centre and size
    double variance[4]
    double score        # as given
    double strength     # the score up to 1, raised at the frame's border
    double weakness     # from 0 at the scene's typical score to 1 at none
    double residual[2]  # from its track's prediction; read only if it is an anchor
    int label
    int row             # in the caller's array
    int track           # its partner, or -1
    bint anchor         # its match is sure enough to steer its neighbours
    bint spare          # it would start a track


cdef inline bint is_sound(Box box) noexcept nogil:
    """Written so that NaN fails."""
    return (
        box.x2 - box.x1 > SMALLEST_SIDE and box.y2 - box.y1 > SMALLEST_SIDE
        and max(box.x2, box.y2, -box.x1, -box.y1) < LARGEST_COORDINATE
    )


@cython.final
cdef class DetectionGrid:
    cdef Detection[::1] items
    cdef double[:, ::1] boxes     # x1, y1, x2, y2 as four rows, in the order of `items`
    cdef double[:, ::1] unsorted  # the usable boxes, one a row
    cdef int[::1] source, cell    # for each of those: the caller's row, and its place in the grid
    cdef int[::1] cell_start, found
    cdef object storage
    cdef int count, across, down
    cdef double left, top, per_x, per_y, widest, tallest

    def __cinit__(self, Py_ssize_t capacity):
        cdef cnp.ndarray storage = np.zeros(capacity * sizeof(Detection), np.uint8)
        self.storage = storage
        self.items = <Detection[:capacity]> <Detection*> cnp.PyArray_DATA(storage)
        self.boxes, self.unsorted = np.empty((4, capacity)), np.empty((capacity, 4))
        self.source, self.cell, self.found, self.cell_start = np.empty((4, capacity + 3), np.intc)

    cdef int load(self, const double[:, ::1] rows, const Tuning* t, const Scene* scene, Bodies* bodies) noexcept nogil:
        """Take the usable rows. Returns how many were malformed."""
        cdef int i, place, malformed = 0
        cdef Box box
        cdef double label
        self.count = 0
        for i in range(rows.shape[0]):
            box = Box(rows[i, 0], rows[i, 1], rows[i, 2], rows[i, 3])
            label = rows[i, 5] if rows.shape[1] > 5 else 0
            if not (is_sound(box) and isfinite(rows[i, 4]) and fabs(label) < LARGEST_COORDINATE):
                malformed += 1
                continue
            if rows[i, 4] < t.low_score:
                continue
            if t.whole_bodies and label == t.person_class:
                if at_border(scene, box):
                    box = whole_body(bodies, scene, box)
                elif rows[i, 4] >= t.high_score:
                    learn_body(bodies, box)
            (<Box*> &self.unsorted[self.count, 0])[0] = box
            self.source[self.count] = i
            self.count += 1
        if self.count:
            self.lay_out()
        for i in range(self.count):  # the second half of a counting sort
            place = self.cell_start[self.cell[i] + 1]
            self.cell_start[self.cell[i] + 1] += 1
            self.put(place, (<Box*> &self.unsorted[i, 0])[0], &rows[self.source[i], 0], rows.shape[1], t, scene)
            self.items[place].row = self.source[i]
        return malformed

    cdef void lay_out(self) noexcept nogil:
        """Choose cells of about one box across and three down, no more of them than boxes, and count each."""
        cdef int i
        cdef double right = -INFINITY, bottom = -INFINITY, total_w = 0, total_h = 0, across, down, x, y
        cdef Box box
        self.left = self.top = INFINITY
        self.widest = self.tallest = 0
        for i in range(self.count):
            box = (<Box*> &self.unsorted[i, 0])[0]
            x, y = (box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2
            self.left, right, self.top, bottom = min(self.left, x), max(right, x), min(self.top, y), max(bottom, y)
            self.widest, self.tallest = max(self.widest, box.x2 - box.x1), max(self.tallest, box.y2 - box.y1)
            total_w += box.x2 - box.x1
            total_h += box.y2 - box.y1
        across = clamp((right - self.left) * self.count / total_w, 1, self.count)
        down = clamp((bottom - self.top) * self.count / (3 * total_h), 1, self.count)
        self.down = max(<int> (down * min(sqrt(self.count / (across * down)), 1.0)), 1)
        self.across = max(min(<int> across, self.count // self.down), 1)
        self.per_x = self.across / (right - self.left + SMALLEST_SIDE)
        self.per_y = self.down / (bottom - self.top + SMALLEST_SIDE)
        for i in range(self.across * self.down + 2):
            self.cell_start[i] = 0
        for i in range(self.count):
            box = (<Box*> &self.unsorted[i, 0])[0]
            self.cell[i] = self.grid_row((box.y1 + box.y2) / 2) * self.across + self.grid_column((box.x1 + box.x2) / 2)
            self.cell_start[self.cell[i] + 2] += 1
        for i in range(2, self.across * self.down + 2):
            self.cell_start[i] += self.cell_start[i - 1]

    cdef inline void put(
        self, int j, Box box, const double* row, int columns, const Tuning* t, const Scene* scene
    ) noexcept nogil:
        cdef Detection* item = &self.items[j]
        cdef double noise = square(1 + t.weak_noise * max(1 - row[4] / scene.typical_score, 0.0))
        cdef int k
        self.boxes[0, j], self.boxes[1, j], self.boxes[2, j], self.boxes[3, j] = box.x1, box.y1, box.x2, box.y2
        item.z[X], item.z[Y] = (box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2
        item.z[W], item.z[H] = box.x2 - box.x1, box.y2 - box.y1
        item.score, item.label, item.track = row[4], <int> row[5] if columns > 5 else 0, -1
        item.strength = min(item.score + t.border_bonus * at_border(scene, box), 1.0)
        item.weakness = max(1 - item.strength / scene.typical_score, 0.0)
        squared_scale(item.z, t, item.variance)
        for k in range(4):
            item.variance[k] *= scene.jitter[k] * noise

    cdef inline int grid_column(self, double x) noexcept nogil:
        return <int> clamp((x - self.left) * self.per_x, 0, self.across - 1)

    cdef inline int grid_row(self, double y) noexcept nogil:
        return <int> clamp((y - self.top) * self.per_y, 0, self.down - 1)

    cdef inline Box box(self, int j) noexcept nogil:
        return Box(self.boxes[0, j], self.boxes[1, j], self.boxes[2, j], self.boxes[3, j])

    cdef inline int touching(self, Box region) noexcept nogil:
        """List in `found` the detections that overlap a region, and return how many."""
        if not self.count:
            return 0
        cdef int first = self.grid_column(region.x1 - self.widest / 2)
        cdef int last = self.grid_column(region.x2 + self.widest / 2)
        cdef int row, j, total = 0
        for row in range(self.grid_row(region.y1 - self.tallest / 2), self.grid_row(region.y2 + self.tallest / 2) + 1):
            for j in range(self.cell_start[row * self.across + first], self.cell_start[row * self.across + last + 1]):
                self.found[total] = j
                total += (
                    (self.boxes[0, j] < region.x2) & (self.boxes[2, j] > region.x1)
                    & (self.boxes[1, j] < region.y2) & (self.boxes[3, j] > region.y1)
                )
        return total

    cdef inline double cover(self, Box box, int own) noexcept nogil:
        """The share of a box behind tracked detections, other than `own`, that stand no farther away."""
        cdef int n, j
        cdef double covered = 0
        for n in range(self.touching(box)):
            j = self.found[n]
            if j != own and self.items[j].track >= 0 and self.boxes[3, j] > box.y2 - 0.05 * (box.y2 - box.y1):
                covered += intersection(box, self.box(j))
        return min(covered / area(box), 1.0)

    cdef inline double claim(self, int j, const Tuning* t) noexcept nogil:
        """A detection's strength as a new object: less if it may be a second box on a tracked one."""
        cdef int n, other
        cdef double most = 0
        cdef Box box = self.box(j)
        for n in range(self.touching(box)):
            other = self.found[n]
            if other != j and self.items[other].track >= 0 and self.items[other].label == self.items[j].label:
                most = max(most, iou(box, self.box(other)))
        return self.items[j].strength - t.birth_overlap_cost * max(most - t.birth_overlap, 0.0)

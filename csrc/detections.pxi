# One frame's detections: checked, then sorted into a grid so that a track looks only at those near it.

cdef double LARGEST_COORDINATE = 1e9
cdef double SMALLEST_SIDE = 1e-6


cdef inline bint is_sound(Box box) noexcept nogil:
    """Written so that NaN fails."""
    return (
        box.x2 - box.x1 > SMALLEST_SIDE and box.y2 - box.y1 > SMALLEST_SIDE
        and max(box.x2, box.y2, -box.x1, -box.y1) < LARGEST_COORDINATE
    )


@cython.final
cdef class DetectionGrid:
    cdef Detection[::1] items
    cdef Box* boxes               # in the order of `items`
    cdef double[:, ::1] unsorted  # the usable boxes, one a row; its second half holds `boxes`
    cdef int[::1] source, cell    # for each of those: the caller's row, and its place in the grid
    cdef int[::1] cell_start, found
    cdef object storage
    cdef int count, across, down
    cdef bint mixed               # whether they are of more than one class
    cdef double left, top, per_x, per_y, widest, tallest

    def __cinit__(self, Py_ssize_t capacity):
        cdef cnp.ndarray storage = np.zeros(capacity * sizeof(Detection), np.uint8)
        self.storage = storage
        self.items = <Detection[:capacity]> <Detection*> cnp.PyArray_DATA(storage)
        self.unsorted = np.empty((2 * capacity, 4))
        self.boxes = <Box*> &self.unsorted[capacity, 0]
        self.source, self.cell, self.found, self.cell_start = np.empty((4, capacity + 3), np.intc)

    cdef int load(
        self, const double* rows, int count, int columns,
        const Tuning* t, Scene* scene, Scores* scores, Bodies* bodies,
    ) noexcept nogil:
        """Take the usable rows. Returns how many were malformed."""
        cdef int i, place, malformed = 0
        cdef Box box
        cdef double label, best = 0
        cdef const double* row
        cdef int cut[2]
        self.count = 0
        for i in range(count):
            row = rows + i * columns
            box = Box(row[0], row[1], row[2], row[3])
            label = row[5] if columns > 5 else 0
            if not (is_sound(box) and isfinite(row[4]) and fabs(label) < LARGEST_COORDINATE):
                malformed += 1
                continue
            if row[4] < t.low_score:
                continue
            if not scene.edges.given:
                find_edges(&scene.edges, box, t)
            if t.whole_bodies and label == t.person_class:
                find_cuts(scene, box, cut)
                if cut[X] or cut[Y]:
                    box = whole_body(bodies, box, cut, t)
                elif is_inside(scene, box) and row[4] >= confident_score(usual_score(scores, t.person_class, t), t):
                    learn_body(bodies, box, t)
            best = max(best, row[4])
            (<Box*> &self.unsorted[self.count, 0])[0] = box
            self.source[self.count] = i
            self.count += 1
        if self.count:
            self.lay_out()
            observe(&scores.best, min(best, 1.0), t.most_samples)
        for i in range(self.count):  # the second half of a counting sort
            place = self.cell_start[self.cell[i] + 1]
            self.cell_start[self.cell[i] + 1] += 1
            box = (<Box*> &self.unsorted[i, 0])[0]
            self.put(place, box, rows + self.source[i] * columns, columns, t, scene, scores)
            self.items[place].row = self.source[i]
        self.mixed = False
        for i in range(self.count):
            self.mixed |= self.items[i].label != self.items[0].label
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
        self, int j, Box box, const double* row, int columns, const Tuning* t, const Scene* scene, const Scores* scores
    ) noexcept nogil:
        cdef Detection* item = &self.items[j]
        self.boxes[j] = box
        item.z[X], item.z[Y] = (box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2
        item.z[W], item.z[H] = box.x2 - box.x1, box.y2 - box.y1
        item.score, item.label, item.track = row[4], <int> row[5] if columns > 5 else 0, -1
        item.usual = usual_score(scores, item.label, t)
        find_cuts(scene, box, item.cut)
        item.strength = min(item.score + t.border_bonus * ((item.cut[X] | item.cut[Y]) != 0), 1.0)
        item.weakness = max(1 - item.strength / item.usual, 0.0)
        item.bar, item.twin, item.frames = confident_score(item.usual, t), 0, scene.frames

    cdef inline int grid_column(self, double x) noexcept nogil:
        return <int> clamp((x - self.left) * self.per_x, 0, self.across - 1)

    cdef inline int grid_row(self, double y) noexcept nogil:
        return <int> clamp((y - self.top) * self.per_y, 0, self.down - 1)

    cdef inline Box box(self, int j) noexcept nogil:
        return self.boxes[j]

    cdef inline int touching(self, Box region) noexcept nogil:
        """List in `found` the detections that overlap a region, and return how many."""
        if not self.count:
            return 0
        cdef int first = self.grid_column(region.x1 - self.widest / 2)
        cdef int last = self.grid_column(region.x2 + self.widest / 2)
        cdef int row, j, total = 0, across = self.across
        # Local copies, or each would be read again after every write to `found`.
        cdef const int* start = &self.cell_start[0]
        cdef const Box* boxes = self.boxes
        cdef int* found = &self.found[0]
        for row in range(self.grid_row(region.y1 - self.tallest / 2), self.grid_row(region.y2 + self.tallest / 2) + 1):
            for j in range(start[row * across + first], start[row * across + last + 1]):
                found[total] = j
                total += (
                    min(min(region.x2 - boxes[j].x1, region.y2 - boxes[j].y1),
                        min(boxes[j].x2 - region.x1, boxes[j].y2 - region.y1)) > 0
                )
        return total

    cdef inline double cover(self, Box box, int own, const Tuning* t) noexcept nogil:
        """The share of a box behind tracked detections, other than `own`, that stand no farther away."""
        cdef int n, j
        cdef double covered = 0
        for n in range(self.touching(box)):
            j = self.found[n]
            if j != own and self.items[j].track >= 0 and self.boxes[j].y2 > box.y2 - t.jitter * (box.y2 - box.y1):
                covered += intersection(box, self.box(j))
        return min(covered / area(box), 1.0)

    cdef double hidden_below(self, int j, const Tuning* t) noexcept nogil:
        """How far a nearer detection reaches below a box, if the middle of the box's bottom lies against it."""
        cdef Box box = self.boxes[j]
        cdef double slack = t.jitter * (box.y2 - box.y1), inset = (box.x2 - box.x1) / 3, most = 0
        cdef int n
        for n in range(self.touching(Box(box.x1 + inset, box.y2, box.x2 - inset, box.y2 + slack))):
            if self.items[self.found[n]].strength >= t.least_score:
                most = max(most, self.boxes[self.found[n]].y2 - box.y2)
        return most

# One frame's detections: checked, then sorted into a grid so that a track looks only at those near it.

cdef double LARGEST_COORDINATE = 1e9
cdef double SMALLEST_SIDE = 1e-6


cdef struct Detection:
    double z[4]  # centre and size
    double score
    double strength  # the score, raised at the frame's border
    double variance[4]
    double residual[2]
    double trust
    double to_unit
    int label
    int row    # in the caller's array
    int cell
    int track  # its partner, or -1


@cython.final
cdef class DetectionGrid:
    cdef Detection[::1] items, unsorted
    cdef double[:, ::1] boxes  # x1, y1, x2, y2 as four rows, for vector loops
    cdef double[::1] overlap
    cdef int[::1] cell_start, found
    cdef object storage
    cdef int count, across, down
    cdef double left, top, per_x, per_y, widest, tallest

    def __cinit__(self, Py_ssize_t capacity):
        cdef cnp.ndarray storage = np.zeros(2 * capacity * sizeof(Detection), np.uint8)
        self.storage = storage
        self.items = <Detection[:capacity]> <Detection*> cnp.PyArray_DATA(storage)
        self.unsorted = <Detection[:capacity]> (<Detection*> cnp.PyArray_DATA(storage) + capacity)
        self.boxes = np.empty((4, capacity))
        self.overlap = np.empty(capacity)
        self.found = np.empty(capacity + 1, np.intc)
        self.cell_start = np.empty(capacity + 3, np.intc)

    cdef int load(self, const double[:, ::1] rows, const Tuning* t, const Scene* scene) noexcept nogil:
        """Take the usable rows. Returns how many were malformed."""
        cdef int i, k, malformed = 0
        cdef Detection* item
        cdef Box box
        cdef double score, label
        self.count = 0
        for i in range(rows.shape[0]):
            box = Box(rows[i, 0], rows[i, 1], rows[i, 2], rows[i, 3])
            score = rows[i, 4]
            label = rows[i, 5] if rows.shape[1] > 5 else 0
            # Written so that NaN fails.
            if not (
                box.x2 - box.x1 > SMALLEST_SIDE and box.y2 - box.y1 > SMALLEST_SIDE and isfinite(score)
                and max(box.x2, box.y2, -box.x1, -box.y1) < LARGEST_COORDINATE and fabs(label) < LARGEST_COORDINATE
            ):
                malformed += 1
                continue
            if score < t.low_score:
                continue
            item = &self.unsorted[self.count]
            self.count += 1
            item.row, item.label, item.score, item.track = i, <int> label, score, -1
            item.strength = min(score, 1.0)
            item.to_unit = 0
            if scene.width and (box.x1 < 0.005 * scene.width or box.x2 > 0.995 * scene.width or box.y1 < 0.005 * scene.height or box.y2 > 0.995 * scene.height):
                item.strength = min(score + t.border_bonus, 1.0)
            item.z[X], item.z[Y] = (box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2
            item.z[W], item.z[H] = box.x2 - box.x1, box.y2 - box.y1
            squared_scale(item.z, t.square, item.variance)
            score = 1 + t.nsa * max(1 - score / scene.typical_score, 0.0)
            for k in range(4):
                item.variance[k] *= scene.noise[k] * score * score
        self.sort()
        return malformed

    cdef void sort(self) noexcept nogil:
        """Counting sort by the cell of each centre. Cells are about two boxes wide, and no more than the boxes."""
        cdef int i, cells
        cdef double right = -INFINITY, bottom = -INFINITY, total_w = 0, total_h = 0, across, down, thin
        cdef Detection* item
        cdef Box box
        if not self.count:
            return
        self.left = self.top = INFINITY
        self.widest = self.tallest = 0
        for i in range(self.count):
            item = &self.unsorted[i]
            self.left, right = min(self.left, item.z[X]), max(right, item.z[X])
            self.top, bottom = min(self.top, item.z[Y]), max(bottom, item.z[Y])
            self.widest, self.tallest = max(self.widest, item.z[W]), max(self.tallest, item.z[H])
            total_w += item.z[W]
            total_h += item.z[H]
        across = clamp((right - self.left) * self.count / total_w, 1, self.count)
        down = clamp((bottom - self.top) * self.count / (3 * total_h), 1, self.count)
        thin = min(sqrt(self.count / (across * down)), 1.0)
        self.down = max(<int> (down * thin), 1)
        self.across = max(min(<int> across, self.count // self.down), 1)
        self.per_x = self.across / (right - self.left + SMALLEST_SIDE)
        self.per_y = self.down / (bottom - self.top + SMALLEST_SIDE)
        cells = self.across * self.down
        for i in range(cells + 2):
            self.cell_start[i] = 0
        for i in range(self.count):
            item = &self.unsorted[i]
            item.cell = self.grid_row(item.z[Y]) * self.across + self.grid_column(item.z[X])
            self.cell_start[item.cell + 2] += 1
        for i in range(2, cells + 2):
            self.cell_start[i] += self.cell_start[i - 1]
        for i in range(self.count):
            item = &self.unsorted[i]
            cells = self.cell_start[item.cell + 1]
            self.cell_start[item.cell + 1] += 1
            self.items[cells] = item[0]
            box = corners(item.z)
            self.boxes[0, cells], self.boxes[1, cells] = box.x1, box.y1
            self.boxes[2, cells], self.boxes[3, cells] = box.x2, box.y2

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

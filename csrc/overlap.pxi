# Overlap of boxes: IoU matrices and non-maximum suppression.

cdef double MAX_IOU = 0.6, MAX_IOU_ACROSS_CLASSES = 0.7

cdef struct Box:
    double x1, y1, x2, y2


cdef inline double area(Box box) noexcept nogil:
    return (box.x2 - box.x1) * (box.y2 - box.y1)


cdef inline Box grown(Box box, double x, double y) noexcept nogil:
    return Box(box.x1 - x, box.y1 - y, box.x2 + x, box.y2 + y)


cdef inline double intersection(Box a, Box b) noexcept nogil:
    return max(min(a.x2, b.x2) - max(a.x1, b.x1), 0.0) * max(min(a.y2, b.y2) - max(a.y1, b.y1), 0.0)


cdef inline double iou(Box a, Box b) noexcept nogil:
    # No branch, so that loops over it vectorise. The floor makes two empty boxes give 0, not NaN.
    cdef double shared = intersection(a, b)
    return shared / max(area(a) + area(b) - shared, 1e-300)


cdef inline void iou_row(
    Box box, const double* columns, Py_ssize_t stride, Py_ssize_t count, double* out
) noexcept nogil:
    """One box against `count` others, which are stored as four rows (x1, y1, x2, y2) `stride` apart."""
    cdef Py_ssize_t j
    for j in range(count):
        out[j] = iou(box, Box(columns[j], columns[stride + j], columns[2 * stride + j], columns[3 * stride + j]))


cdef as_boxes(boxes, name):
    array = np.ascontiguousarray(boxes, np.float64)
    if array.size == 0:
        return array.reshape(0, 4)
    if array.ndim != 2 or array.shape[1] != 4:
        raise ValueError(f"{name} has shape {array.shape}; it must be N×4: x1, y1, x2, y2")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds NaN or infinity")
    return array


def iou_matrix(first, second):
    """Intersection over union of N boxes against M, as N×M. Boxes are x1, y1, x2, y2."""
    cdef const double[:, ::1] rows = as_boxes(first, "first")
    cdef const double[:, ::1] columns = np.ascontiguousarray(as_boxes(second, "second").T)
    cdef Py_ssize_t i, count = columns.shape[1]
    result = np.empty((rows.shape[0], count))
    cdef double[:, ::1] out = result
    if count:
        with nogil:
            for i in range(rows.shape[0]):
                iou_row(Box(rows[i, 0], rows[i, 1], rows[i, 2], rows[i, 3]), &columns[0, 0], count, count, &out[i, 0])
    return result


cdef inline bint survives(
    Box box, int64_t label, double[:, ::1] kept, int64_t* labels, Py_ssize_t count, double within, double across
) noexcept nogil:
    """Whether none of the `count` kept boxes suppresses this one, which is then kept too. Row 4 is scratch."""
    cdef Py_ssize_t j
    iou_row(box, &kept[0, 0], kept.shape[1], count, &kept[4, 0])
    for j in range(count):
        if kept[4, j] > (within if labels[j] == label else across):
            return False
    kept[0, count], kept[1, count], kept[2, count], kept[3, count], labels[count] = box.x1, box.y1, box.x2, box.y2, label
    return True


def nms(boxes, scores, classes, double max_iou=MAX_IOU, double max_iou_across_classes=MAX_IOU_ACROSS_CLASSES):
    """Indices of the boxes that survive non-maximum suppression, best first.

    A better box of another class suppresses too, so that a van seen as a car and as a truck is one
    object. That takes more overlap, so that a rider and the bicycle stay two.
    """
    cdef const double[:, ::1] box = as_boxes(boxes, "boxes")
    cdef const int64_t[::1] label = np.ascontiguousarray(classes, np.int64)
    cdef const cnp.intp_t[::1] order = np.argsort(-np.asarray(scores, np.float64), kind="stable")
    cdef Py_ssize_t total = box.shape[0], count = 0, rank, i
    if order.shape[0] != total or label.shape[0] != total:
        raise ValueError(f"{total} boxes, but {order.shape[0]} scores and {label.shape[0]} classes")
    result = np.empty(total, np.intp)
    cdef cnp.intp_t[::1] kept = result
    cdef double[:, ::1] kept_boxes = np.empty((5, total))
    cdef int64_t[::1] labels = np.empty(total, np.int64)
    with nogil:
        for rank in range(total):
            i = order[rank]
            if survives((<Box*> &box[i, 0])[0], label[i], kept_boxes, &labels[0], count, max_iou, max_iou_across_classes):
                kept[count] = i
                count += 1
    return result[:count]


def best_candidates(const float[:, ::1] rows not None, double least_score, offset=(0, 0), scale=(1, 1), size=None):
    """The same for a detector's rows of box, score and class, which come best first. Unsound ones are left out.

    Those that survive are returned whole, with their boxes less `offset` and times `scale`. If a `size` is
    given, a box may reach past it, but one that is wholly beyond it is left out too.
    """
    if rows.shape[1] < 6:
        raise ValueError("rows must have 6 columns or more")
    cdef Py_ssize_t total = 0, count = 0, written = 0, i, k
    cdef double everything, left = offset[0], top = offset[1], across = scale[0], down = scale[1]
    cdef Box box, frame = Box(0, 0, size[0], size[1]) if size else Box(-INFINITY, -INFINITY, INFINITY, INFINITY)
    for i in range(rows.shape[0]):
        total += rows[i, 4] >= <float> least_score
    cdef cnp.ndarray result = new_array(total, rows.shape[1], cnp.NPY_FLOAT64)
    cdef double* out = <double*> cnp.PyArray_DATA(result)
    cdef double[:, ::1] kept_boxes = new_array(5, total + 1, cnp.NPY_FLOAT64)
    cdef cnp.ndarray label_array = new_array(total, 0, cnp.NPY_INT64)
    cdef int64_t* labels = <int64_t*> cnp.PyArray_DATA(label_array)
    with nogil:
        for i in range(rows.shape[0]):
            if not rows[i, 4] >= <float> least_score:
                continue
            box, everything = Box(rows[i, 0], rows[i, 1], rows[i, 2], rows[i, 3]), 0
            for k in range(rows.shape[1]):
                out[k] = rows[i, k]
                everything += out[k]
            if not (isfinite(everything) and box.x2 > box.x1 and box.y2 > box.y1):
                continue
            if survives(box, <int64_t> out[5], kept_boxes, labels, count, MAX_IOU, MAX_IOU_ACROSS_CLASSES):
                count += 1
                box = Box((box.x1 - left) * across, (box.y1 - top) * down, (box.x2 - left) * across, (box.y2 - top) * down)
                if box.x1 < frame.x2 and box.y1 < frame.y2 and box.x2 > frame.x1 and box.y2 > frame.y1:
                    (<Box*> out)[0] = box
                    out, written = out + rows.shape[1], written + 1
    return result[:written]

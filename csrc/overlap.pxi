# Overlap of boxes: IoU matrices and non-maximum suppression.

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


def nms(boxes, scores, classes, double max_iou=0.6, double max_iou_across_classes=0.7):
    """Indices of the boxes that survive non-maximum suppression, best first.

    A better box of another class suppresses too, so that a van seen as a car and as a truck is one
    object. That takes more overlap, so that a rider and the bicycle stay two.
    """
    cdef const double[:, ::1] box = as_boxes(boxes, "boxes")
    cdef const int64_t[::1] label = np.ascontiguousarray(classes, np.int64)
    cdef const cnp.intp_t[::1] order = np.argsort(-np.asarray(scores, np.float64), kind="stable")
    cdef Py_ssize_t total = box.shape[0], count = 0, rank, i, j
    if order.shape[0] != total or label.shape[0] != total:
        raise ValueError(f"{total} boxes, but {order.shape[0]} scores and {label.shape[0]} classes")
    result = np.empty(total, np.intp)
    cdef cnp.intp_t[::1] kept = result
    cdef double[:, ::1] kept_boxes = np.empty((4, total))
    cdef double[::1] overlap = np.empty(total)
    with nogil:
        for rank in range(total):
            i = order[rank]
            iou_row(Box(box[i, 0], box[i, 1], box[i, 2], box[i, 3]), &kept_boxes[0, 0], total, count, &overlap[0])
            for j in range(count):
                if overlap[j] > (max_iou if label[kept[j]] == label[i] else max_iou_across_classes):
                    break
            else:
                for j in range(4):
                    kept_boxes[j, count] = box[i, j]
                kept[count] = i
                count += 1
    return result[:count]

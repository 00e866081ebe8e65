# Boxes that the frame's edge cuts. Such a box says where its other side is, and that the object is at
# least so large; it says nothing about the cut side.

cdef inline void find_cuts(const Scene* scene, Box box, int* cut) noexcept nogil:
    """A side that reaches well past the frame was extended by the detector, and is not cut."""
    cdef Box frame = scene.edges.frame
    cdef double margin = scene.edges.margin
    cut[X] = (fabs(box.x2 - frame.x2) < margin) - (fabs(box.x1 - frame.x1) < margin)
    cut[Y] = (fabs(box.y2 - frame.y2) < margin) - (fabs(box.y1 - frame.y1) < margin)


cdef inline bint is_inside(const Scene* scene, Box box) noexcept nogil:
    cdef Box frame = scene.edges.frame
    return box.x1 >= frame.x1 and box.y1 >= frame.y1 and box.x2 <= frame.x2 and box.y2 <= frame.y2


cdef inline bint is_in_view(const Scene* scene, Box box) noexcept nogil:
    cdef Box frame = scene.edges.frame
    return box.x2 > frame.x1 and box.y2 > frame.y1 and box.x1 < frame.x2 and box.y1 < frame.y2


cdef inline void extend(double* p, int axis, int side, double size) noexcept nogil:
    """Move one side of a box, to make it at least `size`."""
    cdef double growth = max(size - p[W + axis], 0.0) * (side != 0)
    p[axis] += side * growth / 2
    p[W + axis] += growth


cdef inline void complete(const Track* track, const Detection* item, double* p, double* z) noexcept nogil:
    """Make a track's box `p` and a detection comparable: a cut one takes its size from the other.

    `z` receives the detection's centre and size.
    """
    cdef int k
    memcpy(z, item.z, sizeof(item.z))
    for k in range(2):
        if track.cut[k] | item.cut[k]:
            extend(p, k, track.cut[k], z[W + k])
            extend(z, k, item.cut[k], p[W + k])


cdef inline Box cut_as_detected(const Track* track, const Scene* scene, Box box) noexcept nogil:
    """The filter follows the whole object, but the box that is shown ends where its detections do."""
    if track.cut[X] < 0:
        box.x1 = max(box.x1, min(0.0, box.x2 - 1))
    elif track.cut[X] > 0:
        box.x2 = min(box.x2, max(scene.edges.frame.x2, box.x1 + 1))
    if track.cut[Y] < 0:
        box.y1 = max(box.y1, min(0.0, box.y2 - 1))
    elif track.cut[Y] > 0:
        box.y2 = min(box.y2, max(scene.edges.frame.y2, box.y1 + 1))
    return box


cdef inline bint has_left(const Track* track, const Scene* scene, const Tuning* t) noexcept nogil:
    """A prediction falls a little short, since velocity dies away. So one that is all but out is out."""
    cdef const double* p = &track.filter.p[0]
    cdef double x = t.jitter * fabs(p[X] - track.last[X]), y = t.jitter * fabs(p[Y] - track.last[Y])
    return track.in_view and not is_in_view(scene, grown(corners(p), -x, -y))


cdef inline bint is_sliver(const Detection* item, const Tuning* t) noexcept nogil:
    """Whether so little of it is inside the frame that it may be the last of one that has left."""
    cdef double least = t.outlier_sigmas * t.jitter * max(item.z[W], item.z[H])
    return (item.cut[X] and item.z[W] < least) or (item.cut[Y] and item.z[H] < least)

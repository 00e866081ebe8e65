# Boxes that the frame's edge cuts. Such a box says where its other side is, and that the object is at
# least so large; it says nothing about the cut side.

cdef inline int cut_side(double low, double high, double length, double margin) noexcept nogil:
    """A side that reaches well past the frame was extended by the detector, and is not cut."""
    return (fabs(high - length) < margin) - (fabs(low) < margin)


cdef inline double edge_pixels(const Scene* scene, const Tuning* t) noexcept nogil:
    return t.edge_margin * max(scene.width, scene.height)


cdef inline void find_cuts(const Scene* scene, const Tuning* t, Box box, int* cut) noexcept nogil:
    cdef double margin = edge_pixels(scene, t)
    cut[X] = cut_side(box.x1, box.x2, scene.width, margin)
    cut[Y] = cut_side(box.y1, box.y2, scene.height, margin)


cdef inline bint is_inside(const Scene* scene, Box box) noexcept nogil:
    return not scene.width or (box.x1 >= 0 and box.y1 >= 0 and box.x2 <= scene.width and box.y2 <= scene.height)


cdef inline bint is_in_view(const Scene* scene, Box box) noexcept nogil:
    return not scene.width or (box.x2 > 0 and box.y2 > 0 and box.x1 < scene.width and box.y1 < scene.height)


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
        box.x2 = min(box.x2, max(scene.width, box.x1 + 1))
    if track.cut[Y] < 0:
        box.y1 = max(box.y1, min(0.0, box.y2 - 1))
    elif track.cut[Y] > 0:
        box.y2 = min(box.y2, max(scene.height, box.y1 + 1))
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

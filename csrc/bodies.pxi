# Whole bodies: extending a person's box that the frame's edge cuts off.
#
# On level ground, height in the picture is a straight function of the row of the head, or of the feet.
# Both lines are fitted to the people in full view. Where a line predicts them worse than a fixed aspect
# does, as for a camera at eye level, the aspect is used.

cdef double BODY_ASPECT = 2.6


cdef struct HeightFit:  # running means, variances and covariance
    double samples, row, height, row_row, row_height, height_height


cdef struct Bodies:
    HeightFit by_head, by_feet
    double aspect_error  # mean square, in pixels


cdef inline void fit_height(HeightFit* fit, double row, double height) noexcept nogil:
    fit.samples = min(fit.samples + 1, 5000)
    cdef double rate = 1 / fit.samples, down = row - fit.row, taller = height - fit.height
    fit.row += rate * down
    fit.height += rate * taller
    fit.row_row = (1 - rate) * (fit.row_row + rate * down * down)
    fit.row_height = (1 - rate) * (fit.row_height + rate * down * taller)
    fit.height_height = (1 - rate) * (fit.height_height + rate * taller * taller)


cdef inline void learn_body(Bodies* bodies, Box box) noexcept nogil:
    cdef double height = box.y2 - box.y1
    fit_height(&bodies.by_head, box.y1, height)
    fit_height(&bodies.by_feet, box.y2, height)
    cdef double error = square(height - BODY_ASPECT * (box.x2 - box.x1))
    bodies.aspect_error += (error - bodies.aspect_error) / bodies.by_head.samples


cdef inline double body_height(const Bodies* bodies, const HeightFit* fit, double row, double width) noexcept nogil:
    cdef double slope = fit.row_height / (fit.row_row + 1e-9)
    cdef bint fits = fit.samples >= 30 and fit.height_height - slope * fit.row_height < bodies.aspect_error
    if fits and square(row - fit.row) < 25 * fit.row_row:  # a line says nothing far from where it was fitted
        return min(fit.height + slope * (row - fit.row), 2 * BODY_ASPECT * width)
    return BODY_ASPECT * width


cdef inline Box whole_body(const Bodies* bodies, const Scene* scene, Box box) noexcept nogil:
    """A side that already reaches well past the frame was extended by the detector, and stays."""
    cdef Box edge = inner_edge(scene)
    cdef double width = box.x2 - box.x1, height = box.y2 - box.y1
    cdef bint top = -0.1 * height < box.y1 < edge.y1, bottom = edge.y2 < box.y2 < scene.height + 0.1 * height
    cdef bint left = -0.1 * width < box.x1 < edge.x1, right = edge.x2 < box.x2 < scene.width + 0.1 * width
    if bottom and not top:
        box.y2 = box.y1 + max(height, body_height(bodies, &bodies.by_head, box.y1, width))
    elif top and not bottom:
        box.y1 = box.y2 - max(height, body_height(bodies, &bodies.by_feet, box.y2, width))
    width = max(width, (box.y2 - box.y1) / BODY_ASPECT)
    if right and not left:
        box.x2 = box.x1 + width
    elif left and not right:
        box.x1 = box.x2 - width
    return box

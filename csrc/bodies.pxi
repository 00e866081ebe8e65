# Whole bodies: extending a person's box that the frame's edge cuts off.
#
# On level ground, height in the picture is a straight function of the row of the head, or of the feet.
# Both lines are fitted to the people in full view. Where a line predicts them worse than a fixed aspect
# does, as for a camera at eye level, the aspect is used.

cdef struct HeightFit:  # running means, variances and covariance
    double samples, row, height, row_row, row_height, height_height


cdef struct Bodies:
    HeightFit by_head, by_feet
    double aspect_error  # mean square, in pixels


cdef inline void fit_height(HeightFit* fit, double row, double height, const Tuning* t) noexcept nogil:
    fit.samples = min(fit.samples + 1, t.most_samples)
    cdef double rate = 1 / fit.samples, down = row - fit.row, taller = height - fit.height
    fit.row += rate * down
    fit.height += rate * taller
    fit.row_row = (1 - rate) * (fit.row_row + rate * down * down)
    fit.row_height = (1 - rate) * (fit.row_height + rate * down * taller)
    fit.height_height = (1 - rate) * (fit.height_height + rate * taller * taller)


cdef inline void learn_body(Bodies* bodies, Box box, const Tuning* t) noexcept nogil:
    cdef double height = box.y2 - box.y1
    fit_height(&bodies.by_head, box.y1, height, t)
    fit_height(&bodies.by_feet, box.y2, height, t)
    cdef double error = square(height - t.body_aspect * (box.x2 - box.x1))
    bodies.aspect_error += (error - bodies.aspect_error) / bodies.by_head.samples


cdef inline double body_height(
    const Bodies* bodies, const HeightFit* fit, double row, double width, const Tuning* t
) noexcept nogil:
    cdef double slope = fit.row_height / (fit.row_row + TINY)
    cdef double error = fit.height_height - slope * fit.row_height
    # A line says nothing far from where it was fitted.
    if fit.samples >= t.few_samples and error < bodies.aspect_error and square(row - fit.row) < gate(t) * fit.row_row:
        return fit.height + slope * (row - fit.row)
    return t.body_aspect * width


cdef inline Box whole_body(const Bodies* bodies, Box box, const int* cut, const Tuning* t) noexcept nogil:
    cdef double width = box.x2 - box.x1, height = box.y2 - box.y1
    if cut[Y] > 0:
        box.y2 = box.y1 + max(height, body_height(bodies, &bodies.by_head, box.y1, width, t))
    elif cut[Y] < 0:
        box.y1 = box.y2 - max(height, body_height(bodies, &bodies.by_feet, box.y2, width, t))
    width = max(width, (box.y2 - box.y1) / t.body_aspect)
    if cut[X] > 0:
        box.x2 = box.x1 + width
    elif cut[X] < 0:
        box.x1 = box.x2 - width
    return box

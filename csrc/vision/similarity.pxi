# A similarity (shift, scale and rotation) fitted to points' shifts, whatever a minority of them does.

cdef struct Match:  # a point that was followed
    Point at        # from the group's centre
    Point shift
    double weight

# A point's shift is the centre's + zoom × offset + turn × (offset turned a right angle).
cdef struct Similarity:
    Point shift
    double zoom, turn
    double support  # the weight that agrees
    double scatter  # its mean squared residual
    double spread   # its squared distance from its own centre, summed

cdef enum:
    MOST_MATCHES = 104
    ROUNDS = 5


cdef inline Point commonest_shift(const Match* matches, int count, double sharpness) noexcept nogil:
    cdef double support[MOST_MATCHES]
    cdef double nearness
    cdef int i, j, best = 0
    for i in range(count):
        support[i] = matches[i].weight
        for j in range(i):
            nearness = square(matches[i].shift.x - matches[j].shift.x) + square(matches[i].shift.y - matches[j].shift.y)
            nearness = 1 / (1 + nearness * sharpness)
            support[i] += matches[j].weight * nearness
            support[j] += matches[i].weight * nearness
    for i in range(count):
        best = i if support[i] > support[best] else best
    return matches[best].shift


cdef Similarity fit_similarity(const Match* matches, int count, double tolerance, double loosest) noexcept nogil:
    """The shift with the most weight near it starts the fit, which is then reweighted by its residuals.

    The first round allows `loosest` times the tolerance, so that a strong zoom or turn can be found.
    """
    cdef Similarity fit = Similarity(Point(0, 0), 0, 0, 0, 0, 0)
    cdef double agree[MOST_MATCHES]
    cdef double sharpness, total, x, y, u, v, a, b, c, d, miss, scatter, spread, outward, around, firmness
    cdef const Match* match
    cdef int step, j
    if not count:
        return fit
    fit.shift = commonest_shift(matches, count, 1 / square(tolerance))
    for step in range(ROUNDS):
        sharpness = 1 / (square(tolerance) * (square(loosest) if step == 0 else loosest if step == 1 else 1))
        total = x = y = u = v = scatter = spread = outward = around = 0
        for j in range(count):
            match = &matches[j]
            miss = square(match.shift.x - fit.shift.x - fit.zoom * match.at.x + fit.turn * match.at.y)
            miss += square(match.shift.y - fit.shift.y - fit.zoom * match.at.y - fit.turn * match.at.x)
            agree[j] = match.weight / square(1 + miss * sharpness)
            total, scatter = total + agree[j], scatter + agree[j] * miss
            x, y = x + agree[j] * match.at.x, y + agree[j] * match.at.y
            u, v = u + agree[j] * match.shift.x, v + agree[j] * match.shift.y
        if total < 1e-6:
            break
        x, y, u, v = x / total, y / total, u / total, v / total
        for j in range(count):
            match = &matches[j]
            a, b, c, d = match.at.x - x, match.at.y - y, match.shift.x - u, match.shift.y - v
            spread += agree[j] * (a * a + b * b)
            outward += agree[j] * (a * c + b * d)
            around += agree[j] * (a * d - b * c)
        # Points that are all to one side say little of what a zoom does at the centre.
        firmness = spread + total * (x * x + y * y) / square(square(loosest)) + 1e-9
        fit.zoom, fit.turn = outward / firmness, around / firmness
        fit.shift = Point(u - fit.zoom * x + fit.turn * y, v - fit.zoom * y - fit.turn * x)
        fit.support, fit.scatter, fit.spread = total, scatter / total, spread
    return fit

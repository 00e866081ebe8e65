# A Kalman filter of place and velocity on the ground.
#
# It takes one number at a time, such as a box's column in one picture. A camera's frame is seldom of the filter's own
# time, so a reading has a lag, over which the velocity acts. A reading can be taken out again, so that each camera's
# boxes can be matched with what the other cameras say.

cdef struct Filter:
    double state[4]  # x, y, and their rates
    double covariance[4][4]


cdef struct Reading:  # value = slope · (place + lag × velocity), with an error of this variance
    Point slope
    double value, variance


cdef inline Point place_of(const Filter* f, double lag) noexcept nogil:
    return Point(f.state[0] + lag * f.state[2], f.state[1] + lag * f.state[3])


cdef inline Point velocity_of(const Filter* f) noexcept nogil:
    return Point(f.state[2], f.state[3])


cdef inline Ellipse place_doubt(const Filter* f, double lag) noexcept nogil:
    return Ellipse(
        f.covariance[0][0] + lag * (2 * f.covariance[0][2] + lag * f.covariance[2][2]),
        f.covariance[0][1] + lag * (f.covariance[0][3] + f.covariance[1][2] + lag * f.covariance[2][3]),
        f.covariance[1][1] + lag * (2 * f.covariance[1][3] + lag * f.covariance[3][3]),
    )


cdef inline Ellipse velocity_doubt(const Filter* f) noexcept nogil:
    return Ellipse(f.covariance[2][2], f.covariance[2][3], f.covariance[3][3])


cdef inline void doubt_place(Filter* f, Ellipse more) noexcept nogil:
    f.covariance[0][0] += more.xx
    f.covariance[0][1] += more.xy
    f.covariance[1][0] += more.xy
    f.covariance[1][1] += more.yy


cdef inline void start_filter(Filter* f, Point place, Ellipse doubt, double speed) noexcept nogil:
    memset(f, 0, sizeof(Filter))
    f.state[0], f.state[1] = place.x, place.y
    f.covariance[2][2] = f.covariance[3][3] = square(speed)
    doubt_place(f, doubt)


cdef inline void predict(Filter* f, double seconds, double noise, double memory) noexcept nogil:
    """`noise` is the variance that a velocity gains in a second, and it dies away over `memory` seconds."""
    cdef int i, k
    cdef double kept = memory / (memory + seconds), travel = seconds * (1 + kept) / 2
    for k in range(2):
        f.state[k] += travel * f.state[2 + k]
        f.state[2 + k] *= kept
        for i in range(4):
            f.covariance[k][i] += travel * f.covariance[2 + k][i]
            f.covariance[2 + k][i] *= kept
    for k in range(2):
        for i in range(4):
            f.covariance[i][k] += travel * f.covariance[i][2 + k]
            f.covariance[i][2 + k] *= kept
        f.covariance[k][k] += noise * travel * travel * travel / 3
        f.covariance[k][2 + k] += noise * travel * travel / 2
        f.covariance[2 + k][k] += noise * travel * travel / 2
        f.covariance[2 + k][2 + k] += noise * travel


cdef inline void correct(Filter* f, const Reading* reading, double lag, double sign) noexcept nogil:
    """Take a reading in, with a `sign` of 1. With -1 its variance is negative, which takes it out again."""
    cdef double gain[4]
    cdef int i, k
    cdef Point slope = reading.slope
    for i in range(4):
        gain[i] = slope.x * (f.covariance[i][0] + lag * f.covariance[i][2]) + slope.y * (
            f.covariance[i][1] + lag * f.covariance[i][3]
        )
    cdef double weight = 1 / (slope.x * (gain[0] + lag * gain[2]) + slope.y * (gain[1] + lag * gain[3]) + sign * reading.variance)
    cdef double step = weight * (reading.value - dot(slope, place_of(f, lag)))
    for i in range(4):
        f.state[i] += gain[i] * step
        for k in range(4):
            f.covariance[i][k] -= gain[i] * gain[k] * weight

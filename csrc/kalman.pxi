# A box's Kalman filter: four independent filters of position and velocity, stepped by elapsed seconds.
#
# The axes are centre x, centre y, width and height. They share no terms, so no matrix is inverted,
# and each formula is one loop over four adjacent doubles, which the compiler turns into vector code.

cdef enum:
    X, Y, W, H


cdef struct Filter:
    double p[4]   # position
    double v[4]   # velocity, per second
    double pp[4]  # variance of position
    double pv[4]  # covariance of position and velocity
    double vv[4]  # variance of velocity


cdef struct Transition:
    double travel[4]  # distance covered per unit of velocity
    double keep[4]    # share of the velocity that is left
    double pp[4]      # process noise
    double pv[4]
    double vv[4]


cdef void make_transition(Transition* out, double dt, const double* noise, const double* memory) noexcept nogil:
    """The exact step of dv = -v dt / memory + white noise of spectral density `noise`.

    With u = dt / memory and e = 1 - exp(-u), the noise integrates to
        vv = noise dt   e (2 - e) / 2u
        pv = noise dt²  e² / 2u²
        pp = noise dt³  (u - e - e² / 2) / u³
    which tend to the constant-velocity model's 1, 1/2 and 1/3 as the memory grows.
    """
    cdef int k
    cdef double u, e, ratio, cubic
    for k in range(4):
        u = dt / memory[k]
        e = -expm1(-u)
        if u < 1e-3:  # the closed forms cancel here
            ratio = 1 - u / 2 + u * u / 6
            cubic = 1.0 / 3 - u / 4 + 7 * u * u / 60
        else:
            ratio = e / u
            cubic = (u - e - e * e / 2) / (u * u * u)
        out.travel[k] = dt * ratio
        out.keep[k] = 1 - e
        out.vv[k] = noise[k] * dt * ratio * (2 - e) / 2
        out.pv[k] = noise[k] * dt * dt * ratio * ratio / 2
        out.pp[k] = noise[k] * dt * dt * dt * cubic


cdef inline void predict(Filter* f, const Transition* shared, const double* noise_scale) noexcept nogil:
    cdef int k
    cdef Transition step = shared[0]  # local copies cannot alias the filter, so the loop vectorises
    cdef double scale[4]
    memcpy(scale, noise_scale, sizeof(scale))
    for k in range(4):
        f.p[k] += step.travel[k] * f.v[k]
        f.v[k] *= step.keep[k]
        f.pp[k] += step.travel[k] * (2 * f.pv[k] + step.travel[k] * f.vv[k]) + step.pp[k] * scale[k]
        f.pv[k] = step.keep[k] * (f.pv[k] + step.travel[k] * f.vv[k]) + step.pv[k] * scale[k]
        f.vv[k] = step.keep[k] * step.keep[k] * f.vv[k] + step.vv[k] * scale[k]


cdef inline void correct(Filter* f, const double* measured, const double* measured_variance) noexcept nogil:
    cdef int k
    cdef double z[4]
    cdef double variance[4]
    cdef double inverse, innovation
    memcpy(z, measured, sizeof(z))
    memcpy(variance, measured_variance, sizeof(variance))
    for k in range(4):
        inverse = 1 / (f.pp[k] + variance[k])
        innovation = z[k] - f.p[k]
        f.p[k] += f.pp[k] * inverse * innovation
        f.v[k] += f.pv[k] * inverse * innovation
        f.vv[k] = max(f.vv[k] - f.pv[k] * f.pv[k] * inverse, 0.0)
        f.pv[k] *= variance[k] * inverse
        f.pp[k] *= variance[k] * inverse


cdef inline void predict_with_flow(
    Filter* f, const Transition* step, const double* noise_scale, const double* flow, double doubt, double gate
) noexcept nogil:
    """Predict, then take in a measurement of the step itself: four displacements, then their variances.

    The step u = travel v + noise is jointly Gaussian with the new state, so the update is exact:
        var u = travel² vv + Qpp,   cov(p', u) = travel pv + var u,   cov(v', u) = keep travel vv + Qpv.
    Flow's errors last from frame to frame, so its variance is taken `doubt` times.
    Beyond `gate` variances from the prediction, a measurement counts for less and less.
    """
    cdef Filter old = f[0]
    cdef int k
    cdef double spread, with_p, with_v, innovation, inverse
    predict(f, step, noise_scale)
    for k in range(4):
        spread = square(step.travel[k]) * old.vv[k] + step.pp[k] * noise_scale[k]
        with_p = step.travel[k] * old.pv[k] + spread
        with_v = step.keep[k] * step.travel[k] * old.vv[k] + step.pv[k] * noise_scale[k]
        innovation = flow[k] - step.travel[k] * old.v[k]
        inverse = 1 / max(spread + doubt * flow[4 + k], square(innovation) / gate)
        f.p[k] += with_p * inverse * innovation
        f.v[k] += with_v * inverse * innovation
        f.pp[k] = max(f.pp[k] - with_p * with_p * inverse, 0.0)
        f.pv[k] -= with_p * with_v * inverse
        f.vv[k] = max(f.vv[k] - with_v * with_v * inverse, 0.0)


cdef struct Warp:
    double m[6]        # the camera's 2×3 affine
    double stretch[4]  # of each axis


cdef inline void make_warp(Warp* out, const double* m) noexcept nogil:
    memcpy(out.m, m, sizeof(out.m))
    out.stretch[X] = out.stretch[W] = sqrt(m[0] * m[0] + m[3] * m[3])
    out.stretch[Y] = out.stretch[H] = sqrt(m[1] * m[1] + m[4] * m[4])


cdef inline void warp(Filter* f, const Warp* shared) noexcept nogil:
    """Move a filter with the camera. The box stays upright, and takes the stretch of each axis."""
    cdef double x = f.p[X], vx = f.v[X]
    cdef const double* m = &shared.m[0]
    cdef double stretch[4]
    cdef int k
    memcpy(stretch, shared.stretch, sizeof(stretch))
    f.p[X] = m[0] * x + m[1] * f.p[Y] + m[2]
    f.p[Y] = m[3] * x + m[4] * f.p[Y] + m[5]
    f.v[X] = m[0] * vx + m[1] * f.v[Y]
    f.v[Y] = m[3] * vx + m[4] * f.v[Y]
    for k in range(W, H + 1):
        f.p[k] *= stretch[k]
        f.v[k] *= stretch[k]
    for k in range(4):
        f.pp[k] *= stretch[k] * stretch[k]
        f.pv[k] *= stretch[k] * stretch[k]
        f.vv[k] *= stretch[k] * stretch[k]


cdef inline Box corners(const double* p) noexcept nogil:
    return Box(p[X] - p[W] / 2, p[Y] - p[H] / 2, p[X] + p[W] / 2, p[Y] + p[H] / 2)


cdef inline double area_of(const double* p) noexcept nogil:
    return p[W] * p[H]


cdef copy_states(states):
    array = np.array(states, np.float64, order="C")
    if array.ndim != 3 or array.shape[1:] != (5, 4):
        raise ValueError(f"states has shape {array.shape}; it must be N×5×4")
    return array


cdef per_lane(values, count):
    return np.ascontiguousarray(np.broadcast_to(np.asarray(values, np.float64), (count, 4)))


def kalman_predict(states, double dt, noise, double memory=INFINITY):
    """The states `dt` seconds later.

    `states` is N×5×4. Its rows are position, velocity, position variance, covariance and velocity
    variance; its columns are centre x, centre y, width and height. `noise` is the spectral density of
    the acceleration, broadcast to N×4. Velocity decays with a time constant of `memory` seconds.
    """
    if not (0 <= dt < INFINITY and memory > 0):
        raise ValueError(f"dt is {dt} and memory is {memory}; dt must be 0 or more, and memory above 0")
    result = copy_states(states)
    cdef double[:, :, ::1] state = result
    cdef const double[:, ::1] scale = per_lane(noise, len(result))
    cdef double[4] ones = [1, 1, 1, 1]
    cdef double[4] memories = [memory, memory, memory, memory]
    cdef Transition step
    cdef Py_ssize_t i
    with nogil:
        make_transition(&step, dt, ones, memories)
        for i in range(state.shape[0]):
            predict(<Filter*> &state[i, 0, 0], &step, &scale[i, 0])
    return result


def kalman_update(states, measurements, variance):
    """The states after N×4 measurements of centre and size, whose `variance` is broadcast to N×4."""
    result = copy_states(states)
    if not (np.asarray(variance) > 0).all():
        raise ValueError("variance must be above 0")
    cdef double[:, :, ::1] state = result
    cdef const double[:, ::1] measured = per_lane(measurements, len(result))
    cdef const double[:, ::1] spread = per_lane(variance, len(result))
    cdef Py_ssize_t i
    with nogil:
        for i in range(state.shape[0]):
            correct(<Filter*> &state[i, 0, 0], &measured[i, 0], &spread[i, 0])
    return result

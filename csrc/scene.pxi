# What the tracker learns about a scene's motion as it runs, which is why one set of defaults suits many.
#
# A filter that is too stiff is surprised more than it expects, and errs the same way twice running.
# One that follows the detector's jitter errs one way and then the other. So the size of the innovations
# and their correlation from frame to frame together set the process noise.

cdef struct Sums:  # over one frame's sure matches
    double surprise[4]
    double product[4]
    double power[4]
    double speed[4]
    int count


cdef struct Scene:
    Edges edges
    double process[4]     # these two are variances, in box sizes
    double speed[4]
    double product[4]     # the mean product of successive innovations
    double power[4]       # and their mean square
    double lag[4]         # their correlation, less the usual: above 0 where the filter trails its object
    double frames         # since the detector last ran
    double shadowy        # seconds for which shadows are still to be expected
    double lone_passers   # objects that have moved since a weak box last kept step with any
    Sums sums


cdef inline double first_noise(const Tuning* t, int axis) noexcept nogil:
    return square(t.acceleration_x if axis == X or axis == W else t.acceleration_y)


cdef void start_scene(Scene* scene, const Tuning* t) noexcept nogil:
    cdef int k
    memset(scene, 0, sizeof(Scene))
    start_edges(&scene.edges)
    for k in range(4):
        scene.process[k] = first_noise(t, k)


cdef void learn_scene(Scene* scene, const Tuning* t, double dt) noexcept nogil:
    """Take in the sums of a frame that was detected `dt` seconds after the last."""
    cdef Sums* sums = &scene.sums
    scene.shadowy = max(scene.shadowy - dt, 0.0)
    if not sums.count:
        return
    cdef int k
    cdef double seconds = dt * sums.count / (sums.count + 1.0)  # one object says less than a crowd
    cdef double share = seconds / (seconds + t.scene_seconds)
    cdef double step = t.adapt_rate * seconds / (1 + t.adapt_rate * seconds)
    for k in range(4):
        scene.product[k] += share * (sums.product[k] / sums.count - scene.product[k])
        scene.power[k] += share * (sums.power[k] / sums.count - scene.power[k])
        scene.speed[k] += share * (sums.speed[k] / sums.count - scene.speed[k])
        scene.lag[k] = scene.product[k] / (scene.power[k] + TINY) - t.usual_correlation
        scene.process[k] *= exp(step * (sums.surprise[k] / sums.count - t.usual_surprise + scene.lag[k]))
        scene.process[k] = clamp(scene.process[k], first_noise(t, k) * t.least_noise, 1 / square(t.least_noise))
    memset(sums, 0, sizeof(Sums))


cdef void scene_transition(const Scene* scene, const Tuning* t, double dt, Transition* out) noexcept nogil:
    """Velocity lasts longer where objects go fast and seldom turn.

    One that lasts for m seconds under process noise q has a variance of q m / 2, so the scene's speeds give
    an m of their own. The prior is a floor under it, and damps it.
    """
    cdef double memory[4]
    cdef int k
    for k in range(2):
        memory[k] = sqrt(t.velocity_seconds * (t.velocity_seconds + 2 * scene.speed[k] / scene.process[k]))
        memory[W + k] = t.growth_seconds
    make_transition(out, dt, scene.process, memory)


cdef inline double calmness(const Scene* scene, const Tuning* t) noexcept nogil:
    """How many times less the scene's objects accelerate than was expected."""
    return sqrt(first_noise(t, X) / scene.process[X])

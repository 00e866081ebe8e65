# What the tracker learns about a scene as it runs, which is why one set of defaults suits many.
#
# A filter that is too stiff is surprised more than it expects, and errs the same way twice running.
# One that follows the detector's jitter errs one way and then the other. So the size of the innovations
# and their echo from frame to frame together set the process noise.

cdef struct Sums:  # over one frame's sure matches
    double surprise[4]
    double echo[4]
    double power[4]
    double speed[4]
    double score
    int count, scores


cdef struct Scene:
    double width, height  # 0 when the frame's size is not known
    double process[4]     # these three are variances, in box sizes
    double jitter[4]
    double speed[4]
    double echo[4]        # the mean product of successive innovations
    double power[4]       # and their mean square
    double lag[4]         # their correlation, less the usual: above 0 where the filter trails its object
    double typical_score, age
    Sums sums


cdef void start_scene(Scene* scene, const Tuning* t) noexcept nogil:
    cdef int k
    memset(scene, 0, sizeof(Scene))
    scene.typical_score = 0.8
    for k in range(4):
        scene.process[k] = square(t.acceleration[k])
        scene.jitter[k] = square(t.jitter[k])
        scene.speed[k] = square(t.first_speed[k])
        scene.power[k] = 0.03
        scene.echo[k] = 0.03 * t.usual_echo


cdef void learn_scene(Scene* scene, const Tuning* t, double dt) noexcept nogil:
    """Take in the sums of a frame that was detected `dt` seconds after the last."""
    cdef Sums* sums = &scene.sums
    cdef int k
    cdef double weight, excess, prior
    if sums.scores:
        scene.age += dt
        weight = min(dt / min(scene.age + 1e-9, 10.0), 1.0)
        scene.typical_score += weight * (max(sums.score / sums.scores, 0.01) - scene.typical_score)
    if sums.count:
        weight = min(dt, 0.2) * sums.count / (sums.count + 2.0)
        for k in range(4):
            scene.echo[k] += 0.3 * weight * (sums.echo[k] / sums.count - scene.echo[k])
            scene.power[k] += 0.3 * weight * (sums.power[k] / sums.count - scene.power[k])
            scene.speed[k] += 0.3 * weight * (sums.speed[k] / sums.count - scene.speed[k])
            scene.lag[k] = scene.echo[k] / (scene.power[k] + 1e-9) - t.usual_echo
            excess = sums.surprise[k] / sums.count - t.usual_surprise
            prior = square(t.acceleration[k])
            scene.process[k] *= exp(t.adapt_rate * weight * (excess + t.echo_weight * scene.lag[k]))
            scene.process[k] = clamp(scene.process[k], prior * t.least_process, prior * 1e3)
            prior = square(t.jitter[k])
            scene.jitter[k] = clamp(scene.jitter[k] * (1 + t.jitter_rate * weight * excess), prior / 4, prior * 4)
    memset(sums, 0, sizeof(Sums))


cdef void scene_transition(const Scene* scene, const Tuning* t, double dt, Transition* out) noexcept nogil:
    """Velocity is trusted for longer where objects go fast and seldom turn."""
    cdef double memory[4]
    cdef int k
    for k in range(2):
        memory[k] = t.memory * pow(clamp(2 * scene.speed[k] / scene.process[k], 0.05, 20), t.memory_adapt)
    memory[W] = memory[H] = t.size_memory
    make_transition(out, dt, scene.process, memory)


cdef inline double lost_life(const Scene* scene, const Tuning* t) noexcept nogil:
    """Seconds that a lost track is kept: up to three times the setting, where motion is slow and steady."""
    return t.lost_seconds * clamp(pow(square(t.acceleration[X]) / scene.process[X], t.slow_life), 1, 3)


cdef inline double share_in_view(const Scene* scene, Box box) noexcept nogil:
    return intersection(box, Box(0, 0, scene.width, scene.height)) / area(box) if scene.width else 1


cdef inline Box inner_edge(const Scene* scene) noexcept nogil:
    """A box that reaches past this touches the frame's border."""
    return Box(0.005 * scene.width, 0.005 * scene.height, 0.995 * scene.width, 0.995 * scene.height)


cdef inline bint at_border(const Scene* scene, Box box) noexcept nogil:
    cdef Box edge = inner_edge(scene)
    return scene.width and (box.x1 < edge.x1 or box.y1 < edge.y1 or box.x2 > edge.x2 or box.y2 > edge.y2)

# What the tracker learns about a scene as it runs.

cdef struct Scene:
    double width, height  # 0 when the frame's size is not known
    double process[4]
    double noise[4]
    double speed[4]
    double typical_score
    double age
    double surprise[4]
    double echo[4]
    double power[4]
    double mean_echo[4]
    double mean_power[4]
    double rho[4]
    double speed_sum[4]
    double score_sum
    int samples, score_samples


cdef void prior_process(const Tuning* t, double* out) noexcept nogil:
    out[X], out[Y], out[W], out[H] = t.q_x * t.q_x, t.q_y * t.q_y, t.q_w * t.q_w, t.q_h * t.q_h


cdef void start_scene(Scene* scene, const Tuning* t) noexcept nogil:
    prior_process(t, scene.process)
    scene.noise[X], scene.noise[Y], scene.noise[W], scene.noise[H] = t.r_x ** 2, t.r_y ** 2, t.r_w ** 2, t.r_h ** 2
    scene.speed[X], scene.speed[Y] = t.v_x ** 2, t.v_y ** 2
    scene.speed[W] = scene.speed[H] = t.v_size ** 2
    scene.typical_score = 0.8
    for k in range(4):
        scene.mean_power[k] = 0.03
        scene.mean_echo[k] = 0.03 * t.rho0
        scene.rho[k] = t.rho0


cdef void learn_scene(Scene* scene, const Tuning* t, double dt) noexcept nogil:
    cdef int k
    cdef double prior[4]
    cdef double r0[4]
    cdef double weight, excess
    prior_process(t, prior)
    r0[X], r0[Y], r0[W], r0[H] = t.r_x ** 2, t.r_y ** 2, t.r_w ** 2, t.r_h ** 2
    if scene.score_samples:
        scene.age += dt
        weight = min(max(dt * t.typical_rate, dt / (scene.age + 1e-9)), 1.0)
        scene.typical_score += weight * (scene.score_sum / scene.score_samples - scene.typical_score)
    if scene.samples:
        weight = min(dt, 0.2) * scene.samples / (scene.samples + 2.0)
        for k in range(4):
            excess = scene.surprise[k] / scene.samples - t.adapt_target
            scene.mean_echo[k] += 0.3 * weight * (scene.echo[k] / scene.samples - scene.mean_echo[k])
            scene.mean_power[k] += 0.3 * weight * (scene.power[k] / scene.samples - scene.mean_power[k])
            scene.rho[k] = scene.mean_echo[k] / (scene.mean_power[k] + 1e-9)
            scene.echo[k] = scene.power[k] = 0
            scene.process[k] = clamp(scene.process[k] * exp(t.adapt_q * weight * (excess + t.rho_q * (scene.rho[k] - t.rho0))), prior[k] * t.q_floor, prior[k] * 1e3)
            scene.noise[k] = clamp(scene.noise[k] * exp(weight * (t.adapt_r * excess - t.rho_r * (scene.rho[k] - t.rho0))), r0[k] * 0.25, r0[k] * 4)
            scene.speed[k] += 0.3 * weight * (scene.speed_sum[k] / scene.samples - scene.speed[k])
            scene.surprise[k] = scene.speed_sum[k] = 0
    scene.samples = scene.score_samples = 0
    scene.score_sum = 0

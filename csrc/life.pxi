# The life of one track: born, carried forward, found or missed, and dropped.

cdef inline void place_box(Track* track, const Scene* scene) noexcept nogil:
    cdef double shown[4]
    cdef int k
    for k in range(2):
        shown[k] = track.filter.p[k] + track.lead[k] + track.drift[k]
        shown[W + k] = max(track.filter.p[W + k] + track.lead[W + k], track.filter.p[W + k] / 2)
    track.box = cut_as_detected(track, scene, corners(shown))


cdef inline void start_track(Track* track, const Detection* item, const Tuning* t, const Scene* scene) noexcept nogil:
    cdef double scale[4]
    cdef int k
    memset(track, 0, sizeof(Track))
    memcpy(track.filter.p, item.z, sizeof(item.z))
    measurement_variance(track, item, item.z, t, track.filter.pp)
    squared_scale(item.z, item.cut, scale)
    for k in range(2):
        track.filter.vv[k] = scale[k] * (square(t.first_speed) + scene.speed[k])
        track.filter.vv[W + k] = scale[k] * scene.process[W + k] * t.growth_seconds / 2
        track.origin[k] = track.place[k] = track.last[k] = item.z[k]
        track.cut[k] = item.cut[k]
    for k in range(VOTES):
        track.label[k] = item.label
    track.box = track.born = track.spot = corners(item.z)
    track.in_view = is_in_view(scene, track.box)
    track.score, track.long_score = item.score, min(item.score, 1.0)
    track.mean_score = track.best_score = item.strength
    track.vote[0] = max(item.strength, TINY)
    track.hits = 1
    expect_shadow(track, item, scene, t)


cdef inline void follow(
    Track* track, const Transition* step, const double* scale, const double* flow, const Tuning* t
) noexcept nogil:
    """Take a step with optical flow.

    Flow sees every sway of a walker, and errs the same way for many frames. A filter that believed it fully
    would lose the smooth velocity that carries a track through an occlusion. So the filter takes a little,
    and the rest moves the box until the next detection.
    """
    cdef Filter* f = &track.filter
    cdef double before[4]
    cdef double usual = square(t.flow_drift * f.p[W]) * step.travel[X]
    cdef int k
    memcpy(before, f.p, sizeof(before))
    predict_with_flow(f, step, scale, flow, t.flow_doubt, gate(t))
    for k in range(2):
        track.drift[k] += usual / (usual + flow[4 + k] + TINY) * (flow[k] - (f.p[k] - before[k]))
        track.lead[W + k] += t.flow_growth * (flow[W + k] - (f.p[W + k] - before[W + k]))
    track.unmeasured = 0


cdef inline void warp_point(double* point, const double* m) noexcept nogil:
    point[X], point[Y] = m[0] * point[X] + m[1] * point[Y] + m[2], m[3] * point[X] + m[4] * point[Y] + m[5]


cdef inline void move_with_camera(Track* track, const Warp* camera) noexcept nogil:
    cdef int k
    warp(&track.filter, camera)
    warp_point(track.origin, camera.m)
    warp_point(&track.born.x1, camera.m)
    warp_point(&track.born.x2, camera.m)
    warp_point(&track.spot.x1, camera.m)
    warp_point(&track.spot.x2, camera.m)
    warp_point(track.last, camera.m)
    warp_point(track.place, camera.m)
    for k in range(2):
        track.lead[k] *= camera.stretch[k]
        track.lead[W + k] *= camera.stretch[k]
        track.drift[k] *= camera.stretch[k]


cdef inline void carry(
    Track* track, const Transition* step, const double* flow, const Warp* camera, const Tuning* t, const Scene* scene
) noexcept nogil:
    """Move a track to the next frame. `flow`, which has the camera's share taken out, and `camera` may be NULL."""
    cdef Filter* f = &track.filter
    cdef double scale[4]
    cdef double least[4]
    cdef int k
    squared_scale(f.p, track.cut, scale)
    if is_at_rest(track, t):
        for k in range(4):
            scale[k] *= 0 if track.lost else first_noise(t, k) * t.least_noise / scene.process[k]
    for k in range(4):
        scale[k] += t.speed_noise * square(f.v[k]) / scene.process[k]
        least[k] = f.p[k] / 2
    if flow and not track.lost:  # or it would follow whatever hides the object
        follow(track, step, scale, flow, t)
    else:
        predict(f, step, scale)
    for k in range(W, H + 1):  # a box that shrinks fast must not turn inside out
        f.p[k] = max(f.p[k], least[k])
    if camera:
        move_with_camera(track, camera)
    place_box(track, scene)
    track.detection = -1
    track.shift[X] = track.shift[Y] = track.presence = 0


cdef inline bint has_expired(
    const Track* track, const Tuning* t, const Scene* scene, double stretch, double patience
) noexcept nogil:
    """`stretch` lengthens the setting's life, and `patience` is the time that a few runs of the detector take."""
    cdef const double* p = &track.filter.p[0]
    cdef double life = t.lost_seconds * stretch
    if not track.lost:  # the detector has not run since it saw it
        return track.unmeasured > max(life, patience) or track.unseen > max(life, t.longest_wait)
    # It is kept for as long as it has stood still, and for a few runs of a slow detector. A short setting bounds both.
    cdef double rest = min(track.rested, t.longest_wait, square(1 + t.life_stretch) * t.lost_seconds)
    life = max(life, rest, min(patience, t.life_stretch * t.lost_seconds))
    if not track.id or not is_inside(scene, Box(p[X], p[Y], p[X], p[Y])):  # or the next to come would take its ID
        life = min(life, max(patience, t.flicker_seconds))
    return track.unseen > life


cdef inline void teach_scene(Track* track, const double* sigmas, const Tuning* t, Sums* sums) noexcept nogil:
    """Report a sure match's innovation to the scene."""
    cdef double bounded
    cdef int k
    if is_at_rest(track, t):  # its noise is not the scene's, so nothing that it taught would come back to it
        return
    sums.count += 1
    for k in range(4):
        bounded = clamp(sigmas[k], -1, 1)
        sums.surprise[k] += min(square(sigmas[k]), square(t.outlier_sigmas))
        sums.product[k] += bounded * track.innovation[k]
        sums.power[k] += (square(bounded) + square(track.innovation[k])) / 2
    for k in range(2):
        sums.speed[k] += square(track.filter.v[k] / track.filter.p[W + k])


cdef inline void admit_manoeuvre(Track* track, const double* z, const double* variance, const Tuning* t) noexcept nogil:
    """Where a detection is an outlier, widen the filter's doubt by an error of velocity that would explain it.

    A young track began with far too small a velocity, so the update takes all of that. An older one takes a
    little, and only if it erred the same way last time too, or the box is outside the gate.
    """
    cdef Filter* f = &track.filter
    cdef double error, sigmas, doubt, seconds
    cdef int k
    for k in range(4):
        error = z[k] - f.p[k]
        if square(error) <= square(t.outlier_sigmas) * (f.pp[k] + variance[k]) or track.unseen < TINY:
            continue
        sigmas = error / sqrt(f.pp[k] + variance[k])
        if track.hits < t.few_samples:
            doubt, seconds = square(error) * gate(t), (track.age + track.unseen) / 2
        elif track.innovation[k] == clamp(sigmas, -1, 1) or square(sigmas) > gate(t):
            doubt, seconds = square(error) / gate(t), track.unseen
        else:
            continue
        f.pp[k] += doubt
        f.pv[k] += doubt / seconds
        f.vv[k] += doubt / square(seconds)


cdef inline void note_travel(Track* track, double fit, const Tuning* t) noexcept nogil:
    """Keep account of its rest and its journey, on a detection whose IoU with the prediction is `fit`."""
    cdef double gone = squared_sizes_from(track, track.place)
    cdef double steadiness = max(fit - t.same_object, 0.0) / (1 - t.same_object)
    track.rested += track.unseen
    if not steadiness or is_at_rest(track, t):
        track.journey = 0
    if gone > square(t.rest_radius):
        track.journey += sqrt(gone) * square(steadiness)
        track.place[X], track.place[Y], track.rested = track.filter.p[X], track.filter.p[Y], 0


cdef inline double hit(Track* track, DetectionGrid grid, int j, const Tuning* t, Scene* scene) noexcept nogil:
    """Take in a track's detection, `j`. Returns its IoU with the prediction."""
    cdef const Detection* item = &grid.items[j]
    cdef Filter* f = &track.filter
    cdef double z[4]
    cdef double sigmas[4]
    cdef double variance[4]
    cdef int k
    cdef bint whole = not (item.cut[X] | item.cut[Y] | track.cut[X] | track.cut[Y])
    for k in range(2):
        track.origin[k] -= f.p[k]
    complete(track, item, f.p, z)
    cdef bint is_part = uncover(track, grid, j, z, t)
    cdef double fit = iou(corners(f.p), corners(z))
    measurement_variance(track, item, z, t, variance)
    for k in range(2):
        track.origin[k] += f.p[k]  # coming into view is not travel
        if track.cut[k] and z[W + k] == item.z[W + k]:  # the size is all from this detection
            f.pp[W + k] = max(f.pp[W + k], variance[W + k])
        if item.cut[k] and z[W + k] > item.z[W + k]:  # the size was borrowed, and is no measurement
            variance[W + k] /= TINY
        track.cut[k] = item.cut[k]
    admit_manoeuvre(track, z, variance, t)
    for k in range(4):
        sigmas[k] = (z[k] - f.p[k]) / sqrt(f.pp[k] + variance[k])
    if whole and not is_part and item.strength >= item.bar and track.confirmed and track.hits > 1 and not track.lost:
        teach_scene(track, sigmas, t, &scene.sums)
    correct(f, z, variance)
    for k in range(4):
        track.innovation[k] = clamp(sigmas[k], -1, 1)
        # The filter is set to predict well, and so trails a little. Where it does, show more of the detection.
        track.lead[k] = clamp(t.raw_share + scene.lag[k] - item.weakness, 0, 1) * (z[k] - f.p[k])
    for k in range(2):
        track.drift[k], track.last[k] = 0, z[k]
    place_box(track, scene)
    track.in_view = is_in_view(scene, corners(item.z))
    track.score, track.mean_score = item.score, (track.mean_score + item.strength) / 2
    track.best_score = max(track.best_score, track.mean_score)
    track.long_score += (min(item.score, 1.0) - track.long_score) / min(track.hits + 1.0, 3 * t.few_samples)
    note_travel(track, fit, t)
    note_spot(track, z, is_part)
    track.unseen = track.unmeasured = track.lost = track.misses = 0
    track.hits += track.hits < INT_MAX
    cast_vote(track, item.label, item.strength)
    return fit


cdef inline bint is_credible(const Track* track, const Tuning* t, const Scene* scene) noexcept nogil:
    """Whether a lost track's place is known well enough to show a hypothesis box there."""
    cdef const Filter* f = &track.filter
    cdef double spread = t.hidden_spread * (t.flow_spread if was_followed(track) else 1)
    return (
        track.unmeasured <= t.hidden_seconds and t.hidden_seconds > 0
        and f.pp[X] / square(f.p[W]) + f.pp[Y] / square(f.p[H]) < square(spread)
        and is_inside(scene, grown(corners(f.p), -t.jitter * f.p[W], -t.jitter * f.p[H]))
    )


cdef inline void miss(Track* track, DetectionGrid grid, double bar, const Tuning* t, const Scene* scene) noexcept nogil:
    """A hypothesis box needs a reason: a flicker of the detector, rest, the pixels' word, or something in front.

    `bar` is the confident score of its class. A weaker object is often missed though it is there.
    """
    cdef int k
    track.filter.p[X] += track.shift[X]
    track.filter.p[Y] += track.shift[Y]
    place_box(track, scene)
    if not track.lost:
        track.growth = fabs(track.filter.v[H]) / track.filter.p[H]
        track.vanished = (
            (track.moved or squared_sizes_from(track, track.origin) > square(2 * t.rest_radius))
            and not is_at_rest(track, t) and track.long_score >= bar
            and grid.cover(track.box, -1, t) < t.rest_radius
        )
    track.lost = True
    track.misses += track.misses < INT_MAX
    track.evidence = max(track.evidence - 1, 0.0)
    if is_at_rest(track, t):  # what hides a parked car first drags its box aside, but it stays where it is
        for k in range(4):
            track.filter.v[k] = track.filter.pv[k] = track.filter.vv[k] = 0
    track.shown = track.shown and is_credible(track, t, scene) and (
        track.unmeasured < t.flicker_seconds or is_at_rest(track, t) or track.presence > 0
        or grid.cover(track.box, -1, t) > 0
    )

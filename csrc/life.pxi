# The life of one track: born, carried forward, found or missed, and dropped.

cdef inline void place_box(Track* track) noexcept nogil:
    cdef double shown[4]
    cdef int k
    for k in range(4):
        shown[k] = track.filter.p[k] + track.lead[k] + track.sway[k]
    for k in range(W, H + 1):
        shown[k] = max(shown[k], track.filter.p[k] / 4)
    track.box = corners(shown)


cdef inline void start_track(Track* track, const Detection* item, const Tuning* t, const Scene* scene) noexcept nogil:
    cdef double scale[4]
    cdef int k
    memset(track, 0, sizeof(Track))
    squared_scale(item.z, t, scale)
    for k in range(4):
        track.filter.p[k] = item.z[k]
        track.filter.pp[k] = item.variance[k]
        track.filter.vv[k] = scale[k] * (square(t.first_speed[k]) + scene.speed[k])
    for k in range(VOTES):
        track.label[k] = item.label
    track.box = corners(item.z)
    track.score = item.score
    track.vote[0] = track.mean_score = clamp(item.score, 1e-3, 1)
    track.agility = track.hits = 1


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
    cdef double usual, doubt = t.flow_lost if track.lost else 1
    cdef int k
    memcpy(before, f.p, sizeof(before))
    predict_with_flow(f, step, scale, flow, t.flow_doubt * doubt, t.flow_gate)
    for k in range(4):
        usual = square(t.flow_sway * before[W] if k < W else t.flow_size * before[k]) * step.travel[X]
        track.sway[k] += usual / (usual + doubt * flow[4 + k] + 1e-12) * (flow[k] - (f.p[k] - before[k]))
    track.unmeasured = 0


cdef inline void carry(
    Track* track, const Transition* step, const double* flow, const double* camera, double fade,
    const Tuning* t, const Scene* scene,
) noexcept nogil:
    """Move a track to the next frame. `flow`, which has the camera's share taken out, and `camera` may be NULL."""
    cdef Filter* f = &track.filter
    cdef double scale[4]
    cdef double least[4]
    cdef int k
    squared_scale(f.p, t, scale)
    for k in range(4):
        scale[k] = scale[k] * track.agility + t.speed_noise * square(f.v[k]) / scene.process[k]
        least[k] = f.p[k] / 2
    if flow:
        follow(track, step, scale, flow, t)
    else:
        predict(f, step, scale)
    for k in range(W, H + 1):  # a box that shrinks fast must not turn inside out
        f.p[k] = max(f.p[k], least[k])
    if camera:
        fade *= sqrt(camera[0] * camera[4] - camera[1] * camera[3])
        warp(f, camera)
    for k in range(4):
        track.lead[k] *= fade
        track.sway[k] *= fade
    place_box(track)
    track.detection = -1
    track.shift[X] = track.shift[Y] = track.presence = 0


cdef inline bint has_expired(const Track* track, const Tuning* t, const Scene* scene, double life) noexcept nogil:
    cdef const double* p = &track.filter.p[0]
    if not track.lost:  # the detector has not run since it saw it
        return track.unmeasured > life or track.unseen > 10 * life
    if not track.id:
        life = t.tentative_seconds
    if scene.width and not (0 < p[X] < scene.width and 0 < p[Y] < scene.height):
        life = min(life, 0.3)  # or the next to come in there would take its ID
    return track.unseen > life


cdef inline void teach_scene(Track* track, const double* sigmas, const Tuning* t, Sums* sums) noexcept nogil:
    """Report a sure match's innovation to the scene, and adapt the track's own process noise to it."""
    cdef double scale[4]
    cdef double surprise[4]
    cdef double bounded
    cdef int k
    squared_scale(track.filter.p, t, scale)
    sums.count += 1
    for k in range(4):
        surprise[k] = min(square(sigmas[k]), 4.0)
        bounded = clamp(sigmas[k], -1, 1)
        sums.surprise[k] += surprise[k]
        sums.echo[k] += bounded * track.innovation[k]
        sums.power[k] += (square(bounded) + square(track.innovation[k])) / 2
        sums.speed[k] += min(square(track.filter.v[k]) / scale[k], 100.0)
    track.agility *= 1 + t.agility_rate * min(track.unseen, 0.2) * ((surprise[X] + surprise[Y]) / 2 - t.usual_surprise)
    track.agility = clamp(track.agility, 0.2, 30)


cdef inline void admit_leap(Track* track, const Detection* item, const Tuning* t) noexcept nogil:
    """A young track that is far from its detection began with far too small a velocity.

    Its doubt is widened by an error of velocity that would explain the miss, so that the update takes it whole.
    """
    cdef Filter* f = &track.filter
    cdef double miss, doubt, seconds = max((track.age + track.unseen) / 2, 1e-3)
    cdef int k
    for k in range(2):
        miss = square(item.z[k] - f.p[k])
        if miss > square(t.leap_sigmas) * (f.pp[k] + item.variance[k]):
            doubt = 100 * miss
            f.pp[k] += doubt
            f.pv[k] += doubt / seconds
            f.vv[k] += doubt / square(seconds)


cdef inline void hit(Track* track, const Detection* item, double cover, const Tuning* t, Scene* scene) noexcept nogil:
    """Take in a track's detection, of which `cover` is behind others."""
    cdef Filter* f = &track.filter
    cdef double sigmas[4]
    cdef double variance[4]
    cdef double score = min(item.score, 1.0)
    cdef int k
    if track.hits <= t.young_hits and not track.lost:
        admit_leap(track, item, t)
    for k in range(4):
        sigmas[k] = (item.z[k] - f.p[k]) / sqrt(f.pp[k] + item.variance[k])
        variance[k] = item.variance[k] * (1 + t.covered_noise * cover)
        variance[k] *= 1 + t.outlier_noise * min(square(sigmas[k]), 25.0)
    if item.strength >= t.high_score:
        if track.hits > 1 and not track.lost:
            teach_scene(track, sigmas, t, &scene.sums)
        if track.id:
            scene.sums.score += score
            scene.sums.scores += 1
    correct(f, item.z, variance)
    for k in range(4):
        track.innovation[k] = clamp(sigmas[k], -1, 1)
        # The filter is set to predict well, and so trails a little. Where it does, show more of the detection.
        track.lead[k] = clamp(t.raw_share + t.raw_echo * scene.lag[k] - item.weakness, 0, 1) * (item.z[k] - f.p[k])
        track.sway[k] = 0
    place_box(track)
    track.score = item.score
    track.mean_score += t.score_rate * (score - track.mean_score)
    track.unseen = track.unmeasured = track.lost = 0
    track.hits = min(track.hits + 1, 1000000)
    cast_vote(track, item.label, score)


cdef inline bint is_credible(const Track* track, const Tuning* t, const Scene* scene) noexcept nogil:
    """Whether a lost track's place is known well enough to show a hypothesis box there."""
    cdef const Filter* f = &track.filter
    return (
        track.unseen <= t.hidden_seconds and t.hidden_seconds > 0
        and f.pp[X] / square(f.p[W]) + f.pp[Y] / square(f.p[H]) < square(t.hidden_spread)
        and share_in_view(scene, track.box) > 0.9
    )


cdef inline void miss(Track* track, DetectionGrid grid, const Tuning* t, const Scene* scene) noexcept nogil:
    """A hypothesis box needs a reason: a flicker of the detector, something in front, or the pixels' word."""
    track.filter.p[X] += t.neighbour_carry * track.shift[X]
    track.filter.p[Y] += t.neighbour_carry * track.shift[Y]
    place_box(track)
    track.lost = True
    track.shown = track.shown and is_credible(track, t, scene) and (
        track.unseen < t.hidden_free or track.presence > t.presence_shown
        or (not track.unmeasured and track.unseen < t.flow_hidden) or grid.cover(track.box, -1) >= t.hidden_cover
    )

# What is kept for each track, and the constants that steer it.

cdef enum:
    VOTES = 4  # classes that one track's vote keeps apart
    KINDS = 6  # kinds of appearance that are compared side by side
    REFUSED = -2  # in place of a track, for a detection that may not start one
    FOR_WEAK = 1  # the kind that is compared only for detections that are not confident


# The first two lines are the user's `Settings`, with -1 for a `high_score` that is not set. The rest are
# explained in edge_mot/tracking/tuning.py.
cdef struct Tuning:
    double low_score, high_score, lost_seconds, hidden_seconds
    int whole_bodies, person_class
    double acceleration_x, acceleration_y, speed_noise, jitter, weak_noise, first_speed
    double velocity_seconds, growth_seconds, outlier_sigmas, raw_share
    double adapt_rate, usual_surprise, usual_correlation, least_noise, scene_seconds, few_samples, most_samples
    double widen, min_overlap, foot_cost, weak_cost, score_cost, class_cost, neighbour_reach, leap
    double youth_cost, other_area, other_side, door_seconds
    double hidden_share, standing_seconds
    double edge_margin, border_bonus, body_aspect
    double score_share, least_score, sure_score, travel_gain, overlap_cost, same_object
    double confirm_evidence, still_evidence, memory_seconds
    double shadow_share, shadow_score, shadow_reach, shadow_sizes, step_slack, lone_passers
    double missed_runs, life_stretch, longest_wait, rest_radius, rest_seconds, flicker_seconds, hidden_spread
    double look_gain, look_seconds, look_margin, flow_doubt, flow_drift, flow_growth, flow_overlap, flow_spread


cdef struct Detection:
    double z[4]         # centre and size
    double score        # as given
    double strength     # the score up to 1, raised at the frame's border
    double usual        # the score of its class's moving objects
    double weakness     # from 0 at that score to 1 at none
    double bar          # the score from which it is confident
    double frames       # since the detector last ran
    double twin         # its IoU with a track of another class that has no detection on this frame
    double residual[2]  # from its track's prediction; read only if it is an anchor
    int cut[2]          # for x and y: -1 if the frame cuts its low side, 1 if its high side, or else 0
    int label
    int row             # in the caller's array
    int track           # its partner, or -1
    bint anchor         # its match is sure enough to steer its neighbours


cdef struct Track:
    Filter filter
    Box box               # as last shown
    Box born              # as first detected
    Box spot              # its mean box since it came to where it stands
    double lead[4]        # how far the shown centre and size are from the filter's
    double drift[2]       # and how much further flow has seen the centre go since the last detection
    double shift[2]       # how far its neighbours were from their predictions on this frame
    double innovation[4]  # its last, in standard deviations
    double origin[2]      # where it was born, in this frame's pixels
    double last[2]        # and where it was last detected
    double place[2]       # and where it has been, give or take `rest_radius`,
    double rested         # for this many seconds
    double partly_seen    # seconds for which only a part of it has been detected there
    double growth         # the share by which its size was changing in a second, when it was last detected
    double in_step        # sizes that it has gone in step with a surer track, less those gone alone
    double surer_score    # and that track's score
    double journey        # how far it has gone just as predicted, in sizes, while tentative
    double score          # of its last detection
    double mean_score     # of its last few
    double best_score     # the highest that this has been
    double long_score     # the mean of its last few dozen, not raised at the border
    double evidence       # that it is a real object
    double twin           # its last detection's IoU with a tracked object of another class, while tentative
    double twinned        # seconds for which, though confirmed, it has been on an older track's object
    double doubted        # seconds for which it has been weak while still; below 0, sure while still
    double presence       # from -1 to 1: whether the pixels say that it is still there on this frame
    double age            # seconds since its birth
    double looked[KINDS]  # its age when each kind of appearance was last renewed
    double views[KINDS]   # and how many clear views that holds
    double unseen         # seconds since its last detection
    double unmeasured     # seconds since its last detection or optical flow
    double vote[VOTES]    # slot 0 holds the class that is shown
    int label[VOTES]
    int cut[2]            # of its last detection
    int64_t serial        # from birth; the tracks are stored in this order
    int64_t id            # 0 until it is first confirmed
    int hits
    int misses            # runs of the detector since its last detection
    int detection         # its partner on this frame, or -1
    int looks             # a bit for each kind of appearance that it holds
    bint confirmed        # it is believed to be an object
    bint moved            # it has an ID, and has gone its own size from where it was born
    bint in_view          # its last detection was inside the frame, at least in part
    bint lost             # the detector's last run did not find it
    bint vanished         # and it was then under way, with nothing in front of it
    bint shadows_are_rare  # as of its birth
    bint shown


cdef inline void cast_vote(Track* track, int label, double weight) noexcept nogil:
    cdef int k, slot = 1
    for k in range(VOTES):
        if track.label[k] == label:
            slot = k
            break
        if k and track.vote[k] < track.vote[slot]:
            slot = k
    else:
        track.label[slot] = label
        track.vote[slot] = 0
    track.vote[slot] += weight
    # The lead must pass one whole vote, or a box that alternates between two classes would flicker.
    if track.vote[slot] > track.vote[0] + 1:
        track.vote[0], track.vote[slot] = track.vote[slot], track.vote[0]
        track.label[0], track.label[slot] = track.label[slot], track.label[0]


cdef inline double class_mismatch(const Track* track, int label) noexcept nogil:
    """0 for the track's own class, up to 1 for a class that it has never been."""
    cdef int k
    if track.label[0] == label:
        return 0
    for k in range(1, VOTES):
        if track.label[k] == label:
            return max(1 - track.vote[k] / track.vote[0], 0.0)
    return 1


cdef inline void squared_scale(const double* p, const int* cut, double* out) noexcept nogil:
    """Noise is in proportion to the box. A sliver at the frame's edge is part of something wider."""
    cdef int k
    for k in range(2):
        out[k] = out[W + k] = max(square(p[W + k]), p[W] * p[H] if cut[k] else 0)


cdef inline double weakness(const Track* track, const Detection* item) noexcept nogil:
    """A detection is not weak for an object that has never scored more, such as one at night."""
    return item.weakness if track.best_score >= item.usual else max(1 - item.strength / (track.best_score + TINY), 0.0)


cdef inline double own_bar(const Track* track, const Detection* item, const Tuning* t) noexcept nogil:
    """The score from which a detection is confident for this track. One that has moved is its own measure."""
    return min(item.bar, t.score_share * track.best_score) if track.moved else item.bar


cdef inline void measurement_variance(
    const Track* track, const Detection* item, const double* z, const Tuning* t, double* out
) noexcept nogil:
    """Each side errs on its own, so a size, which is their difference, errs twice as much as their mean.

    A low score is a sign of a poor box only for an object that is known to be one of the scene's. Successive
    frames share errors, so each of a slow detector's boxes says more of the centre, unless it is weak.
    """
    cdef double weak = weakness(track, item)
    cdef double noise = square(t.jitter * (1 + t.weak_noise * weak * track.confirmed)), of_centre = noise
    cdef int k
    if item.frames > 1:
        of_centre /= 1 + (item.frames - 1) * max(1 - weak / (1 - t.score_share), 0.0)
    squared_scale(z, item.cut, out)
    for k in range(2):
        out[k] *= of_centre
        out[W + k] *= 4 * noise


cdef inline double squared_sizes_from(const Track* track, const double* point) noexcept nogil:
    cdef const double* p = &track.filter.p[0]
    cdef double scale[4]
    squared_scale(p, track.cut, scale)
    return square(p[X] - point[X]) / scale[X] + square(p[Y] - point[Y]) / scale[Y]


cdef inline bint is_at_rest(const Track* track, const Tuning* t) noexcept nogil:
    return track.rested > t.rest_seconds


cdef inline bint was_followed(const Track* track) noexcept nogil:
    """Whether optical flow has measured it since its last detection."""
    return track.unmeasured < track.unseen


cdef inline double gate(const Tuning* t) noexcept nogil:
    """The squared Mahalanobis distance of a box whose four values are all just outliers."""
    return 4 * square(t.outlier_sigmas)

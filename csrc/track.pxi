# What is kept for each track, and the constants that steer it.

cdef enum:
    VOTES = 4  # classes that one track's vote keeps apart
    KINDS = 4  # kinds of appearance that are compared side by side


# The first two lines are the user's `Settings`. The rest are explained in edge_mot/tracking/tuning.py.
cdef struct Tuning:
    double low_score, high_score, lost_seconds, hidden_seconds
    int whole_bodies, person_class
    double acceleration[4]
    double jitter[4]
    double first_speed[4]
    double speed_noise, memory, size_memory, memory_adapt, squareness, weak_noise, covered_noise, outlier_noise
    double adapt_rate, usual_surprise, usual_echo, echo_weight, least_process, jitter_rate, agility_rate
    double raw_share, raw_echo, lead_seconds
    double widen, vertical, min_gain, foot_cost, weak_cost, score_cost, score_rate, lost_cost, tentative_cost
    double class_cost, class_share
    double neighbour_reach, neighbour_prior, neighbour_rematch, neighbour_carry
    double leap, leap_sigmas, young_hits, return_reach, return_gate, return_size
    double border_bonus, birth_overlap, birth_overlap_cost, confirm_base, confirm_need, tentative_seconds
    double slow_life, hidden_spread, hidden_cover, hidden_free, in_view
    double look_gain, look_lost, look_weak, look_neutral, look_return, look_rate, look_cover, look_life
    double look_strong_weight[KINDS]
    double look_weak_weight[KINDS]
    double flow_gate, flow_sway, flow_doubt, flow_lost, flow_size, flow_hidden
    double presence_gain, presence_shown


cdef struct Track:
    Filter filter
    Box box               # as last shown
    double lead[4]        # how far the shown centre and size are from the filter's
    double sway[4]        # and how much further flow has seen them go since the last detection
    double shift[2]       # how far its neighbours were from their predictions on this frame
    double innovation[4]  # its last, in standard deviations
    double agility        # its process noise, as a multiple of the scene's
    double score          # of its last detection
    double mean_score
    double evidence       # that it is a real object
    double presence       # from -1 to 1: whether the pixels say that it is still there on this frame
    double age            # seconds since its birth
    double looked[KINDS]  # its age when each kind of appearance was last renewed
    double views[KINDS]   # and how many clear views that holds
    double unseen         # seconds since its last detection
    double unmeasured     # seconds since its last detection or optical flow
    double vote[VOTES]    # slot 0 holds the class that is shown
    int label[VOTES]
    int64_t serial        # from birth; the tracks are stored in this order
    int64_t id            # 0 until it is confirmed
    int hits
    int detection         # its partner on this frame, or -1
    int looks             # a bit for each kind of appearance that it holds
    bint lost             # the detector's last run did not find it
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
    for k in range(VOTES):
        if track.label[k] == label:
            return max(1 - track.vote[k] / track.vote[0], 0.0)
    return 1


cdef inline void squared_scale(const double* p, const Tuning* t, double* out) noexcept nogil:
    """Noise is in proportion to the box. A thin box counts as a little wider, as limbs swing."""
    out[X] = out[W] = p[W] * (p[W] + t.squareness * (p[H] - p[W]))
    out[Y] = out[H] = p[H] * p[H]

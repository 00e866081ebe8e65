# What is kept for each track, and the constants that steer it.

cdef struct Tuning:
    double low_score, high_score, lost_seconds, hidden_seconds
    bint whole_bodies
    int person_class
    double q_x, q_y, q_w, q_h, r_x, r_y, r_w, r_h, v_x, v_y, v_size, memory, size_memory, memory_adapt
    double square, nsa, robust, occluded_noise
    double adapt_q, adapt_r, adapt_target, adapt_track, q_floor, speed_adapt
    double widen, vertical, min_gain, weak_cost, score_cost, lost_cost, lost_flat, tentative_cost, class_cost
    double likelihood, spread_cost, score_rate, size_cost, lost_weak
    double neighbour_reach, neighbour_prior, neighbour_rematch, neighbour_carry, neighbour_absorb
    double confirm_base, confirm_need, birth_overlap, birth_overlap_cost, border_bonus, tentative_seconds
    double hidden_cover, hidden_sigma, hidden_hits, hidden_score, hidden_free, slow_life, blend, blend_size
    double rho_blend, rho_q, rho_r, rho0, blend_weak
    double back_gate, back_reach, back_look, back_size, look_mid, look_lost, direction, open_cost, foot, unsure, shared, gate_pos
    double leap, look, look_rate, look_gate, look_weak, look_life, show_score, young_life, typical_rate, depth


cdef enum:
    VOTES = 4  # classes that one track's vote keeps apart


cdef struct Track:
    Filter filter
    Box box             # as last shown
    double shift[2]     # how far its neighbours were from their predictions on this frame
    double last[4]
    double exposed
    double agility      # its process noise, as a multiple of the scene's
    double score        # of its last detection
    double mean_score
    double evidence     # that it is a real object
    double unseen       # seconds since its last detection
    double vote[VOTES]  # slot 0 holds the class that is shown
    int label[VOTES]
    int64_t id          # 0 until it is confirmed
    int hits
    int misses          # detector runs in a row that did not find it
    int detection       # its partner on this frame, or -1
    bint shown
    bint has_look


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


cdef inline void squared_scale(const double* p, double square, double* out) noexcept nogil:
    """Noise is in proportion to the box."""
    out[X] = out[W] = p[W] * (p[W] + square * (p[H] - p[W]))
    out[Y] = out[H] = p[H] * p[H]

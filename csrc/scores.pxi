# What this detector's scores mean in this scene.
#
# One detector gives a plain car 0.9 and another 0.4. What moves steadily is an object whatever it scores,
# so the usual score of each class is learnt from the tracks that move. A parked car or a bin has no say.

cdef enum:
    CLASSES = 128  # classes whose usual scores are kept apart


cdef struct Scores:
    Spread of_class[CLASSES]
    Spread of_all  # for a class that has not moved yet
    Spread best    # each frame's best score, until anything has
    double seconds  # since they were last aged


cdef inline double usual_score(const Scores* scores, int label, const Tuning* t) noexcept nogil:
    cdef const Spread* known = &scores.of_class[<unsigned> label % CLASSES]
    if not known.samples:
        known = &scores.of_all if scores.of_all.samples else &scores.best
    return max(known.mean, t.least_score)


cdef inline void learn_score(Scores* scores, const Detection* item, const Tuning* t) noexcept nogil:
    observe(&scores.of_class[<unsigned> item.label % CLASSES], item.strength, t.most_samples)
    observe(&scores.of_all, item.strength, t.most_samples)


cdef inline void age_scores(Scores* scores, double seconds, const Tuning* t) noexcept nogil:
    """Halve the weight of what is known now and then, so that a quiet night is not judged by the day."""
    cdef int k
    scores.seconds += seconds
    while scores.seconds > t.memory_seconds and scores.of_all.samples > 1:
        scores.seconds -= t.memory_seconds
        scores.of_all.samples /= 2
        for k in range(CLASSES):
            if scores.of_class[k].samples > 1:
                scores.of_class[k].samples /= 2
    scores.seconds = min(scores.seconds, t.memory_seconds)


cdef inline double confident_score(double usual, const Tuning* t) noexcept nogil:
    return t.high_score if t.high_score >= 0 else clamp(t.score_share * usual, t.least_score, t.sure_score)


cdef inline double starting_score(const Tuning* t) noexcept nogil:
    """The least that could ever count for a track, so that the usual score can be learnt downwards."""
    return t.high_score if t.high_score >= 0 else t.score_share * t.least_score

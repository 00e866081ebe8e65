# What is kept for each object and for each box, and the constants that steer them.

cdef enum:
    LINKS = 12  # the cameras that one object remembers at once

cdef double CLEAR = 0.25  # a box that is covered by less than this share shows its object, and nothing else

cdef enum Stage:
    FREE       # the slot holds no object
    TENTATIVE  # it has no ID yet
    CONFIRMED
    LOST       # it is not followed, but a new object may turn out to be it

cdef enum:  # the sides of a box that the frame or the crop cuts
    CUT_LEFT = 1
    CUT_RIGHT = 2
    CUT_SIDE = 3
    CUT_FOOT = 4  # so that its anchor is not where it seems
    CUT_HEAD = 8


# These are explained in edge_mot/areas/tuning.py.
cdef struct Tuning:
    double acceleration, rest_share, first_speed, velocity_seconds
    double across_noise, foot_noise, head_noise, stature_noise, ground_noise, depth, learning_rate
    double first_offset, first_delay, settle_seconds
    double match_limit, link_bonus, lone_link_bonus, weak_cost, doubt_cost, width_cost, most_look, vehicle_width
    double independent_seconds, confirm_evidence, most_evidence, miss_weight, weak_weight, birth_share
    double hidden_seconds, lost_seconds, held_seconds, silent_seconds
    double resume_limit, heir_bonus, heading_seconds, twin_sigmas, twin_seconds


cdef struct Class:
    int label
    int family  # classes that detectors confuse share one above 0. It is 0 for a class with no name


cdef struct Sighting:  # one box of one camera's latest frame
    Box box
    Point foot            # its anchor, in pixels
    double head           # the row of its end that is farther from the anchor
    int cuts
    Class kind
    int64_t track         # or -1, for a detection that no track took
    int row               # of the detections, or -1
    double strength       # its score as a share of the camera's usual one, up to 1
    double cover          # the share of it that other boxes overlap
    double hidden_cost    # of supposing that its foot is hidden
    double steadiness     # how much it overlaps the last box of its track
    Point place           # the foot, in metres
    Point across, down    # the metres that a step of one pixel spans there
    double width, height  # in metres
    int owner             # the object that had its track before, or -1
    int object            # the object that has it now, or -1


cdef struct Link:  # what an object has to do with one camera
    int camera
    int64_t track      # the camera's track that follows it, or -1
    Box box            # the camera's last box of it
    double time        # of that box
    double stature     # metres from its head to the object's place, as they look from there; 0 if unknown
    Ellipse precision  # of the place that it gave
    bint is_plain      # it was tracked, whole and in the clear
    int sighting       # the track's box in the frame that is being matched, or -1
    bint is_current    # the camera's latest frame had a box of it
    bint is_listed     # the camera's latest frame showed the track, if only as a hypothesis
    bint has_look      # the track's looks have been added to the object's


cdef struct Object:
    Stage stage
    int64_t id
    Filter filter
    double time        # the filter's
    double lag         # by which the promptest of its cameras trails the area's time
    double width, height
    Class kind
    double class_lead  # by how many boxes its class is ahead of the others
    double evidence
    double strength    # a running mean of its boxes'
    double exposure    # the votes of cameras that had a clear view of its place, since one last had it
    bint was_tracked   # by a camera's own tracker
    bint is_plain      # to one camera at least
    bint is_in_view    # of a camera, lately
    int watchers       # the cameras that have it now
    double born, seen, viewed  # on the core's `clock`: its first and last sightings, and when it was last in view
    double first_time, last_time
    Point origin, last_place, last_velocity
    bint has_travelled  # from its origin, which a sign or a mannequin never does
    int64_t heir_to    # the ID of an object whose track it has taken
    int twin           # an object that may be the same one, and for how long it has seemed so
    double twinned
    int link_count
    Link links[LINKS]


cdef inline bint is_followed(const Object* one) noexcept nogil:
    return one.stage == TENTATIVE or one.stage == CONFIRMED


cdef inline Link* find_link(Object* one, int camera) noexcept nogil:
    cdef int k
    for k in range(one.link_count):
        if one.links[k].camera == camera:
            return &one.links[k]
    return NULL


cdef inline Link* make_link(Object* one, int camera) noexcept nogil:
    """Its link with a camera. A new one takes the place of the oldest, if there is no room."""
    cdef Link* link = find_link(one, camera)
    cdef int k
    if link:
        return link
    if one.link_count < LINKS:
        link = &one.links[one.link_count]
        one.link_count += 1
    else:
        link = &one.links[0]
        for k in range(LINKS):
            if one.links[k].time < link.time:
                link = &one.links[k]
    memset(link, 0, sizeof(Link))
    link.camera, link.track, link.sighting, link.time = camera, -1, -1, -INFINITY
    return link


cdef inline bint may_be_one(Class a, double a_width, Class b, double b_width, const Tuning* t) noexcept nogil:
    """One camera's car is another's truck. Where classes have no names, only the size says what is a vehicle."""
    if a.label == b.label:
        return True
    return a.family == b.family and (a.family > 0 or (a.family == 0 and min(a_width, b_width) > t.vehicle_width))


cdef inline double process_noise(const Object* one, const Tuning* t) noexcept nogil:
    cdef double moving = min(length(velocity_of(&one.filter)) / one.width, 1.0)
    return square(t.acceleration * one.width) * (t.rest_share + (1 - t.rest_share) * moving)

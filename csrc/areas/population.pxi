# The life of an area's objects: proven, joined, lost, found again and ended.

cdef class Population:
    cdef Tuning tuning
    cdef Object* objects
    cdef readonly int count  # of slots, some of which are free
    cdef int64_t next_id
    cdef double time
    cdef double clock   # for ages: it runs with the time, and also while only a late camera has frames
    cdef Looks looks
    cdef BoxGrid grid
    cdef bint is_final  # the moment that is being worked out will be kept
    cdef list ended
    cdef dict births

    cdef review(self, bint has_all_cameras):
        """Count who has each object now, and give up those that have been missed or voted against for long."""
        cdef const Tuning* t = &self.tuning
        cdef int i, k
        cdef Object* one
        cdef bint is_held
        for i in range(self.count):
            one = &self.objects[i]
            if one.stage == FREE:
                continue
            one.watchers, one.is_plain, is_held = 0, False, False
            for k in range(one.link_count):
                one.watchers += one.links[k].is_current
                one.is_plain |= one.links[k].is_current and one.links[k].is_plain
                is_held |= one.links[k].track >= 0
            if one.stage == LOST:
                if self.clock - one.seen > (t.held_seconds if is_held else t.lost_seconds):
                    self.end(i)
                continue
            one.exposure *= not one.watchers
            one.evidence = clamp(one.evidence, -t.confirm_evidence, t.most_evidence)
            one.is_in_view = self.clock - one.viewed <= (0 if has_all_cameras else t.heading_seconds)
            if not isfinite(one.filter.state[0] + one.filter.state[1] + one.filter.covariance[0][0] + one.width + one.height):
                self.end(i)
            elif one.watchers and (one.stage == TENTATIVE or one.evidence > -t.confirm_evidence):
                if one.evidence > 0 or one.stage == TENTATIVE:
                    one.seen, one.last_time = self.clock, one.time
                    one.last_place, one.last_velocity = place_of(&one.filter, 0), velocity_of(&one.filter)
                one.has_travelled = one.has_travelled or is_far_from_origin(one, t)
            elif one.watchers or self.clock - one.seen > (t.hidden_seconds if one.stage == CONFIRMED else t.heading_seconds):
                self.lose(i)

    cdef void lose(self, int i) noexcept:
        cdef Object* one = &self.objects[i]
        cdef int k
        if not one.id:
            self.free(i)
            return
        for k in range(one.link_count):
            if one.links[k].is_current and one.watchers:  # the other cameras have voted against its boxes
                one.links[k].track = -1
            one.links[k].is_current = False
        one.stage, one.watchers = LOST, 0

    cdef end(self, int i):
        if self.objects[i].id:
            self.ended.append(self.objects[i].id)
        self.free(i)

    cdef void free(self, int i) noexcept:
        self.objects[i].stage, self.objects[i].link_count, self.objects[i].watchers = FREE, 0, 0
        if self.is_final:
            self.looks.forget(i)

    cdef join_twins(self, double seconds):
        """Join objects that have kept together while no camera had both. The older keeps its ID."""
        cdef const Tuning* t = &self.tuning
        cdef int i, n, j, best
        cdef Object* one
        cdef Object* other
        cdef Ellipse doubt
        cdef Point place
        cdef double cost, least
        self.grid.reserve(self.count)
        for i in range(self.count):
            one = &self.objects[i]
            doubt = lasting_doubt(one, t) if one.watchers else circle(0)
            place = place_of(&one.filter, min(one.lag, t.hidden_seconds)) if one.watchers else one.origin
            self.grid.boxes[i] = box_around(place, doubt, t.twin_sigmas)
        self.grid.sort(self.count)
        for i in range(self.count):
            one, best, least = &self.objects[i], -1, square(t.twin_sigmas)
            for n in range(self.grid.touching(self.grid.boxes[i]) if one.watchers else 0):
                j = self.grid.found[n]
                other = &self.objects[j]
                if other.watchers and is_senior(other, one):
                    cost = twin_cost(one, other, t)
                    if cost < 2 * least:
                        cost -= clamp(self.looks.of_objects(j, i), -4 * t.most_look, t.most_look)
                    if cost < least:
                        best, least = j, cost
            one.twinned, one.twin = one.twinned + seconds if best >= 0 and best == one.twin else 0, best
            if best >= 0 and (one.twinned >= t.twin_seconds if one.id else one.evidence >= t.confirm_evidence):
                take_links(&self.objects[best], one)
                self.objects[best].evidence = max(self.objects[best].evidence, one.evidence)
                self.lose(i)

    cdef confirm(self, bint has_one_camera):
        """Give each proven object the ID of a lost one that it continues, or else a new one."""
        cdef const Tuning* t = &self.tuning
        cdef int i, j, best
        cdef Object* one
        cdef Object* lost
        cdef double cost, least
        for i in range(self.count):
            one = &self.objects[i]
            if one.stage != TENTATIVE or not is_proven(one, t):
                continue
            if one.born == self.clock and one.watchers == 1 and not has_one_camera:  # not every camera has had its say
                continue
            best, least = -1, t.resume_limit
            for j in range(self.count):
                lost = &self.objects[j]
                if lost.stage == LOST or (lost.stage == CONFIRMED and not lost.watchers):
                    cost = resume_cost(lost, one, self.looks.of_objects(j, i), t)
                    if cost < least:
                        best, least = j, cost
            if best >= 0:
                lost = &self.objects[best]
                if self.clock - one.born < t.heading_seconds:
                    continue
                one.id, one.born, one.origin = lost.id, lost.born, lost.origin
                one.has_travelled |= lost.has_travelled
                if self.is_final:
                    self.looks.hand_on(best, i)
                self.free(best)
            elif self.is_final:
                one.id, self.next_id = self.next_id, self.next_id + 1
                self.births[one.id] = one.first_time, (one.origin.x, one.origin.y)
            else:
                continue
            one.stage = CONFIRMED

    cdef inline bint is_shown(self, const Object* one) noexcept:
        if one.stage != CONFIRMED:
            return False
        return one.watchers or (one.is_in_view and one.evidence > 0 and one.exposure < self.tuning.confirm_evidence)

    cdef tuple fields(self, int cameras):
        """What a `Moment` is made of, in the order of its fields."""
        cdef int i, k, n = 0
        cdef const Object* one
        cdef const Link* link
        for i in range(self.count):
            n += self.is_shown(&self.objects[i])
        ids, classes, hidden = new_array(n, 0, cnp.NPY_INT64), new_array(n, 0, cnp.NPY_INT64), new_array(n, 0, cnp.NPY_BOOL)
        places, velocities = new_array(n, 2, cnp.NPY_FLOAT64), new_array(n, 2, cnp.NPY_FLOAT64)
        widths = new_array(n, 0, cnp.NPY_FLOAT64)
        cdef list members = [{} for _ in range(cameras)], unmoved = []
        n = 0
        for i in range(self.count):
            one = &self.objects[i]
            if one.stage != FREE and one.id and not one.has_travelled:
                unmoved.append(one.id)
            if not self.is_shown(one):
                continue
            (<int64_t*> cnp.PyArray_DATA(ids))[n] = one.id
            (<int64_t*> cnp.PyArray_DATA(classes))[n] = one.kind.label
            (<cnp.npy_bool*> cnp.PyArray_DATA(hidden))[n] = not one.watchers
            (<Point*> cnp.PyArray_DATA(places))[n] = place_of(&one.filter, min(self.time - one.time, self.tuning.lost_seconds))
            (<Point*> cnp.PyArray_DATA(velocities))[n] = velocity_of(&one.filter)
            (<double*> cnp.PyArray_DATA(widths))[n] = one.width
            n += 1
            key = one.id
            for k in range(one.link_count):
                link = &one.links[k]
                if link.is_listed and link.track >= 0:
                    (<dict> members[link.camera])[link.track] = key
        time = self.time if isfinite(self.time) else 0.0
        return time, ids, places, velocities, widths, classes, hidden, self.ended, members, self.births, frozenset(unmoved)

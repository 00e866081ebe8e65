# Which people's boxes are placed as if they were on or in a vehicle. One frame cannot tell that they are.

cdef enum:  # what a class is
    PERSON = 1
    TWO_WHEELER = 2
    CABIN = 3

KINDS = PERSON, TWO_WHEELER, CABIN


cdef inline double seat_misfit(const double* person, const double* vehicle, int kind) noexcept nogil:
    """Under 1 if the person could be riding the vehicle, and the less the likelier."""
    cdef double width = max(vehicle[2] - vehicle[0], TINY), height = max(vehicle[3] - vehicle[1], TINY)
    cdef double own_width = max(person[2] - person[0], TINY), own_height = max(person[3] - person[1], TINY)
    cdef double across = (min(person[2], vehicle[2]) - max(person[0], vehicle[0]))
    cdef double down = (min(person[3], vehicle[3]) - max(person[1], vehicle[1]))
    if across <= 0 or down <= 0:
        return INFINITY
    if kind == CABIN:  # The box is much the smaller, nearly all of it is in the vehicle's, and it is clear of the road.
        if 2 * own_width * own_height > width * height:
            return INFINITY
        return max((1 - across * down / (own_width * own_height)) / 0.25, 0.1 * height / max(vehicle[3] - person[3], TINY))
    # A rider is over the machine, and reaches from above it to about its wheels at most.
    if not (person[1] < vehicle[1] + 0.25 * height and person[3] < vehicle[3] + 0.25 * height and 0.4 < own_height / height < 3):
        return INFINITY
    return fabs(person[0] + person[2] - vehicle[0] - vehicle[2]) / max(width, own_width)


def find_seats(tracks, const cnp.uint8_t[::1] kinds not None):
    """For each detected person's row, if there are any, the rows of the vehicles that they may be riding, best first.

    `kinds` has one of `KINDS`, or 0, for each class.
    """
    cdef Columns columns = Columns(tracks)
    cdef cnp.ndarray storage = new_array(2 * columns.count, 0, cnp.NPY_INTP)
    cdef Py_ssize_t* people = <Py_ssize_t*> cnp.PyArray_DATA(storage)
    cdef Py_ssize_t* vehicles = people + columns.count
    cdef Py_ssize_t row, k, n, people_count = 0, vehicle_count = 0
    cdef double misfit
    for row in range(columns.count):
        if not columns.hidden[row] and 0 <= columns.classes[row] < kinds.shape[0]:
            if kinds[columns.classes[row]] == PERSON:
                people[people_count], people_count = row, people_count + 1
            elif kinds[columns.classes[row]]:
                vehicles[vehicle_count], vehicle_count = row, vehicle_count + 1
    seats = {}
    for k in range(people_count):
        for n in range(vehicle_count):
            misfit = seat_misfit(columns.boxes + 4 * people[k], columns.boxes + 4 * vehicles[n], kinds[columns.classes[vehicles[n]]])
            if misfit < 1:
                seats.setdefault(people[k], []).append((misfit, vehicles[n]))
    return {person: [vehicle for _, vehicle in sorted(own)] for person, own in seats.items()}

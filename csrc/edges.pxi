# Where the frame's edges are: as the caller says, or else where the detector is seen to cut its boxes.

cdef struct Edges:
    Box frame           # a side is infinitely far while it is not known
    double margin       # a box's side this near an edge is cut by it
    double farthest[4]  # for x1, y1, x2 and y2: how far out that side of any box has been
    double across[4]    # and that box's size along the same axis
    bint given


cdef inline void give_edges(Edges* edges, double width, double height, const Tuning* t) noexcept nogil:
    edges.frame, edges.margin, edges.given = Box(0, 0, width, height), t.edge_margin * max(width, height), True


cdef inline void start_edges(Edges* edges) noexcept nogil:
    cdef int k
    edges.frame = Box(-INFINITY, -INFINITY, INFINITY, INFINITY)
    for k in range(4):
        edges.farthest[k] = -INFINITY


cdef inline void find_edges(Edges* edges, Box box, const Tuning* t) noexcept nogil:
    """An edge is where boxes of clearly different sizes end on the very same pixel, and none goes beyond."""
    cdef int k
    cdef double outwards, size
    cdef const double* sides = <double*> &box
    cdef double* frame = <double*> &edges.frame
    for k in range(4):
        outwards, size = (-1 if k < 2 else 1), sides[2 + k % 2] - sides[k % 2]
        if outwards * sides[k] > edges.farthest[k]:
            edges.farthest[k], edges.across[k], frame[k] = outwards * sides[k], size, outwards * INFINITY
        elif outwards * sides[k] == edges.farthest[k] and fabs(size - edges.across[k]) > t.rest_radius * size:
            if k >= 2 or sides[k] == 0:
                frame[k] = sides[k]
                edges.margin = t.edge_margin * max(edges.farthest[2], edges.farthest[3])

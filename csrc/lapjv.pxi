# Linear assignment by Jonker and Volgenant's method: row reduction, then shortest augmenting paths.
#
# Each row lists only the columns that it may take. A search touches only what it can reach, so the
# nearly empty problems of tracking cost time in proportion to their pairs, with no need to split them.
#
# A row may also stay unmatched, at the cost `limit`: a private column that is never stored.
# Prices start at 0 and only fall, and only on columns that end up taken, which is what optimality
# asks of a rectangular problem.

@cython.final
cdef class Assignment:
    # The problem: row i owns the pairs from start[i] up to start[i + 1].
    cdef int[::1] start, pair_column
    cdef double[::1] pair_cost
    # The answer; -1 where there is no partner.
    cdef int[::1] column_of, row_of

    cdef double[::1] price, distance
    cdef double[::1] paid  # by row: the cost of the pair that it holds
    cdef double[::1] via_cost
    cdef int[::1] via_row, waiting, frontier, settled

    def __cinit__(self, Py_ssize_t rows, Py_ssize_t columns, Py_ssize_t pairs):
        # Two allocations, cut up: a dozen would take longer than solving a small problem.
        cdef Py_ssize_t side = max(rows, columns) + 1
        cdef int[::1] whole = new_array(7 * side + pairs + 1, 0, cnp.NPY_INT)
        cdef double[::1] real = new_array(4 * side + pairs + 1, 0, cnp.NPY_FLOAT64)
        self.start, self.column_of, self.waiting = whole[:side], whole[side : 2 * side], whole[2 * side : 3 * side]
        self.row_of, self.via_row = whole[3 * side : 4 * side], whole[4 * side : 5 * side]
        self.frontier, self.settled = whole[5 * side : 6 * side], whole[6 * side : 7 * side]
        self.paid, self.price = real[:side], real[side : 2 * side]
        self.distance, self.via_cost = real[2 * side : 3 * side], real[3 * side : 4 * side]
        self.pair_column, self.pair_cost = whole[7 * side :], real[4 * side :]
        self.start[0] = 0

    cdef void solve(self, int rows, int columns, double limit) noexcept nogil:
        """Minimise the matched pairs' costs plus `limit` for each row left out.

        With an infinite limit, every row must be able to get a column.
        """
        cdef int i, count = 0
        for i in range(columns):
            self.row_of[i] = -1
            self.price[i] = 0
            self.distance[i] = INFINITY
        for i in range(rows):
            self.column_of[i] = -1
            if self.start[i + 1] > self.start[i]:
                self.waiting[count] = i
                count += 1
        for i in range(3):
            count = self.reduce_rows(count, limit)
        for i in range(count):
            self.augment(self.waiting[i], limit)

    cdef inline int reduce_rows(self, int count, double limit) noexcept nogil:
        """Give each waiting row its best column, priced up to its second best. Returns how many wait again."""
        cdef int n, row, pair, best, column, displaced, still_waiting = 0
        cdef double first, second, reduced
        for n in range(count):
            row = self.waiting[n]
            first = second = limit
            best = -1
            for pair in range(self.start[row], self.start[row + 1]):
                reduced = self.pair_cost[pair] - self.price[self.pair_column[pair]]
                if reduced < second:
                    if reduced < first:
                        second, first, best = first, reduced, pair
                    else:
                        second = reduced
            if best < 0:
                continue
            column = self.pair_column[best]
            displaced = self.row_of[column]
            # A leap to a huge second best would round away the small costs that share the column.
            if second - first > 1e6 * (fabs(self.pair_cost[best]) + 1):
                second = first
            if second > first or displaced < 0:
                self.price[column] -= second - first
                self.row_of[column] = row
                self.column_of[row] = column
                self.paid[row] = self.pair_cost[best]
                if displaced < 0:
                    continue
                self.column_of[displaced] = -1
                row = displaced
            self.waiting[still_waiting] = row
            still_waiting += 1
        return still_waiting

    cdef inline void augment(self, int root, double limit) noexcept nogil:
        """Dijkstra's search from a free row to the nearest free column, or to a row that gives up."""
        cdef int row = root, end_row = -1, end_column = -1, open_count = 0, settled_count = 0
        cdef int pair, column, n, nearest
        cdef double offset = 0, reach, end_cost = 0
        cdef double shortest = INFINITY  # the best ending so far; nothing farther is worth a visit
        while True:
            if offset + limit < shortest:
                shortest, end_row, end_column = offset + limit, row, -1
            for pair in range(self.start[row], self.start[row + 1]):
                column = self.pair_column[pair]
                reach = offset + (self.pair_cost[pair] - self.price[column])
                if reach < min(shortest, self.distance[column]):
                    if self.row_of[column] < 0:
                        shortest, end_row, end_column, end_cost = reach, row, column, self.pair_cost[pair]
                        continue
                    if self.distance[column] == INFINITY:
                        self.frontier[open_count] = column
                        open_count += 1
                    self.distance[column] = reach
                    self.via_row[column] = row
                    self.via_cost[column] = self.pair_cost[pair]
            nearest, reach = -1, shortest
            for n in range(open_count):
                if self.distance[self.frontier[n]] < reach:
                    nearest, reach = n, self.distance[self.frontier[n]]
            if nearest < 0:
                break
            column = self.frontier[nearest]
            open_count -= 1
            self.frontier[nearest] = self.frontier[open_count]
            self.settled[settled_count] = column
            settled_count += 1
            row = self.row_of[column]
            offset = reach - (self.paid[row] - self.price[column])
            self.price[column] += reach  # the other half, less the path's length, follows below
            self.distance[column] = -INFINITY  # closed for good, whatever rounding does

        for n in range(open_count):
            self.distance[self.frontier[n]] = INFINITY
        for n in range(settled_count):
            self.price[self.settled[n]] -= shortest
            self.distance[self.settled[n]] = INFINITY
        while end_row >= 0:
            column = self.column_of[end_row]
            self.column_of[end_row] = end_column
            self.paid[end_row] = end_cost
            if end_column >= 0:
                self.row_of[end_column] = end_row
            if end_row == root:
                break
            end_row, end_column, end_cost = self.via_row[column], column, self.via_cost[column]


def lapjv(cost, double cost_limit=INFINITY):
    """The cheapest one-to-one matching of an N×M cost matrix, as (rows, columns), rows ascending.

    NaN and infinity forbid a pair. With a `cost_limit`, leaving a row unmatched costs that much, so no
    pair at or above it is taken. With none, as many rows are matched as can be.
    """
    matrix = np.asarray(cost, np.float64)
    if matrix.ndim != 2 or matrix.size >= 2**31:
        raise ValueError(f"cost has shape {matrix.shape}; it must be N×M, with fewer than 2³¹ entries")
    if not (cost_limit == INFINITY or fabs(cost_limit) <= 1e100):
        raise ValueError(f"cost_limit is {cost_limit}; it must be within ±1e100, or infinity")
    cdef bint tall = matrix.shape[0] > matrix.shape[1]
    cdef const double[:, ::1] entry = np.ascontiguousarray(matrix.T if tall else matrix)
    cdef int rows = entry.shape[0], columns = entry.shape[1], i, j, pairs = 0
    cdef Assignment problem = Assignment(rows, columns, rows * columns)
    cdef int[::1] pair_column = problem.pair_column
    cdef double[::1] pair_cost = problem.pair_cost
    cdef double largest = 0, value
    with nogil:
        for i in range(rows):
            for j in range(columns):
                value = entry[i, j]
                if value < cost_limit:
                    pair_column[pairs], pair_cost[pairs] = j, value
                    largest = max(largest, fabs(value))
                    pairs += 1
            problem.start[i + 1] = pairs
    if largest > 1e100:
        raise ValueError(f"cost holds an entry of magnitude {largest}; use +infinity to forbid a pair")
    if cost_limit == INFINITY and pairs < rows * columns:
        cost_limit = 2 * rows * largest + 1  # dearer than any rearrangement that matches one more row
    with nogil:
        problem.solve(rows, columns, cost_limit)
    cdef int[::1] partner = problem.row_of[:columns] if tall else problem.column_of[:rows]
    cdef int count = 0
    for i in range(rows):
        count += problem.column_of[i] >= 0
    matched, partners = new_array(count, 0, cnp.NPY_INTP), new_array(count, 0, cnp.NPY_INTP)
    count = 0
    for i in range(partner.shape[0]):
        if partner[i] >= 0:
            (<cnp.intp_t*> cnp.PyArray_DATA(matched))[count] = i
            (<cnp.intp_t*> cnp.PyArray_DATA(partners))[count] = partner[i]
            count += 1
    return matched, partners

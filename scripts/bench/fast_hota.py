"""HOTA as TrackEval computes it, compiled, for searches that score thousands of trackers.

Published figures come from TrackEval itself. tests/tracking/test_accuracy.py checks that the two agree.
"""

import numpy as np
from numba import njit

from edge_mot.offline.table import CLASS, FRAME, ID

THRESHOLDS = np.arange(0.05, 0.99, 0.05) - np.finfo(float).eps
SCORED, DISTRACTORS = 1, (2, 7, 8, 12)


class Truth:
    """A sequence's ground truth, in order of frames."""

    def __init__(self, sequence):
        table = sequence.truth[np.argsort(sequence.truth[:, FRAME], kind="stable")]
        self.starts = np.searchsorted(table[:, FRAME], np.arange(1, len(sequence.detections) + 2))
        self.ids = np.unique(table[:, ID], return_inverse=True)[1]
        self.boxes = np.hstack([table[:, 2:4], table[:, 2:4] + table[:, 4:6]])
        self.scored, self.distracts = table[:, CLASS] == SCORED, np.isin(table[:, CLASS], DISTRACTORS)

    def count(self, frames):
        """For each frame's `Tracks`: the matches, the errors and the summed association, by threshold."""
        starts = np.cumsum([0, *(len(tracks.ids) for tracks in frames)])
        ids = np.concatenate([tracks.ids for tracks in frames])
        boxes = np.concatenate([tracks.boxes for tracks in frames])
        return _count(self.starts, self.ids, self.boxes, self.scored, self.distracts, starts, ids, boxes)

    def count_table(self, table):
        """The same for the rows of a results file."""
        table = table[np.argsort(table[:, FRAME], kind="stable")]
        starts = np.searchsorted(table[:, FRAME], np.arange(1, len(self.starts) + 1))
        ids, boxes = table[:, ID].astype(np.int64), np.hstack([table[:, 2:4], table[:, 2:4] + table[:, 4:6]])
        return _count(self.starts, self.ids, self.boxes, self.scored, self.distracts, starts, ids, boxes)


def combined(counts):
    matches, errors, association = np.sum(list(counts), axis=0)
    return 100 * float(np.sqrt(association / np.maximum(matches + errors, 1)).mean())


@njit
def _overlaps(first, second):
    result = np.zeros((len(first), len(second)))
    for i in range(len(first)):
        for j in range(len(second)):
            width = min(first[i, 2], second[j, 2]) - max(first[i, 0], second[j, 0])
            height = min(first[i, 3], second[j, 3]) - max(first[i, 1], second[j, 1])
            if width > 0 and height > 0:
                areas = (first[i, 2] - first[i, 0]) * (first[i, 3] - first[i, 1])
                areas += (second[j, 2] - second[j, 0]) * (second[j, 3] - second[j, 1])
                result[i, j] = width * height / (areas - width * height)
    return result


@njit
def _best_rows(gain):
    """The Hungarian method: for each column, its row in the matching of most gain, or -1."""
    rows, columns = gain.shape
    size = max(rows, columns)  # Column `size` is where each search starts.
    row_price, price, slack = np.zeros(rows), np.zeros(size + 1), np.zeros(size + 1)
    row_of, previous, used = np.full(size + 1, -1), np.full(size + 1, 0), np.zeros(size + 1, np.bool_)
    for root in range(rows):
        column, row_of[size] = size, root
        slack[:], used[:] = np.inf, False
        while row_of[column] >= 0:
            used[column] = True
            row, least, nearest = row_of[column], np.inf, 0
            for j in range(size):
                if not used[j]:
                    cost = (-gain[row, j] if j < columns else 0.0) - row_price[row] - price[j]
                    if cost < slack[j]:
                        slack[j], previous[j] = cost, column
                    if slack[j] < least or (slack[j] == least and row_of[j] < 0):
                        least, nearest = slack[j], j
            for j in range(size + 1):
                if used[j]:
                    row_price[row_of[j]] += least
                    price[j] -= least
                else:
                    slack[j] -= least
            column = nearest
        while column != size:
            row_of[column] = row_of[previous[column]]
            column = previous[column]
    return row_of[:columns]


@njit
def _count(true_starts, true_ids, true_boxes, scored, distracts, starts, ids, boxes):
    shape = (true_ids.max() + 1, ids.max() + 1 if len(ids) else 1)
    shared, true_lengths, lengths = np.zeros(shape), np.zeros(shape[0]), np.zeros(shape[1])
    frames = []
    for frame in range(len(starts) - 1):
        real, found = true_starts[frame], starts[frame]
        overlap = _overlaps(true_boxes[real : true_starts[frame + 1]], boxes[found : starts[frame + 1]])
        kept = np.ones(overlap.shape[1], np.bool_)
        if distracts[real : true_starts[frame + 1]].any():
            for j, i in enumerate(_best_rows(overlap * (overlap >= 0.5))):
                kept[j] = i < 0 or overlap[i, j] < 0.5 or not distracts[real + i]
        rows, columns = np.nonzero(scored[real : true_starts[frame + 1]])[0], np.nonzero(kept)[0]
        pairs, across, down = np.zeros((len(rows), len(columns))), np.zeros(len(rows)), np.zeros(len(columns))
        for i in range(len(rows)):
            rows[i], row = true_ids[real + rows[i]], rows[i]
            true_lengths[rows[i]] += 1
            for j in range(len(columns)):
                pairs[i, j] = overlap[row, columns[j]]
                across[i] += pairs[i, j]
                down[j] += pairs[i, j]
        for j in range(len(columns)):
            columns[j] = ids[found + columns[j]]
            lengths[columns[j]] += 1
            for i in range(len(rows)):
                if pairs[i, j]:
                    shared[rows[i], columns[j]] += pairs[i, j] / (across[i] + down[j] - pairs[i, j])
        frames.append((rows, columns, pairs))
    matches = np.zeros((*shape, len(THRESHOLDS)), np.int32)
    for rows, columns, pairs in frames:
        gain = pairs.copy()
        for i, a in enumerate(rows):
            for j, b in enumerate(columns):
                if gain[i, j]:
                    gain[i, j] *= shared[a, b] / (true_lengths[a] + lengths[b] - shared[a, b])
        for j, i in enumerate(_best_rows(gain)):
            for k in range(len(THRESHOLDS) if i >= 0 else 0):
                matches[rows[i], columns[j], k] += pairs[i, j] >= THRESHOLDS[k]
    result = np.zeros((3, len(THRESHOLDS)))
    for a in range(shape[0]):
        for b in range(shape[1]):
            for k in range(len(THRESHOLDS) if shared[a, b] else 0):
                both = float(matches[a, b, k])
                result[0, k] += both
                result[2, k] += both * both / (true_lengths[a] + lengths[b] - both)
    result[1] = true_lengths.sum() + lengths.sum() - 2 * result[0]
    return result

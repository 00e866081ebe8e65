"""What some tracks really do at a line and in a zone, by rules that share no code with the counter."""

from itertools import pairwise

import numpy as np

from edge_mot import Observation, Tracks
from edge_mot.analytics import Counter, Findings
from edge_mot.config.shapes import Shape
from edge_mot.formats.sequence import read_sequence_info
from edge_mot.kernels import iou_matrix
from edge_mot.pipeline.analysis import occupants_in

SETS = {
    "kitti": ["kitti/*"],
    "cityflow": ["cityflow/*"],
    "mot17": ["mot17/MOT17-02", "mot17/MOT17-04", "mot17/MOT17-09"],
}
PLACES = np.linspace(0.1, 0.9, 9).round(1).tolist()
ZONES = {"middle": (0.3, 0.25, 0.7, 0.9), "left": (0.1, 0.1, 0.5, 0.95), "right": (0.5, 0.1, 0.9, 0.95)}


class Recording:
    """A sequence's ground truth as tracks, at about `fps`."""

    def __init__(self, folder, fps=None):
        info, rows = read_sequence_info(folder), np.loadtxt(folder / "gt/gt.txt", delimiter=",")
        step = max(1, round(info.fps / (fps or info.fps)))
        rows = rows[(rows[:, 6] == 1) & ((rows[:, 0] - 1) % step == 0)]
        self.rows = rows[np.argsort(rows[:, 0], kind="stable")]
        self.rows[:, 4:6] += self.rows[:, 2:4]
        self.size, self.fps, self.period, self.frames = (
            info.size,
            info.fps,
            step / info.fps,
            range(1, info.length + 1, step),
        )

    def count(self, shapes):
        """The events, with ten empty seconds at the end; and the zones' mean occupancies before those."""
        counter, events, there = Counter(), [], []
        counter.count(shapes)
        for frame in [*self.frames, *(self.frames[-1] + np.arange(1, 70) * self.fps)]:
            rows = self.rows[self.rows[:, 0] == frame]
            events += counter.update(observed(frame / self.fps, self.size, rows[:, 1], rows[:, 2:6]))
            there.append({name: sum(own.values()) for name, own in occupants(counter).items()})
        return events, {name: np.mean([one[name] for one in there[: len(self.frames)]]) for name in there[0]}

    def tracks(self):
        return [self.rows[self.rows[:, 1] == key] for key in np.unique(self.rows[:, 1])]

    def objects(self):
        """The tracks, joined where a new ID begins within a second on the very spot where another ended."""
        joined = []
        for own in sorted(self.tracks(), key=lambda own: own[0, 0]):
            for index, earlier in enumerate(joined):
                first, last = own[:1], earlier[-1:]
                if 0 < first[0, 0] - last[0, 0] <= self.fps and iou_matrix(first[:, 2:6], last[:, 2:6]) > 0.5:
                    joined[index] = np.vstack([earlier, own])
                    break
            else:
                joined.append(own)
        return joined

    def paths(self, joined=False):
        """Each track's times, feet and dead bands."""
        for own in self.objects() if joined else self.tracks():
            feet = np.column_stack([own[:, [2, 4]].mean(axis=1), own[:, 5]]).clip(
                0.01, np.subtract(self.size, 0.01)
            )
            yield own[:, 0] / self.fps, feet, dead_bands(own[:, 2:6], self.size)

    def stretches(self, joined):
        """The same, cut where the labels leave an object out for over five seconds."""
        for path in self.paths(joined):
            yield from zip(
                *(np.split(part, np.flatnonzero(np.diff(path[0]) > 5) + 1) for part in path), strict=True
            )

    def crossings(self, place):
        total = 0
        for _, feet, bands in self.paths():
            offsets = feet[:, 0] - place * self.size[0]
            total += sum(a != b for a, b in pairwise(offsets[abs(offsets) >= bands] > 0))
        return total

    def dwells(self, zone, joined=True):
        """The length of each stay, on the straight path between sightings, beyond the dead band."""
        low, high = np.multiply(zone, self.size * 2).reshape(2, 2)
        for times, feet, bands in self.stretches(joined):
            fine = np.linspace(times[0], times[-1], round((times[-1] - times[0]) * 200) + 1)
            at = np.column_stack([np.interp(fine, times, axis) for axis in feet.T])
            depths, band = np.minimum(at - low, high - at).min(axis=1), np.interp(fine, times, bands)
            clear = np.flatnonzero((abs(depths) >= band) | (fine == fine[0]))
            sides, inside = depths[clear] > 0, depths > 0
            for run in np.split(np.arange(len(clear)), np.flatnonzero(np.diff(sides)) + 1):
                if sides[run[0]]:
                    before = np.flatnonzero(~inside[: clear[run[0]]])
                    end = clear[run[-1] + 1] if run[-1] + 1 < len(clear) else len(fine)
                    yield fine[np.flatnonzero(inside[:end])[-1]] - fine[before[-1] + 1 if len(before) else 0]

    def occupancy(self, zone):
        low, high = np.multiply(zone, self.size * 2).reshape(2, 2)
        return sum(((feet > low) & (feet < high)).all(axis=1).sum() for _, feet, _ in self.paths()) / len(
            self.frames
        )


def dead_bands(boxes, size):
    return (0.15 * np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(axis=1))).clip(
        *np.multiply((0.004, 0.02), np.hypot(*size))
    )


def observed(time, size, ids, boxes):
    ones = np.ones(len(ids))
    tracks = Tracks(
        np.array(ids, int), np.reshape(boxes, (-1, 4)), ones, 0 * ones.astype(int), ones, ones == 0
    )
    return Observation("gate", 0, time, size, tracks, np.zeros((len(ids), 2)), (), ["car"])


def occupants(counter):
    return occupants_in(Findings(stays=counter.stays()))


def rectangle(name, left, top, right, bottom, **keys):
    return Shape("zone", name, ((left, top), (right, top), (right, bottom), (left, bottom)), **keys)


def compare(data, name, fps, joined=True):
    """For a set: each line's count and truth, and each zone's mean dwell and occupancy over the truth's."""
    recordings = [Recording(folder, fps) for pattern in SETS[name] for folder in sorted(data.glob(pattern))]
    shapes = [Shape("line", str(x), ((x, 0), (x, 1))) for x in PLACES]
    counted = [
        one.count(shapes + [rectangle(key, *zone) for key, zone in ZONES.items()]) for one in recordings
    ]
    events = [event for own, _ in counted for event in own]
    lines = [
        (sum(e.name == str(x) for e in events), sum(one.crossings(x) for one in recordings)) for x in PLACES
    ]
    dwells, occupancies = [], []
    for key, zone in ZONES.items():
        ours = [event.dwell for event in events if event.name == key and event.dwell is not None]
        dwells.append(
            np.mean(ours) / np.mean([dwell for one in recordings for dwell in one.dwells(zone, joined)])
        )
        occupancies.append(
            sum(there[key] for _, there in counted) / sum(one.occupancy(zone) for one in recordings)
        )
    return np.array(lines), np.array(dwells), np.array(occupancies)

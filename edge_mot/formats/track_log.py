"""A recording's observations in a file, to be read again with hindsight: each track under its final class."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.observation import Observation
from edge_mot.core.tracks import Tracks
from edge_mot.formats.chunks import CHUNK_FRAMES, read_chunks, write_chunk

_COLUMNS = {
    "ids": "i8",
    "boxes": "f4",
    "scores": "f4",
    "classes": "i4",
    "detection_index": "i2",
    "hidden": "?",
}


class TrackLog:
    """One camera's observations in an open file. Its tracks' IDs count from 1."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._waiting: list[Observation] = []

    def append(self, observation: Observation) -> None:
        self._waiting.append(observation)
        if len(self._waiting) >= CHUNK_FRAMES:
            self.flush()

    def flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        if not waiting:
            return
        frames = [(o.index, o.time, *o.size, o.detected, o.frozen, o.blind, len(o.tracks)) for o in waiting]
        ended = [(o.index, key) for o in waiting for key in o.ended]
        births = [(o.index, key, time, *box) for o in waiting for key, (time, box) in o.births.items()]
        likenesses = [
            (o.index, new, old, value)
            for o in waiting
            for new, own in o.likenesses.items()
            for old, value in own.items()
        ]
        mounts = [(o.index, *row) for o in waiting if o.mounts is not None for row in o.mounts.tolist()]
        columns = [
            np.concatenate([getattr(o.tracks, name) for o in waiting]).astype(kind)
            for name, kind in _COLUMNS.items()
        ]
        velocities = np.concatenate([o.velocities for o in waiting]).astype("f4")
        write_chunk(
            self._file,
            [*map(np.array, (frames, ended, births, likenesses, mounts)), velocities, *columns],
        )

    def observations(self, camera: str, class_names: Sequence[str]) -> Iterator[Observation]:
        final = self._final_classes()
        for frames, ended, births, likenesses, mounts, velocities, *tracks in read_chunks(self._file):
            ids, boxes, scores, _, rows, hidden = tracks
            endings: defaultdict[int, list[int]] = defaultdict(list)
            for index, key in ended.tolist():
                endings[index].append(key)
            born: defaultdict[int, dict[int, tuple[float, Sequence[float]]]] = defaultdict(dict)
            for index, key, time, *box in births.tolist():
                born[int(index)][int(key)] = time, box
            alike: defaultdict[int, dict[int, dict[int, float]]] = defaultdict(dict)
            for index, new, old, value in likenesses.tolist():
                alike[int(index)].setdefault(int(new), {})[int(old)] = value
            ridden: defaultdict[int, list[list[float]]] = defaultdict(list)
            for index, *row in mounts.tolist():
                ridden[int(index)].append(row)
            columns = ids, boxes.astype(float), scores.astype(float), final[ids], rows.astype(int), hidden
            start = 0
            for index, time, width, height, detected, frozen, blind, count in frames.tolist():
                own, index = slice(start, start := start + int(count)), int(index)
                yield Observation(
                    *(camera, index, time, (int(width), int(height))),
                    tracks=Tracks(*[column[own] for column in columns]),
                    velocities=velocities[own],
                    ended=endings.get(index, ()),
                    class_names=class_names,
                    detected=bool(detected),
                    frozen=bool(frozen),
                    births=born.get(index, {}),
                    blind=bool(blind),
                    likenesses=alike.get(index, {}),
                    mounts=np.array(ridden[index]) if index in ridden else None,
                )

    def sightings(self) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
        """Batches of the IDs and boxes of tracks that were not hidden. Boxes are fractions of the frame."""
        for frames, _, _, _, _, _, ids, boxes, *_, hidden in read_chunks(self._file):
            sizes = np.repeat(frames[:, [2, 3, 2, 3]], frames[:, -1].astype(int), axis=0)
            yield ids[~hidden], (boxes / sizes)[~hidden]

    def _final_classes(self) -> NDArray[np.int64]:
        self.flush()
        final = np.zeros(0, np.int64)
        for *_, ids, _, _, classes, _, _ in read_chunks(self._file):
            if (needed := ids.max(initial=0) + 1) > len(final):
                final = np.pad(final, (0, needed))
            keys, last = np.unique(ids[::-1], return_index=True)
            final[keys] = classes[::-1][last]
        return final

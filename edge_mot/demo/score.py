"""Identity errors against a scene's truth."""

from edge_mot._core import iou_matrix
from edge_mot.demo.scene import Truth
from edge_mot.tracking import Tracks

_IN_PLAIN_VIEW = 0.9
_OUT_OF_SIGHT = 0.1
_MATCH_IOU = 0.5


class IdentityScore:
    """A count of the times that a person in plain view has another ID than before, or somebody else's."""

    def __init__(self) -> None:
        self.switches = 0
        self.occlusions = 0
        self._id_of: dict[int, int] = {}
        self._owner_of: dict[int, int] = {}
        self._out_of_sight: dict[int, bool] = {}
        self._visible = self._found = 0

    @property
    def people(self) -> int:
        return len(self._out_of_sight)

    @property
    def recall(self) -> float:
        """The share of people in plain view, over all frames, that had a track on them."""
        return self._found / max(self._visible, 1)

    def add(self, truth: Truth, tracks: Tracks) -> None:
        """Score the next frame."""
        for person, box, visibility in zip(truth.ids.tolist(), truth.boxes, truth.visibility, strict=True):
            out_of_sight = bool(visibility <= _OUT_OF_SIGHT)
            self.occlusions += out_of_sight and not self._out_of_sight.get(person)
            self._out_of_sight[person] = out_of_sight
            if visibility < _IN_PLAIN_VIEW:
                continue
            self._visible += 1
            overlaps = iou_matrix(box[None], tracks.boxes)[0]
            if overlaps.max(initial=0) >= _MATCH_IOU:
                self._found += 1
                self._match(person, int(tracks.ids[overlaps.argmax()]))

    def _match(self, person: int, track_id: int) -> None:
        changed = self._id_of.get(person, track_id) != track_id
        inherited = self._owner_of.get(track_id, person) != person
        self.switches += changed or inherited
        self._id_of[person], self._owner_of[track_id] = track_id, person

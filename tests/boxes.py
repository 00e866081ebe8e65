"""Made-up detections."""


def person(x, y=100, score=0.9, label=0, width=40, height=100):
    return [x, y, x + width, y + height, score, label]


def all_ids(frames):
    return {int(key) for tracks in frames for key in tracks.ids}


def id_of_row(tracks, row):
    (key,) = tracks.ids[tracks.detection_index == row]
    return key

"""Check the `detr` layout on a real export, against the model itself with plain NumPy around it.

    python scripts/check_detr.py detr.onnx street.mp4

docs/models.md shows how to export facebook/detr-resnet-50. The exit status is 1 if the two disagree.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime

from edge_mot.inference import open_detector
from edge_mot.inference.recipe import Recipe
from edge_mot.video import open_source

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
CONFIDENT = 0.9


def plain_detections(model, image, frame_size):
    """The export's own answer for a BGR image, as rows of corners, score and class."""
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    pixels = ((image[..., ::-1] / 255 - MEAN) / STD).transpose(2, 0, 1)[None].astype(np.float32)
    inputs = {"pixel_values": pixels, "pixel_mask": np.ones((1, *image.shape[:2]), np.int64)}
    inputs = {value.name: inputs[value.name] for value in session.get_inputs()}
    (logits,), (boxes,) = session.run(["logits", "pred_boxes"], inputs)
    scores = (np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True))[:, :-1]
    corners = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2]) * (frame_size * 2)
    return np.column_stack([corners, scores.max(axis=1), scores.argmax(axis=1)])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=Path)
    parser.add_argument("video")
    parser.add_argument("--backend")
    arguments = parser.parse_args()

    keys = {"layout": "detr", "classes": "coco91", "colours": "rgb", "divide_by": 255, "fit": "stretch"}
    recipe = Recipe(file=str(arguments.model.resolve()), mean=MEAN, std=STD, **keys)
    with tempfile.TemporaryDirectory() as folder, open_source(arguments.video) as source:
        frame = next(iter(source))
        path = Path(folder) / "detr.toml"
        path.write_text(recipe.to_toml(), encoding="utf-8")
        with open_detector(path, frame_size=frame.size, backend=arguments.backend) as detector:
            print(detector.description)
            prepared = detector.prepare(frame)
            detector.submit(prepared)
            ours = detector.collect().rows

    theirs = plain_detections(arguments.model, prepared.image, frame.size)
    confident = ours[ours[:, 4] >= CONFIDENT]
    agree = len(confident) > 0 and len(confident) == np.count_nonzero(theirs[:, 4] >= CONFIDENT)
    for row in confident:
        twin = theirs[abs(theirs[:, :4] - row[:4]).max(axis=1).argmin()]
        gap = abs(twin - row)
        agree &= gap[:4].max() < 1 and gap[4] < 0.02 and gap[5] == 0
        name = recipe.classes[int(row[5])]
        print(f"{name:12} {row[4]:.3f} at {row[:4].round()}, {gap[:4].max():.3f} px from the plain answer")
    print("they agree" if agree else "they disagree, or the first frame shows nothing")
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())

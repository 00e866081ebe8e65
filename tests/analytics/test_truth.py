"""The counter against what tracks really do: public ground truth, and generated scenes."""

from itertools import pairwise

import numpy as np
import pytest

from edge_mot import Pipeline
from edge_mot.analytics import Counter
from edge_mot.config.shapes import Shape
from tests.analytics.truth import SETS, compare, dead_bands, observed, rectangle
from tests.plain_scenes import RATES, plain_scene


@pytest.mark.parametrize("fps", [None, 5, 2])
@pytest.mark.parametrize("name", SETS)
def test_ground_truth_is_counted_as_it_moves(shared, name, fps):
    lines, dwells, occupancies = compare(shared / "data", name, fps)
    assert lines[:, 1].min() > 0 and lines[:, 0] == pytest.approx(lines[:, 1], rel=0.02)
    assert [*dwells, *occupancies] == pytest.approx([1] * 6, rel=0.05)


def line_anywhere(random, name):
    """From one side of the frame to the other, at a slant."""
    first, second = random.uniform(0.08, 0.92, 2)
    return Shape(
        "line", name, ((first, 0), (second, 1)) if random.random() < 0.5 else ((0, first), (1, second))
    )


def true_crossings(scene, line, bands):
    """The way and the moment of each, on the true paths, that goes so many dead bands past the line."""
    start, end = np.multiply(line.points, scene.size)
    normal = (end - start)[::-1] * (1, -1) / np.hypot(*(end - start))
    for path in scene.paths.transpose(1, 0, 2):
        frames = np.flatnonzero(~np.isnan(path[:, 0]))
        boxes = path[frames].clip(0, scene.size * 2)
        offsets = (np.column_stack([boxes[:, [0, 2]].mean(axis=1), boxes[:, 3]]) - start) @ normal
        for a, b in pairwise(np.flatnonzero(abs(offsets) >= bands * dead_bands(boxes, scene.size))):
            if (offsets[a] > 0) != (offsets[b] > 0):
                last = a + np.flatnonzero((offsets[a:b] > 0) == (offsets[a] > 0))[-1]
                share = offsets[last] / (offsets[last] - offsets[last + 1])
                yield "in" if offsets[b] > 0 else "out", (frames[last] + share) / scene.fps


@pytest.mark.parametrize("seed", range(90))
def test_true_paths_give_the_true_crossings_at_their_moments_through_any_reloads(seed):
    scene, random = plain_scene(seed, fps=RATES[seed % len(RATES)]), np.random.default_rng(seed)
    kept = [
        *(line_anywhere(random, str(number)) for number in range(3)),
        rectangle("zone", 0.3, 0.3, 0.7, 0.8),
    ]
    reloaded, steady, events, undisturbed = Counter(), Counter(), [], []
    for counter in (reloaded, steady):
        counter.count(kept)
    for frame, boxes in enumerate(scene.paths):
        if random.random() < 0.05:
            reloaded.count([line_anywhere(random, "moved"), *kept[:: random.choice([1, -1])]])
        ids = np.flatnonzero(~np.isnan(boxes[:, 0]))
        observation = observed(frame / scene.fps, scene.size, ids + 1, boxes[ids].clip(0, scene.size * 2))
        events += [event for event in reloaded.update(observation) if event.name != "moved"]
        undisturbed += steady.update(observation)
    assert sorted(map(repr, events)) == sorted(map(repr, undisturbed)), scene.description
    for line in kept[:3]:
        ours = sorted((event.direction, event.time) for event in events if event.name == line.name)
        truth = sorted(true_crossings(scene, line, bands=1))
        assert [way for way, _ in ours] == [way for way, _ in truth], scene.description
        assert [time for _, time in ours] == pytest.approx([time for _, time in truth], abs=1e-3)


def test_jittered_detections_give_the_true_crossings_at_any_rate(tmp_path):
    total = wrong = 0
    for seed in range(90):
        scene, random = plain_scene(seed, fps=RATES[seed % len(RATES)]), np.random.default_rng(seed)
        lines = [line_anywhere(random, str(number)) for number in range(3)]
        tables = (
            f'[[camera.line]]\nname = "{s.name}"\npoints = {np.array(s.points).tolist()}\n' for s in lines
        )
        (tmp_path / "site.toml").write_text('[[camera]]\nname = "road"\n' + "".join(tables))
        with Pipeline(config=tmp_path / "site.toml") as pipeline:
            results = [
                pipeline.push("road", detections=rows, time=frame / scene.fps, frame_size=scene.size)
                for frame, rows in enumerate(scene.detections)
            ]
        for line in lines:
            ours = sum(event.name == line.name for result in results for event in result.events)
            clear, any_at_all = (len(list(true_crossings(scene, line, bands))) for bands in (2, 0))
            total, wrong = total + clear, wrong + max(clear - ours, ours - any_at_all, 0)
    assert total > 500 and wrong <= 0.03 * total

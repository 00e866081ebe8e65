"""Setting objects aside, scoring on them, and the verdict."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from edge_mot.core.errors import EdgeMotError
from edge_mot.offline.scoring import combined_hota, count
from edge_mot.training.judging import scores
from edge_mot.training.judging.objects import number_objects
from edge_mot.training.judging.scores import Score, difference, score
from edge_mot.training.judging.split import split_labels
from edge_mot.training.judging.trial import Trial
from edge_mot.training.judging.verdict import judge
from edge_mot.training.labels.certainty import ROUGH
from tests.training.scenery import clip_of, labels_of, parade_rows, portions_of


def walk(identity, first, last, x=0, y=0, speed=10, kind=1):
    return np.array(
        [(f, identity, x + speed * (f - first), y, 40, 80, 1, kind) for f in range(first, last + 1)], float
    )


def crowd(people, frames=50):
    return np.vstack([walk(one + 1, 1, frames, x=20, y=20 + 100 * one) for one in range(people)])


@pytest.mark.parametrize(
    ("second", "objects"),
    [
        (walk(2, 40, 60, x=320), 1),  # It was hidden for a second.
        (walk(2, 55, 80, x=540), 1),  # And walked on meanwhile.
        (walk(2, 40, 60, x=900), 2),
        (walk(2, 200, 230, x=320), 2),  # Another, on the same path.
        (walk(2, 40, 60, x=320, kind=2), 2),
        (walk(2, 20, 60, x=290), 2),  # They were in view together.
    ],
)
def test_a_broken_track_is_one_object(second, objects):
    (numbers,) = number_objects([clip_of(np.vstack([walk(1, 1, 30), second]))])
    assert len(set(numbers)) == objects


def test_a_parked_car_is_one_object_in_every_clip_and_video():
    rows = np.vstack(
        [walk(5, 1, 50, y=500, speed=0), walk(3, 1, 50), walk(9, 1, 2, y=900) * [1, 1, 1, 1, 1, 1, 0, 1]]
    )
    numbers = number_objects([clip_of(rows), clip_of(rows, start=9000), clip_of(rows, "night")])
    assert len({own[0] for own in numbers}) == 1 and len({own[50] for own in numbers}) == 3
    assert {own[-1] for own in numbers} == {-1}


@settings(max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 200), st.integers(1, 120)), min_size=1, max_size=30))
def test_any_footage_is_split_with_enough_on_each_side_or_refused(lives):
    rows = np.vstack([walk(n, first, first + length, y=200 * n) for n, (first, length) in enumerate(lives)])
    try:
        split = split_labels(labels_of(clip_of(rows, length=330)))
    except EdgeMotError as error:
        assert "too few different objects" in str(error)
        return
    (trained,), (judged,) = split.trained, split.judged
    assert len(judged.held_out) and not np.isin(judged.held_out, trained.clip.frames).any()
    assert len(split.unseen) >= 4 and np.isin(split.unseen, judged.objects).all()
    assert len(np.setdiff1d(trained.objects, split.unseen)) >= split.taught >= 5


def test_the_end_of_each_video_is_held_out_and_a_long_quiet_end_is_trained_on():
    rows = parade_rows(10)
    split = split_labels(labels_of(clip_of(rows), clip_of(rows, "night", length=2000)))
    assert [(p.held_out[0], p.held_out[-1]) for p in split.judged] == [(66, 80), (67, 666)]
    assert [len(p.clip.frames) for p in split.trained] == [65, 1400]
    assert {8, 9, 18, 19} < set(split.unseen) and (len(split.unseen), split.taught) == (8, 12)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (crowd(3, 90), r"9 s of labelled footage show 3 .* 6 times as much \(54 s\)"),
        (np.vstack([walk(n, 3 * n + 1, 3 * n + 2, y=200 * n) for n in range(30)]), "show 0"),
        (crowd(12) * [1, 0, 1, 1, 1, 1, 1, 1] - np.eye(8)[1], "ID of -1"),
    ],
)
def test_too_few_objects_are_refused_with_what_is_needed(rows, message):
    with pytest.raises(EdgeMotError, match=message):
        split_labels(labels_of(clip_of(rows)))


def scored(rows, people=8, judged=None):
    clip = clip_of(crowd(people))
    return score(
        [clip_of(rows).table], portions_of([clip]), np.arange(people) if judged is None else np.array(judged)
    )


def test_on_all_objects_it_is_trackeval_s_hota():
    random, rows = np.random.default_rng(0), crowd(8)
    rows[:, 2:4] += random.normal(0, 3, (len(rows), 2))
    rows[(rows[:, 1] == 2) & (rows[:, 0] > 20), 1] = 50
    rows = np.vstack([rows[random.random(len(rows)) < 0.8], walk(60, 5, 30, y=950)])
    assert scored(rows).hota() == pytest.approx(
        combined_hota([count(rows, crowd(8), hota_only=True)]), abs=0.01
    )


def test_learning_people_by_heart_earns_nothing_and_false_boxes_count_anywhere():
    known, strangers = crowd(8)[:200], [4, 5, 6, 7]
    assert scored(known, judged=strangers).detection() == 0
    assert scored(crowd(8)[200:], judged=strangers).detection() == pytest.approx(100)
    haunted = scored(np.vstack([crowd(8), walk(60, 1, 50, y=950)]), judged=strangers)
    assert haunted.false_per_frame == 1 and haunted.detection() == pytest.approx(100 * 8 / 9)


@pytest.mark.parametrize(
    ("top", "whole_class", "longer", "right"),
    [(2, 0, 80, True), (2, 0, -2, True), (2, 0, -30, False), (20, 0, 80, False), (2, -1, 80, False)],
)
def test_only_a_person_s_box_may_go_on_and_only_where_its_label_ends_at_the_edge(
    top, whole_class, longer, right
):
    labelled = walk(1, 1, 50, x=20, y=top)
    tracks = clip_of(labelled + longer * np.array([0, 0, 0, -1, 0, 1, 0, 0])).table
    portions = portions_of([replace(clip_of(labelled), whole_class=whole_class)])
    assert (score([tracks], portions, np.arange(1)).detection() == pytest.approx(100)) == right


@pytest.mark.parametrize(
    ("consider", "shift", "found"), [(1, 10, 12 / 19), (ROUGH, 10, 1), (ROUGH, 16, 8 / 19)]
)
def test_a_rough_label_asks_only_that_its_object_is_found(consider, shift, found):
    labelled = walk(1, 1, 50, x=20, y=20) * [1, 1, 1, 1, 1, 1, consider, 1]
    tracks = clip_of(walk(1, 1, 50, x=19.9 + shift, y=20)).table
    assert score([tracks], portions_of([clip_of(labelled)]), np.arange(1)).detection() == pytest.approx(
        100 * found
    )


@pytest.mark.parametrize(("people", "passed"), [(4, False), (9, True)])
def test_a_small_even_gain_on_a_few_objects_does_not_foresee_the_next_crossing(people, passed):
    rows = crowd(people)
    student, teacher = (Trial("", scored(rows[rows[:, 0] <= n], people), 10, []) for n in (50, 48))
    assert judge(student, {"its teacher": teacher}, ["person"]).passed == passed


def test_keeping_identities_does_not_make_up_for_finding_less():
    student, teacher = (Trial("", scored(rows), 10, []) for rows in (seen_for(40, *[50] * 7), broken(8)))
    verdict = judge(student, {"its teacher": teacher}, ["person"])
    assert not verdict.passed and "NOT SHOWN" in verdict.text


def test_a_parked_car_counts_for_ten_seconds_however_seldom_it_is_labelled():
    rows = walk(1, 1, 1000, speed=0)[::10]
    clip = replace(clip_of(rows), frames=rows[:, 0].astype(int))
    assert score([clip.table], portions_of([clip]), np.arange(1)).labelled.tolist() == [10]


def test_a_mistake_that_both_make_is_no_doubt_about_which_is_better():
    ghost, other = walk(60, 1, 50, y=950), walk(60, 1, 50, x=1000, y=950)
    ours = scored(np.vstack([crowd(8), ghost]))
    for theirs, doubted in ((ghost, False), (other, True)):
        gain, margin = difference(ours, scored(np.vstack([crowd(8), theirs])), Score.detection)
        assert gain == pytest.approx(0) and (margin > 1) == doubted


def test_false_boxes_count_only_on_frames_that_were_not_trained_on():
    (portion,) = portions_of([clip_of(crowd(8))])
    tracks = clip_of(np.vstack([crowd(8), walk(60, 1, 45, y=950)])).table
    found = score([tracks], [replace(portion, held_out=np.arange(41, 51))], np.arange(4))
    assert found.false_per_frame == 0.5 and found.detection() == pytest.approx(100 * 16 / 17)


@pytest.mark.parametrize("freedom", [3, 8, 100])
def test_the_margin_is_student_s(freedom):
    assert scores._students_t(freedom) == pytest.approx(stats.t.ppf(0.9, freedom), abs=0.01)


def test_of_two_equal_detectors_one_passes_no_more_often_than_the_confidence_allows():
    random = np.random.default_rng(0)

    def detector():
        found = 100 * random.beta(6, 2, 6)
        matched = np.tile(found[:, None], 19)
        false = random.integers(1, 9, 12) * (random.random(12) < 0.2)
        return Score(np.full(6, 100.0), found, matched, matched, np.zeros(6, int), false, 50, 300)

    passes = [np.greater(*difference(detector(), detector(), Score.detection)) for _ in range(1000)]
    assert 0.05 < np.mean(passes) < 0.13


def seen_for(*frames):
    rows = crowd(8)
    return rows[rows[:, 0] <= np.repeat(frames, 50)]


def broken(people):
    rows = crowd(8)
    rows[:, 1] += 100 * (rows[:, 0] // 10) * (rows[:, 1] <= people)
    return rows


@pytest.mark.parametrize(
    ("rows", "fps", "passed", "said"),
    [
        (
            seen_for(45, 46, 47, 45, 46, 47, 45, 46),
            20,
            True,
            ["BETTER", "DetA +11.8 ± 0.8", "faster, at 2.00"],
        ),
        (seen_for(*[40] * 8), 10, False, ["NOT SHOWN", "may be worse", "about as fast"]),
        (seen_for(50, 50, 50, 50, 50, 30, 30, 30), 10, False, ["NOT SHOWN", "times as many different"]),
        (seen_for(*[30] * 8), 5, False, ["WORSE", "DetA -20.0", "SLOWER, at 0.50"]),
        (broken(4), 10, False, ["NOT SHOWN", "DetA +20.0"]),
        (broken(8), 10, False, ["WORSE", "DetA +20.0"]),
    ],
)
def test_only_a_student_that_is_shown_to_be_better_passes(rows, fps, passed, said):
    teacher = Trial("", scored(seen_for(*[40] * 8)), 10, [])
    verdict = judge(Trial("", scored(rows), fps, []), {"its teacher": teacher}, ["person"])
    assert verdict.passed == passed and [part for part in said if part not in verdict.text] == []


@pytest.mark.parametrize(("frames", "passed"), [(40, True), (20, False)])
def test_a_student_with_no_rival_must_find_most_objects(frames, passed):
    assert judge(Trial("", scored(seen_for(*[frames] * 8)), 10, []), {}, []).passed == passed


def test_a_student_that_its_untuned_self_beats_does_not_pass():
    student, teacher, untuned = (Trial("", scored(seen_for(*[n] * 8)), 10, []) for n in (40, 30, 50))
    verdict = judge(student, {"its teacher": teacher, "the untuned model": untuned}, ["person"])
    assert not verdict.passed and "WORSE than the untuned model" in verdict.text


@pytest.mark.parametrize(("kind", "walkers"), [(1, 6), (2, 1)])
def test_well_placed_parked_cars_do_not_hide_the_loss_of_those_who_pass(kind, walkers):
    parked = np.vstack([walk(n + 1, 1, 600, y=100 * n, speed=0) for n in range(6)])
    passing = np.vstack([walk(n + 9, 90 * n + 1, 90 * n + 30, y=900, kind=kind) for n in range(walkers)])
    portions = portions_of([clip_of(np.vstack([parked, passing]))])
    student, teacher = (
        Trial("", score([clip_of(rows).table], portions, np.arange(6 + walkers)), 10, [])
        for rows in (parked, np.vstack([parked + 4 * np.eye(8)[2], passing]))
    )
    verdict = judge(student, {"its teacher": teacher}, ["car", "person"])
    assert not verdict.passed and f"fewer of {['car', 'person'][kind - 1]}" in verdict.text


def test_clips_of_a_long_video_are_told_to_label_more_frames():
    clips = [clip_of(crowd(2), start=start) for start in (0, 9000)]
    with pytest.raises(EdgeMotError, match=r"show 4 .* --frames 500"):
        split_labels(labels_of(*clips))


def test_labels_on_frames_far_apart_count_each_object():
    rows = np.vstack([walk(n + 1, 60 * n + 1, 60 * n + 1, x=30 * n) for n in range(60)])
    split = split_labels(labels_of(replace(clip_of(rows), frames=rows[:, 0].astype(int))))
    assert (split.taught, len(split.unseen)) == (36, 24)

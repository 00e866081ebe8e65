"""The TensorRT run path, on the stand-in."""

import dataclasses
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx import TensorProto

from edge_mot.core.errors import EdgeMotError
from edge_mot.inference import open_detector
from tests.inference import real, toys
from tests.inference.toys import detect, scene

RED = [[32, 0, 64, 32]]


def opened(model, **options):
    return open_detector(model, frame_size=(128, 64), **{"size": (128, 64), **options})


def boxes(model, **options):
    with opened(model, **options) as detector:
        return detect(detector, scene()).rows[:, :4].round(2).tolist()


def has_half_weights(model):
    return any(tensor.data_type == TensorProto.FLOAT16 for tensor in model.graph.initializer)


@pytest.mark.parametrize("precision", ["fp16", "fp32"])
def test_a_gpu_is_used_by_default_and_named(machine, toy, precision):
    with opened(toy, precision=precision) as detector:
        assert f"TensorRT 10.3.0, {precision.upper()}, on the Stand-in GPU" in detector.description
        first = detect(detector, scene())
        second = detect(detector, scene(red=(0, 32), blue=(96, 0)), [1])
    assert first.rows[:, :4].tolist() == RED
    assert second.rows[:, [0, 1, 2, 3, 5]].tolist() == [[96, 0, 128, 32, 1]]
    assert has_half_weights(machine.built[0]) == (precision == "fp16")


def test_waiting_for_the_gpu_leaves_the_processor_free(machine, toy):
    assert boxes(toy) == RED
    assert machine.spins == 0


def test_submit_does_not_wait_or_allocate(machine, toy):
    with opened(toy) as detector:
        detect(detector, scene())  # The first-frame check is over.
        runs, blocks = machine.runs, set(machine.memory)
        detector.submit(detector.prepare(scene()))
        assert machine.runs == runs
        detector.collect()
        assert (machine.runs, set(machine.memory)) == (runs + 1, blocks)


def test_closing_in_mid_run_and_in_any_order(machine, toy):
    first, second = opened(toy), opened(toy)
    first.submit(first.prepare(scene()))
    first.close()
    first.close()
    assert detect(second, scene()).rows[:, :4].tolist() == RED
    second.close()
    with pytest.raises(RuntimeError, match="closed"):
        detect(second, scene())


def test_one_thread_owns_an_engine(machine, toy):
    with ThreadPoolExecutor(1) as worker:
        assert worker.submit(boxes, toy).result() == RED
        with opened(toy) as detector:
            prepared = worker.submit(detector.prepare, scene()).result()
            with pytest.raises(RuntimeError, match="thread that opened it"):
                worker.submit(detector.submit, prepared).result()


def test_running_out_of_memory_frees_what_was_taken(machine, toy):
    machine.memory_limit = 10_000
    with pytest.raises(EdgeMotError, match=r"out of memory.*--size.*--backend onnxruntime"):
        opened(toy)


def test_an_engine_is_built_once_for_all_that_it_depends_on(machine, toy, monkeypatch, tmp_path):
    def builds(model=toy, **options):
        before = len(machine.built)
        assert len(boxes(model, **options)) == 1
        return len(machine.built) - before

    assert [builds(), builds(), builds(threads=1)] == [1, 0, 0]
    assert builds(size=(128, 96)) == builds(precision="fp32") == 1
    assert builds(toys.recipe(toys.yolox(tmp_path / "toy.onnx", gain=2))) == 1
    assert builds(toys.recipe(tmp_path / "toy.onnx", divide_by=1.01)) == 1
    machine.gpu = dataclasses.replace(machine.gpu, name="Another")
    assert builds() == 1
    machine.tensorrt = type(machine.tensorrt)("tensorrt")
    vars(machine.tensorrt).update(vars(sys.modules["tensorrt"]), __version__="11.0.0")
    monkeypatch.setitem(sys.modules, "tensorrt", machine.tensorrt)
    assert [builds(), builds()] == [1, 0]


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[: len(data) // 2], lambda data: b"", lambda data: data[:99] + b"??" + data[101:]],
    ids=["cut short", "empty", "altered"],
)
def test_a_damaged_engine_is_rebuilt_without_being_loaded(machine, toy, cache, damage, caplog):
    boxes(toy)
    (path,) = cache.glob("engines/*.engine")
    whole = path.read_bytes()
    path.write_bytes(damage(whole))
    assert boxes(toy) == RED
    assert (len(machine.built), path.read_bytes()) == (2, whole)
    assert "rebuilt" in caplog.text


def test_an_engine_that_tensorrt_refuses_is_rebuilt_once(machine, toy):
    boxes(toy)
    machine.refuse_plans = 1
    assert (boxes(toy), len(machine.built)) == (RED, 2)
    machine.refuse_plans = 2
    with pytest.raises(EdgeMotError, match=r"cannot load the engine.*not compatible.*--backend onnxruntime"):
        opened(toy)


FAULTS = {
    "not finite": lambda rows: np.where(np.arange(6) == 0, np.nan, rows),
    "misses a box": lambda rows: rows * [1, 1, 1, 1, 0, 1],
    "misses a box of": lambda rows: rows + np.array([3, 0, 3, 0, 0, 0]),
    "misses a box of score": lambda rows: rows - [0, 0, 0, 0, 0.06, 0],
    "invents a box": lambda rows: np.vstack([rows[:-1], [0, 40, 9, 60, 0.9, 0]]),
    "other classes": lambda rows: rows + np.array([0, 0, 0, 0, 0, 1]),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_engine_stops_every_run(machine, toy, fault):
    machine.corrupt = FAULTS[fault]
    for _ in range(2):
        with pytest.raises(EdgeMotError, match=f"{fault}.*--precision fp32"):
            boxes(toy)


def test_the_check_waits_for_confident_boxes_and_is_then_remembered(machine, toy):
    def empty_frames(detector):
        assert not any(len(detect(detector, scene(red=None)).rows) for _ in range(3))

    with opened(toy) as detector:
        empty_frames(detector)
    machine.corrupt = FAULTS["misses a box"]
    with opened(toy) as detector:
        empty_frames(detector)
        with pytest.raises(EdgeMotError, match="misses"):
            detect(detector, scene())
    machine.corrupt = lambda rows: rows + np.array([0.5, 0, 0.5, 0, -0.02, 0])  # Within the tolerance.
    assert boxes(toy) == [[32.5, 0, 64.5, 32]]
    machine.corrupt = FAULTS["misses a box"]
    assert boxes(toy) == []  # Nothing compares any more.


def test_a_real_overflow_is_caught_and_fp32_is_the_cure(machine, tmp_path):
    model = toys.recipe(toys.yolox(tmp_path / "hot.onnx", gain=1000))
    with pytest.raises(EdgeMotError, match="--precision fp32"):
        boxes(model)
    assert boxes(model, precision="fp32") == RED


@pytest.mark.parametrize("name", real.DETECTORS)
def test_real_detectors_agree_in_fp16(machine, shared, tmp_path, cache, name):
    (frame,) = real.frames(shared, real.PETS09, 1)
    with open_detector(real.model_path(shared, name, tmp_path), frame_size=frame.size) as detector:
        assert np.count_nonzero(detect(detector, frame, [0]).rows[:, 4] > 0.6) == 3
    assert has_half_weights(machine.built[0])
    assert len(list(cache.glob("engines/*.checked"))) == 1

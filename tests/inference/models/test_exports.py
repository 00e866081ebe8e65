"""The exports that people have: each is recognised and finds the real people, or is refused."""

import numpy as np
import onnx
import pytest

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import Frame
from edge_mot.inference import open_detector
from edge_mot.inference.detectors.network import usage_of
from edge_mot.inference.engines.agreement import QUERIES_SPARED, compare_detections
from edge_mot.inference.engines.gpu import Gpu
from edge_mot.inference.engines.nvidia import TURING, load_tensorrt
from edge_mot.inference.engines.trt_build import EnginePlan
from edge_mot.inference.graph.editing import Graph, floats, ints
from edge_mot.inference.graph.precision import to_half
from edge_mot.inference.models.loading import load_model
from edge_mot.inference.surgery.detector_graph import DETECTIONS, Extras, detector_graph
from tests.inference import real, tails, toys
from tests.inference.fixtures import needs
from tests.inference.toys import detect

FLOAT = onnx.TensorProto.FLOAT
V5, V8 = "yolov5n", "yolov8n"
FORMS = [
    (V8, tails.deepstream, "YOLOv8/11 for DeepStream", 80),
    (V8, tails.deepstream_of_centres, "YOLOv8/11 for DeepStream", 80),
    (V8, tails.deepstream_of_three, "YOLOv8/11 for DeepStream", 80),
    (V8, tails.deepstream_of_four_classes, "YOLOv8/11 for DeepStream", 4),
    (V8, tails.deepstream_of_one_class, "YOLOv8/11 for DeepStream", 1),
    (V5, tails.deepstream_by_matrix, "YOLOv5/7 for DeepStream", 80),
    (V5, tails.deepstream_of_one_class, "YOLOv5/7 for DeepStream", 1),
    ("yolox_nano", tails.deepstream_by_matrix, "YOLOX for DeepStream", 80),
    (V8, tails.with_nms, "YOLOv8/11 with NMS", 80),
    (V8, tails.with_nms_by_class, "YOLOv8/11 with NMS", 80),
    (V5, tails.yolov7_end_to_end, "YOLOv5/7 with NMS", 80),
    (V5, tails.yolov7_for_tensorrt, "YOLOv5/7 with NMS", 80),
    (V5, tails.yolov7_of_one_class, "YOLOv5/7", 1),
    (V8, tails.transposed, "YOLOv8/11", 80),
    (V8, tails.transposed_of_two_classes, "YOLOv8/11", 2),
    (V8, tails.apart, "YOLOv8/11", 80),
    (V8, tails.yolov9, "YOLOv9", 80),
    (V8, tails.pose, "YOLOv8/11", 1),
    (V8, tails.pose_with_metadata, "YOLOv8/11 pose", 1),
    (V8, tails.segmentation, "YOLOv8/11", 80),
    (V5, tails.segmentation, "YOLOv5/7", 80),
    (V8, tails.grey, "YOLOv8/11", 80),
    (V8, tails.in_fractions, "YOLOv8/11", 80),
    (V8, tails.as_rt_detr, "RT-DETR or D-FINE", 80),
]


def finds_the_people(shared, model):
    """Whether each of the three people on PETS09's first frame has a confident box."""
    (frame,) = real.frames(shared, real.PETS09, 1)
    truth = real.boxes_on(np.loadtxt(shared / real.PETS09 / "gt" / "gt.txt", delimiter=","), frame)
    with open_detector(model, frame_size=frame.size) as detector:
        rows = detect(detector, frame, [0]).rows
    return bool((real.iou(truth, rows[rows[:, 4] > 0.4]) > 0.5).any(axis=1).all()) and len(rows) < 30


def printed_recipes(path):
    with pytest.raises(EdgeMotError, match="needs a recipe") as refusal:
        load_model(path)
    return str(refusal.value).split("\n", 1)[1].split("\n\n")


@pytest.mark.parametrize(("name", "form", "family", "classes"), FORMS)
def test_each_form_is_recognised_and_finds_the_people(shared, tmp_path, name, form, family, classes):
    path = tails.make(shared, tmp_path, name, form)
    model = load_model(path)
    assert model.family.split(",")[0] == f"recognised as {family}" and len(model.recipe.classes) == classes
    assert finds_the_people(shared, path)


def test_a_tail_hides_no_class_and_no_weak_box(shared, tmp_path):
    (frame,) = real.frames(shared, real.PETS09, 1)
    found = []
    for path in (shared / "models" / "yolov8n.onnx", tails.make(shared, tmp_path, V8, tails.with_nms)):
        with open_detector(path, frame_size=frame.size) as detector:
            found.append(np.vstack([detect(detector, frame, classes).rows for classes in (None, [2], [7])]))
    assert found[0][:, 4].min() < 0.25
    np.testing.assert_allclose(*found, atol=1e-3)


@pytest.mark.parametrize(("name", "form"), [(V5, tails.yolov7_end_to_end), (V8, tails.grey)])
def test_fp16_builds_for_turing_and_passes_the_first_frame_check(shared, tmp_path, request, name, form):
    needs("tensorrt_rtx", "tensorrt-rtx")
    path = tails.make(shared, tmp_path, name, form)
    graph = detector_graph(load_model(path), (640, 480), extras=Extras(for_gpu=True))
    assert EnginePlan(
        load_tensorrt(None), Gpu("T4", TURING, (13, 0)), graph.onnx, "fp16", usage_of(graph)
    ).get()
    machine = request.getfixturevalue("machine")
    assert finds_the_people(shared, path) and machine.runs


@pytest.mark.parametrize("form", [tails.with_nms, tails.pose, tails.as_rt_detr])
def test_recognition_and_surgery_need_no_onnxruntime(shared, tmp_path, cores_offline, form):
    graph = detector_graph(load_model(tails.make(shared, tmp_path, V8, form)), (640, 480))
    assert "NonMaxSuppression" not in {node.op_type for node in graph.onnx.graph.node}


def test_where_the_file_does_not_settle_it_the_right_recipe_is_among_those_listed(shared, tmp_path):
    path = tails.make(shared, tmp_path, V8, tails.as_queries)
    recipes = printed_recipes(path)
    assert [text.split("\n")[0].removeprefix("# If it is ") for text in recipes] == [
        "DETR or YOLOS:",
        "Deformable DETR, Conditional DETR or RF-DETR:",
        "RT-DETR or D-FINE:",
    ]
    path.with_suffix(".toml").write_text(recipes[-1])
    assert finds_the_people(shared, path.with_suffix(".toml"))


def test_a_model_that_scales_its_own_pixels_is_not_fed_as_its_family_is(shared, tmp_path):
    def takes_bytes(e):
        e.add("Div", e.add_input("bytes", FLOAT, (1, 3, 640, 640)), floats(255), output="images")
        return tails.deepstream(e)

    path = tails.make(shared, tmp_path, V8, takes_bytes)
    (right,) = (text for text in printed_recipes(path) if "RGB from 0 to 255" in text)
    path.with_suffix(".toml").write_text(right)
    assert finds_the_people(shared, path.with_suffix(".toml"))


def test_a_decoded_yolox_is_offered_only_the_pixels_that_it_could_take(shared, tmp_path):
    path = tails.make(shared, tmp_path, "yolox_nano", lambda e: [e.rows])
    bgr, rgb = printed_recipes(path)
    assert "BGR from 0 to 255" in bgr and "RGB from 0 to 255" in rgb
    path.with_suffix(".toml").write_text(bgr)
    assert finds_the_people(shared, path.with_suffix(".toml"))


def test_a_data_set_s_name_does_not_make_a_model_rt_detr(shared, tmp_path):
    def described(e):
        e.metadata = {"description": "Ultralytics YOLOv8n model trained on /data/rtdetr/coco.yaml"}
        return [e.table]

    assert "YOLOv8" in load_model(tails.make(shared, tmp_path, V8, described)).family


@pytest.mark.parametrize("scores", [[0.1, 0, 0.9], [0.9, 2]], ids=["every class", "best class"])
def test_both_of_ultralytics_forms_of_rt_detr(tmp_path, scores):
    metadata = {"head": "RTDETRDecoder", "names": "{0: 'a', 1: 'b', 2: 'c'}"}
    path = toys.answering(
        tmp_path / "r.onnx", {"out": [[[0.5, 0.5, 0.25, 0.5, *scores]] * 9]}, metadata=metadata
    )
    with open_detector(path, frame_size=(128, 64)) as detector:
        np.testing.assert_allclose(detect(detector, toys.scene()).rows, [[48, 16, 80, 48, 0.9, 2]], atol=1e-5)


def test_recipes_for_deepstream_s_rows(shared, tmp_path):
    path = tails.make(shared, tmp_path, V8, tails.deepstream)
    keys = {"colours": '"rgb"', "divide_by": 255, "classes": '["person"]'}
    assert finds_the_people(shared, toys.recipe(path, layout='"yolov10"', **keys))
    with pytest.raises(EdgeMotError, match=r'among 80 classes itself, as the "rows" layout'):
        finds_the_people(shared, toys.recipe(path, layout='"yolov5"', **keys))


def transformer(path, outputs, stride=2, group_norm=False):
    """A toy with the marks of a real-time DETR. Its one box is as wide as the red that it is fed, plus 1."""
    add = toys.Builder(opset=17)
    red = add("Conv", "images", np.eye(3)[0].reshape(1, 3, 1, 1), strides=[stride] * 2)
    if group_norm:
        red = add("InstanceNormalization", red, [1.0], [0.0])
    red = add("Reshape", add("GridSample", red, np.zeros((1, 1, 1, 2))), [1, 1])
    add.nodes.append(onnx.helper.make_node("TopK", [red, add("Identity", [1])], ["red", "where"]))
    boxes = add(
        "Add", add("MatMul", "red", [[0, 0, 1 / 64, 0]]), [[[0.5, 0.5, 1 / 64, 0.5]]], output=outputs[0]
    )
    logits = add("Add", add("MatMul", "red", np.zeros((1, 3))), [[[-9, 0.0, -1]]], output=outputs[1])
    onnx.save(add.model(boxes, logits), path)
    return path


@pytest.mark.parametrize(
    ("outputs", "stride", "family", "red"),
    [
        (("pred_boxes", "logits"), 2, "RT-DETR or D-FINE", 1),
        (("pred_boxes", "logits"), 16, "RF-DETR", (1 - 0.485) / 0.229),
        (("dets", "labels"), 16, "RF-DETR", (1 - 0.485) / 0.229),
    ],
)
def test_each_transformer_gets_its_own_pixels_stretched(tmp_path, outputs, stride, family, red):
    frame = Frame.from_image(np.full((64, 128, 3), (0, 0, 255), np.uint8))
    with open_detector(transformer(tmp_path / "t.onnx", outputs, stride), frame_size=frame.size) as detector:
        assert f"recognised as {family}," in detector.description
        np.testing.assert_allclose(
            detect(detector, frame).rows, [[63 - red, 16, 65 + red, 48, 0.5, 1]], atol=1e-3
        )


def test_a_transformer_of_open_size_runs_at_the_shape_that_it_was_trained_at(tmp_path):
    model = onnx.load(transformer(tmp_path / "t.onnx", ("pred_boxes", "logits")))
    for axis in range(4):
        model.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = f"axis{axis}"
    onnx.save(model, tmp_path / "t.onnx")
    assert detector_graph(load_model(tmp_path / "t.onnx"), (1920, 1080)).size == (640, 640)


def test_the_places_that_a_transformer_samples_are_worked_out_in_fp32():
    add = toys.Builder(opset=17)
    features = add("Conv", "images", np.ones((2, 3, 1, 1)))
    places = add("Sigmoid", add("Transpose", features, perm=[0, 2, 3, 1]))
    sampled = add("GridSample", add("Relu", features), places)
    model = add.model(add("Conv", sampled, np.ones((1, 2, 1, 1))))
    graph = Graph(onnx.shape_inference.infer_shapes(to_half(model), strict_mode=True))
    assert (graph.element_type(places), graph.element_type(sampled)) == (FLOAT, onnx.TensorProto.FLOAT16)


@pytest.mark.parametrize(
    ("lost", "spared", "passes"), [(1, 0, False), (1, QUERIES_SPARED, True), (4, QUERIES_SPARED, False)]
)
def test_the_first_frame_check_spares_only_a_few_of_a_transformer_s_queries(lost, spared, passes):
    rows = floats([[20 * n, 0, 20 * n + 10, 10, 0.9, 0] for n in range(6)])
    comparison = compare_detections({DETECTIONS: rows[lost:]}, {DETECTIONS: rows}, spared)
    assert (comparison.fault is None) == passes


def test_deformable_detr_is_not_taken_for_rt_detr(tmp_path):
    assert (
        len(printed_recipes(transformer(tmp_path / "t.onnx", ("pred_boxes", "logits"), group_norm=True))) == 2
    )


def test_six_columns_alone_settle_nothing(tmp_path):
    path = toys.answering(tmp_path / "six.onnx", {"out": np.zeros((1, 84, 6))})
    layouts = {text.split("\n")[2] for text in printed_recipes(path)}
    assert layouts == {f'layout = "{name}"' for name in ("yolov5", "yolox", "rows")}


def test_exports_that_cannot_be_read_name_the_fix(shared, tmp_path):
    levels = {f"level{side}": np.zeros((1, 3, side, side, 85)) for side in (8, 4, 2)}
    with pytest.raises(EdgeMotError, match="with --grid"):
        load_model(toys.answering(tmp_path / "raw.onnx", levels))

    def rotated(e):
        angle = e.slice(e.table, 4, 5, 1)
        return [e.add("Concat", e.table, e.add("Mul", e.add("Sin", angle), e.add("Cos", angle)), axis=1)]

    with pytest.raises(EdgeMotError, match="rotated"):
        load_model(tails.make(shared, tmp_path, V8, rotated))


@pytest.mark.parametrize(
    ("layout", "row", "cause"),
    [
        ("rows", [10, 10, 20, 20, 4.6, 0], "a score of 4.6, .* the layout is wrong"),
        ("rows", [0.1, 0.1, 0.2, 0.2, 0.9, 0], "fractions of the picture"),
        ("rows", [40, 40, 8, 8, 0.9, 0], "centres and sizes, not corners"),
        ("rows", [10, 10, 20, 20, np.nan, 0], "no scores that are numbers"),
        ("rtdetr", [40, 40, 8, 8, 0.9, 0], "in pixels already"),
    ],
)
def test_impossible_output_stops_the_run(tmp_path, layout, row, cause):
    recipe = toys.recipe(toys.answering(tmp_path / "odd.onnx", {"out": [[row] * 3]}), layout=f'"{layout}"')
    with open_detector(recipe, frame_size=(64, 64)) as detector, pytest.raises(EdgeMotError, match=cause):
        detect(detector, toys.scene())


def test_grey_is_the_brightness_and_takes_one_mean(tmp_path):
    graph = Graph(toys.Builder().model())
    image = graph.add_input("grey", FLOAT, (1, 1, 64, 64))
    pixel = graph.reshape(graph.add("Slice", image, ints(0, 0), ints(1, 1), ints(2, 3)), 1, 1, 1)
    row = graph.add("Concat", pixel, floats([[[0, 60, 60, 0.9, 0]]]), axis=2)
    onnx.save(graph.finish({row: None}), tmp_path / "echo.onnx")
    recipe = toys.recipe(tmp_path / "echo.onnx", layout='"rows"', colours='"gray"', mean=5, std="[2]")
    with open_detector(recipe, frame_size=(64, 64)) as detector:
        rows = detect(detector, Frame.from_image(np.full((64, 64, 3), (100, 20, 10), np.uint8))).rows
    assert rows[0, 0] == pytest.approx((0.114 * 100 + 0.587 * 20 + 0.299 * 10 - 5) / 2)


def test_a_transposed_yolov8_is_not_read_as_yolov5(shared, tmp_path):
    path = tails.make(shared, tmp_path, V8, tails.transposed)
    recipe = toys.recipe(path, layout='"yolov5"', classes=str(["a"] * 79), divide_by=255)
    with pytest.raises(EdgeMotError, match=r"not the yolov5 layout: that is 1×N×\(5\+classes\)"):
        detector_graph(load_model(recipe), (640, 480))


def test_scores_that_cannot_be_told_from_boxes_are_refused_with_a_next_step(shared, tmp_path):
    path = tails.make(shared, tmp_path, V8, lambda e: [e.boxes, e.slice(e.scores, 0, 4, 2)])
    with pytest.raises(EdgeMotError, match="Export it with its boxes and scores in one output"):
        load_model(path)


@pytest.mark.parametrize("name", real.DETECTORS)
def test_a_recipe_whose_pixels_are_out_by_255_is_refused(shared, tmp_path, name):
    (path := tmp_path / "a.onnx").symlink_to(shared / "models" / f"{name}.onnx")
    right, wrong = (1, 255) if name == "yolox_nano" else (255, 1)
    std = 0.225 if name.startswith("bytetrack") else None
    load_model(toys.recipe(path, divide_by=right, std=std))
    with pytest.raises(EdgeMotError, match=f"has divide_by = {wrong}, .* set divide_by = {right}"):
        load_model(toys.recipe(path, divide_by=wrong, std=std))

"""Recipes, class names, and files that are not what they should be."""

import numpy as np
import onnx
import pytest

from edge_mot.core.classes import COCO, COCO_91, class_indices
from edge_mot.core.errors import EdgeMotError
from edge_mot.inference import open_detector
from edge_mot.inference.graph.editing import Graph
from edge_mot.inference.models.recipe import read_recipe
from edge_mot.inference.models.recognise import recognise
from tests.inference import toys


def refusal(model):
    with pytest.raises(EdgeMotError) as failure:
        open_detector(model, frame_size=(64, 64))
    return str(failure.value)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"colours": None}, "colours: Field required"),
        ({"colors": '"rgb"'}, "colors: unknown key (the keys are file,"),
        ({"layout": '"ssd"'}, "layout: Input should be 'yolox'"),
        ({"std": "[1, 0, 1]"}, "std: Input should be greater than 0"),
        ({"divide_by": "nan"}, "divide_by"),
        ({"classes": '"person"'}, 'a list of names such as ["person"]'),
        ({"classes": '"coco"'}, "has 2 classes, and the recipe names 80"),
        ({"layout": '"yolov5"'}, "not the yolov5 layout"),
        ({"layout": '"yolov8"'}, "not the yolov8 layout"),
        ({"layout": '"yolov10"'}, "not the yolov10 layout"),
        ({"layout": '"detr"'}, "not the detr layout"),
        ({"url": '"http://127.0.0.1/a"'}, "a url needs the file's sha256"),
        ({"url": '"http://127.0.0.1/a"', "sha256": f'"{"0" * 64}"', "file": '"../a"'}, "a plain name"),
        ({"sha256": f'"{"0" * 64}"'}, "does not have the SHA-256"),
        ({"file": '"absent.onnx"'}, "No such file"),
        ({"fit": "top-left"}, "has a TOML syntax error"),
    ],
)
def test_a_wrong_recipe_names_the_key(toy, keys, message):
    said = refusal(toys.recipe(toy.with_suffix(".onnx"), **keys))
    assert message in said and "\n" not in said


def test_a_recipe_as_people_save_it(toy):
    clean = read_recipe(toy)
    text = toy.read_text().replace("bgr", "BGR").replace("yolox", "YOLOX").replace("\n", "\r\n\r\n")
    toy.write_bytes(text.encode("utf-8-sig"))
    assert read_recipe(toy) == clean
    toy.write_bytes(text.encode("utf-16"))
    assert "UTF-8" in refusal(toy)


def test_awkward_class_names_survive_being_written(toy):
    recipe = read_recipe(toy).model_copy(update={"classes": ('a "b"\nc = 1', "vélo 🚲\\")})
    toy.write_text(recipe.to_toml(), encoding="utf-8")
    assert read_recipe(toy) == recipe


@pytest.mark.parametrize("kept", [0, 3, 0.3, 0.9, -3])
def test_an_empty_or_cut_short_model(tmp_path, kept):
    path = toys.yolox(tmp_path / "toy.onnx")
    data = path.read_bytes()
    path.write_bytes(data[: int(kept * len(data)) if isinstance(kept, float) else kept])
    assert "cut short" in refusal(path)


def test_what_is_not_a_model(tmp_path):
    (tmp_path / "page.onnx").write_text("<html>Not found</html>")
    (tmp_path / "folder.onnx").mkdir()
    assert "not an ONNX model" in refusal(tmp_path / "page.onnx")
    assert "Is a directory" in refusal(tmp_path / "folder.onnx")
    assert "No such file" in refusal(tmp_path / "absent.onnx")
    assert "ONNX export" in refusal("best.pt")
    assert "give yolox-m, yolox-nano, yolox-s, yolox-tiny, motion" in refusal("yolo")
    assert "opset 9" in refusal(toys.answering(tmp_path / "old.onnx", {"out": np.zeros((1, 9, 6))}, opset=9))


def test_weights_kept_in_another_file(tmp_path):
    path = toys.yolox(tmp_path / "toy.onnx")
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="weights", size_threshold=500)
    with open_detector(path, frame_size=(128, 64), size=(128, 64)) as detector:
        assert len(toys.detect(detector, toys.scene()).rows) == 1
    (tmp_path / "weights").unlink()
    assert "in another file" in refusal(path)


def test_classes_by_name_or_number():
    assert class_indices(["Person", " CAR ", "traffic_light", "7", "car", ""], COCO) == [0, 2, 9, 7]
    assert class_indices(["person", "toothbrush"], COCO_91) == [1, 90]
    assert class_indices(["1"], ["2", "x", "1"]) == [2]  # A name wins over a number.


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("persn", "did you mean 'person'"),
        ("80", "0 to 79"),
        ("-1", "0 to 79"),
        ("²", "0 to 79"),
        (" ", "no name"),
    ],
)
def test_an_unknown_class(name, hint):
    with pytest.raises(EdgeMotError, match=hint):
        class_indices([name], COCO)


def with_first_layer(path, change):
    """The model, with its first layer's picture and weights replaced by `change(graph, picture, weights)`."""
    graph = Graph(onnx.load(path))
    layer = next(node for node in graph.nodes() if node.op_type == "Conv")
    layer.input[:2] = change(graph, layer.input[0], graph.constant(layer.input[1]))
    return graph.finish()


@pytest.mark.parametrize("kind", ["per tensor", "per filter", "rounded in the graph"])
def test_quantised_weights_show_what_pixels_a_model_takes(tmp_path, kind):
    def quantise(graph, picture, weights):
        shape, axis = ((len(weights),), {"axis": 0}) if kind == "per filter" else ((), {})
        step = np.abs(weights).max() / 127
        steps = np.full(shape, step, np.float32), np.full(shape, 128, np.uint8)
        stored = np.round(weights / step + 128).astype(np.uint8)
        if kind == "rounded in the graph":
            stored = graph.add("QuantizeLinear", weights, *steps)
        return picture, graph.add("DequantizeLinear", stored, *steps, **axis)

    path = toys.yolox(tmp_path / "toy.onnx", opset=13)
    plain = recognise(onnx.load(path), path)
    onnx.save(with_first_layer(path, quantise), path)
    assert recognise(onnx.load(path), path) == plain
    with open_detector(path, frame_size=(128, 64), size=(128, 64)) as detector:
        assert len(toys.detect(detector, toys.scene()).rows) == 1


def dividing(graph, picture, weights):
    return graph.add("Div", picture, np.array(255, np.float32)), graph.add_constant(weights * 255)


def unreadable(graph, picture, weights):
    """Quantised along the colours, with values that do not matter."""
    steps = np.ones(weights.shape[1], np.float32)
    return picture, graph.add("DequantizeLinear", weights.astype(np.int8), steps)


@pytest.mark.parametrize("change", [dividing, unreadable])
def test_a_first_layer_that_does_not_tell_gets_every_candidate(tmp_path, change):
    path = toys.yolox(tmp_path / "toy.onnx", opset=13)
    with pytest.raises(EdgeMotError, match=r"(?s)does not settle which of these 4.*fed BGR from 0 to 255"):
        recognise(with_first_layer(path, change), path)


def test_unreadable_weights_are_not_taken_for_those_of_fractions(shared):
    path = shared / "models" / "yolov8n.onnx"
    model = with_first_layer(path, unreadable)
    del model.metadata_props[:]
    with pytest.raises(EdgeMotError, match="does not settle"):
        recognise(model, path)


@pytest.mark.parametrize(
    ("names", "hint"),
    [(["0"], "only 0.* no names: leave out"), (["0", "1"], "0 to 1.* in a recipe"), ([], "give class_names")],
)
def test_classes_with_no_names(names, hint):
    with pytest.raises(EdgeMotError, match=hint):
        class_indices(["person"], names)

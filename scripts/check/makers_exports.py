"""Real architectures, exported by their makers' packages. exports.py runs these.

Each function writes one ONNX file, and returns how its makers would answer for a picture: a function from an
H×W×3 BGR image of the network's size to rows of corners, score and class, in that image's pixels.
All but DETR have random weights, which are scaled so that scores and boxes depend on the picture.
"""

import shutil
from functools import partial

import cv2
import numpy as np
import torch
from torch import nn
from torchvision.transforms.functional import normalize, rgb_to_grayscale

from edge_mot.inference.models.letterbox import size_for

LOWEST_SCORE = 0.1


def enliven(network, run, scorers, spread=0.5):
    """Scale each layer of a random network to give values of this spread, and a few confident detections.

    `run` shows the network a picture. `scorers` are the layers that give class logits.
    """

    def rescale(layer, inputs, output):
        axis = -1 if isinstance(layer, nn.Linear) else 1
        stacked = layer in scorers and axis == -1 and output.ndim == 4  # All of a decoder's layers at once.
        values = (output[-1] if stacked else output).movedim(axis, -1).flatten(0, -2)
        gain, shift = spread / values.std().clamp(min=1e-6), 0
        if layer in scorers:
            centred = values - values.mean(0)
            best = centred.max(1).values
            gain = 1 / centred.std()
            shift = -gain * (values.mean(0) + best.quantile(max(0.9, 1 - 8 / len(best))))
        layer.weight *= gain
        if layer.bias is not None:
            layer.bias.mul_(gain).add_(shift)
        return layer.forward(*inputs)

    layers = [layer for layer in network.modules() if isinstance(layer, nn.Conv2d | nn.Linear)]
    layers = [layer for layer in layers if layer.weight.requires_grad or layer.weight.numel() > 16]
    with torch.no_grad():
        for layer in layers:
            layer.weight.normal_()
        hooks = [layer.register_forward_hook(rescale) for layer in layers]
        run()
    for hook in hooks:
        hook.remove()


def as_tensor(frame, size):
    """A frame as 1×3×H×W, RGB, from 0 to 1. It is scaled as in the check: random networks are touchy."""
    image = frame.bgr(size)
    return torch.from_numpy(image[..., ::-1].copy()).permute(2, 0, 1)[None] / 255


def ultralytics(path, picture, config, channels=3, **options):
    from ultralytics import RTDETR, YOLO
    from ultralytics.nn.tasks import DetectionModel

    kind = RTDETR if "rtdetr" in config else YOLO
    model = kind(config)
    if channels != 3:
        model.model, trained_with = DetectionModel(config, ch=channels, verbose=False), model.model.args
        model.model.args, model.model.task = trained_with, "detect"
    network = model.model.eval()
    head = network.model[-1]
    if kind is RTDETR:
        scorers = list(head.dec_score_head)
    else:
        scorers = [level[-1] for level in (*head.cv3, *(getattr(head, "one2one_cv3", None) or ()))]
    pixels = as_tensor(picture, size_for(picture.size, 320**2, 32) if options.get("dynamic") else (320, 320))
    # SiLU is nearly straight for small values. With larger ones, each random layer magnifies rounding.
    enliven(network, lambda: network(pixels if channels == 3 else rgb_to_grayscale(pixels)), scorers, 0.15)
    for level in getattr(head, "one2one_cv2", None) or ():
        level[-1].bias.data += 2  # YOLO26's distances to a box's sides are not positive by construction.
    if hasattr(head, "proto"):  # Ultralytics drops a box whose mask is empty.
        head.proto.cv3.bn.bias.data += 2
        for level in (*head.cv4, *(getattr(head, "one2one_cv4", None) or ())):
            level[-1].bias.data += 2
    # NMS is told to keep everything, since two kinds keep different boxes of a crowd of random ones.
    settings = {"conf": LOWEST_SCORE, "iou": 1.0, "max_det": 2000}
    options |= settings if options.get("nms") else {}
    shutil.move(model.export(format="onnx", imgsz=320, **options), path)

    def answer(image):
        image = image if channels == 3 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)[..., None]
        (result,) = kind(path).predict(image, imgsz=image.shape[:2], verbose=False, **settings)
        return result.boxes.data.numpy()

    return answer


class _Outputs(nn.Module):
    """A Hugging Face model's two outputs, as Optimum exports them."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, pixel_values):
        found = self.model(pixel_values)
        return found.logits, found.pred_boxes


class _Selected(_Outputs):
    """The same network with the inputs and outputs of its authors' export: the best 300 pairs of query
    and class, as corners in a picture of the size given."""

    def forward(self, images, orig_target_sizes):
        from torchvision.ops import box_convert

        logits, boxes = super().forward(images)
        boxes = box_convert(boxes, "cxcywh", "xyxy") * orig_target_sizes.repeat(1, 2)[:, None]
        scores, pairs = logits.sigmoid().flatten(1).topk(300)
        queries = pairs // logits.shape[2]
        return pairs - queries * logits.shape[2], boxes.gather(1, queries[..., None].repeat(1, 1, 4)), scores


def hugging_face(path, picture, family, selected=False, dynamo=False):
    import transformers as hf

    size = (320, 256)
    if family == "DETR":
        size = (800, 608)
        model = hf.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50").eval()
        processor = hf.DetrImageProcessor()
    else:
        small = {"num_labels": 80, "decoder_layers": 3, "encoder_in_channels": [128, 256, 512]}
        if family == "DFine":
            backbone = hf.HGNetV2Config(
                stem_channels=[3, 16, 16],
                stage_in_channels=[16, 64, 128, 256],
                stage_mid_channels=[16, 32, 64, 128],
                stage_out_channels=[64, 128, 256, 512],
                hidden_sizes=[64, 128, 256, 512],
                use_learnable_affine_block=True,
                out_indices=[2, 3, 4],
            )
        else:
            backbone = hf.RTDetrResNetConfig(
                layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512], out_indices=[2, 3, 4]
            )
        config = getattr(hf, f"{family}Config")(backbone_config=backbone, **small)
        model = getattr(hf, f"{family}ForObjectDetection")(config).eval()
        enliven(model, lambda: model(as_tensor(picture, size)), list(model.model.decoder.class_embed))
        processor = hf.RTDetrImageProcessor()
    export = partial(torch.onnx.export, f=path, dynamo=dynamo, external_data=False, verbose=False)
    if selected:
        inputs = {"images": as_tensor(picture, size), "orig_target_sizes": torch.tensor([size])}
        export(
            _Selected(model).eval(),
            tuple(inputs.values()),
            opset_version=16,
            input_names=list(inputs),
            output_names=["labels", "boxes", "scores"],
            dynamic_axes={name: {0: "N"} for name in inputs},
        )
    else:
        export(
            _Outputs(model).eval(),
            (as_tensor(picture, size),),
            opset_version=18 if dynamo else 17,
            input_names=["pixel_values"],
            output_names=["logits", "pred_boxes"],
        )

    def answer(image):
        inputs = processor(images=image[..., ::-1].copy(), do_resize=False, return_tensors="pt")
        with torch.no_grad():
            outputs = model.eval()(**inputs)
        (found,) = processor.post_process_object_detection(outputs, LOWEST_SCORE, [image.shape[:2]])
        return np.column_stack([found["boxes"], found["scores"], found["labels"]])

    return answer


def rf_detr(path, picture, variant="RFDETRNano"):
    import rfdetr

    model = getattr(rfdetr, variant)(pretrain_weights=None, device="cpu")
    network, side = model.model.model.eval(), model.model.resolution
    # Each rank among the queries has an embedding. Random ones would let a swap of two near ties change both.
    network.query_feat.weight.data.zero_()
    pixels = normalize(as_tensor(picture, (side, side)), model.means, model.stds)
    enliven(network, lambda: network(pixels), [network.class_embed])
    shutil.move(model.export(output_dir=str(path.parent), verbose=False), path)

    def answer(image):
        found = model.predict(image[..., ::-1].copy(), threshold=LOWEST_SCORE)
        return np.column_stack([found.xyxy, found.confidence, found.class_id])

    return answer


EXPORTS = {
    "yolo11": partial(ultralytics, config="yolo11n.yaml"),
    "yolo11-nms": partial(ultralytics, config="yolo11n.yaml", nms=True),
    "yolo11-nms-dynamic": partial(ultralytics, config="yolo11n.yaml", nms=True, dynamic=True, simplify=False),
    "yolo11-grey": partial(ultralytics, config="yolo11n.yaml", channels=1),
    "yolo11-pose": partial(ultralytics, config="yolo11n-pose.yaml"),
    "yolo11-pose-nms": partial(ultralytics, config="yolo11n-pose.yaml", nms=True),
    "yolo11-seg": partial(ultralytics, config="yolo11n-seg.yaml"),
    "yolo11-seg-nms": partial(ultralytics, config="yolo11n-seg.yaml", nms=True),
    "yolov9": partial(ultralytics, config="yolov9t.yaml"),
    "yolov10": partial(ultralytics, config="yolov10n.yaml", nms=False),
    "yolo26-pose": partial(ultralytics, config="yolo26n-pose.yaml", nms=False),
    "yolo26-seg": partial(ultralytics, config="yolo26n-seg.yaml", nms=False),
    "rtdetr-ultralytics": partial(ultralytics, config="rtdetr-l.yaml"),
    "detr": partial(hugging_face, family="DETR"),
    "rtdetr": partial(hugging_face, family="RTDetr"),
    "rtdetr-selected": partial(hugging_face, family="RTDetr", selected=True),
    "rtdetrv2": partial(hugging_face, family="RTDetrV2", dynamo=True),
    "rtdetrv2-selected": partial(hugging_face, family="RTDetrV2", selected=True),
    "dfine": partial(hugging_face, family="DFine"),
    "dfine-selected": partial(hugging_face, family="DFine", selected=True),
    "rfdetr": rf_detr,
    "rfdetr-seg": partial(rf_detr, variant="RFDETRSegNano"),
}

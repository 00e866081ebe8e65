"""The default student: a YOLOX that knows the objects already, fine-tuned from its ONNX weights."""

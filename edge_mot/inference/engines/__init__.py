"""Running a graph on TensorRT or ONNX Runtime, and the cache of built engines."""

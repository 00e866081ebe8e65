"""Reading, folding and editing any ONNX graph."""

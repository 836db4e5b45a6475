"""ONNX Runtime's profiles."""

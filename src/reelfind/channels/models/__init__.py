"""Pretrained models on ONNX Runtime: their weights, their graphs and their sessions."""

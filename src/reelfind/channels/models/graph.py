"""Assemble ONNX graphs of pre-norm transformers, with matrix products in 8 or 32 bits."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from reelfind.types import Array

HEAD_WIDTH = 64
_ORT = "com.microsoft"


class Affine(NamedTuple):
    """A linear layer's [outputs, inputs] matrix, or a layer norm's gain, with its bias."""

    weight: Array
    bias: Array

    def scaled(self, gain: Array) -> "Affine":
        return Affine(self.weight * gain[:, None], self.bias * gain)


class Layer(NamedTuple):
    attention_norm: Affine
    query: Affine
    key: Affine
    value: Affine
    output: Affine
    mlp_norm: Affine
    expand: Affine
    contract: Affine


class Graph:
    """Methods add nodes, and return the name of their result. Tokens are [1, count, width]."""

    def __init__(self, precision: str, activation: str, epsilon: float = 1e-6) -> None:
        """`precision` is "int8", "weights8" (only the weights are rounded) or "float"."""
        self._precision, self._activation, self._epsilon = precision, activation, epsilon
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, shape: Sequence[int | str], dtype: type = np.float32) -> str:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def node(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self._constants.append(numpy_helper.from_array(value, f"c{len(self._constants)}"))
            names.append(value if isinstance(value, str) else self._constants[-1].name)
        result = f"n{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def linear(self, tokens: str, layer: Affine, exact: bool = False) -> str:
        matrix = np.ascontiguousarray(layer.weight.T)
        if self._precision == "float" or exact:
            return self.node("Add", self.node("MatMul", tokens, matrix), layer.bias)
        # Seven bits: processors without VNNI add pairs of products in 16 bits, which eight would overflow.
        levels = 63 if self._precision == "int8" else 127
        scale = (np.maximum(np.abs(matrix).max(axis=0), 1e-12) / levels).astype(np.float32)
        rounded = np.rint(matrix / scale).astype(np.int8)
        if self._precision == "int8":
            return self.node("DynamicQuantizeMatMul", tokens, rounded, scale, "", layer.bias, domain=_ORT)
        product = self.node("MatMul", tokens, self.node("DequantizeLinear", rounded, scale, axis=1))
        return self.node("Add", product, layer.bias)

    def norm(self, tokens: str, layer: Affine) -> str:
        return self.node("LayerNormalization", tokens, *layer, epsilon=self._epsilon)

    def normed(self, tokens: str, norm: Affine, layers: Sequence[Affine]) -> list[str]:
        """Linear layers on normalised tokens.

        The norm's bias and the root of its gain move into the weights, so that both sides round well.
        """
        gain = np.sqrt(np.maximum(np.abs(norm.weight), 1e-3))
        normed = self.norm(tokens, Affine(norm.weight / gain, np.zeros_like(gain)))
        return [
            self.linear(normed, Affine(weight * gain, bias + weight @ norm.bias)) for weight, bias in layers
        ]

    def mlp(self, tokens: str, norm: Affine, expand: Affine, contract: Affine) -> str:
        (hidden,) = self.normed(tokens, norm, [expand])
        hidden = self.node(self._activation, hidden, domain=_ORT)
        # A few tokens have huge activations. Scaling each on its own keeps the others' precision.
        peak = self.node("Max", self.node("ReduceMax", hidden, axes=[-1]), np.array(1, np.float32))
        product = self.linear(
            self.node("Mul", hidden, self.node("Reciprocal", peak)), contract._replace(bias=0 * contract.bias)
        )
        return self.node("Add", tokens, self.node("Add", self.node("Mul", product, peak), contract.bias))

    def encoder(self, tokens: str, layers: Sequence[Layer]) -> str:
        for layer in layers:
            projections = self.normed(tokens, layer.attention_norm, [layer.query, layer.key, layer.value])
            heads = len(layer.query.bias) // HEAD_WIDTH
            mixed = self.node("MultiHeadAttention", *projections, num_heads=heads, domain=_ORT)
            tokens = self.node("Add", tokens, self.linear(mixed, layer.output))
            tokens = self.mlp(tokens, layer.mlp_norm, layer.expand, layer.contract)
        return tokens

    def model(self, outputs: Mapping[str, str]) -> bytes:
        nodes = self._nodes + [
            helper.make_node("Identity", [value], [name]) for name, value in outputs.items()
        ]
        results = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(nodes, "tower", self._inputs, results, self._constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(_ORT, 1)]
        serialised: bytes = helper.make_model(
            graph, opset_imports=operators, ir_version=9
        ).SerializeToString()
        return serialised

"""Writes and reads the model file. `docs/model-file.md` fixes its names and metadata.

The graph is that of `network.py`, whose equations and symbols it follows. It is built by hand, so that the
initializers' names do not depend on an exporter's version. The daemon's native kernel compares a model's graph with its
own copy of this one, and refuses a model that differs. So a change here needs the same change there.
"""

from __future__ import annotations

from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from google.protobuf.message import DecodeError
from onnx import TensorProto, helper, numpy_helper

from .board import CHANNELS, EXITS, HEIGHT, PATCH_COLUMNS, PATCH_ROWS, PATCH_VALUES, PATCHES, WIDTH
from .network import LAYER_NORM_EPSILON, Network, Shape

FORMAT = "1"
TOKENS = PATCHES + 1


class _Graph:
    """Each method adds nodes. A tensor is known by its name, so they take and return names."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.nodes: list[onnx.NodeProto] = []

    def op(self, kind: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        name = name or f"{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def constant(self, value: Any, dtype: type = np.int64) -> str:
        return self.op("Constant", value=numpy_helper.from_array(np.array(value, dtype)))

    def reshape(self, x: str, *sizes: int) -> str:
        """`sizes` are those after the batch's axis, which a 0 tells ONNX to keep."""
        return self.op("Reshape", x, self.constant([0, *sizes]))

    def slice(self, x: str, axis: int, start: int, end: int) -> str:
        return self.op("Slice", x, self.constant([start]), self.constant([end]), self.constant([axis]))

    def first_token(self, x: str) -> str:
        return self.slice(x, axis=1, start=0, end=1)

    def linear(self, x: str, prefix: str, name: str = "") -> str:
        product = self.op("MatMul", x, f"{prefix}.weight")
        return self.op("Add", product, f"{prefix}.bias", name=name)

    def norm(self, x: str, prefix: str) -> str:
        weight = f"{prefix}.weight"
        bias = f"{prefix}.bias"
        return self.op("LayerNormalization", x, weight, bias, axis=-1, epsilon=LAYER_NORM_EPSILON)

    def mean_over_heads(self, x: str) -> str:
        return self.op("ReduceMean", x, self.constant([1]), keepdims=1)

    def network(self) -> None:
        """From the input `state` to the outputs `logits` and `rollout`."""
        x = self.tokens()
        attention = []
        for index in range(self.shape.layers):
            is_last = index == self.shape.layers - 1
            x, A = self.layer(x, f"layers.{index}", queries=1 if is_last else TOKENS)
            attention.append(A)
        cls = self.reshape(x, self.shape.width)
        self.linear(self.norm(cls, "norm"), "head", name="logits")
        self.rollout(attention)

    def tokens(self) -> str:
        blocks = self.reshape("state", PATCH_ROWS, 2, PATCH_COLUMNS, 2 * CHANNELS)
        blocks = self.op("Transpose", blocks, perm=[0, 1, 3, 2, 4])
        patches = self.reshape(blocks, PATCHES, PATCH_VALUES)
        embedded = self.op("Add", self.linear(patches, "embed"), "positions")
        # Adding CLS to a token of zeros gives a copy for each state, however many the batch has.
        zeros = self.op("Mul", self.first_token(embedded), self.constant(0, np.float32))
        cls = self.op("Add", zeros, "cls")
        return self.op("Concat", cls, embedded, axis=1)

    def layer(self, x: str, prefix: str, queries: int) -> tuple[str, str]:
        """The new x of the first `queries` tokens, and their A."""
        heads = self.shape.heads
        d = self.shape.width // heads

        def by_head(projected: str, tokens: int, order: list[int]) -> str:
            return self.op("Transpose", self.reshape(projected, tokens, heads, d), perm=order)

        normed = self.norm(x, f"{prefix}.norm1")
        normed_queries = normed
        if queries == 1:
            x = self.first_token(x)
            normed_queries = self.first_token(normed)

        Q = self.linear(normed_queries, f"{prefix}.query")
        scaled_Q = self.op("Mul", Q, self.constant(d**-0.5, np.float32))
        scaled_Q = by_head(scaled_Q, queries, [0, 2, 1, 3])
        K = self.linear(normed, f"{prefix}.key")
        K_transposed = by_head(K, TOKENS, [0, 2, 3, 1])
        V = self.linear(normed, f"{prefix}.value")
        V = by_head(V, TOKENS, [0, 2, 1, 3])
        scores = self.op("MatMul", scaled_Q, K_transposed)
        A = self.op("Softmax", scores, axis=-1)

        AV = self.op("MatMul", A, V)
        by_token = self.op("Transpose", AV, perm=[0, 2, 1, 3])
        side_by_side = self.reshape(by_token, queries, self.shape.width)
        x = self.op("Add", x, self.linear(side_by_side, f"{prefix}.out"))

        normed = self.norm(x, f"{prefix}.norm2")
        hidden = self.op("Gelu", self.linear(normed, f"{prefix}.up"), approximate="tanh")
        x = self.op("Add", x, self.linear(hidden, f"{prefix}.down"))
        return x, A

    def rollout(self, attention: list[str]) -> None:
        row = self.mean_over_heads(attention[-1])
        row_of_identity = self.constant(np.eye(1, TOKENS), np.float32)
        row = self.op("Add", row, row_of_identity)
        for A in reversed(attention[:-1]):
            through_each_head = self.op("MatMul", row, A)
            row = self.op("Add", row, self.mean_over_heads(through_each_head))
        row = self.reshape(row, TOKENS)
        by_patch = self.slice(row, axis=1, start=1, end=TOKENS)
        total = self.op("ReduceSum", by_patch, self.constant([1]), keepdims=1)
        self.op("Div", by_patch, total, name="rollout")


def _transpose_if_matrix(name: str, weight: torch.Tensor) -> torch.Tensor:
    """The file keeps a matrix as [inputs, outputs], and PyTorch the other way round."""
    is_matrix = name.endswith(".weight") and weight.ndim == 2
    return weight.T if is_matrix else weight


def _batch_of_floats(name: str, *sizes: int) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["N", *sizes])


def write(network: Network, path: Path, metadata: dict[str, str]) -> None:
    graph = _Graph(network.shape)
    graph.network()
    initializers = []
    for name, weight in network.state_dict().items():
        stored = _transpose_if_matrix(name, weight).contiguous().cpu()
        initializers.append(numpy_helper.from_array(stored.numpy(), name))
    inputs = [_batch_of_floats("state", HEIGHT, WIDTH, CHANNELS)]
    outputs = [_batch_of_floats("logits", EXITS), _batch_of_floats("rollout", PATCHES)]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "gazecast", inputs, outputs, initializers),
        opset_imports=[helper.make_opsetid("", 20)],
        ir_version=9,
        producer_name="gazecast-train",
    )
    properties = {
        "format": FORMAT,
        **asdict(network.shape),
        "gelu": "tanh",
        "layer_norm_epsilon": LAYER_NORM_EPSILON,
        **metadata,
    }
    helper.set_model_props(model, {f"gazecast.{key}": str(value) for key, value in properties.items()})
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, path)


def read(path: Path) -> tuple[Network, dict[str, str]]:
    """The network of a file that `write` made, and its metadata."""
    try:
        model = onnx.load(path, format="protobuf")
    except DecodeError as error:
        raise ValueError(f"{path} is not an ONNX file") from error
    metadata = {entry.key.removeprefix("gazecast."): entry.value for entry in model.metadata_props}
    if metadata.get("format") != FORMAT:
        raise ValueError(f"{path} is not a gazecast model of format {FORMAT}, so its weights cannot be read")
    sizes = {field.name: int(metadata[field.name]) for field in fields(Shape)}
    network = Network(Shape(**sizes))
    weights = {}
    for initializer in model.graph.initializer:
        stored = torch.tensor(numpy_helper.to_array(initializer))
        weights[initializer.name] = _transpose_if_matrix(initializer.name, stored)
    network.load_state_dict(weights)
    return network, metadata

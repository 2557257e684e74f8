"""Writes and reads the model file. `docs/model-file.md` fixes its names and metadata.

The graph is built by hand, so that the initializers' names do not depend on an exporter's version.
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

from .data import CHANNELS, HEIGHT, PATCH_VALUES, PATCHES, WIDTH
from .network import EPSILON, Network, Shape

FORMAT = "1"


class _Graph:
    def __init__(self, network: Network) -> None:
        self.shape = network.shape
        self.nodes: list[onnx.NodeProto] = []
        self.initializers = [
            numpy_helper.from_array(_stored(name, weight).contiguous().cpu().numpy(), name)
            for name, weight in network.state_dict().items()
        ]

    def op(self, kind: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        name = name or f"{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def constant(self, value: Any, dtype: type = np.int64) -> str:
        return self.op("Constant", value=numpy_helper.from_array(np.array(value, dtype)))

    def reshape(self, x: str, *shape: int) -> str:
        return self.op("Reshape", x, self.constant([0, *shape]))

    def slice(self, x: str, axis: int, start: int, end: int) -> str:
        return self.op("Slice", x, *(self.constant([value]) for value in (start, end, axis)))

    def linear(self, x: str, prefix: str, name: str = "") -> str:
        return self.op("Add", self.op("MatMul", x, f"{prefix}.weight"), f"{prefix}.bias", name=name)

    def norm(self, x: str, prefix: str) -> str:
        return self.op("LayerNormalization", x, f"{prefix}.weight", f"{prefix}.bias", axis=-1, epsilon=EPSILON)

    def tokens(self) -> str:
        blocks = self.reshape("state", HEIGHT // 2, 2, WIDTH // 2, 2 * CHANNELS)
        patches = self.reshape(self.op("Transpose", blocks, perm=[0, 1, 3, 2, 4]), PATCHES, PATCH_VALUES)
        embedded = self.op("Add", self.linear(patches, "embed"), "positions")
        zeros = self.op("Mul", self.slice(embedded, 1, 0, 1), self.constant(0, np.float32))
        return self.op("Concat", self.op("Add", zeros, "cls"), embedded, axis=1)

    def layer(self, tokens: str, prefix: str, queries: int) -> tuple[str, str]:
        """The layer's output for its first `queries` tokens, and their attention."""
        heads, size = self.shape.heads, self.shape.width // self.shape.heads
        normed = asking = self.norm(tokens, f"{prefix}.norm1")
        if queries == 1:
            tokens, asking = self.slice(tokens, 1, 0, 1), self.slice(normed, 1, 0, 1)

        def by_head(x: str, count: int, order: list[int]) -> str:
            return self.op("Transpose", self.reshape(x, count, heads, size), perm=order)

        scaled = self.op("Mul", self.linear(asking, f"{prefix}.query"), self.constant(size**-0.5, np.float32))
        query = by_head(scaled, queries, [0, 2, 1, 3])
        key = by_head(self.linear(normed, f"{prefix}.key"), PATCHES + 1, [0, 2, 3, 1])
        value = by_head(self.linear(normed, f"{prefix}.value"), PATCHES + 1, [0, 2, 1, 3])
        attention = self.op("Softmax", self.op("MatMul", query, key), axis=-1)
        mixed = self.op("Transpose", self.op("MatMul", attention, value), perm=[0, 2, 1, 3])
        tokens = self.op("Add", tokens, self.linear(self.reshape(mixed, queries, self.shape.width), f"{prefix}.out"))
        hidden = self.op("Gelu", self.linear(self.norm(tokens, f"{prefix}.norm2"), f"{prefix}.up"), approximate="tanh")
        return self.op("Add", tokens, self.linear(hidden, f"{prefix}.down")), attention

    def rollout(self, attention: list[str]) -> None:
        def head_mean(x: str) -> str:
            return self.op("ReduceMean", x, self.constant([1]), keepdims=1)

        row = self.op("Add", head_mean(attention[-1]), self.constant(np.eye(1, PATCHES + 1), np.float32))
        for earlier in reversed(attention[:-1]):
            row = self.op("Add", row, head_mean(self.op("MatMul", row, earlier)))
        row = self.slice(self.reshape(row, PATCHES + 1), 1, 1, PATCHES + 1)
        self.op("Div", row, self.op("ReduceSum", row, self.constant([1]), keepdims=1), name="rollout")


def _stored(name: str, weight: torch.Tensor) -> torch.Tensor:
    """The file keeps a matrix as [inputs, outputs], and PyTorch the other way round."""
    return weight.T if name.endswith(".weight") and weight.ndim == 2 else weight


def write(network: Network, path: Path, metadata: dict[str, str]) -> None:
    graph, shape = _Graph(network), network.shape
    tokens, attention = graph.tokens(), []
    for index in range(shape.layers):
        tokens, weights = graph.layer(tokens, f"layers.{index}", 1 if index == shape.layers - 1 else PATCHES + 1)
        attention.append(weights)
    graph.linear(graph.norm(graph.reshape(tokens, shape.width), "norm"), "head", name="logits")
    graph.rollout(attention)

    def tensor(name: str, *sizes: int) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["N", *sizes])

    inputs, outputs = [tensor("state", HEIGHT, WIDTH, CHANNELS)], [tensor("logits", 4), tensor("rollout", PATCHES)]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "gazecast", inputs, outputs, graph.initializers),
        opset_imports=[helper.make_opsetid("", 20)],
        ir_version=9,
        producer_name="gazecast-train",
    )
    facts = {"format": FORMAT, **asdict(shape), "gelu": "tanh", "layer_norm_epsilon": EPSILON, **metadata}
    helper.set_model_props(model, {f"gazecast.{key}": str(value) for key, value in facts.items()})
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
    network = Network(Shape(**{field.name: int(metadata[field.name]) for field in fields(Shape)}))
    network.load_state_dict(
        {item.name: _stored(item.name, torch.tensor(numpy_helper.to_array(item))) for item in model.graph.initializer}
    )
    return network, metadata

"""The vision transformer of Lin, Li and Yang (arXiv 2406.14100), with its attention rollout.

It predicts which exit the player takes at a junction. A state is cut into 224 patches of 2×2 tiles. Each becomes a
token, and a learned token, CLS, is put first:

    x = [CLS; embed(patch) + position]

Each layer normalises before its two steps. With d the width of a head, and Q, K and V linear in norm₁(x):

    A = softmax(Q Kᵀ / √d)                    for each head
    x ← x + out(A V, heads side by side)
    x ← x + down(GELU(up(norm₂(x))))

The logits of up, down, left and right are head(norm(x_CLS)).

Rollout follows attention back from CLS to the patches. With Āₗ the mean over heads of layer l's A:

    rollout ∝ the CLS row of (Ā_L + I) ⋯ (Ā₁ + I)

without its CLS entry, and scaled to sum to 1. That scaling removes the ½ of the usual (Ā + I)/2. Rollout assumes that
attention and the residual path carry equal shares, and it ignores V and the MLP.

Only CLS is read after the last layer, so that layer works out no other query.

`onnx_file.py` writes these same steps as a graph, and must change with this file. The attributes' names are those of
the weights in a model file.
"""

from __future__ import annotations

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .board import BOARD_CHANNELS, EXITS, PATCH_COLUMNS, PATCH_ROWS, PATCH_VALUES, PATCHES, to_patches

LAYER_NORM_EPSILON = 1e-5
#: CLS is token 0, and the patches follow it.
CLS = 0
PATCH_TOKENS = slice(1, None)
#: How many states are run at once outside training. It bounds the memory that attention takes.
STATES_AT_ONCE = 64


@dataclass(frozen=True)
class Shape:
    layers: int = 2
    heads: int = 2
    #: How many numbers a token has.
    width: int = 48
    #: How many hidden units each layer's MLP has.
    mlp: int = 128

    def __post_init__(self) -> None:
        is_positive = min(self.layers, self.heads, self.width, self.mlp) >= 1
        # A position has four equal parts, and the heads share a token equally.
        if not is_positive or self.width % 4 != 0 or self.width % self.heads != 0:
            raise ValueError(f"{self}: sizes must be positive, and the width a multiple of 4 and of the heads")


@dataclass
class Activations:
    """What one run of the network shows."""

    #: [N, exit]
    logits: Tensor
    #: Each layer's A, as [N, head, query, key].
    attention: list[Tensor]
    #: [N, token, width]
    after_first_layer: Tensor

    def cls_attention(self, layer: int) -> Tensor:
        """[N, patch]: the CLS row of a layer's Ā. Layers count from 0."""
        return self.attention[layer][:, :, CLS, PATCH_TOKENS].mean(1)

    def rollout(self) -> Tensor:
        """[N, patch]. The product is taken from the left, so that only its CLS row is ever formed."""
        row = self.attention[-1].mean(1)[:, :1]
        row_of_identity = F.one_hot(torch.tensor(CLS), row.shape[-1]).to(row)
        row = row + row_of_identity
        for A in reversed(self.attention[:-1]):
            # row (Ā + I) = row + the mean over heads of row A
            through_each_head = row[:, None] @ A
            row = row + through_each_head.mean(1)
        return row[:, 0, PATCH_TOKENS] / row[:, 0, PATCH_TOKENS].sum(-1, keepdim=True)


def sin_cos_positions(width: int) -> Tensor:
    """[patch, width]: sin ωr, cos ωr, sin ωc and cos ωc, for a patch in row r and column c.

    There are n = width/4 frequencies, ω = 100^(−k/n) radians a patch for k from 0 to n − 1.
    """
    n = width // 4
    k_over_n = torch.linspace(0, 1, n + 1)[:-1]
    omega = 100.0**-k_over_n
    r, c = torch.meshgrid(torch.arange(PATCH_ROWS), torch.arange(PATCH_COLUMNS), indexing="ij")
    row_angles = r.reshape(PATCHES, 1) * omega
    column_angles = c.reshape(PATCHES, 1) * omega
    return torch.cat([row_angles.sin(), row_angles.cos(), column_angles.sin(), column_angles.cos()], 1)


class Layer(nn.Module):
    """Where a method takes `queries`, only that many of the first tokens are worked out. None means all."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.norm1 = nn.LayerNorm(shape.width, LAYER_NORM_EPSILON)
        self.norm2 = nn.LayerNorm(shape.width, LAYER_NORM_EPSILON)
        self.query = nn.Linear(shape.width, shape.width)
        self.key = nn.Linear(shape.width, shape.width)
        self.value = nn.Linear(shape.width, shape.width)
        self.out = nn.Linear(shape.width, shape.width)
        self.up = nn.Linear(shape.width, shape.mlp)
        self.down = nn.Linear(shape.mlp, shape.width)

    def _by_head(self, x: Tensor) -> Tensor:
        """From [N, token, width] to [N, head, token, d]."""
        return torch.unflatten(x, -1, (self.heads, -1)).transpose(1, 2)

    def project(self, x: Tensor, queries: int | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """Q/√d, K and V, each [N, head, token, d]."""
        normed = self.norm1(x)
        Q = self._by_head(self.query(normed[:, :queries]))
        d = Q.shape[-1]
        scaled_Q = Q * d**-0.5
        K = self._by_head(self.key(normed))
        V = self._by_head(self.value(normed))
        return scaled_Q, K, V

    def update(self, x: Tensor, AV: Tensor) -> Tensor:
        """The two residual steps: what the heads gathered, and then the MLP."""
        side_by_side = AV.transpose(1, 2).flatten(2)
        from_attention: Tensor = self.out(side_by_side)
        x = x + from_attention
        hidden = F.gelu(self.up(self.norm2(x)), approximate="tanh")
        from_mlp: Tensor = self.down(hidden)
        return x + from_mlp

    def forward(self, x: Tensor, queries: int | None, bias: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The new x, and A."""
        scaled_Q, K, V = self.project(x, queries)
        scores = scaled_Q @ K.mT
        if bias is not None:
            scores = scores + bias[:, None, :queries]
        A = scores.softmax(-1)
        return self.update(x[:, :queries], A @ V), A


class Network(nn.Module):
    positions: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.embed = nn.Linear(PATCH_VALUES, shape.width)
        # The input is sparse and binary, so one object must be able to stand out against the positions.
        nn.init.normal_(self.embed.weight, std=0.4)
        # Walls are not sparse: one patch can hold eight, over its two frames.
        wall_inputs = slice(0, None, BOARD_CHANNELS)
        self.embed.weight.data[:, wall_inputs] *= 0.3
        self.register_buffer("positions", sin_cos_positions(shape.width))
        self.cls = nn.Parameter(0.5 * torch.randn(shape.width))
        self.layers = nn.ModuleList(Layer(shape) for _ in range(shape.layers))
        self.norm = nn.LayerNorm(shape.width, LAYER_NORM_EPSILON)
        self.head = nn.Linear(shape.width, EXITS)

    @property
    def device(self) -> torch.device:
        return self.positions.device

    def layer(self, index: int) -> Layer:
        layer = self.layers[index]
        assert isinstance(layer, Layer)
        return layer

    def tokens(self, states: Tensor, kept: Tensor | None = None) -> Tensor:
        """The first x: CLS and every patch, or those that `kept` lists for each state."""
        patches = to_patches(states)
        positions = self.positions
        if kept is not None:
            each_state = torch.arange(len(states))[:, None]
            patches = patches[each_state, kept]
            positions = positions[kept]
        cls = self.cls.expand(len(states), 1, -1)
        embedded = self.embed(patches) + positions
        return torch.cat([cls, embedded], 1)

    def forward(self, states: Tensor, kept: Tensor | None = None, bias: Tensor | None = None) -> Activations:
        """`kept` and `bias` are for `patch_sample.py`. `bias` [N, query, key] is added to every layer's scores."""
        x = self.tokens(states, kept)
        attention = []
        outputs = []
        for index, layer in enumerate(self.layers):
            is_last = index == len(self.layers) - 1
            x, A = layer(x, 1 if is_last else None, bias)
            attention.append(A)
            outputs.append(x)
        logits = self.head(self.norm(x[:, CLS]))
        return Activations(logits, attention, after_first_layer=outputs[0])

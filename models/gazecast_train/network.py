"""The vision transformer of Lin, Li and Yang, with its attention rollout."""

from __future__ import annotations

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .data import HEIGHT, PATCH_VALUES, PATCHES, WIDTH, to_patches

EPSILON = 1e-5


@dataclass(frozen=True)
class Shape:
    layers: int = 2
    heads: int = 2
    width: int = 48
    mlp: int = 128

    def __post_init__(self) -> None:
        if min(self.layers, self.heads, self.width, self.mlp) < 1 or self.width % 4 or self.width % self.heads:
            raise ValueError(f"{self}: sizes must be positive, and the width a multiple of 4 and of the heads")


@dataclass
class Pass:
    """What one run of the network shows."""

    logits: Tensor
    #: [N, heads, queries, keys] for each layer. CLS is token 0, and the last layer's only query.
    attention: list[Tensor]
    #: Every token after layer 1.
    hidden: Tensor

    def rollout(self) -> Tensor:
        """The CLS row of the product of (A + I)/2 over layers, without its CLS entry, summing to 1."""
        row = self.attention[-1].mean(1)[:, :1]
        row = row + F.one_hot(torch.tensor(0), row.shape[-1]).to(row)
        for attention in reversed(self.attention[:-1]):
            row = row + (row[:, None] @ attention).mean(1)
        return row[:, 0, 1:] / row[:, 0, 1:].sum(-1, keepdim=True)


def sin_cos_positions(width: int) -> Tensor:
    rates = 100.0 ** -torch.linspace(0, 1, width // 4 + 1)[:-1]
    rows, columns = torch.meshgrid(torch.arange(HEIGHT // 2), torch.arange(WIDTH // 2), indexing="ij")
    angles = [axis.reshape(PATCHES, 1) * rates for axis in (rows, columns)]
    return torch.cat([wave(angle) for angle in angles for wave in (torch.sin, torch.cos)], 1)


class Layer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.norm1, self.norm2 = (nn.LayerNorm(shape.width, EPSILON) for _ in range(2))
        self.query, self.key, self.value, self.out = (nn.Linear(shape.width, shape.width) for _ in range(4))
        self.up, self.down = nn.Linear(shape.width, shape.mlp), nn.Linear(shape.mlp, shape.width)

    def split(self, tokens: Tensor) -> Tensor:
        return torch.unflatten(tokens, -1, (self.heads, -1)).transpose(1, 2)

    def project(self, tokens: Tensor, queries: int | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """Each head's scaled queries (the first `queries` only), keys and values."""
        normed = self.norm1(tokens)
        query = self.split(self.query(normed[:, :queries]))
        return query * query.shape[-1] ** -0.5, self.split(self.key(normed)), self.split(self.value(normed))

    def finish(self, tokens: Tensor, mixed: Tensor) -> Tensor:
        """Adds what the heads gathered, then the MLP."""
        tokens = tokens + self.out(mixed.transpose(1, 2).flatten(2))
        return torch.add(tokens, self.down(F.gelu(self.up(self.norm2(tokens)), approximate="tanh")))

    def forward(self, tokens: Tensor, queries: int | None, bias: Tensor | None = None) -> tuple[Tensor, Tensor]:
        query, key, value = self.project(tokens, queries)
        scores = query @ key.transpose(-1, -2)
        attention = (scores if bias is None else scores + bias[:, None, :queries]).softmax(-1)
        return self.finish(tokens[:, :queries], attention @ value), attention


class Network(nn.Module):
    positions: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.embed = nn.Linear(PATCH_VALUES, shape.width)
        # The input is sparse and binary, so one object must be able to stand out against the positions.
        nn.init.normal_(self.embed.weight, std=0.4)
        self.embed.weight.data[:, :: PATCH_VALUES // 8] *= 0.3
        self.register_buffer("positions", sin_cos_positions(shape.width))
        self.cls = nn.Parameter(0.5 * torch.randn(shape.width))
        self.layers = nn.ModuleList(Layer(shape) for _ in range(shape.layers))
        self.norm = nn.LayerNorm(shape.width, EPSILON)
        self.head = nn.Linear(shape.width, 4)

    def layer(self, index: int) -> Layer:
        layer = self.layers[index]
        assert isinstance(layer, Layer)
        return layer

    def tokens(self, states: Tensor, kept: Tensor | None = None) -> Tensor:
        """CLS and the embedded patches: all of them, or those that `kept` lists for each state."""
        patches, positions = to_patches(states), self.positions
        if kept is not None:
            patches, positions = patches[torch.arange(len(states))[:, None], kept], positions[kept]
        return torch.cat([self.cls.expand(len(states), 1, -1), self.embed(patches) + positions], 1)

    def forward(self, states: Tensor, kept: Tensor | None = None, bias: Tensor | None = None) -> Pass:
        """`bias` [N, queries, keys] is added to every layer's attention scores."""
        tokens, attention, hidden = self.tokens(states, kept), [], []
        for index, layer in enumerate(self.layers):
            tokens, weights = layer(tokens, 1 if index == len(self.layers) - 1 else None, bias)
            attention.append(weights)
            hidden.append(tokens)
        return Pass(self.head(self.norm(tokens[:, 0])), attention, hidden[0])
